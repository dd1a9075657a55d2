"""Sends one request to an agent's model, from inside a step, and tells the screen of it."""

from collections.abc import Callable, Collection, Iterable

from agent_cockpit.core import events as ev
from agent_cockpit.core.engine.history import COCKPIT
from agent_cockpit.core.engine.host import Host, Sent
from agent_cockpit.core.engine.limits import check_spending
from agent_cockpit.core.engine.step_ids import StepId, short_id
from agent_cockpit.core.errors import AgentError, describe
from agent_cockpit.core.messages import Usage
from agent_cockpit.core.models.base import (
    ModelReply,
    ModelRequest,
    NoAnswerError,
)


class Broadcast:
    """Passes a reply's deltas straight to the Host, however deep the agent is."""

    def __init__(self, host: Host, step: StepId) -> None:
        self.message_id = short_id(step)
        self.attempt = host.earlier_attempts(step)
        self._host = host
        self.step = step

    def delta(self, text: str = "", thinking: str = "") -> None:
        self._host.stream(self.step, self.attempt, self.message_id, text, thinking)

    def retract(self) -> None:
        self._host.broadcast(ev.MessageRetracted(**self.origin(), message_id=self.message_id))

    def retry(self, reason: str, usage: Usage | None) -> None:
        if usage is None or usage.total_tokens:
            self._host.broadcast(ev.Spent(**self.origin(), usage=usage))
        self.retract()
        self.attempt += 1
        self._host.broadcast(ev.Progress(**self.origin(), note=reason))

    def fail(self, error: AgentError) -> None:
        usage = error.usage if isinstance(error, NoAnswerError) else None
        ended = ev.ModelEnded(
            **self.origin(), message_id=self.message_id, usage=usage, error=describe(error)
        )
        self._host.broadcast(ended)

    def warn(self, warning: str) -> None:
        self._host.broadcast(ev.Warned(**self.origin(), warning=warning))

    def origin(self) -> ev.Origin:
        return self._host.origin(self.step, self.attempt)


async def ask_model(
    host: Host,
    broadcast: Broadcast,
    request: ModelRequest,
    *,
    cut: Collection[str] = (),
    newly_cut: Collection[str] = (),
    warnings_of: Callable[[ev.ModelCalled], Iterable[str]] | None = None,
) -> ModelReply:
    """`cut` has the ids of messages that are not whole; `newly_cut`, since the last request."""
    window = await host.context_window(broadcast.step)
    async with host.model_slot():
        check_spending(host.limits, await host.spent(), host.name)
        if broadcast.attempt:
            broadcast.retract()
        called = _called(host, broadcast, request, cut, newly_cut)
        called.context_window = window
        for warning in warnings_of(called) if warnings_of else ():
            broadcast.warn(warning)
        host.broadcast(called)
        try:
            reply = await host.reply(broadcast.step, request, broadcast)
        except AgentError as error:
            broadcast.fail(error)
            raise
    if host.limits.cost is not None and not _has_cost(reply):
        broadcast.warn(f"The cost of {host.model().name} is unknown, so limits.cost misses it.")
    return reply


def _has_cost(reply: ModelReply) -> bool:
    return reply.usage is not None and reply.usage.cost is not None


def _called(
    host: Host,
    broadcast: Broadcast,
    request: ModelRequest,
    cut: Collection[str],
    newly_cut: Collection[str],
) -> ev.ModelCalled:
    """Only what has changed, so that the journal does not hold each history again."""
    before = host.previous_request()
    now = Sent(
        ids=tuple(message.id for message in request.messages),
        instruction=request.instruction,
        tools=tuple(tool.name for tool in request.tools),
    )
    kept = _shared_start(now.ids, before.ids, newly_cut)
    added = request.messages[kept:]
    return ev.ModelCalled(
        **broadcast.origin(),
        kept=kept,
        added=now.ids[kept:],
        message_id=broadcast.message_id,
        instruction=None if now.instruction == before.instruction else now.instruction,
        tools=None if now.tools == before.tools else now.tools,
        model=host.model().name,
        # No transcript holds most of what Cockpit adds to a conversation, or what it has cut.
        messages=tuple(each for each in added if each.author == COCKPIT or each.id in cut),
    )


def _shared_start(these: tuple[str, ...], those: tuple[str, ...], changed: Collection[str]) -> int:
    """How many ids the two have in common before they first differ."""
    shared = 0
    for this, that in zip(these, those, strict=False):
        if this != that or this in changed:
            break
        shared += 1
    return shared
