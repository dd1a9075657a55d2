"""The calls that are under way. Each has a task, so its run's end is stored whatever happens."""

import asyncio
from collections.abc import AsyncGenerator
from typing import Any

from agent_cockpit.api.call import Call
from agent_cockpit.api.events import DoneEvent, StreamEvent
from agent_cockpit.core.tasks import spawn

_NOTICE_SECONDS = 0.1
"""Python closes a generator that a loop has left only a moment later."""

_tasks: dict[Call, "asyncio.Task[dict[str, Any]]"] = {}


async def report_of(call: Call) -> dict[str, Any]:
    """If the caller is cancelled, the run is stopped."""
    task = await _start(call)
    try:
        return await asyncio.shield(task)
    finally:
        await stop(call)


async def events_of(call: Call) -> AsyncGenerator[StreamEvent, None]:
    """The run does not wait for its reader. If the reader leaves, the run is stopped."""
    heard: asyncio.Queue[StreamEvent | None] = asyncio.Queue()
    call.listener = heard.put_nowait
    task = await _start(call)
    task.add_done_callback(lambda _: heard.put_nowait(None))
    try:
        while event := await heard.get():
            yield event
        report = task.result()
        yield DoneEvent(outcome=report["outcome"], output=report["output"], report=report)
    finally:
        await stop(call)


async def stop(*calls: Call) -> None:
    """Return once their runs have ended and been stored."""
    tasks = [_tasks[call] for call in calls if call in _tasks]
    for call in calls:
        call.leave()
    if tasks:
        await asyncio.wait(tasks)


async def _start(call: Call) -> "asyncio.Task[dict[str, Any]]":
    await _wait_for_leavers(call.order.thread)
    task = spawn(call.carry_out())
    _tasks[call] = task
    task.add_done_callback(lambda _: _tasks.pop(call))
    return task


async def _wait_for_leavers(thread: str | None) -> None:
    """A stream that was just left may still hold the thread. A run that goes on is not awaited."""
    loop = asyncio.get_running_loop()
    for earlier, task in list(_tasks.items()):
        if thread is not None and earlier.order.thread == thread and task.get_loop() is loop:
            await asyncio.wait([task], timeout=_NOTICE_SECONDS)
            if earlier.is_left:
                await asyncio.wait([task])
