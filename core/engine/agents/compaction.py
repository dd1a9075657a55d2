"""Carries out a shortening: has the summary written, and says what the agent is sent from now."""

from dataclasses import asdict, replace
from functools import partial

from agent_cockpit.core import events as ev
from agent_cockpit.core.engine.agents.asking import Broadcast, ask_model
from agent_cockpit.core.engine.agents.markers import as_sent
from agent_cockpit.core.engine.agents.shortening import Shortening, longest_summary
from agent_cockpit.core.engine.history import COCKPIT, cut_to
from agent_cockpit.core.engine.host import Host
from agent_cockpit.core.engine.step_ids import StepId, short_id
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Message, Usage
from agent_cockpit.core.models.base import ContextOverflowError, ModelRequest

TOO_LONG = "too_long"
"""The key that a step's record has in the place of a reply, if its request did not fit."""

_INSTRUCTION = (
    "Summarize this conversation for the agent {agent}, which will go on from your summary alone. "
    "Keep what the user asked for, decisions, names, figures, what has been done and what remains. "
    "Do not answer or continue it. Write at most {words} words."
)
_HEADING = "Summary of the earlier conversation:\n"
_CHARACTERS_A_WORD = 8
_MOST_WORDS = 800
_SHORTEST_PIECE = 400


class _Quiet(Broadcast):
    """A summary is no reply of the agent's, so it does not stream as one."""

    def delta(self, text: str = "", thinking: str = "") -> None:
        pass


async def shorten(host: Host, step: StepId, plan: Shortening) -> None:
    """`step` is that of the request which was too long."""
    summary_id = await _summarize(host, plan) if plan.summarized else None
    shortened = ev.Shortened(
        **host.origin(step),
        cuts=plan.cuts,
        summarized=tuple(plan.summarized),
        summary_id=summary_id,
    )
    host.emit(shortened)


async def _summarize(host: Host, plan: Shortening) -> str:
    """Fold the old messages into a summary, a piece that fits at a time. Gives its message's id."""
    wanted = set(plan.summarized)
    old = [message for message in as_sent(host.recall().messages) if message.id in wanted]
    unread = "\n\n".join(_as_line(message, plan.room) for message in old)
    length = plan.room
    summary: Message | None = None
    while unread or summary is None:
        step = host.next_step()
        request = _request_for(host, step, summary, unread[:length], length)
        ask = partial(_ask, host, step, request, may_be_halved=length > _SHORTEST_PIECE)
        record = await host.step(step, {"history": plan.summarized}, ask)
        if TOO_LONG in record:
            length //= 2
            continue
        unread = unread[length:]
        if summary:
            outdated = (summary.id,)
            host.emit(
                ev.MessagesRemoved(**host.origin(step), message_ids=outdated, why="summarized")
            )
        summary = _summary_of(record, step, length)
        host.emit(ev.MessageDone(**host.origin(step), message=summary))
    return summary.id


def _as_line(message: Message, room: int) -> str:
    if message.role == "tool":
        return f"Result of {message.author}: {cut_to(message, room // 4).text}"
    parts = [message.text, *(file.text or file.label for file in message.attachments)]
    parts += [f"[calls {call.name} with {as_text(call.args)}]" for call in message.tool_calls]
    return f"{message.author or message.role}: {' '.join(filter(None, parts))}"


def _request_for(
    host: Host, step: StepId, summary: Message | None, piece: str, length: int
) -> ModelRequest:
    if summary:
        piece = f"{cut_to(summary, longest_summary(length)).text}\n\nIt went on:\n{piece}"
    words = min(longest_summary(length) // _CHARACTERS_A_WORD, _MOST_WORDS)
    instruction = _INSTRUCTION.format(agent=host.name, words=words)
    text = f"<conversation>\n{piece}\n</conversation>\nWrite the summary."
    asked = Message(f"{short_id(step)}-conversation", "user", COCKPIT, text)
    return ModelRequest(host.name, instruction, (asked,), (), host.recall().replies_so_far)


async def _ask(host: Host, step: StepId, request: ModelRequest, *, may_be_halved: bool) -> Json:
    try:
        return asdict(await ask_model(host, _Quiet(host, step), request))
    except ContextOverflowError as overflow:
        if not may_be_halved:
            raise
        return {TOO_LONG: overflow.context_window}


def _summary_of(record: Json, step: StepId, length: int) -> Message:
    text = record["text"].strip() or "(The model wrote none.)"
    summary = Message(short_id(step), "user", COCKPIT, text, is_summary=True)
    # Whatever the model has written, the conversation must get shorter.
    text = cut_to(summary, longest_summary(length)).text
    usage = Usage(**record["usage"]) if record["usage"] else None
    return replace(summary, text=_HEADING + text, usage=usage)
