"""Starts tasks that first run once their starter awaits, whatever the loop would prefer.

From Python 3.12 a loop may run a new task at once, as Textual's does. Its starter would then not
yet have stored the task, or have set up its siblings.
"""

import asyncio
from collections.abc import Coroutine, Iterable
from contextvars import Context
from typing import Any, TypeVar

T = TypeVar("T")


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
