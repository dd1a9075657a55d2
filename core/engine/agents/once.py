"""Runs a tool or function as a step: at most once, unless the user allows a repeat."""

import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from agent_cockpit.core.engine.agents.state import copy_of
from agent_cockpit.core.engine.host import Action, CutOffError, Effect, Host, Question
from agent_cockpit.core.engine.step_ids import StepId
from agent_cockpit.core.engine.tools.context import ToolContext
from agent_cockpit.core.engine.tools.function import Tool
from agent_cockpit.core.errors import CockpitError
from agent_cockpit.core.formats.json import Json

_EDITED = "not run again: the agent is asked to use other arguments"


class DeclinedError(CockpitError):
    """The user did not let it run."""


def key_of_step(host: Host, step: StepId) -> str:
    """The idempotency key of the call that this step makes."""
    return str(uuid.uuid5(host.registry().namespace, step))


def with_context(host: Host, tool: Tool, effect: Effect) -> tuple[Effect, Action]:
    """The effect for a worker and the call for this process, each with what the tool needs."""
    if not tool.takes_context:
        return effect, partial(tool.call, effect.args)
    state = copy_of(host.state)
    context = ToolContext(host.name, state, host.deps)
    return effect._replace(state=dict(state)), partial(tool.call, effect.args, context)


def repeat_question(name: str) -> str:
    """What a fork asks before it makes a call that its origin has made already."""
    return f"The origin of this fork ran {name} so, and that may have had its effect. Run it again?"


async def allow_repeat(host: Host, step: StepId, effect: Effect) -> None:
    """Raise DeclinedError unless the user lets a fork call this function again."""
    question = Question("approval", repeat_question(effect.name), effect.args, None, _EDITED)
    answer = await host.ask(step.approval(0), question)
    if not answer.approve or answer.args is not None:
        raise DeclinedError(f"The user chose not to run {effect.name} again. {answer.text}".strip())


async def run_once(
    host: Host,
    step: StepId,
    effect: Effect,
    make_call: Callable[[StepId], Awaitable[Json]],
    call_id: str | None = None,
) -> Json:
    """The step's result. `make_call` is given the id of one attempt, and gives what to record.

    An attempt that was cut off may have had its effect, so the user is asked before the next.
    """
    step_input = {"tool": effect.name, "arguments": effect.args}
    attempt = 0
    while True:
        if await _may_go_ahead(host, step, effect, attempt):
            with suppress(CutOffError):
                return await host.step(step, step_input, partial(make_call, step.job(attempt)))
        await _ask_to_repeat(host, step.again(attempt), effect, call_id)
        attempt += 1


async def _may_go_ahead(host: Host, step: StepId, effect: Effect, attempt: int) -> bool:
    if host.is_recorded(step.again(attempt)):
        return False  # This attempt is known to have been cut off.
    if effect.repeatable or host.is_recorded(step):
        return True
    return await host.begin(step.began(attempt), effect)


async def _ask_to_repeat(host: Host, id: StepId, effect: Effect, call_id: str | None) -> None:
    """Raise DeclinedError unless the user wants the very same call again."""
    name = effect.name
    text = f"{name} was cut off, and may or may not have had its effect. Run it again?"
    answer = await host.ask(id, Question("approval", text, effect.args, call_id, _EDITED))
    if not answer.approve:
        said = f"{name} was cut off, and the user chose not to run it again. {answer.text}"
        raise DeclinedError(said.strip())
    if answer.args is not None:
        raise DeclinedError(f"{name} was cut off. The user asks for it with: {answer.args}")
