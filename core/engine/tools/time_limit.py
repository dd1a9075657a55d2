"""Ends a call at its time limit, or when it is stopped, whether or not its code gives way."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from contextvars import Context
from typing import Any

from agent_cockpit.core.engine.tools.outcome import Failed, Outcome, Returned, failure_of
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.tasks import spawn

CLEAN_UP_SECONDS = 2.0
"""How long a cancelled call may take to end by itself."""


async def outcome_within(
    seconds: float, name: str, call: Callable[[], Awaitable[Json]], context: Context | None = None
) -> Outcome | None:
    """How the call ended, or None if its time ran out first."""
    work = _outcome_of(name, call)
    task = spawn(work, context)
    try:
        await asyncio.wait([task], timeout=seconds)
        if task.done():
            return task.result()
        return None
    finally:
        if not task.done():
            await _stop(task, work)


async def _outcome_of(name: str, call: Callable[[], Awaitable[Json]]) -> Outcome:
    """Lets nothing out, since KeyboardInterrupt or SystemExit in a task would end the loop."""
    try:
        return Returned(await call())
    except asyncio.CancelledError as error:
        cancelled = f"Something that {name} was waiting for was cancelled."
        return Failed(cancelled, failure_of(error).traceback)
    except BaseException as error:
        return failure_of(error)


async def _stop(task: "asyncio.Task[Outcome]", work: Coroutine[Any, Any, Outcome]) -> None:
    task.cancel()
    try:
        await asyncio.wait([task], timeout=CLEAN_UP_SECONDS)
    finally:
        if not task.done():
            _abandon(task, work)


def _abandon(task: "asyncio.Task[Outcome]", work: Coroutine[Any, Any, Outcome]) -> None:
    """Close the coroutine, so that code which swallows cancellation is never run again."""
    with suppress(RuntimeError):
        work.close()
    task.cancel()
    task.add_done_callback(_ignore_error)


def _ignore_error(task: "asyncio.Task[Outcome]") -> None:
    if not task.cancelled():
        task.exception()
