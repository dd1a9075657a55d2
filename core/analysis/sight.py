"""What a model call got, what had been said elsewhere that it did not get, and why."""

from dataclasses import dataclass
from typing import NamedTuple

from agent_cockpit.core.messages import Handback
from agent_cockpit.core.view.facts import OwnedMessage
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


class Sight(NamedTuple):
    got: list[Entry | Handback]
    missed: list[Missed]
    """The latest first."""


def what_it_saw(view: RunView, request: Request) -> Sight:
    said = _all_said(view)
    ids = request.saw()
    got: list[Entry | Handback] = []
    for id in ids:
        if id in said:
            got.append(said[id].entry)
        elif id in view.requests.published:
            got.append(view.requests.published[id])
    seen_ids = set(ids)
    seen_texts = {str(message.text).strip() for message in got}
    missed = []
    for id, (stream, entry) in said.items():
        is_second_id = id != entry.id
        if is_second_id or id in seen_ids or not _could_have_been_sent(entry, request):
            continue
        if not _came_another_way(request, stream, entry, seen_texts):
            missed.append(Missed(stream, entry, _why(request, stream, entry)))
    missed.sort(key=lambda each: each.entry.began.number, reverse=True)
    return Sight(got, missed)


def _all_said(view: RunView) -> dict[str, OwnedMessage]:
    """By id. Of a message that several streams hold, the first."""
    said: dict[str, OwnedMessage] = {}
    for stream in view.streams():
        for id, entry in stream.transcript.by_id.items():
            if id not in said:
                said[id] = OwnedMessage(stream, entry)
    return said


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
    return text in (request.instruction or "")


def _way_up(start: Stream, other: Stream) -> list[Child]:
    """`start` and its ancestors, up to where its lineage meets that of `other`."""
    shared = set(other.lineage())
    return [each for each in start.lineage() if isinstance(each, Child) and each not in shared]


def _why(request: Request, writer: Stream, entry: Entry) -> str:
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
