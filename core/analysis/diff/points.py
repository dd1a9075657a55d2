"""Lists the points at which a stream can differ from its counterpart, without ids or times."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from agent_cockpit.core.analysis.diff.thread import ComparedThread
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.view.requests import Request
from agent_cockpit.core.view.streams import Child, Stream, Visit
from agent_cockpit.core.view.transcript import Call, Entry

Kind = Literal[
    "message",
    "brief",
    "instruction",
    "model",
    "tools",
    "request",
    "reply",
    "call",
    "result",
    "state",
    "child",
    "outcome",
]


class Position(NamedTuple):
    """This orders the points of one thread. One event can bring many, as a whole state does."""

    event: int
    rank: int


@dataclass(frozen=True, slots=True, eq=False)
class Point:
    """A Point is one thing that was sent, said, called, returned or written."""

    key: Hashable
    """Its counterpart in the other thread's stream has the same."""
    kind: Kind
    agent: str | None
    value: Json
    at: Position
    request: Request | None = None
    """The model call that it is part of, or that it came from."""
    call: Call | None = None
    """The tool call that it is, or answers."""


class StreamPoints:
    """StreamPoints gathers the points of one stream, each keyed by its agent and ordinal."""

    def __init__(self, thread: ComparedThread, stream: Stream) -> None:
        self.points: list[Point] = []
        self._thread = thread
        self._stream = stream
        self._ordinals: Counter[Hashable] = Counter()
        for request in thread.requests_of(stream):
            self._add_request(request)
        for entry in _entries_of(stream):
            if not thread.is_unknown_to_other(entry):
                self._add_entry(entry)
        for visit in stream.visits:
            self._add_writes(visit)
        if isinstance(stream, Child):
            self._add_child_end(stream)
        else:
            self._add_thread_end()
        self.points.sort(key=lambda point: point.at)

    def _add(
        self,
        kind: Kind,
        agent: str | None,
        value: Json,
        event: int,
        *,
        about: Hashable = None,
        request: Request | None = None,
        call: Call | None = None,
    ) -> None:
        series = kind, agent, about
        self._ordinals[series] += 1
        key = series, self._ordinals[series]
        position = Position(event, len(self.points))
        plain = self._thread.without_ids(value)
        self.points.append(Point(key, kind, agent, plain, position, request, call))

    def _add_request(self, request: Request) -> None:
        parts: dict[Kind, Json] = {
            "instruction": request.instruction,
            "model": request.model,
            "tools": sorted(request.tools) if request.knows_tools else None,
            "request": self._thread.messages_of(request.added),
        }
        for kind, value in parts.items():
            self._add(kind, request.call.author, value, request.made_at, request=request)

    def _add_entry(self, entry: Entry) -> None:
        text = str(entry.text)
        if entry.removed:
            text = f"({entry.removed}) {text}"
        if entry.role == "assistant":
            self._add_reply(entry, text)
        elif entry.role == "tool":
            if entry.answers is None:
                self._add("result", entry.author, text, entry.began.number)
        elif isinstance(self._stream, Child) and not entry.is_from_user:
            self._add("brief", self._stream.name, text, entry.began.number)
        else:
            self._add("message", entry.author, text, entry.began.number)

    def _add_reply(self, reply: Entry, text: str) -> None:
        request = self._thread.view.requests.by_reply.get(reply.id)
        event = reply.began.number
        self._add("reply", reply.author, text, event, request=request)
        for call in reply.calls:
            asked = {"name": call.request.name, "args": call.request.malformed or call.request.args}
            self._add("call", reply.author, asked, event, request=request, call=call)
            if call.result:
                result = str(call.result.text)
                self._add("result", reply.author, result, call.result.began.number, call=call)
            else:
                # It keeps its place, so that later results still line up with their calls.
                self._add("result", reply.author, call.error, event, call=call)

    def _add_writes(self, visit: Visit) -> None:
        for key, write in visit.wrote.items():
            if write is not None:
                self._add("state", visit.name, {key: write.value}, write.at, about=key)

    def _add_child_end(self, child: Child) -> None:
        event = child.phases[-1].began.number if child.phases else child.began.number
        self._add("child", child.name, self._thread.summary_of(child), event)

    def _add_thread_end(self) -> None:
        view = self._thread.view
        end = view.clock.count
        for key, value in sorted(view.parent.state.items()):
            self._add("state", None, {key: value}, end, about=key)
        self._add("outcome", None, {"outcome": view.outcome, "error": view.error}, end)


def _entries_of(stream: Stream) -> list[Entry]:
    """Hidden ones too. A dead attempt is left out, as it tells of the network and not the team."""
    transcript = stream.transcript
    hidden = dict.fromkeys(entry for entry in transcript.by_id.values() if entry.hidden)
    return [entry for entry in (*transcript.entries, *hidden) if entry.removed != "dead attempt"]
