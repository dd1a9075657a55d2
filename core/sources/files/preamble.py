"""What a file begins with before its format shows, and why a file cannot be read if none does."""

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.sources import catalog
from agent_cockpit.core.sources.decoding.decoder import Decoder, Events, Packet
from agent_cockpit.core.sources.decoding.frames import broken_frame
from agent_cockpit.core.sources.decoding.loose_json import mapping
from agent_cockpit.core.sources.decoding.mistakes import FrameMistake
from agent_cockpit.core.text.display import one_line

_MOST_FRAMES = 1000
"""That may come before one shows the format."""
_LONGEST_REFUSAL = 200


class Preamble:
    """A preamble holds the frames at the start of a file that are unknown or broken."""

    def __init__(self, file_name: str) -> None:
        self._file_name = file_name
        self._unknown: list[Packet] = []
        self._mistakes: list[FrameMistake] = []
        self._cut: FrameMistake | None = None

    def add_unknown(self, packet: Packet) -> None:
        self._check_length()
        self._unknown.append(packet)

    def add_broken(self, mistake: FrameMistake, *, is_cut: bool) -> None:
        self._check_length()
        if is_cut:
            self._cut = mistake
        else:
            self._mistakes.append(mistake)

    def hand_over(self, decoder: Decoder) -> Events:
        """The format has shown, so all this was only skipped."""
        for packet in self._unknown:
            decoder.skipped[packet.event or "unknown"] += 1
        for mistake in self._mistakes:
            yield broken_frame(self._file_name, mistake)

    def why_unreadable(self, http_status: str = "") -> str:
        first = self._unknown[0].data if self._unknown else None
        keys = mapping(first).keys()
        if http_status.startswith(("4", "5")) or keys == {"detail"}:
            said = one_line(f"{http_status} {as_text(first or '')}", _LONGEST_REFUSAL)
            return f"It holds the server's refusal ({said}), not a stream. Mend the request."
        if keys >= {"format", "transcript", "children"}:
            return "It is a report, which has no events to replay. Save those with: cockpit export"
        if self._mistakes:
            return _why_broken(self._mistakes[0])
        if self._cut:
            return (
                f"Its JSON stops at line {self._cut.line}, before it is whole ({self._cut.cause}). "
                "Close what is open there, or save the file again."
            )
        return f"It holds no run that Cockpit can read. {expected()}"

    def _check_length(self) -> None:
        if len(self._unknown) + len(self._mistakes) >= _MOST_FRAMES:
            raise InputError(self.why_unreadable())


def _why_broken(mistake: FrameMistake) -> str:
    if mistake.is_in_json:
        return (
            f"Its JSON has a mistake at line {mistake.line} ({mistake.cause}). "
            "Mend that, or save the file again."
        )
    return f"The frame at line {mistake.line} cannot be read ({mistake.cause}). {expected()}"


def expected() -> str:
    """A sentence that lists what can be replayed."""
    stream = f"a {catalog.served_titles()} stream, as saved by curl -N"
    others = [entry.saved_as for entry in catalog.SOURCES.values() if entry.saved_as]
    return f"Expected {catalog.one_of([stream, *others])}."
