"""Finds text in the parent's transcript and in every child's."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Entry

_CHARACTERS_BEFORE = 24
_CHARACTERS_AFTER = 160


@dataclass(frozen=True, slots=True)
class Hit:
    stream: Stream
    entry: Entry | None
    """None for a child's name or why it failed, and for an artifact."""
    before: str
    match: str
    after: str


def search(view: RunView, wanted: str) -> Iterator[Hit]:
    """The first match in each message, whatever its case. `wanted` is text, not a pattern."""
    pattern = re.compile(re.escape(wanted), re.IGNORECASE)
    for stream in view.streams():
        if isinstance(stream, Child):
            match = pattern.search(_title_of(stream))
            if match:
                yield _hit(stream, None, match)
        for entry in stream.transcript.entries:
            match = _first_match(pattern, _texts_of(entry))
            if match:
                yield _hit(stream, entry, match)
    for artifact in view.artifacts:
        match = pattern.search(f"artifact {artifact.name}")
        if match:
            yield _hit(artifact.stream, None, match)


def _title_of(child: Child) -> str:
    if child.status == "error":
        return f"{child.name}: {child.result}"
    return child.name


def _texts_of(entry: Entry) -> Iterator[str]:
    yield str(entry.text)
    yield str(entry.thinking)
    yield entry.traceback
    for call in entry.calls:
        yield f"{call.request.name} {as_text(call.request.args)}"
        yield call.error or ""


def _first_match(pattern: re.Pattern[str], texts: Iterable[str]) -> re.Match[str] | None:
    for text in texts:
        match = pattern.search(text)
        if match:
            return match
    return None


def _hit(stream: Stream, entry: Entry | None, match: re.Match[str]) -> Hit:
    text = match.string
    first_shown = max(match.start() - _CHARACTERS_BEFORE, 0)
    before = text[first_shown : match.start()]
    if first_shown > 0:
        before = "…" + before
    after = text[match.end() : match.end() + _CHARACTERS_AFTER]
    return Hit(stream, entry, before, match[0], after)
