"""Writes one thread to the journal as it happens, off the event loop."""

import asyncio
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock, Timeout

from agent_cockpit.core.batch import Batch
from agent_cockpit.core.branch import Branch, is_within
from agent_cockpit.core.errors import InputError, JournalError
from agent_cockpit.core.events import Event
from agent_cockpit.core.store.journal import Journal, StepRecord, Thread

BATCH_SECONDS = 0.1


def _lock_of(journal: Journal, thread: Thread) -> FileLock:
    return FileLock(journal.home / "locks" / thread.uuid, mode=0o600, thread_local=False)


def is_driven(journal: Journal, thread: Thread) -> bool:
    try:
        with _lock_of(journal, thread).acquire(blocking=False):
            return False
    except OSError as error:
        return isinstance(error, Timeout)


class ThreadWriter:
    """Holds the thread's lock, which the system releases if the process dies."""

    def __init__(self, journal: Journal, thread: Thread) -> None:
        self.journal, self.thread = journal, thread
        self._lock = _lock_of(journal, thread)
        try:
            Path(self._lock.lock_file).parent.mkdir(exist_ok=True, mode=0o700)
            # Long enough for someone who only looks at the lock to let go.
            self._lock.acquire(timeout=0.2)
        except Timeout:
            raise InputError(
                f"Another cockpit is driving the thread {thread.name!r}. Close that one first."
            ) from None
        except OSError as error:
            raise JournalError(
                f"Cannot lock the thread in {journal.home}: {error.strerror}. "
                "Set COCKPIT_HOME to a folder that you can write to."
            ) from error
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
            self._timer = asyncio.get_running_loop().call_later(BATCH_SECONDS, self._schedule)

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

    def delete(self) -> None:
        self.journal.delete(self.thread)
        self.release()
        Path(self._lock.lock_file).unlink(missing_ok=True)

    async def flush(self) -> None:
        # Everyone who waits shares one commit, and one who is cancelled does not stop it.
        if error := await asyncio.shield(self._schedule()):
            raise JournalError(str(error))

    async def close(self) -> None:
        """A thread in which nothing has happened is not kept."""
        try:
            await self.flush()
            if self.journal.is_empty(self.thread):
                self.delete()
        finally:
            self.release()

    def release(self) -> None:
        self.journal.close()
        self._lock.release()

    def _schedule(self) -> "asyncio.Task[JournalError | None]":
        self._next_write = self._next_write or asyncio.create_task(self._write())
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

            def write() -> None:
                for erasure in erasures:
                    self.journal.erase(self.thread, *erasure)
                self.journal.append(self.thread, queued, steps)

            try:
                if queued or steps or erasures:
                    await asyncio.to_thread(write)
            except JournalError as error:
                # Kept for the next write, so that a disk with room again leaves no gap.
                self._unwritten[:0], self._steps = queued, steps | self._steps
                self._erasures[:0] = erasures
                return error
            return None
