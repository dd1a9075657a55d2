"""The one door to a retained agent: hop by hop, past each parent's guard."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from agent_cockpit.core.address import address_of
from agent_cockpit.core.branch import ROOT, Branch, is_within
from agent_cockpit.core.engine.limits import too_deep
from agent_cockpit.core.engine.registry import Registry
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.engine.tools.calling import call_function
from agent_cockpit.core.engine.tools.outcome import Failed
from agent_cockpit.core.engine.tools.time_limit import outcome_within
from agent_cockpit.core.errors import InputError, suggest

_MOST_LISTED = 40

Guard = Callable[..., Any]


@dataclass(frozen=True, slots=True)
class AgentRequest:
    """What a guard decides on: someone wants to reach one of its agent's children."""

    kind: str
    name: str
    exists: bool
    text: str | None
    """The message; None when the child is only being fetched or created."""
    caller: str
    """`user`, or the caller's address, which is empty for the root."""
    address: str
    """Where the request is going: this child, or an agent below it."""


async def admit(
    team: Team,
    registry: Registry,
    caller: Branch | None,
    target: Branch,
    text: str | None,
    *,
    create: bool,
) -> str | None:
    """The message as the guards let it through. It creates nothing. None calls as the user."""
    address = address_of(target)
    if len(target) > team.limits.depth:
        raise InputError(too_deep(team.limits, address))
    asker = "user" if caller is None else address_of(caller)
    for length, hop in enumerate(target, 1):
        child = target[:length]
        if not (create or registry.has(child)):
            raise _unknown(registry, target)
        guards = _guards_of(team, child)
        if caller and is_within(caller, child):
            continue  # A caller has already passed the guards of its own ancestors.
        for guard in guards:
            request = AgentRequest(hop.name, hop.id, registry.has(child), text, asker, address)
            text = await _pass_guard(team, child, guard, request)
    return text


def _parent_name(team: Team, child: Branch) -> str:
    return address_of(child[:-1]) or team.root


def _guards_of(team: Team, child: Branch) -> list[Guard]:
    parent = child[:-1]
    kind = child[-1].name
    guards = team.retained_by(parent[-1].name if parent else team.root)
    if kind not in guards:
        hint = suggest(kind, guards) or "List that kind under its 'retains'."
        owner = _parent_name(team, child)
        raise InputError(f"{owner!r} retains no agents of the kind {kind!r}. {hint}")
    return guards[kind]


async def _pass_guard(team: Team, child: Branch, guard: Guard, request: AgentRequest) -> str | None:
    """The message as this guard lets it through."""
    refused = f"The guard of {_parent_name(team, child)!r} refused {str(child[-1])!r}"
    seconds = team.limits.tool_seconds
    decide = partial(call_function, partial(guard, request))
    outcome = await outcome_within(seconds, "the guard", decide)
    if outcome is None:
        raise InputError(f"{refused}: it took over {seconds:g} seconds (limits.tool_seconds).")
    if isinstance(outcome, Failed):
        raise InputError(f"{refused}: {outcome.error}")
    verdict = outcome.value
    if isinstance(verdict, str):
        return verdict if request.text else request.text
    if verdict not in (None, True):
        raise InputError(f"{refused}.")
    return request.text


def _unknown(registry: Registry, target: Branch) -> InputError:
    known = [address_of(branch) for branch in registry.below(ROOT)]
    if len(known) > _MOST_LISTED:
        known = [*known[:_MOST_LISTED], "…"]
    there = f"These exist: {', '.join(known)}." if known else "The thread has none yet."
    return InputError(f"There is no agent at {address_of(target)!r}. {there} --create makes one.")
