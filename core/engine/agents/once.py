"""Runs a tool or function as a step: once, within its time, and only as the user allows."""

import asyncio
import uuid
from collections.abc import Callable
from contextvars import ContextVar
from itertools import count

from agent_cockpit.core.engine.host import Action, CutOffError, Effect, Host, Question
from agent_cockpit.core.engine.limits import Limits
from agent_cockpit.core.errors import CockpitError, InputError, describe
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.text.secrets import without_secrets

_key: ContextVar[str] = ContextVar("idempotency_key")
_EDITED = "not run again: the agent is asked to use other arguments"


class DeclinedError(CockpitError):
    """The user did not let it run."""


def idempotency_key() -> str:
    """Inside a tool or a step: a UUID that is the same for every attempt at this call."""
    try:
        return _key.get()
    except LookupError:
        raise InputError("idempotency_key() works only inside a tool or a step.") from None


def key_of_step(host: Host, step: str) -> str:
    return str(uuid.uuid5(host.registry().namespace, step))


async def run_once(
    host: Host,
    step: str,
    effect: Effect,
    call: Action,
    to_result: Callable[[Json], Json],
    call_id: str | None = None,
) -> Json:
    """An action that was cut off may have had its effect, so the user is asked before a repeat."""
    name, attempt = effect.name, 0

    async def action() -> Json:
        return to_result(await host.carry_out(f"{step}!{attempt}", effect, call))

    for attempt in count():
        again = f"{step}!again{attempt}"
        if not host.is_recorded(again) and (
            effect.repeatable
            or host.is_recorded(step)
            or await host.begin(f"{step}!began{attempt}", effect)
        ):
            try:
                return await host.step(step, {"tool": name, "arguments": effect.args}, action)
            except CutOffError:
                pass
        text = f"{name} was cut off, and may or may not have had its effect. Run it again?"
        answer = await host.ask(again, Question("approval", text, effect.args, call_id, _EDITED))
        if not answer.approve:
            said = f"{name} was cut off, and the user chose not to run it again. {answer.text}"
            raise DeclinedError(said.strip())
        if answer.args is not None:
            raise DeclinedError(f"{name} was cut off. The user asks for it with: {answer.args}")
    raise AssertionError("count() never ends")


async def outcome_of(effect: Effect, call: Action, limits: Limits) -> Json:
    """Its `value`, or whatever went wrong in it as `error`."""
    name, seconds, token = effect.name, limits.tool_seconds, _key.set(effect.key)
    try:
        async with asyncio.timeout(seconds) as deadline:
            value = await call()
        return {"value": _as_kept(value, limits) if effect.kind == "tool" else value}
    except (Exception, SystemExit) as error:
        late = f"{name} was stopped after {seconds:g} seconds (limits.tool_seconds)."
        return {"error": late if deadline.expired() else _as_kept(describe(error), limits)}
    except asyncio.CancelledError:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        return {"error": f"Something that {name} was waiting for was cancelled."}
    finally:
        _key.reset(token)


def _as_kept(output: str, limits: Limits) -> str:
    text, most = without_secrets(output), limits.tool_output
    if len(text) <= most:
        return text
    return f"{text[:most]}\n[Cut at {most:,} of {len(text):,} characters: limits.tool_output.]"
