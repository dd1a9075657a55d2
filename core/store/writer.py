"""Writes one thread to the journal as it happens, off the event loop."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from agent_cockpit.core.batch import Batch
from agent_cockpit.core.branch import ROOT, Branch, is_within
from agent_cockpit.core.errors import JournalError
from agent_cockpit.core.events import Event
from agent_cockpit.core.store.journal import Journal, StepRecord, Thread
from agent_cockpit.core.store.split_keys import SplitKeys
from agent_cockpit.core.tasks import in_thread, spawn

# With hundreds of replies under way, writes come less often, and each row holds more of a reply.
_ROWS_PER_SECOND = 2500
_LONGEST_DELAY = 0.5


@dataclass(frozen=True, slots=True)
class _Erasure:
    top: Branch
    is_doomed: Callable[[str], bool]


@dataclass(slots=True)
class _Changes:
    """What one write does to the journal. Its erasures come first."""

    erasures: list[_Erasure] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    steps: dict[str, StepRecord | None] = field(default_factory=dict)

    @property
    def is_empty(self) -> bool:
        return not (self.erasures or self.events or self.steps)

    def erase(self, erasure: _Erasure) -> None:
        self.erasures.append(erasure)
        self.events = [event for event in self.events if not is_within(event.branch, erasure.top)]
        self.steps = {id: step for id, step in self.steps.items() if not erasure.is_doomed(id)}

    def extend(self, later: "_Changes") -> None:
        for erasure in later.erasures:
            self.erase(erasure)
        self.events += later.events
        self.steps |= later.steps


class ThreadWriter:
    """A thread writer holds one thread's lock, and stores its events and steps in batches."""

    def __init__(self, journal: Journal, thread: Thread, batch_seconds: float = 0.1) -> None:
        self.journal = journal
        self.thread = thread
        self._unlock = journal.lock(thread)
        self._shortest_delay = batch_seconds
        self._delay = batch_seconds
        # An event passes through these three in turn.
        self._batch = Batch()
        self._split_keys = SplitKeys(self._queue)
        self._unwritten = _Changes()
        self._timer: asyncio.TimerHandle | None = None
        self._next_write: asyncio.Task[JournalError | None] | None = None
        self._writing = asyncio.Lock()

    def append(self, event: Event) -> None:
        """Queue an event, which is then written within a moment."""
        self._batch.add(event)
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(self._delay, self._schedule)

    async def record(self, step: StepRecord) -> None:
        """Return once the step, and all before it, is on disk."""
        self.note(step)
        await self.flush()

    def note(self, step: StepRecord) -> None:
        """Queue a step, which is then on disk before any later one begins."""
        self._unwritten.steps[step.id] = step

    def erase(self, top: Branch, is_doomed: Callable[[str], bool]) -> None:
        """Drop a branch and the doomed steps from what is queued, and then from what is stored."""
        self._end_batch()
        self._split_keys.release(top)
        self._unwritten.erase(_Erasure(top, is_doomed))
        self._schedule()

    def forget(self, step_ids: Iterable[str]) -> None:
        """Remove these steps with the next write, so that they are run again."""
        self._unwritten.steps |= dict.fromkeys(step_ids)

    async def flush(self) -> None:
        # Everyone who waits shares one commit, and one who is cancelled does not stop it.
        error = await asyncio.shield(self._schedule())
        if error is not None:
            raise JournalError(str(error))

    async def close(self) -> None:
        """Write what is left, and let go. A thread in which nothing has happened is not kept."""
        try:
            self._end_batch()
            self._split_keys.release(ROOT)
            await self.flush()
            if self.journal.is_empty(self.thread):
                self._unlock()
                self.journal.delete(self.thread)
        finally:
            self.release()

    def release(self) -> None:
        """Let go of the thread, and write nothing more."""
        self.journal.close()
        self._unlock()

    def _end_batch(self) -> None:
        for event in self._batch.take():
            self._split_keys.add(event)

    def _queue(self, event: Event) -> None:
        self._unwritten.events.append(event)

    def _schedule(self) -> "asyncio.Task[JournalError | None]":
        if self._next_write is None:
            self._next_write = spawn(self._write())
        return self._next_write

    async def _write(self) -> JournalError | None:
        async with self._writing:
            changes = self._take_changes()
            if changes.is_empty:
                return None
            try:
                await in_thread(self._store, changes)
            except JournalError as error:
                # Kept for the next write, so that a disk with room again leaves no gap.
                changes.extend(self._unwritten)
                self._unwritten = changes
                return error
            return None

    def _take_changes(self) -> _Changes:
        if self._timer is not None:
            self._timer.cancel()
        self._timer = None
        self._next_write = None
        self._end_batch()
        changes = self._unwritten
        self._unwritten = _Changes()
        delay = max(self._shortest_delay, len(changes.events) / _ROWS_PER_SECOND)
        self._delay = min(delay, _LONGEST_DELAY)
        return changes

    def _store(self, changes: _Changes) -> None:
        for erasure in changes.erasures:
            self.journal.erase(self.thread, erasure.top, erasure.is_doomed)
        self.journal.append(self.thread, changes.events, changes.steps)
