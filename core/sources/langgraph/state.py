"""Splits a graph's state, or what a node wrote to it, into plain keys and messages."""

from collections.abc import Callable
from dataclasses import dataclass

from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Message
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mapping, mappings
from agent_cockpit.core.sources.langgraph.messages import read_message
from agent_cockpit.core.sources.langgraph.parts import INTERRUPT_KEY

ReadMessage = Callable[[Json], Message | None]


@dataclass(slots=True)
class GraphState:
    values: JsonObject
    messages: list[Message]


def split_state(state: JsonObject, read: ReadMessage = read_message) -> GraphState:
    values = state.copy()
    values.pop(INTERRUPT_KEY, None)
    listed = _listed_messages(values.get("messages"))
    messages = []
    for item in listed:
        if message := read(item):
            messages.append(message)
    # A key of that name which holds something else stays a plain key.
    if messages or all("content" in mapping(item) for item in listed):
        del values["messages"]
    return GraphState(values, messages)


def _listed_messages(written: Json) -> list[Json]:
    """A node may write a list of messages or just one, and may wrap either in `Overwrite`."""
    if isinstance(written, dict):
        written = written.get("__overwrite__", written)
    if isinstance(written, list):
        return written
    return [written]


def split_update(update: Json, read: ReadMessage = read_message) -> GraphState:
    """What a node wrote. One that returns several commands reports a list."""
    if isinstance(update, dict):
        return split_state(update, read)
    merged = GraphState({}, [])
    for command in mappings(update):
        written = split_state(command, read)
        merged.values |= written.values
        merged.messages += written.messages
    return merged


class MessageCache:
    """This cache reads a message once, though every later state of its run repeats it."""

    def __init__(self) -> None:
        self._raw: dict[str, Json] = {}
        self._messages: dict[str, Message | None] = {}

    def read(self, raw: Json) -> Message | None:
        if not isinstance(raw, dict):
            return read_message(raw)
        id = raw.get("id")
        if not isinstance(id, str):
            return read_message(raw)
        if self._raw.get(id) != raw:
            self._raw[id] = raw
            self._messages[id] = read_message(raw)
        return self._messages[id]
