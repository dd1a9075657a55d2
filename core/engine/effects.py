"""Runs a tool or function as a step: once, within its time, and only as the user allows."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import count

from agent_cockpit.core.engine.host import Action, Host, Question
from agent_cockpit.core.engine.tools import ToolError
from agent_cockpit.core.errors import CockpitError, describe
from agent_cockpit.core.messages import Json


class DeclinedError(CockpitError):
    """The user did not let it run."""


async def run_once(
    host: Host,
    step: str,
    name: str,
    args: dict[str, Json],
    action: Action,
    *,
    repeatable: bool,
    call_id: str | None = None,
) -> Json:
    """An action that was cut off may have had its effect, so the user is asked before a repeat."""
    for attempt in count() if not repeatable else ():
        again = f"{step}!again{attempt}"
        if host.is_recorded(step) and not host.is_recorded(again):
            break
        if not host.is_recorded(again) and await host.begin(f"{step}!began{attempt}"):
            break
        text = f"{name} was cut off, and may or may not have had its effect. Run it again?"
        answer = await host.ask(again, Question("approval", text, args, call_id))
        if not answer.approve:
            said = f"{name} was cut off, and the user chose not to run it again. {answer.text}"
            raise DeclinedError(said.strip())
        if answer.args is not None:
            raise DeclinedError(f"{name} was cut off. The user asks for it with: {answer.args}")
    return await host.step(step, {"tool": name, "arguments": args}, action)


async def within_time(host: Host, name: str, call: Callable[[], Awaitable[Json]]) -> Json:
    """The call's result. Whatever goes wrong in it is a ToolError."""
    seconds = host.limits.tool_seconds
    try:
        async with asyncio.timeout(seconds) as deadline:
            return await call()
    except (Exception, SystemExit) as error:
        late = f"{name} was stopped after {seconds:g} seconds (limits.tool_seconds)."
        raise ToolError(late if deadline.expired() else describe(error)) from error
    except asyncio.CancelledError:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise ToolError(f"Something that {name} was waiting for was cancelled.") from None
