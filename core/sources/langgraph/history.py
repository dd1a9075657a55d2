"""A thread's checkpoints, put as the stream that its runs would have sent."""

from collections.abc import AsyncIterator
from datetime import datetime

from agent_cockpit.core.errors import ServerError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.decoding.decoder import Packet
from agent_cockpit.core.sources.decoding.loose_json import mapping, mappings, string
from agent_cockpit.core.sources.live.http import Server

Checkpoint = dict[str, Json]
_PAGE = 100


async def checkpoints(server: Server, thread_path: str, namespace: str = "") -> list[Checkpoint]:
    """All of them, the oldest first."""
    found: dict[str, Checkpoint] = {}
    query: dict[str, Json] = {"limit": _PAGE}
    if namespace:
        query["checkpoint"] = {"checkpoint_ns": namespace}
    while True:
        page = mappings(await server.call("POST", f"{thread_path}/history", query))
        fresh = {id_of(each): each for each in page if id_of(each) not in found}
        found |= fresh
        if len(page) < _PAGE or not fresh:
            return list(found.values())[::-1]
        query["before"] = {"configurable": {"checkpoint_id": id_of(page[-1])}}


def id_of(checkpoint: Checkpoint) -> str:
    return string(mapping(checkpoint.get("checkpoint")).get("checkpoint_id"))


def parent_of(checkpoint: Checkpoint) -> str:
    return string(mapping(checkpoint.get("parent_checkpoint")).get("checkpoint_id"))


def run_of(checkpoint: Checkpoint) -> str:
    return string(mapping(checkpoint.get("metadata")).get("run_id"))


def when(stamp: Json) -> float | None:
    try:
        return datetime.fromisoformat(string(stamp)).timestamp()
    except (ValueError, OverflowError):
        return None


def state_packet(checkpoint: Checkpoint, namespace: str = "") -> Packet:
    time = when(checkpoint.get("created_at"))
    return Packet(f"values|{namespace}", checkpoint.get("values") or {}, time=time)


async def task_packets(
    server: Server, thread_path: str, checkpoint: Checkpoint, is_last: bool, namespace: str = ""
) -> AsyncIterator[Packet]:
    """The tasks that ran from this checkpoint, with the history of each that was a graph."""
    time = when(checkpoint.get("created_at"))
    for task in mappings(checkpoint.get("tasks")):
        if task.get("name") == "__start__":
            continue
        about = {"id": task.get("id"), "name": task.get("name")}
        ended_at = time
        async for packet in _children(server, thread_path, task, is_last, namespace):
            ended_at = packet.time or ended_at
            yield packet
        # A task keeps the interrupts that it has since been resumed from.
        asks = task.get("interrupts") if is_last and task.get("result") is None else None
        if asks or task.get("error") or task.get("result") is not None:
            ended = {"result": task.get("result"), "error": task.get("error"), "interrupts": asks}
            ended["error"] = None if asks or task.get("result") is not None else ended["error"]
            yield Packet(f"tasks|{namespace}", about | ended, time=ended_at)


async def _children(
    server: Server, thread_path: str, task: dict[str, Json], is_last: bool, above: str
) -> AsyncIterator[Packet]:
    """A tool's graphs are not marked as such, so they must be asked for: `X`, then `X|1`, ..."""
    if not (task.get("checkpoint") or task.get("name") == "tools"):
        return
    first = f"{above}|{task.get('name')}:{task.get('id')}".removeprefix("|")
    namespace, part = first, 0
    while found := await _checkpoints_if_any(server, thread_path, namespace):
        announced = {"id": "", "name": "", "input": None, "metadata": found[0].get("metadata")}
        yield Packet(f"tasks|{namespace}", announced, time=when(found[0].get("created_at")))
        for checkpoint in found:
            if checkpoint.get("values"):
                yield state_packet(checkpoint, namespace)
            last = is_last and checkpoint is found[-1]
            async for packet in task_packets(server, thread_path, checkpoint, last, namespace):
                yield packet
        part += 1
        namespace = f"{first}|{part}"


async def _checkpoints_if_any(server: Server, thread_path: str, namespace: str) -> list[Checkpoint]:
    try:
        return await checkpoints(server, thread_path, namespace)
    except ServerError as error:
        if error.status in (400, 404, 422, 500):  # Some servers refuse a graph they cannot name.
            return []
        raise
