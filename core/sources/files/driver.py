"""Plays back streams, sessions and exports from files and pipes, whatever their format."""

import time
from collections.abc import Sequence
from contextlib import aclosing
from json import JSONDecodeError
from pathlib import Path

from agent_cockpit.core.driver import About, Recording, Sink
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.events import Event, Warned
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.formats.sse import Frame
from agent_cockpit.core.sources.catalog import decoder_for
from agent_cockpit.core.sources.decoding.decoder import Decoder, Packet
from agent_cockpit.core.sources.decoding.frames import (
    CUT_IN_FRAME,
    broken,
    packets_of,
    skipped_kinds,
)
from agent_cockpit.core.sources.decoding.loose_json import mapping
from agent_cockpit.core.sources.files.framing import Framer
from agent_cockpit.core.sources.files.inputs import Input
from agent_cockpit.core.text.display import one_line

_EXPECTED = (
    "Expected a LangGraph, ADK or AG-UI stream, as saved by curl -N, an ADK session, "
    "a dump of LangGraph's astream, or a Cockpit export."
)
_MOST_HELD = 1000
"""Frames that may come before one shows the format."""


class FileDriver(Recording):
    """Several files are one thread, in order, and one run may span them."""

    def __init__(self, inputs: Sequence[Input | Path], *, follow: bool = False) -> None:
        self._inputs = [each if isinstance(each, Input) else Input(str(each)) for each in inputs]
        self.about = About("cockpit", thread=Path(self._inputs[0].name).name, root="")
        self._follow = follow
        self._decoder: Decoder | None = None
        self._cut: str | None = None
        self._held: list[Packet | Event] | None = []
        """What this file began with, until its format is known."""

    async def open(self, sink: Sink, *, attended: bool = False) -> None:
        try:
            for each in self._inputs:
                try:
                    await self._read(each, self._follow and each is self._inputs[-1], sink)
                except InputError as error:
                    raise InputError(f"{each.name}: {error}") from error
        finally:
            self._finish(sink)

    def _finish(self, sink: Sink) -> None:
        if decoder := self._decoder:
            for event in (*decoder.finish(self._cut), *skipped_kinds(decoder)):
                sink(event)

    async def _read(self, source: Input, follow: bool, sink: Sink) -> None:
        framer, self._held, self._cut = Framer(), [], None
        empty = True
        async with aclosing(source.chunks(follow)) as chunks:
            async for chunk, fresh in chunks:
                if not chunk:
                    framer = Framer()
                    self._finish(sink)
                empty, now = empty and not chunk.strip(), time.time() if fresh else None
                for frames in framer.feed(chunk):
                    self._take_all(frames, now, source.name, sink)
        if last := framer.finish():
            self._take(last, None, source.name, sink, is_last=True)
            self._describe()
        if framer.is_cut_short:
            self._cut = "The gzip file is cut short."
        if self._held is not None:
            raise InputError(_why_unknown(self._held, empty, framer.http_status))

    def _take_all(self, frames: list[Frame], now: float | None, where: str, sink: Sink) -> None:
        """Decoding them all before folding any is kinder to the processor's caches."""
        events: list[Event] = []
        try:
            for frame in frames:
                self._take(frame, now, where, events.append)
        finally:
            for event in events:
                sink(event)
        self._describe()

    def _take(
        self, frame: Frame, now: float | None, where: str, sink: Sink, *, is_last: bool = False
    ) -> None:
        """A last frame that nothing closed may just be cut short."""
        try:
            for packet in packets_of(frame, now):
                if self._held is None and self._decoder:
                    for event in self._decoder.decode(packet):
                        sink(event)
                else:
                    self._hold(packet, sink)
        except ValueError as error:
            if is_last and _stops_short(frame, error):
                self._cut = CUT_IN_FRAME
            elif self._held is None:
                for warning in broken(self._decoder, where, frame, error):
                    sink(warning)
            elif len(self._held) < _MOST_HELD:
                self._held += broken(None, where, frame, error)
            else:
                raise InputError(_why_unknown(self._held, False, "")) from error

    def _hold(self, packet: Packet, sink: Sink) -> None:
        assert self._held is not None
        kind = decoder_for(packet)
        if kind is None:
            if len(self._held) >= _MOST_HELD:
                raise InputError(_why_unknown(self._held, False, ""))
            self._held.append(packet)
            return
        decoder = self._decoder = self._decoder or kind()
        if not isinstance(decoder, kind):
            raise InputError(
                f"It is in {kind.SOURCE}'s format, and the file before it in {decoder.SOURCE}'s. "
                "Several files are read as one thread, so replay these one at a time."
            )
        held, self._held = self._held, None
        for each in held:
            if isinstance(each, Packet):
                decoder.skipped[each.event or "unknown"] += 1
            else:
                sink(each)
        for event in decoder.decode(packet):
            sink(event)

    def _describe(self) -> None:
        if decoder := self._decoder:
            thread = decoder.thread or self.about.thread
            self.about = About(decoder.source, thread, decoder.root or "root", decoder.model)


def _stops_short(frame: Frame, error: ValueError) -> bool:
    if not (isinstance(error, JSONDecodeError) and (frame.event or frame.data[:1] in "{[")):
        return False
    # The cut may fall inside a literal or an escape, whose start is then the error's place.
    return error.msg.startswith("Unterminated") or len(error.doc) - error.pos <= len(r"\ud83d")


def _why_unknown(held: list[Packet | Event], empty: bool, http_status: str) -> str:
    first = next((each.data for each in held if isinstance(each, Packet)), None)
    if empty:
        return f"It is empty. {_EXPECTED}"
    if http_status[:1] in ("4", "5") or mapping(first).keys() == {"detail"}:
        said = one_line(f"{http_status} {as_text(first or '')}", 200)
        return f"It holds the server's refusal ({said}), not a stream. Mend the request."
    if {"format", "transcript", "children"} <= mapping(first).keys():
        return "It is a report, which has no events to replay. Save those with: cockpit export"
    if first is None and held and isinstance(held[0], Warned):
        return f"None of its frames can be read. {held[0].warning} {_EXPECTED}"
    return f"It holds no run that Cockpit can read. {_EXPECTED}"
