"""A thread's checkpoints, put as the stream that its runs would have sent."""

from collections.abc import AsyncIterator
from datetime import datetime
from enum import Enum, auto
from itertools import takewhile
from typing import TYPE_CHECKING

from agent_cockpit.core.errors import ServerError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.decoding.decoder import Packet
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    mapping,
    mappings,
    nested,
    string,
)
from agent_cockpit.core.sources.langgraph.namespaces import TOOL_NODE
from agent_cockpit.core.sources.langgraph.task_payloads import PUSH, START

if TYPE_CHECKING:
    from agent_cockpit.core.sources.live.http import Server

_PAGE = 100
_FIRST_PAGE_OF_NEWS = 5
_UNKNOWN_GRAPH_STATUSES = (400, 404, 422, 500)
"""With these, some servers refuse the history of a graph that they cannot name."""


class _Span(Enum):
    """Which part of a checkpoint's tasks is told."""

    PAST = auto()
    """As far as its own run took them."""
    LATEST = auto()
    """Likewise, and a question that one asks is still open."""
    AFTER_PAUSE = auto()
    """What the run that resumed them did."""


class Checkpoint:
    """A checkpoint is a graph's state between two steps, with the tasks that ran from it."""

    def __init__(self, raw: JsonObject) -> None:
        self.id = string(nested(raw, "checkpoint", "checkpoint_id"))
        self.parent_id = string(nested(raw, "parent_checkpoint", "checkpoint_id"))
        self.run_id = string(nested(raw, "metadata", "run_id"))
        self.time = read_time(raw.get("created_at"))
        self.metadata = raw.get("metadata")
        self.values = raw.get("values") or {}
        self.tasks = [task for task in mappings(raw.get("tasks")) if task.get("name") != START]
        self.input = _input_of(raw)
        """What its run was started with, if this is where one began."""
        self.successor: Checkpoint | None = None
        """The one that its tasks led to, if they all ended."""
        self.resumes: Checkpoint | None = None
        """Its parent, if an earlier run paused there."""

    def pauses(self, task: JsonObject) -> bool:
        """Whether the task asked a question, and a later run took it to its end."""
        is_resumed = self.successor is not None and self.successor.resumes is self
        return is_resumed and bool(task.get("interrupts"))


class ThreadHistory:
    """This fetches the checkpoints of one thread, and of the graphs that ran inside it."""

    def __init__(self, server: "Server", thread_path: str, *, is_javascript: bool = False) -> None:
        self._is_javascript = is_javascript
        self._server = server
        self._path = f"{thread_path}/history"

    async def checkpoints(self, namespace: str = "", *, after: str = "") -> list[Checkpoint]:
        """The oldest first: all of them, or those since the one with the id `after`."""
        found: dict[str, Checkpoint] = {}
        query: JsonObject = {"limit": _FIRST_PAGE_OF_NEWS if after else _PAGE}
        if namespace:
            query["checkpoint"] = {"checkpoint_ns": namespace}
        while True:
            listed = await self._server.call("POST", self._path, query)
            page = [Checkpoint(raw) for raw in mappings(listed)]
            news = list(takewhile(lambda each: not after or each.id != after, page))
            fresh = {each.id: each for each in news if each.id not in found}
            found |= fresh
            if len(news) < query["limit"] or not fresh:
                _link(found)
                return list(reversed(found.values()))
            query |= {"limit": _PAGE, "before": self._before(page[-1])}

    def _before(self, checkpoint: Checkpoint) -> Json:
        if self._is_javascript:
            return checkpoint.id
        return {"configurable": {"checkpoint_id": checkpoint.id}}

    async def packets(
        self, checkpoint: Checkpoint, namespace: str = "", *, is_latest: bool
    ) -> AsyncIterator[Packet]:
        """Its state, then the tasks that ran from it, with the history of each that was a graph."""
        if paused := checkpoint.resumes:
            resumed = [task for task in paused.tasks if paused.pauses(task)]
            async for packet in self._tasks(paused, resumed, namespace, _Span.AFTER_PAUSE):
                yield packet
        if checkpoint.values or not namespace:
            yield Packet(f"values|{namespace}", checkpoint.values, time=checkpoint.time)
        span = _Span.LATEST if is_latest else _Span.PAST
        async for packet in self._tasks(checkpoint, checkpoint.tasks, namespace, span):
            yield packet

    async def _tasks(
        self, checkpoint: Checkpoint, tasks: list[JsonObject], namespace: str, span: _Span
    ) -> AsyncIterator[Packet]:
        """They ran at once, so all start before any ends."""
        event = f"tasks|{namespace}"
        successor = checkpoint.successor
        began_at = checkpoint.time
        if span is _Span.AFTER_PAUSE and successor:
            began_at = successor.time
        open_calls = _open_calls(checkpoint)
        for task in tasks:
            if _ending_of(task, checkpoint, span):
                yield Packet(event, _start_of(task, checkpoint, open_calls), time=began_at)
        for task in tasks:
            ended_at = began_at
            async for packet in self._graphs_of(task, checkpoint, namespace, span):
                ended_at = packet.time or ended_at
                yield packet
            if successor and len(tasks) == 1 and not checkpoint.pauses(task):
                ended_at = successor.time
            if ending := _ending_of(task, checkpoint, span):
                yield Packet(event, ending, time=ended_at)

    async def _graphs_of(
        self, task: JsonObject, checkpoint: Checkpoint, above: str, span: _Span
    ) -> AsyncIterator[Packet]:
        """A tool's graphs are not marked as such, so they must be asked for: `X`, `X|1`, ..."""
        if not task.get("checkpoint") and task.get("name") != TOOL_NODE:
            return
        first = f"{above}|{task.get('name')}:{task.get('id')}".removeprefix("|")
        namespace = first
        count = 0
        while found := await self._checkpoints_if_any(namespace):
            for inner in found:
                is_after_pause = inner.run_id != checkpoint.run_id
                if checkpoint.pauses(task) and is_after_pause != (span is _Span.AFTER_PAUSE):
                    continue
                is_last = span is _Span.LATEST and inner is found[-1]
                async for packet in self.packets(inner, namespace, is_latest=is_last):
                    yield packet
            count += 1
            namespace = f"{first}|{count}"

    async def _checkpoints_if_any(self, namespace: str) -> list[Checkpoint]:
        try:
            return await self.checkpoints(namespace)
        except ServerError as error:
            if error.status in _UNKNOWN_GRAPH_STATUSES:
                return []
            raise


def _input_of(raw: JsonObject) -> JsonObject:
    for task in mappings(raw.get("tasks")):
        if task.get("name") == START:
            return mapping(task.get("result"))
    return {}


def _link(by_id: dict[str, Checkpoint]) -> None:
    for checkpoint in by_id.values():
        parent = by_id.get(checkpoint.parent_id)
        if parent is None or nested(checkpoint.metadata, "source") != "loop":
            continue  # New input or an edit of the state leaves the parent's tasks unrun.
        if parent.successor is None:
            parent.successor = checkpoint
            has_asked = any(task.get("interrupts") for task in parent.tasks)
            if has_asked and parent.run_id != checkpoint.run_id:
                checkpoint.resumes = parent


def _start_of(task: JsonObject, checkpoint: Checkpoint, open_calls: list[JsonObject]) -> JsonObject:
    """A checkpoint does not keep what a `Send` gave its task."""
    start = {"id": task.get("id"), "name": task.get("name"), "metadata": checkpoint.metadata}
    match task.get("path"):
        case ["__pregel_push", int(index), *_] if task.get("name") == TOOL_NODE:
            is_one_for_each = len(open_calls) == len(checkpoint.tasks)
            given = open_calls[index : index + 1] if is_one_for_each else None
            return start | {"triggers": [PUSH], "input": given}
        case ["__pregel_push", *_]:
            return start | {"triggers": [PUSH], "input": None}
    # A graph's input goes to its start, so only an entrypoint has a task here.
    is_entrypoint = nested(checkpoint.metadata, "source") == "input"
    return start | {"triggers": [START] if is_entrypoint else [], "input": checkpoint.values}


def _open_calls(checkpoint: Checkpoint) -> list[JsonObject]:
    """Those of the last reply that have no result. An agent sends each to a task, in order."""
    answered = set()
    for message in reversed(mappings(nested(checkpoint.values, "messages"))):
        if calls := mappings(message.get("tool_calls")):
            return [call for call in calls if string(call.get("id")) not in answered]
        answered.add(string(message.get("tool_call_id")))
    return []


def _ending_of(task: JsonObject, checkpoint: Checkpoint, span: _Span) -> JsonObject | None:
    """A task keeps an error or interrupts that it has since got past. None if it has not ended."""
    about = {"id": task.get("id"), "name": task.get("name")}
    if checkpoint.pauses(task) and span is not _Span.AFTER_PAUSE:
        return about | {"interrupts": task["interrupts"]}
    if task.get("result") is not None or checkpoint.successor:
        return about | {"result": task.get("result")}
    if span is _Span.LATEST and task.get("interrupts"):
        return about | {"interrupts": task["interrupts"]}
    if task.get("error"):
        return about | {"error": task["error"]}
    return None


def read_time(stamp: Json) -> float | None:
    try:
        return datetime.fromisoformat(string(stamp)).timestamp()
    except (ValueError, OverflowError):
        return None
