"""Plays back a thread from the journal."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import replace

from agent_cockpit.core.driver import About, Recording, Sink
from agent_cockpit.core.events import UNFINISHED, Event, RunEnded, RunStarted, end_of_record
from agent_cockpit.core.store.journal import Journal, Thread


def about_thread(thread: Thread) -> About:
    source = thread.settings.get("source", "cockpit")
    model = thread.settings.get("model_name", "")
    return About(source, thread.name, thread.root, model)


async def play(
    pages: Iterable[list[Event]],
    sink: Sink,
    unfinished: str,
    advice: Mapping[str, str] | None = None,
) -> None:
    """Give `sink` the thread's events, with `advice` on the start of each run.

    `unfinished` says why a last run may have no end.
    """
    running = False
    event = None
    for page in pages:
        for event in page:
            if isinstance(event, RunStarted | RunEnded):
                running = isinstance(event, RunStarted)
            if advice and isinstance(event, RunStarted):
                sink(replace(event, advice=dict(advice)))
            else:
                sink(event)
        await asyncio.sleep(0)
    if running:
        sink(end_of_record(event, unfinished))


class SavedThread(Recording):
    """A thread of the journal, opened to be looked at and not to go on."""

    def __init__(
        self,
        journal: Journal,
        name: str,
        advice_by_source: Mapping[str, Mapping[str, str]] | None = None,
    ) -> None:
        self._journal = journal
        self._thread = journal.get(name, "file or thread")
        self.about = about_thread(self._thread)
        self._advice = (advice_by_source or {}).get(self.about.source)

    async def open(self, sink: Sink, *, attended: bool = False) -> None:
        await play(self._journal.pages(self._thread), sink, UNFINISHED, self._advice)

    async def close(self) -> None:
        self._journal.close()
