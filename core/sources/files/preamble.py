"""What a file begins with before its format shows, and why a file cannot be read if none does."""

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.events import Warned
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.formats.sse import Frame
from agent_cockpit.core.sources import catalog
from agent_cockpit.core.sources.decoding.decoder import Decoder, Events, Packet
from agent_cockpit.core.sources.decoding.frames import broken_frame
from agent_cockpit.core.sources.decoding.loose_json import mapping
from agent_cockpit.core.text.display import one_line

_MOST_FRAMES = 1000
"""That may come before one shows the format."""
_LONGEST_REFUSAL = 200


class Preamble:
    """A preamble holds the frames at the start of a file that are unknown or broken."""

    def __init__(self, file_name: str) -> None:
        self._file_name = file_name
        self._unknown: list[Packet] = []
        self._warnings: list[Warned] = []

    def add_unknown(self, packet: Packet) -> None:
        self._check_length()
        self._unknown.append(packet)

    def add_broken(self, frame: Frame, error: ValueError) -> None:
        self._check_length()
        self._warnings.append(broken_frame(self._file_name, frame, error))

    def hand_over(self, decoder: Decoder) -> Events:
        """The format has shown, so all this was only skipped."""
        for packet in self._unknown:
            decoder.skipped[packet.event or "unknown"] += 1
        yield from self._warnings

    def why_unreadable(self, http_status: str = "") -> str:
        first = self._unknown[0].data if self._unknown else None
        keys = mapping(first).keys()
        if http_status.startswith(("4", "5")) or keys == {"detail"}:
            said = one_line(f"{http_status} {as_text(first or '')}", _LONGEST_REFUSAL)
            return f"It holds the server's refusal ({said}), not a stream. Mend the request."
        if keys >= {"format", "transcript", "children"}:
            return "It is a report, which has no events to replay. Save those with: cockpit export"
        if first is None and self._warnings:
            return f"None of its frames can be read. {self._warnings[0].warning} {expected()}"
        return f"It holds no run that Cockpit can read. {expected()}"

    def _check_length(self) -> None:
        if len(self._unknown) + len(self._warnings) >= _MOST_FRAMES:
            raise InputError(self.why_unreadable())


def expected() -> str:
    """A sentence that lists what can be replayed."""
    stream = f"a {catalog.served_titles()} stream, as saved by curl -N"
    others = [entry.saved_as for entry in catalog.SOURCES.values() if entry.saved_as]
    return f"Expected {catalog.one_of([stream, *others])}."
