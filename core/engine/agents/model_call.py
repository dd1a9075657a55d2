"""One call to a model, streamed live and recorded as a step."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.engine.agents.markers import as_sent, warning_of
from agent_cockpit.core.engine.agents.reply_json import final_json, first_json
from agent_cockpit.core.engine.agents.state import Instruction
from agent_cockpit.core.engine.history import COCKPIT
from agent_cockpit.core.engine.host import Host, Sent
from agent_cockpit.core.engine.limits import check_spending
from agent_cockpit.core.engine.step_ids import StepId, short_id
from agent_cockpit.core.errors import AgentError, describe
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Message, ToolCall, Usage
from agent_cockpit.core.models.base import ModelReply, ModelRequest, NoAnswerError, ToolSpec
from agent_cockpit.core.text.secrets import markers_for


@dataclass(frozen=True, slots=True)
class ModelStep:
    """What came of one call to a model."""

    reply: Message
    user_spoke: bool
    """Whether the user spoke to this agent while the reply was being made."""
    answer_json: str
    """The JSON that the reply gives as its answer, if a schema asked for that."""


class _Broadcast:
    """Passes a reply's deltas straight to the Host, however deep the agent is."""

    def __init__(self, host: Host, step: StepId) -> None:
        self.message_id = short_id(step)
        self.attempt = host.earlier_attempts(step)
        self._host = host
        self._step = step

    def delta(self, text: str = "", thinking: str = "") -> None:
        self._host.stream(self._step, self.attempt, self.message_id, text, thinking)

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
        return self._host.origin(self._step, self.attempt)


async def call_model(
    host: Host,
    instruction: Instruction,
    tools: tuple[ToolSpec, ...],
    schema: Json,
    settings: dict[str, Json],
) -> ModelStep:
    """Ask the agent's model for its next reply, and add that to the history."""
    step = host.next_step()
    await host.receive(step)
    broadcast = _Broadcast(host, step)
    recall = host.recall()
    messages = as_sent(recall.messages)
    if messages and messages[-1].role == "assistant":
        # Many servers would take a last assistant message as the start of the reply.
        messages += (Message(f"{broadcast.message_id}-continue", "user", COCKPIT, "Continue."),)
    request = ModelRequest(
        host.name, instruction.sent, messages, tools, recall.replies_so_far, schema, settings
    )

    async def ask() -> Json:
        async with host.model_slot():
            check_spending(host.limits, await host.spent(), host.name)
            if broadcast.attempt:
                broadcast.retract()
            called = _called(host, broadcast, request)
            for warning in _warnings_of_hiding(called, instruction, recall.messages, messages):
                broadcast.warn(warning)
            host.broadcast(called)
            try:
                reply = await host.reply(step, request, broadcast)
            except AgentError as error:
                broadcast.fail(error)
                raise
        if host.limits.cost is not None and not _has_cost(reply):
            broadcast.warn(f"The cost of {host.model().name} is unknown, so limits.cost misses it.")
        record = asdict(reply) | {"user_spoke": host.has_mail()}
        if schema:
            # Recorded, so that a resumed run reads the same answer as the run that built on it.
            record["answer_json"] = final_json(reply.text)
        return record

    step_input = {
        "instruction": instruction.whole,
        "tools": [tool.name for tool in tools],
        "history": [message.id for message in recall.messages],
    }
    record = await host.step(step, step_input, ask)
    message = _message_of(record, step, host.name)
    host.emit(ev.MessageDone(**broadcast.origin(), message=message))
    answer_json = record.get("answer_json") or first_json(message.text)
    return ModelStep(message, record["user_spoke"], answer_json)


def _warnings_of_hiding(
    called: ev.ModelCalled,
    instruction: Instruction,
    said: tuple[Message, ...],
    sent: tuple[Message, ...],
) -> Iterator[str]:
    """One for each part of the request that is new to this agent, and has had a secret hidden."""
    if called.instruction is not None and instruction.markers:
        yield warning_of(f"The instruction of {called.author}", instruction.markers)
    for original, copy in zip(said[called.kept :], sent[called.kept :], strict=False):
        if original.text != copy.text:
            what = f"What {called.author} was given by {original.author}"
            yield warning_of(what, markers_for(original.text))


def _has_cost(reply: ModelReply) -> bool:
    return reply.usage is not None and reply.usage.cost is not None


def _message_of(record: Json, step: StepId, author: str) -> Message:
    calls = [ToolCall(**call) for call in record["tool_calls"]]
    return Message(
        id=short_id(step),
        role="assistant",
        author=author,
        text=record["text"],
        thinking=record["thinking"],
        tool_calls=_with_ids(calls, step),
        usage=Usage(**record["usage"]) if record["usage"] else None,
        native=record["native"],
        cutoff=record.get("cutoff"),
    )


def _called(host: Host, broadcast: _Broadcast, request: ModelRequest) -> ev.ModelCalled:
    """Only what has changed, so that the journal does not hold each history again."""
    before = host.previous_request()
    now = Sent(
        ids=tuple(message.id for message in request.messages),
        instruction=request.instruction,
        tools=tuple(tool.name for tool in request.tools),
    )
    kept = _shared_start(now.ids, before.ids)
    return ev.ModelCalled(
        **broadcast.origin(),
        kept=kept,
        added=now.ids[kept:],
        message_id=broadcast.message_id,
        instruction=None if now.instruction == before.instruction else now.instruction,
        tools=None if now.tools == before.tools else now.tools,
        model=host.model().name,
        # No transcript holds most of what Cockpit adds to a conversation.
        messages=tuple(each for each in request.messages[kept:] if each.author == COCKPIT),
    )


def _shared_start(these: tuple[str, ...], those: tuple[str, ...]) -> int:
    """How many ids the two have in common before they first differ."""
    shared = 0
    for this, that in zip(these, those, strict=False):
        if this != that:
            break
        shared += 1
    return shared


def _with_ids(calls: list[ToolCall], step: StepId) -> tuple[ToolCall, ...]:
    """Some servers give calls no id, or the same one."""
    by_id: dict[str, ToolCall] = {}
    for number, call in enumerate(calls):
        if not call.id or call.id in by_id:
            call = replace(call, id=f"call_{short_id(step)}_{number}")
        by_id[call.id] = call
    return tuple(by_id.values())
