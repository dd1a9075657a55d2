"""Makes a new thread that stands where another once stood.

The server's own copy is exact. But in one that Python's `langgraph dev` has made, every subgraph
fails with a KeyError, and nothing tells that server from a deployment. So on a Python server the
checkpoint's state is written to an empty thread, wherever that can be seen to come to the same.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agent_cockpit.core.errors import ServerError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    mapping,
    mappings,
    nested,
    new_id,
    string,
    strings,
)
from agent_cockpit.core.sources.langgraph.history import Checkpoint
from agent_cockpit.core.sources.live.paths import path

if TYPE_CHECKING:
    from agent_cockpit.core.sources.live.http import Server


@dataclass(frozen=True, slots=True)
class Start:
    """This is the checkpoint of the origin that a fork goes on from."""

    checkpoint: Checkpoint
    writer: str
    """The node that led to it, whose edges say what comes next. Empty if that is not known."""
    may_await_join: bool
    """Whether a node may be waiting for several others, which no state shows."""


@dataclass(frozen=True, slots=True)
class Copy:
    thread: str
    checkpoint_id: str = ""
    """Where its first run begins."""


class Copies:
    """Copies makes new threads out of one origin."""

    def __init__(self, server: "Server", origin: str, graph: str, *, is_javascript: bool) -> None:
        self._server = server
        self._origin = origin
        self._graph = graph
        self._is_javascript = is_javascript

    async def empty(self) -> Copy:
        id = new_id()
        thread = {"thread_id": id, "metadata": {"graph_id": self._graph}}
        await self._server.call("POST", "/threads", thread)
        return Copy(id)

    async def at(self, start: Start, *, gets_input: bool = False) -> Copy:
        """New input drops whatever was due to run, so then only the state must be the same."""
        due = {string(task.get("name")) for task in start.checkpoint.tasks}
        if gets_input or not start.may_await_join:
            values = mapping(start.checkpoint.values)
            if rebuilt := await self._rebuilt(start, values, None if gets_input else due):
                return rebuilt
        return Copy(await self._whole_copy(), start.checkpoint.id)

    async def edited(self, start: Start, message: JsonObject) -> Copy | None:
        """None if the graph adds the message to the old one, and does not replace that."""
        values = mapping(start.checkpoint.values)
        held = messages_of(values)
        messages = [message if each.get("id") == message.get("id") else each for each in held]
        if not start.may_await_join and (
            rebuilt := await self._rebuilt(start, values | {"messages": messages}, None)
        ):
            return rebuilt
        thread = await self._whole_copy()
        update = {"values": {"messages": [message]}, "checkpoint": named(start.checkpoint.id)}
        try:
            state = await self._write(thread, update, start.writer)
        except ServerError:
            await self._discard(thread)
            raise
        if len(messages_of(state.get("values"))) != len(held):
            await self._discard(thread)
            return None
        return Copy(thread, Checkpoint(state).id)

    async def _rebuilt(self, start: Start, values: JsonObject, due: set[str] | None) -> Copy | None:
        if self._is_javascript or not start.writer:
            return None
        thread = (await self.empty()).thread
        with suppress(ServerError):  # A reducer or a router may not take the state in this form.
            state = await self._write(thread, {"values": values}, start.writer)
            is_same_due = due is None or set(strings(state.get("next"))) == due
            if is_same_due and _outline(state.get("values")) == _outline(values):
                return Copy(thread, Checkpoint(state).id)
        await self._discard(thread)
        return None

    async def _write(self, thread: str, update: JsonObject, writer: str) -> JsonObject:
        where = path("threads", thread, "state")
        await self._server.call("POST", where, update | {"as_node": writer} if writer else update)
        return mapping(await self._server.call("GET", where))

    async def _whole_copy(self) -> str:
        copy = await self._server.call("POST", path("threads", self._origin, "copy"))
        id = string(nested(copy, "thread_id"))
        if not id or id == self._origin:
            raise ServerError(f"{self._server.shown} cannot copy a thread, which a fork needs.")
        return id

    async def _discard(self, thread: str) -> None:
        with suppress(ServerError):
            await self._server.call("DELETE", path("threads", thread))


def messages_of(values: Json) -> list[JsonObject]:
    return mappings(nested(values, "messages"))


def named(checkpoint_id: str) -> JsonObject:
    return {"checkpoint_id": checkpoint_id, "checkpoint_ns": ""}


def _outline(values: Json) -> JsonObject:
    """A server fills in the fields that a message lacks, and may show a key that is empty."""
    filled = {key: value for key, value in mapping(values).items() if value}
    return filled | {"messages": [each.get("id") for each in messages_of(values)]}
