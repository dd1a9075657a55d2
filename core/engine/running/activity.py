"""Tells whether any agent of a run can still move.

Each task that runs an agent's code is doing one of three things:

- It works, inside a step.
- It waits for the run: for an answer, for catching up, or for other tasks of the run.
- It waits for something of its own, such as `asyncio.sleep`, and so can move by itself.

The run is at rest when every task waits for the run. Nothing then happens until someone acts.
"""

import asyncio
from collections.abc import Callable, Coroutine, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from agent_cockpit.core.errors import AgentError, describe
from agent_cockpit.core.tasks import wind_up

T = TypeVar("T")
Task = asyncio.Task[Any]

_HANDOVER_TURNS = 20
"""A result passes from task to task by callbacks, each of which takes one turn of the loop."""

_WAITS_FOR_TASKS = {
    "_wait",
    "wait_for",
    "TaskGroup.__aexit__",
    "TaskGroup._aexit",
    "Lock.acquire",
    "Semaphore.acquire",
}
"""Where asyncio waits for other tasks. A wait that is not listed is taken to end by itself."""


class Activity:
    """Activity watches the tasks of one run, with those that its custom agents start."""

    def __init__(self) -> None:
        self._tasks: dict[Task, _Watched] = {}
        self._working: set[Task] = set()
        self._waiting: set[Task] = set()
        self._progress = 0
        self._stirred = asyncio.Event()
        self._no_work = asyncio.Event()
        self._no_work.set()

    @property
    def tasks(self) -> list[Task]:
        return list(self._tasks)

    @property
    def is_working(self) -> bool:
        return bool(self._working)

    def spawn(self, work: Coroutine[Any, Any, T], **options: Any) -> asyncio.Task[T]:
        """Start a task that runs agents' code."""
        watched = _Watched(work, self._resume)
        task: asyncio.Task[T] = asyncio.Task(watched, **options)
        self._tasks[task] = watched
        task.add_done_callback(self._forget)
        self._stirred.set()
        return task

    async def run_all(self, work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
        """Run each in a task. If one raises, or the caller is cancelled, the rest are cancelled."""
        tasks = [self.spawn(each) for each in work]
        if not tasks:
            return []
        try:
            with self.waiting():
                await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION)
        finally:
            await wind_up(*tasks)
            errors = [task.exception() for task in tasks if not task.cancelled()]
        for error in errors:
            if error is not None:
                raise error
        return [task.result() for task in tasks]

    def note_progress(self) -> None:
        """Something has happened in the run, or has been asked of it."""
        self._progress += 1
        self._stirred.set()

    @contextmanager
    def working(self) -> Iterator[None]:
        """The current task is inside a step."""
        task = _current_task()
        was_working = self._set_working(task, True)
        try:
            yield
        finally:
            self._set_working(task, was_working)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """The current task waits for the run, even if it does so inside a step."""
        task = _current_task()
        was_working = self._set_working(task, False)
        self._waiting.add(task)
        try:
            yield
        finally:
            self._waiting.discard(task)
            self._set_working(task, was_working)

    async def until_at_rest(self, patience: float) -> None:
        """Return once no agent can move.

        A custom agent may sleep in a loop for ever, or wait for a signal that never comes.
        Nobody can tell that from outside, so this also returns once `patience` seconds in all
        have been spent on such waits alone.
        """
        loop = asyncio.get_running_loop()
        while True:
            await self._no_work.wait()
            before = self._progress
            began = loop.time()
            with suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    await self._until_rest_or_progress(before)
            patience -= loop.time() - began
            # A task may have woken just as patience ran out.
            await _let_callbacks_run()
            if not self._working and (self._progress == before or patience <= 0):
                return

    async def until_progress(self) -> None:
        before = self._progress
        while self._progress == before:
            self._stirred.clear()
            await self._stirred.wait()

    async def _until_rest_or_progress(self, before: int) -> None:
        while self._progress == before:
            self._stirred.clear()
            await _let_callbacks_run()
            if not self._stirred.is_set() and not any(map(self._can_move, self._tasks)):
                return
            await self._stirred.wait()

    def _can_move(self, task: Task) -> bool:
        if task in self._waiting:
            return False
        watched = self._tasks[task]
        return not (watched.is_joining() or self._is_ours(watched.awaited))

    def _is_ours(self, awaited: object) -> bool:
        """Whether this is a task of the run, or an `asyncio.gather` of them."""
        gathered = getattr(awaited, "_children", None)
        if gathered is None:
            return awaited in self._tasks
        return all(each.done() or self._is_ours(each) for each in gathered)

    def _set_working(self, task: Task, is_working: bool) -> bool:
        """Gives whether it was working before."""
        self.note_progress()
        was_working = task in self._working
        if is_working == was_working:
            return was_working
        if is_working:
            self._working.add(task)
        else:
            self._working.discard(task)
        if self._working:
            self._no_work.clear()
        else:
            self._no_work.set()
        return was_working

    def _forget(self, task: Task) -> None:
        del self._tasks[task]
        self._stirred.set()

    def _resume(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """Run a task's code as far as its next wait, and watch the tasks that it starts."""
        self._stirred.set()
        loop = asyncio.get_running_loop()
        factory = loop.get_task_factory()
        loop.set_task_factory(self._adopt)
        try:
            return method(*arguments)
        except (SystemExit, KeyboardInterrupt) as error:
            # Let out of a task, these two would end the event loop.
            raise AgentError(describe(error)) from error
        finally:
            loop.set_task_factory(factory)

    def _adopt(self, loop: asyncio.AbstractEventLoop, work: Any, **options: Any) -> Task:
        # What a step starts, such as a client's keep-alive, is not an agent.
        if asyncio.current_task() in self._working:
            return asyncio.Task(work, loop=loop, **options)
        return self.spawn(work, **options)


class _Watched(Coroutine[Any, Any, Any]):
    """A coroutine that is resumed through `resume`, and remembers what it is waiting for."""

    def __init__(self, work: Coroutine[Any, Any, Any], resume: Callable[..., Any]) -> None:
        self.awaited: object = None
        self._work = work
        self._resume = resume

    def send(self, value: Any) -> Any:
        self.awaited = self._resume(self._work.send, value)
        return self.awaited

    def throw(self, *error: Any) -> Any:
        self.awaited = self._resume(self._work.throw, *error)
        return self.awaited

    def close(self) -> None:
        self._work.close()

    def __await__(self) -> Generator[Any, None, Any]:
        return self._work.__await__()

    def __getattr__(self, name: str) -> Any:
        """Debuggers and anyio look at the frame of a task's coroutine."""
        return getattr(self._work, name)

    def is_joining(self) -> bool:
        """Whether it is in one of asyncio's waits for other tasks."""
        innermost: Any = self._work
        while asyncio.iscoroutine(getattr(innermost, "cr_await", None)):
            innermost = innermost.cr_await
        frame = getattr(innermost, "cr_frame", None)
        if frame is None or frame.f_globals.get("__package__") != "asyncio":
            return False
        return frame.f_code.co_qualname in _WAITS_FOR_TASKS


def _current_task() -> Task:
    task = asyncio.current_task()
    assert task is not None
    return task


async def _let_callbacks_run() -> None:
    for _ in range(_HANDOVER_TURNS):
        await asyncio.sleep(0)
