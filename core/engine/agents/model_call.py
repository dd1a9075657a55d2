"""One call to a model, streamed live and recorded as a step."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial

from agent_cockpit.core import events as ev
from agent_cockpit.core.engine.agents.asking import Broadcast, ask_model
from agent_cockpit.core.engine.agents.compaction import TOO_LONG, shorten
from agent_cockpit.core.engine.agents.markers import as_sent, warning_of
from agent_cockpit.core.engine.agents.reply_json import final_json, first_json
from agent_cockpit.core.engine.agents.shortening import Shortening, plan_after_overflow, plan_ahead
from agent_cockpit.core.engine.agents.state import Instruction
from agent_cockpit.core.engine.history import COCKPIT, Recall
from agent_cockpit.core.engine.host import Host
from agent_cockpit.core.engine.step_ids import StepId, short_id
from agent_cockpit.core.errors import AgentError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Message, ToolCall, Usage
from agent_cockpit.core.models.base import (
    ContextOverflowError,
    ModelRequest,
    ToolSpec,
)
from agent_cockpit.core.text.secrets import markers_for

_SHORTENING = "shortening"
_MOST_SHORTENINGS = 16
"""For one reply. Each about halves the conversation."""
_ANSWER_NOW = (
    "You have no tool calls left. Give your final answer now from what you have, "
    "and say what is unfinished."
)


@dataclass(frozen=True, slots=True)
class ModelStep:
    """What came of one call to a model."""

    reply: Message
    user_spoke: bool
    """Whether the user spoke to this agent while the reply was being made."""
    answer_json: str
    """The JSON that the reply gives as its answer, if a schema asked for that."""


@dataclass(frozen=True, slots=True)
class Asking:
    """An Asking is all that an agent gives its model besides the conversation."""

    instruction: Instruction
    tools: tuple[ToolSpec, ...]
    schema: Json
    settings: dict[str, Json]
    must_answer: bool = False
    """Whether this is the last call that `limits.steps` allows, and it could call a tool."""


async def call_model(host: Host, asking: Asking) -> ModelStep:
    """Ask the agent's model for its next reply, and add that to the history.

    A request that is too long is a step too, which records how to shorten the conversation.
    """
    shortenings: list[Shortening] = []
    while True:
        step = host.next_step()
        await host.receive(step)
        broadcast = Broadcast(host, step)
        recall = host.recall()
        step_input = {
            "instruction": asking.instruction.whole,
            "tools": [tool.name for tool in asking.tools],
            "history": [message.id for message in recall.messages],
        }
        ask = partial(_ask, host, broadcast, asking, recall, shortenings)
        record = await host.step(step, step_input, ask)
        if TOO_LONG not in record:
            break
        shortenings.append(Shortening(**record[_SHORTENING]))
        await shorten(host, step, shortenings[-1])
    message = _message_of(record, step, host.name)
    host.emit(ev.MessageDone(**broadcast.origin(), message=message))
    answer_json = record.get("answer_json") or first_json(message.text)
    return ModelStep(message, record["user_spoke"], answer_json)


async def _ask(
    host: Host, broadcast: Broadcast, asking: Asking, recall: Recall, earlier: list[Shortening]
) -> Json:
    """The step's record: a reply, or a shortening. `earlier` ones were made for this reply."""
    request = _request_of(host.name, broadcast.message_id, asking, recall)
    window = await host.context_window(broadcast.step)
    plan = None if earlier else plan_ahead(request, window)
    if plan:
        return {TOO_LONG: window, _SHORTENING: asdict(plan)}
    warnings_of = partial(
        _warnings_of_hiding, asking.instruction, recall.messages, request.messages
    )
    newly_cut = earlier[-1].cuts if earlier else ()
    try:
        reply = await ask_model(
            host, broadcast, request, cut=recall.cut, newly_cut=newly_cut, warnings_of=warnings_of
        )
    except ContextOverflowError as overflow:
        window = overflow.context_window or window
        plan = plan_after_overflow(request, window)
        if plan is None or len(earlier) >= _MOST_SHORTENINGS:
            raise AgentError(
                f"{overflow} Shortening the conversation is not enough: the user's message and the "
                f"instruction and tools of {host.name!r} are sent whole. Send a shorter message, "
                "or use a model with a larger context window."
            ) from None
        return {TOO_LONG: window, _SHORTENING: asdict(plan)}
    if asking.must_answer and not reply.tool_calls:
        broadcast.warn(
            f"{host.name} reached limits.steps ({host.limits.steps}) and was made to answer, "
            "so its work may be unfinished."
        )
    record = asdict(reply) | {"user_spoke": host.has_mail()}
    if asking.schema:
        # Recorded, so that a resumed run reads the same answer as the run that built on it.
        record["answer_json"] = final_json(reply.text)
    return record


def _request_of(agent: str, reply_id: str, asking: Asking, recall: Recall) -> ModelRequest:
    messages = as_sent(recall.messages)
    if asking.must_answer:
        messages += (Message(f"{reply_id}-answer", "user", COCKPIT, _ANSWER_NOW),)
    elif messages and messages[-1].role == "assistant":
        # Many servers would take a last assistant message as the start of the reply.
        messages += (Message(f"{reply_id}-continue", "user", COCKPIT, "Continue."),)
    return ModelRequest(
        agent=agent,
        instruction=asking.instruction.sent,
        messages=messages,
        tools=asking.tools,
        replies_so_far=recall.replies_so_far,
        output_schema=asking.schema,
        settings=asking.settings,
        tool_choice="none" if asking.must_answer else None,
    )


def _warnings_of_hiding(
    instruction: Instruction,
    said: tuple[Message, ...],
    sent: tuple[Message, ...],
    called: ev.ModelCalled,
) -> Iterator[str]:
    """One for each part of the request that is new to this agent, and has had a secret hidden."""
    if called.instruction is not None and instruction.markers:
        yield warning_of(f"The instruction of {called.author}", instruction.markers)
    for original, copy in zip(said[called.kept :], sent[called.kept :], strict=False):
        if original.text != copy.text:
            what = f"What {called.author} was given by {original.author}"
            yield warning_of(what, markers_for(original.text))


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


def _with_ids(calls: list[ToolCall], step: StepId) -> tuple[ToolCall, ...]:
    """Some servers give calls no id, or the same one."""
    by_id: dict[str, ToolCall] = {}
    for number, call in enumerate(calls):
        if not call.id or call.id in by_id:
            call = replace(call, id=f"call_{short_id(step)}_{number}")
        by_id[call.id] = call
    return tuple(by_id.values())
