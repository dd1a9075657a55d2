"""Plays back streams, sessions and exports from files and pipes, whatever their format."""

import time
from collections.abc import Iterable, Sequence
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path

from agent_cockpit.core.driver import About, Recording, Sink
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.events import Event, RunStarted
from agent_cockpit.core.formats.sse import Frame
from agent_cockpit.core.sources import catalog
from agent_cockpit.core.sources.decoding.decoder import Decoder, Packet
from agent_cockpit.core.sources.decoding.frames import packets_of, skip_broken, skipped_kinds
from agent_cockpit.core.sources.decoding.mistakes import mistake_in
from agent_cockpit.core.sources.files.framing import Framer
from agent_cockpit.core.sources.files.inputs import Input
from agent_cockpit.core.sources.files.preamble import Preamble, expected
from agent_cockpit.core.store.hiding import hiding


class FileDriver(Recording):
    """This driver plays files, in order, as one thread. One run may span several of them."""

    def __init__(self, inputs: Sequence[Input | Path], *, follow: bool = False) -> None:
        self._inputs = [_as_input(each) for each in inputs]
        self.about = About("cockpit", thread=Path(self._inputs[0].name).name, root="")
        self._follow = follow
        self._decoder: Decoder | None = None
        self._preamble: Preamble | None = None
        """Of the file that is being read, until its format is known."""
        self._cut: str | None = None
        """Why the last file stopped too early, if it did."""
        self._decoded: list[Event] = []
        """Those that the sink has yet to get."""

    async def open(self, sink: Sink, *, attended: bool = False) -> None:
        sink = hiding(sink)  # A server may have copied a key into what it sent.
        try:
            for file in self._inputs:
                try:
                    await self._read(file, sink, attended)
                except InputError as error:
                    raise InputError(f"{file.name}: {error}") from error
        finally:
            self._finish_stream()
            self._pass_on(sink)

    async def _read(self, file: Input, sink: Sink, attended: bool) -> None:
        framer = Framer()
        self._preamble = Preamble(file.name)
        self._cut = None
        is_blank = True
        follow = self._follow and file is self._inputs[-1]
        async with aclosing(file.chunks(follow)) as chunks:
            async for chunk in chunks:
                if chunk.starts_anew:
                    framer = Framer()
                    self._finish_stream()
                    self._pass_on(sink)
                is_blank = is_blank and not chunk.data.strip()
                now = time.time() if chunk.is_fresh else None
                for frames in framer.feed(chunk.data):
                    # Decoding them all before folding any is kinder to the processor's caches.
                    for frame in frames:
                        self._take(frame, now, file.name)
                    self._pass_on(sink)
                if self._decoder and (follow or (chunk.is_fresh and attended)):
                    self._decoded += self._decoder.held_back(may_retell=attended)
                    self._pass_on(sink)
        if last := framer.finish():
            self._take(last, None, file.name, is_unclosed=True)
            self._pass_on(sink)
        if framer.is_cut_short:
            self._cut = "The gzip file is cut short."
        if is_blank:
            raise InputError(f"It is empty. {expected()}")
        if self._preamble:
            raise InputError(self._preamble.why_unreadable(framer.http_status))

    def _take(
        self, frame: Frame, now: float | None, where: str, *, is_unclosed: bool = False
    ) -> None:
        try:
            for packet in packets_of(frame, now, _is_known):
                self._decoded += self._decode(packet)
        except ValueError as error:
            mistake = mistake_in(frame, error)
            is_cut = is_unclosed and mistake.may_be_cut
            if self._preamble:
                self._preamble.add_broken(mistake, is_cut=is_cut)
            elif is_cut:
                self._cut = "The stream stopped in the middle of a frame."
            elif self._decoder:
                self._decoded += skip_broken(self._decoder, where, mistake)

    def _decode(self, packet: Packet) -> Iterable[Event]:
        if self._preamble:
            kind = catalog.decoder_for(packet)
            if kind is None:
                self._preamble.add_unknown(packet)
                return ()
            self._decoded += self._preamble.hand_over(self._decoder_of(kind))
            self._preamble = None
        assert self._decoder is not None
        return self._decoder.decode(packet)

    def _decoder_of(self, kind: type[Decoder]) -> Decoder:
        """The thread's one decoder, which must be of this kind."""
        if self._decoder is None:
            self._decoder = kind()
        if not isinstance(self._decoder, kind):
            raise InputError(
                f"It is in {kind.SOURCE}'s format, and the file before it in "
                f"{self._decoder.SOURCE}'s. Several files are read as one thread, so replay these "
                "one at a time."
            )
        return self._decoder

    def _finish_stream(self) -> None:
        if self._decoder:
            self._decoded += self._decoder.finish(self._cut)
            self._decoded += skipped_kinds(self._decoder)

    def _pass_on(self, sink: Sink) -> None:
        decoder = self._decoder
        if decoder is None:
            return
        thread = decoder.thread or self.about.thread
        self.about = About(decoder.source, thread, decoder.root or "root", decoder.model)
        events = self._decoded
        self._decoded = []
        for event in events:
            if type(event) is RunStarted:
                event = replace(event, advice=dict(catalog.ADVICE[decoder.source]))
            sink(event)


def _as_input(file: Input | Path) -> Input:
    return file if isinstance(file, Input) else Input(str(file))


def _is_known(packet: Packet) -> bool:
    return catalog.decoder_for(packet) is not None
