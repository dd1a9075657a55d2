"""Finds text in the parent's transcript and in every child's."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Entry

_BEFORE, _AFTER = 24, 160


@dataclass(frozen=True, slots=True)
class Hit:
    stream: Stream
    entry: Entry | None
    """None for a child's name, or why it failed."""
    before: str
    match: str
    after: str


def search(view: RunView, wanted: str) -> Iterator[Hit]:
    """The first match in each message, whatever its case. `wanted` is text, not a pattern."""
    pattern = re.compile(re.escape(wanted), re.IGNORECASE)
    for stream in view.streams():
        places: list[Entry | None] = [None, *stream.transcript.entries]
        for entry in places:
            for text in _texts(stream, entry):
                if found := pattern.search(text):
                    start, end = found.span()
                    before = "…" * (start > _BEFORE) + text[max(start - _BEFORE, 0) : start]
                    yield Hit(stream, entry, before, found[0], text[end : end + _AFTER])
                    break


def _texts(stream: Stream, entry: Entry | None) -> Iterator[str]:
    if entry:
        yield from (str(entry.text), str(entry.thinking), entry.traceback)
        yield from (f"{call.request.name} {as_text(call.request.args)}" for call in entry.calls)
    elif isinstance(stream, Child):
        yield f"{stream.name}: {stream.result}" if stream.status == "error" else stream.name
