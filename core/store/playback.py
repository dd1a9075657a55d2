"""Plays back a thread from the journal."""

import asyncio
from collections.abc import Iterable

from agent_cockpit.core.driver import About, Recording, Sink
from agent_cockpit.core.events import UNFINISHED, Event, RunEnded, RunStarted, end_of_record
from agent_cockpit.core.store.journal import Journal, Thread


def about_thread(thread: Thread) -> About:
    settings = thread.settings
    source, model = settings.get("source", "cockpit"), settings.get("model_name", "")
    return About(source, thread.name, thread.root, model)


async def play(pages: Iterable[list[Event]], sink: Sink, unfinished: str) -> None:
    """Give `sink` the thread's events. `unfinished` says why a last run may have no end."""
    running, event = False, None
    for page in pages:
        for event in page:
            sink(event)
            if isinstance(event, RunStarted | RunEnded):
                running = isinstance(event, RunStarted)
        await asyncio.sleep(0)
    if running:
        sink(end_of_record(event, unfinished))


class SavedThread(Recording):
    def __init__(self, journal: Journal, name: str) -> None:
        self._journal, self._thread = journal, journal.get(name, "file or thread")
        self.about = about_thread(self._thread)

    async def open(self, sink: Sink, *, attended: bool = False) -> None:
        await play(self._journal.pages(self._thread), sink, UNFINISHED)

    async def close(self) -> None:
        self._journal.close()
