"""What a model call got, what had been said elsewhere that it did not get, and why."""

from dataclasses import dataclass

from agent_cockpit.core.messages import Handback
from agent_cockpit.core.view.requests import Request
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Entry

_APART = {"tool": "a delegate", "retained": "a retained agent"}


@dataclass(frozen=True, slots=True)
class Missed:
    stream: Stream
    entry: Entry
    why: str


def what_it_saw(view: RunView, request: Request) -> tuple[list[Entry | Handback], list[Missed]]:
    """What it missed is in the order of the thread, with the latest first."""
    said: dict[str, tuple[Stream, Entry]] = {}
    for stream in view.streams():
        for id, entry in stream.transcript.by_id.items():
            said.setdefault(id, (stream, entry))
    ids = request.saw()
    found = (said[id][1] if id in said else view.requests.published.get(id) for id in ids)
    got = [each for each in found if each is not None]
    seen, texts = set(ids), {str(each.text).strip() for each in got}
    missed = [
        Missed(stream, entry, _why(request, stream, entry))
        for id, (stream, entry) in said.items()
        if id == entry.id
        and id not in seen
        and id != request.call.message_id
        and entry.began.number < request.made_at
        and (entry.text.length or entry.calls)
        and not _came_another_way(request, stream, entry, texts)
    ]
    return got, sorted(missed, key=lambda each: -each.entry.began.number)


def _came_another_way(request: Request, stream: Stream, entry: Entry, texts: set[str]) -> bool:
    """A child's answer comes as its call's result, or through the state into the instruction."""
    if entry is not stream.transcript.last_reply or not (text := str(entry.text).strip()):
        return False
    is_result = isinstance(stream, Child) and stream.kind in _APART and text in texts
    return is_result or text in (request.instruction or "")


def _why(request: Request, writer: Stream, entry: Entry) -> str:
    readers, writers = list(request.stream.lineage()), list(writer.lineage())
    own_way = [each for each in readers if isinstance(each, Child) and each not in writers]
    other_way = [each for each in writers if isinstance(each, Child) and each not in readers]
    if apart := next((each for each in own_way if each.kind in _APART), None):
        starts = "its brief" if apart.kind == "tool" else "its own history"
        return f"{_APART[apart.kind]} starts from {starts} alone"
    if apart := next((each for each in other_way if each.kind in _APART), None):
        return f"inside {_APART[apart.kind]}, of which only the result returns"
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
