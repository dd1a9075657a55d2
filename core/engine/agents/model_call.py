"""One call to a model, streamed live and recorded as a step."""

from dataclasses import asdict, replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.engine.host import Host, Sent, short_id
from agent_cockpit.core.engine.limits import overspent
from agent_cockpit.core.errors import AgentError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Message, ToolCall, Usage
from agent_cockpit.core.models.base import ModelRequest, ToolSpec


class _Broadcast:
    """Passes a reply's deltas straight to the Host, however deep the agent is."""

    def __init__(self, host: Host, step: str) -> None:
        self.message_id, self.attempt = short_id(step), host.earlier_attempts(step)
        self._host, self._step = host, step

    def delta(self, text: str = "", thinking: str = "") -> None:
        self._host.stream(self._step, self.attempt, self.message_id, text, thinking)

    def retract(self) -> None:
        self._host.broadcast(ev.MessageRetracted(**self.origin(), message_id=self.message_id))

    def retry(self, reason: str) -> None:
        self.retract()
        self.attempt += 1
        self._host.broadcast(ev.Progress(**self.origin(), note=reason))

    def warn(self, warning: str) -> None:
        self._host.broadcast(ev.Warned(**self.origin(), warning=warning))

    def origin(self) -> ev.Origin:
        return self._host.origin(self._step, self.attempt)


async def call_model(
    host: Host, instruction: str, tools: tuple[ToolSpec, ...], schema: Json
) -> tuple[Message, bool]:
    """The reply, and whether the user spoke to this agent while it was being made."""
    step = host.next_step()
    await host.receive(step)
    recall, broadcast = host.recall(), _Broadcast(host, step)
    messages, saw = recall.messages, tuple(message.id for message in recall.messages)
    if messages and messages[-1].role == "assistant":
        # Many servers would take a last assistant message as the start of the reply.
        messages += (Message(f"{broadcast.message_id}-continue", "user", text="Continue."),)
    request = ModelRequest(host.name, instruction, messages, tools, recall.replies_so_far, schema)

    names = tuple(tool.name for tool in tools)

    async def ask() -> Json:
        async with host.model_slot():
            if reason := overspent(host.limits, await host.spent()):
                raise AgentError(f"{host.name!r} was stopped: {reason}. Raise it, then resume.")
            if broadcast.attempt:
                broadcast.retract()
            host.broadcast(
                _called(broadcast, Sent(saw, instruction, names), host.previous_request())
            )
            reply = await host.reply(step, request, broadcast)
        if host.limits.cost is not None and not (reply.usage and reply.usage.cost is not None):
            broadcast.warn(f"The cost of {host.model().name} is unknown, so limits.cost misses it.")
        return asdict(reply) | {"user_spoke": host.has_mail()}

    asked = {"instruction": instruction, "tools": names, "history": saw}
    reply = await host.step(step, asked, ask)
    message = Message(
        id=broadcast.message_id,
        role="assistant",
        author=host.name,
        text=reply["text"],
        thinking=reply["thinking"],
        tool_calls=_with_ids([ToolCall(**call) for call in reply["tool_calls"]], step),
        usage=reply["usage"] and Usage(**reply["usage"]),
        native=reply["native"],
    )
    host.emit(ev.MessageDone(**broadcast.origin(), message=message))
    return message, reply["user_spoke"]


def _called(broadcast: _Broadcast, now: Sent, before: Sent) -> ev.ModelCalled:
    """Only what has changed, so that the journal does not hold each history again."""
    kept = _shared_start(now.ids, before.ids)
    return ev.ModelCalled(
        **broadcast.origin(),
        kept=kept,
        added=now.ids[kept:],
        message_id=broadcast.message_id,
        instruction=None if now.instruction == before.instruction else now.instruction,
        tools=None if now.tools == before.tools else now.tools,
    )


def _shared_start(these: tuple[str, ...], those: tuple[str, ...]) -> int:
    pairs = enumerate(zip(these, those, strict=False))
    return next((n for n, (this, that) in pairs if this != that), min(len(these), len(those)))


def _with_ids(calls: list[ToolCall], step: str) -> tuple[ToolCall, ...]:
    """Some servers give calls no id, or the same one."""
    by_id: dict[str, ToolCall] = {}
    for number, call in enumerate(calls):
        id = call.id if call.id and call.id not in by_id else f"call_{short_id(step)}_{number}"
        by_id[id] = replace(call, id=id)
    return tuple(by_id.values())
