"""Writes one thread to the journal as it happens, off the event loop."""

import asyncio
from collections.abc import Iterable

from agent_cockpit.core.batch import Batch
from agent_cockpit.core.branch import Branch, is_within
from agent_cockpit.core.errors import JournalError
from agent_cockpit.core.events import Event
from agent_cockpit.core.store.journal import Journal, StepRecord, Thread
from agent_cockpit.core.tasks import in_thread, spawn

_ROWS_PER_SECOND, _LONGEST_DELAY = 2500, 0.5
"""With hundreds of replies under way, each row holds more of one."""


class ThreadWriter:
    """Holds the thread's lock."""

    def __init__(self, journal: Journal, thread: Thread, batch_seconds: float = 0.1) -> None:
        self.journal, self.thread, self._batch_seconds = journal, thread, batch_seconds
        self._unlock = journal.lock(thread)
        self._delay = batch_seconds
        self._batch = Batch()
        self._unwritten: list[Event] = []
        """Those from before the batch."""
        self._steps: dict[str, StepRecord | None] = {}
        self._erasures: list[tuple[Branch, list[str]]] = []
        self._timer: asyncio.TimerHandle | None = None
        self._next_write: asyncio.Task[JournalError | None] | None = None
        self._writing = asyncio.Lock()

    def append(self, event: Event) -> None:
        self._batch.add(event)
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(self._delay, self._schedule)

    async def record(self, step: StepRecord) -> None:
        """Return once the step, and all before it, is on disk."""
        self.note(step)
        await self.flush()

    def note(self, step: StepRecord) -> None:
        """Queue a step, which is then on disk before any later one begins."""
        self._steps[step.id] = step

    def erase(self, top: Branch, step_prefixes: list[str]) -> None:
        """Drop a branch from what is queued and, with the next write, from what is stored."""
        queued = self._unwritten + self._batch.take()
        self._unwritten = [event for event in queued if not is_within(event.branch, top)]
        for id in [id for id in self._steps if id.split("/")[1] in step_prefixes]:
            del self._steps[id]
        self._erasures.append((top, step_prefixes))
        self._schedule()

    def forget(self, step_ids: Iterable[str]) -> None:
        self._steps |= dict.fromkeys(step_ids)

    async def flush(self) -> None:
        # Everyone who waits shares one commit, and one who is cancelled does not stop it.
        if error := await asyncio.shield(self._schedule()):
            raise JournalError(str(error))

    async def close(self) -> None:
        """A thread in which nothing has happened is not kept."""
        try:
            await self.flush()
            if self.journal.is_empty(self.thread):
                self._unlock()
                self.journal.delete(self.thread)
        finally:
            self.release()

    def release(self) -> None:
        self.journal.close()
        self._unlock()

    def _schedule(self) -> "asyncio.Task[JournalError | None]":
        self._next_write = self._next_write or spawn(self._write())
        return self._next_write

    async def _write(self) -> JournalError | None:
        async with self._writing:
            if self._timer is not None:
                self._timer.cancel()
            queued, steps, erasures = (
                self._unwritten + self._batch.take(),
                self._steps,
                self._erasures,
            )
            self._unwritten, self._steps, self._erasures = [], {}, []
            self._timer = self._next_write = None
            self._delay = min(
                max(self._batch_seconds, len(queued) / _ROWS_PER_SECOND), _LONGEST_DELAY
            )

            def write() -> None:
                for erasure in erasures:
                    self.journal.erase(self.thread, *erasure)
                self.journal.append(self.thread, queued, steps)

            try:
                if queued or steps or erasures:
                    await in_thread(write)
            except JournalError as error:
                # Kept for the next write, so that a disk with room again leaves no gap.
                self._unwritten[:0], self._steps = queued, steps | self._steps
                self._erasures[:0] = erasures
                return error
            return None
