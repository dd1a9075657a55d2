"""Starts and cancels tasks, and runs blocking work beside them.

A task that is started here first runs once its starter awaits, whatever the loop would prefer.
From Python 3.12 a loop may run a new task at once, as Textual's does. Its starter would then not
yet have stored the task, or have set up its siblings.
"""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context, copy_context
from typing import Any, TypeVar

T = TypeVar("T")

_OWN_THREADS = ThreadPoolExecutor(max_workers=32, thread_name_prefix="cockpit")


async def in_thread(call: Callable[..., T], *args: Any) -> T:
    """Do blocking work of Cockpit's own. A user's tools can fill the loop's pool, but not this."""
    loop = asyncio.get_running_loop()
    return await loop.run_in_executor(_OWN_THREADS, copy_context().run, call, *args)


def spawn(work: Coroutine[Any, Any, T], context: Context | None = None) -> "asyncio.Task[T]":
    return asyncio.Task(work, loop=asyncio.get_running_loop(), context=context)


def spawn_all(
    group: asyncio.TaskGroup, work: Iterable[Coroutine[Any, Any, T]]
) -> "list[asyncio.Task[T]]":
    loop = asyncio.get_running_loop()
    factory = loop.get_task_factory()
    loop.set_task_factory(None)
    try:
        return [group.create_task(each) for each in work]
    finally:
        loop.set_task_factory(factory)


async def wind_up(*tasks: "asyncio.Future[Any]") -> None:
    """Cancel the tasks and wait until they have really ended, even if we are cancelled too."""
    cancelled = None
    for task in tasks:
        task.cancel()
    while not all(task.done() for task in tasks):
        try:
            await asyncio.wait(tasks)
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled:
        raise cancelled
