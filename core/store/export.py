"""A thread as JSON lines: a header, then one event a line. `replay` reads it back."""

import json
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path

from pydantic import TypeAdapter

from agent_cockpit.core.driver import About, Recording, Sink
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.events import Event, Warned
from agent_cockpit.core.store.codec import read_event, to_json
from agent_cockpit.core.store.journal import Journal, Thread
from agent_cockpit.core.store.saved_thread import UNFINISHED, play

VERSION = 1
_LINES_PER_PAGE = 500
_checker: Callable[[type], TypeAdapter[Event]] = cache(TypeAdapter)


def export_lines(journal: Journal, thread: Thread) -> Iterator[str]:
    model = thread.settings.get("model_name", "")
    yield to_json(
        {"cockpit_export": VERSION, "thread": thread.name, "root": thread.root, "model": model}
    )
    for page in journal.pages(thread):
        yield from (to_json({"kind": type(event).__name__, "event": event}) for event in page)


class Exported(Recording):
    def __init__(self, path: Path, encoding: str) -> None:
        self._path, self._encoding = path, encoding
        try:
            header = json.loads(next(self._lines())[1])
            version, labels = (
                header["cockpit_export"],
                [str(header[k]) for k in ("thread", "root", "model")],
            )
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{path}:1: the export's header is broken. Export it again."
            ) from error
        if version not in range(1, VERSION + 1):
            raise InputError(
                f"{path} is an export of format {version}. Upgrade Cockpit to read it."
            )
        self.about = About("cockpit", *labels)

    async def open(self, sink: Sink, *, attended: bool = False) -> None:
        await play(self._pages(), sink, UNFINISHED)

    def _lines(self) -> Iterator[tuple[int, str]]:
        with self._path.open(encoding=self._encoding, errors="replace") as file:
            yield from ((number, line) for number, line in enumerate(file, 1) if line.strip())

    def _pages(self) -> Iterator[list[Event]]:
        lines = islice(self._lines(), 1, None)
        while page := [self._event(*numbered) for numbered in islice(lines, _LINES_PER_PAGE)]:
            yield page

    def _event(self, number: int, line: str) -> Event:
        try:
            stored = json.loads(line)
            event = read_event(stored["kind"], stored["event"])
            # Unlike the journal, a file may have been edited.
            _checker(type(event)).validate_json(_without_surrogates(stored["event"]), strict=True)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            return Warned(warning=f"{self._path}:{number}: skipped a line that is not an event.")
        return event


def _without_surrogates(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")
