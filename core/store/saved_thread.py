"""Plays back a thread from the journal."""

import asyncio

from agent_cockpit.core.driver import About, Recording, Sink
from agent_cockpit.core.events import RunEnded, RunStarted
from agent_cockpit.core.store.journal import Journal, Thread


async def play(journal: Journal, thread: Thread, sink: Sink, unfinished: str) -> None:
    """Give `sink` the thread's events. A last run with no end is aborted, for that reason."""
    running = False
    for page in journal.pages(thread):
        for event in page:
            sink(event)
            if isinstance(event, RunStarted | RunEnded):
                running = isinstance(event, RunStarted)
        await asyncio.sleep(0)
    if running:
        sink(RunEnded(outcome="aborted", error=unfinished))


class SavedThread(Recording):
    def __init__(self, journal: Journal, name: str) -> None:
        self._journal, self._thread = journal, journal.get(name)
        model = self._thread.settings.get("model_name", "")
        self.about = About("cockpit", name, self._thread.root, model)

    async def open(self, sink: Sink) -> None:
        unfinished = "The record stops here: this run was cut off, or is still going elsewhere."
        await play(self._journal, self._thread, sink, unfinished)

    async def close(self) -> None:
        self._journal.close()
