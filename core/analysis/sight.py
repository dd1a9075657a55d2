"""What a model call got, what had been said elsewhere that it did not get, and why."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from agent_cockpit.core.analysis.sent import AS_SENT, Got, Said
from agent_cockpit.core.analysis.wording import REMOVAL_WORDS
from agent_cockpit.core.messages import Message
from agent_cockpit.core.text.display import counted
from agent_cockpit.core.view.facts import RequestAfterFanOut
from agent_cockpit.core.view.requests import Request
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Entry

_APART = {"tool": "a delegate", "retained": "a retained agent"}
"""The kinds of child that share no history with their owner."""


@dataclass(frozen=True, slots=True)
class Missed:
    stream: Stream
    entry: Entry
    why: str
    is_by_design: bool
    """Agents are meant to be kept apart in this way, so its absence is no sign of a bug."""


class Sight(NamedTuple):
    got: list[Got]
    missed: list[Missed]
    """Those that it should have had come first, and within each kind the latest."""


def what_it_saw(view: RunView, request: Request) -> Sight:
    said = Said(view)
    got = said.got_by(request)
    seen_ids = {each.id for each in got}
    seen_ids |= _ids_quoted_in(got, said)
    seen_texts = {str(each.text).strip() for each in got}
    retold = _retold_in(request, got)
    due = _answers_due_to(view, request)
    missed = []
    for id, (stream, entry) in said.by_id.items():
        is_second_id = id != entry.id
        if is_second_id or id in seen_ids or not _could_have_been_sent(entry, request):
            continue
        if _is_retold(entry, retold) or _came_another_way(request, stream, entry, seen_texts):
            continue
        why = _why(request, stream, entry, seen_ids)
        is_by_design = id not in due and not _was_left_out(request, stream, entry, seen_ids)
        missed.append(Missed(stream, entry, why, is_by_design))
    missed.sort(key=lambda each: (each.is_by_design, -each.entry.began.number))
    return Sight(got, missed)


def verdict(request: Request, sight: Sight) -> str:
    """One sentence on what it missed. Only an exact request can be known to have missed nothing."""
    count = sum(not each.is_by_design for each in sight.missed)
    if count:
        at_least = "" if request.is_exact else "at least "
        return f"It missed {at_least}{counted(count, 'message')}."
    if not request.is_exact:
        return "What it missed is not known, as this request was worked out and not recorded."
    if sight.missed:
        return "It missed nothing that was meant for it."
    return "It missed nothing."


def _answers_due_to(view: RunView, request: Request) -> set[str]:
    """The ids of the arms' answers, if this is the first request after their fan-out."""
    for occurrence in view.facts.occurrences.since(0):
        if isinstance(occurrence, RequestAfterFanOut) and occurrence.request is request:
            return {answer.message_id for answer in occurrence.answers}
    return set()


def _was_left_out(request: Request, writer: Stream, entry: Entry, seen_ids: set[str]) -> bool:
    """Whether it stood in the agent's own conversation, and did not arrive whole."""
    if f"{entry.id}{AS_SENT}" in seen_ids:
        return True
    if writer is not request.stream or entry.phase != "whole":
        return False
    if entry.removed and entry.removed_at <= request.made_at:
        return False
    reply = entry.answers.entry if entry.answers else entry
    is_tool_traffic = entry.role == "tool" or not entry.text.length
    if is_tool_traffic and reply.author != request.call.author:
        return False
    return request.is_verbatim


def _ids_quoted_in(got: list[Got], said: Said) -> set[str]:
    """A message that is sent under its own id, but in another role, is a quotation of it."""
    quoted = set()
    for each in got:
        original = said.by_id.get(each.id.removesuffix(AS_SENT))
        if original and isinstance(each, Message) and each.role != original.entry.role:
            quoted.add(original.entry.id)
    return quoted


def _retold_in(request: Request, got: list[Got]) -> str:
    """The text that another framework's code has put together, which may quote any message."""
    if not request.is_verbatim:
        return ""
    texts = [request.instruction or ""]
    for each in got:
        # A reply or a result is what it is. What is in the user's role may be built of others.
        if isinstance(each, Message) or (isinstance(each, Entry) and each.role == "user"):
            texts.append(str(each.text))
    return "\n".join(texts)


def _is_retold(entry: Entry, retold: str) -> bool:
    text = str(entry.text).strip()
    if text:
        return _holds_as_words(retold, text)
    return bool(retold) and all(call.request.name in retold for call in entry.calls)


def _holds_as_words(whole: str, part: str) -> bool:
    """So that "hi" is not found in "this"."""
    return part in whole and re.search(rf"(?<!\w){re.escape(part)}(?!\w)", whole) is not None


def _could_have_been_sent(entry: Entry, request: Request) -> bool:
    if entry.id == request.call.message_id or entry.began.number >= request.made_at:
        return False
    return bool(entry.text.length or entry.calls)


def _came_another_way(request: Request, stream: Stream, entry: Entry, seen_texts: set[str]) -> bool:
    """A child's answer comes as its call's result, or through the state into the instruction."""
    if entry is not stream.transcript.last_reply:
        return False
    text = str(entry.text).strip()
    if not text:
        return False
    if isinstance(stream, Child) and stream.kind in _APART and text in seen_texts:
        return True
    return _holds_as_words(request.instruction or "", text)


def _way_up(start: Stream, other: Stream) -> list[Child]:
    """`start` and its ancestors, up to where its lineage meets that of `other`."""
    shared = set(other.lineage())
    return [each for each in start.lineage() if isinstance(each, Child) and each not in shared]


def _why(request: Request, writer: Stream, entry: Entry, seen_ids: set[str]) -> str:
    if f"{entry.id}{AS_SENT}" in seen_ids:
        return "it was changed or cut short before it was sent"
    if entry.removed and entry.removed_at <= request.made_at:
        return REMOVAL_WORDS[entry.removed]
    own_way = _way_up(request.stream, writer)
    other_way = _way_up(writer, request.stream)
    for child in own_way:
        if child.kind in _APART:
            start = "its brief" if child.kind == "tool" else "its own history"
            return f"{_APART[child.kind]} starts from {start} alone"
    for child in other_way:
        if child.kind in _APART:
            return f"inside {_APART[child.kind]}, of which only the result returns"
    if request.call.basis == "input":
        return "this agent gets only its input, and no history"
    if own_way and other_way:
        return "on a sibling's branch"
    if entry.phase != "whole" or (entry.ended and entry.ended.number > request.made_at):
        return "it had not been finished"
    if request.is_verbatim:
        return "the app did not put it in this request"
    if other_way and request.is_exact:
        return "on a branch below, of which a join publishes only the final reply"
    if other_way:
        return "on a branch below, which only the root sees"
    if not request.is_exact:
        return "in another isolation scope"
    if entry.role == "tool" or not entry.text.length:
        return "another agent's tool traffic"
    if own_way and entry.began.number > own_way[-1].began.number:
        return "said after this branch had forked"
    return "in an attempt that was stopped or retried"
