"""A thread's checkpoints, put as the stream that its runs would have sent."""

from collections.abc import AsyncIterator
from datetime import datetime
from itertools import takewhile
from typing import TYPE_CHECKING

from agent_cockpit.core.errors import ServerError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.decoding.decoder import Packet
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mappings, nested, string
from agent_cockpit.core.sources.langgraph.namespaces import TOOL_NODE

if TYPE_CHECKING:
    from agent_cockpit.core.sources.live.http import Server

_PAGE = 100
_FIRST_PAGE_OF_NEWS = 5
_UNKNOWN_GRAPH_STATUSES = (400, 404, 422, 500)
"""With these, some servers refuse the history of a graph that they cannot name."""


class Checkpoint:
    """A checkpoint is a graph's state between two steps, with the tasks that ran from it."""

    def __init__(self, raw: JsonObject) -> None:
        self.id = string(nested(raw, "checkpoint", "checkpoint_id"))
        self.parent_id = string(nested(raw, "parent_checkpoint", "checkpoint_id"))
        self.run_id = string(nested(raw, "metadata", "run_id"))
        self.time = read_time(raw.get("created_at"))
        self.metadata = raw.get("metadata")
        self.values = raw.get("values") or {}
        self.tasks = mappings(raw.get("tasks"))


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
        if checkpoint.values or not namespace:
            yield Packet(f"values|{namespace}", checkpoint.values, time=checkpoint.time)
        for task in checkpoint.tasks:
            if task.get("name") == "__start__":
                continue
            ended_at = checkpoint.time
            async for packet in self._graphs_of(task, namespace, is_latest=is_latest):
                ended_at = packet.time or ended_at
                yield packet
            if ending := _ending_of(task, is_latest=is_latest):
                yield Packet(f"tasks|{namespace}", ending, time=ended_at)

    async def _graphs_of(
        self, task: JsonObject, above: str, *, is_latest: bool
    ) -> AsyncIterator[Packet]:
        """A tool's graphs are not marked as such, so they must be asked for: `X`, `X|1`, ..."""
        if not task.get("checkpoint") and task.get("name") != TOOL_NODE:
            return
        first = f"{above}|{task.get('name')}:{task.get('id')}".removeprefix("|")
        namespace = first
        count = 0
        while found := await self._checkpoints_if_any(namespace):
            # The start of a task is what names a child, by its metadata.
            start = {"id": "", "name": "", "input": None, "metadata": found[0].metadata}
            yield Packet(f"tasks|{namespace}", start, time=found[0].time)
            for checkpoint in found:
                is_last = is_latest and checkpoint is found[-1]
                async for packet in self.packets(checkpoint, namespace, is_latest=is_last):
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


def _ending_of(task: JsonObject, *, is_latest: bool) -> JsonObject | None:
    """A task keeps an error or interrupts that it has since got past, so its result comes first."""
    about = {"id": task.get("id"), "name": task.get("name")}
    if task.get("result") is not None:
        return about | {"result": task["result"]}
    if is_latest and task.get("interrupts"):
        return about | {"interrupts": task["interrupts"]}
    if task.get("error"):
        return about | {"error": task["error"]}
    return None


def read_time(stamp: Json) -> float | None:
    try:
        return datetime.fromisoformat(string(stamp)).timestamp()
    except (ValueError, OverflowError):
        return None
