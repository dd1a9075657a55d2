"""The one door to a retained agent: hop by hop, past each parent's guard."""

import asyncio
from dataclasses import dataclass
from functools import partial

from agent_cockpit.core.address import address_of
from agent_cockpit.core.branch import Branch, is_within
from agent_cockpit.core.engine.registry import Registry
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.engine.tools.function import call_function
from agent_cockpit.core.errors import InputError, describe, suggest

_LISTED = 40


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


async def route(
    team: Team,
    registry: Registry,
    caller: Branch | None,
    target: Branch,
    text: str | None,
    *,
    create: bool,
) -> str | None:
    """The message as the guards let it through. It creates nothing. None calls as the user."""
    if len(target) > team.limits.depth:
        raise InputError(team.too_deep(address_of(target)))
    for length, hop in enumerate(target, 1):
        child, parent = target[:length], target[: length - 1]
        if not (create or registry.has(child)):
            raise _unknown(registry, target)
        guards = team.retained_by(parent[-1].name if parent else team.root)
        if hop.name not in guards:
            owner = address_of(parent) or team.root
            hint = suggest(hop.name, guards) or "List that kind under its 'retains'."
            raise InputError(f"{owner!r} retains no agents of the kind {hop.name!r}. {hint}")
        # A caller has already passed the guards of its own ancestors.
        for guard in () if caller and is_within(caller, child) else guards[hop.name]:
            asker = "user" if caller is None else address_of(caller)
            request = AgentRequest(
                hop.name, hop.id, registry.has(child), text, asker, address_of(target)
            )
            refused = f"The guard of {address_of(parent) or team.root!r} refused {str(hop)!r}"
            try:
                async with asyncio.timeout(team.limits.tool_seconds):
                    verdict = await call_function(partial(guard, request))
            except Exception as error:
                raise InputError(f"{refused}: {describe(error)}") from error
            if isinstance(verdict, str):
                text = text and verdict
            elif verdict not in (None, True):
                raise InputError(f"{refused}.")
    return text


def _unknown(registry: Registry, target: Branch) -> InputError:
    known = [address_of(branch) for branch in registry.below(())]
    listed = ", ".join(known[:_LISTED]) + ", …" * (len(known) > _LISTED)
    there = f"These exist: {listed}." if known else "The thread has none yet."
    return InputError(f"There is no agent at {address_of(target)!r}. {there} --create makes one.")
