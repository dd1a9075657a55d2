"""Plays back run streams that were saved to files."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from agent_cockpit.core.driver import About, Recording, Sink
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.events import Event, Warned
from agent_cockpit.core.sources.langgraph import MODES, LangGraphDecoder
from agent_cockpit.core.sse import Frame, SseParser
from agent_cockpit.core.text import counted, encoding_of

_CHUNK_BYTES = 1 << 16
_FRAMES_PER_PAUSE = 200


class SavedStreams(Recording):
    """Several files are one thread, in order, and one run may span them."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.about = About("langgraph", thread=paths[0].name, root="graph")
        self._files = [(path, _recognised(path)) for path in paths]

    async def open(self, sink: Sink, *, attended: bool = False) -> None:
        decoder, cut = LangGraphDecoder(), None
        for path, frames in self._files:
            for number, (frame, closed) in enumerate(frames):
                cut = None
                try:
                    events: list[Event] = decoder.decode(frame)
                except (ValueError, RecursionError) as error:
                    problem = f"{path}:{frame.line}: skipped a broken frame ({error})."
                    events = [Warned(warning=problem, frame=frame.line)] if closed else []
                    cut = None if closed else "The stream stopped in the middle of a frame."
                for event in events:
                    sink(event)
                if number % _FRAMES_PER_PAUSE == 0:
                    await asyncio.sleep(0)
        self.about = replace(
            self.about, thread=decoder.thread or self.about.thread, root=decoder.graph or "graph"
        )
        for event in decoder.finish(cut):
            sink(event)
        if decoder.skipped:
            modes = ", ".join(sorted(decoder.skipped))
            total = counted(decoder.skipped.total(), "frame")
            sink(Warned(warning=f"Skipped {total} of kinds that Cockpit does not read: {modes}."))


def _recognised(path: Path) -> Iterator[tuple[Frame, bool]]:
    """The file's frames, once it is known to be a stream. A pipe can be read only once."""
    frames, start = _frames(path), []
    for frame, closed in frames:
        start.append((frame, closed))
        if frame.event.partition("|")[0] in MODES:
            return chain(start, frames)
    raise InputError(
        f"{path} holds no LangGraph run stream. Expected server-sent events such as "
        "'event: values', as saved by: curl -N URL/runs/stream ... > FILE"
    )


def _frames(path: Path) -> Iterator[tuple[Frame, bool]]:
    """Each frame, and whether a blank line closed it."""
    try:
        with path.open("rb") as file:
            chunk = file.read(_CHUNK_BYTES)
            parser = SseParser(encoding_of(chunk))
            while chunk:
                yield from ((frame, True) for frame in parser.feed(chunk))
                chunk = file.read(_CHUNK_BYTES)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Give a saved stream.") from error
    if last := parser.finish():
        yield last, False
