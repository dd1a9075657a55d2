"""Splits a graph's state, or what a node wrote to it, into plain keys and messages."""

from collections.abc import Callable
from dataclasses import dataclass, field

from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Message
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mapping, mappings
from agent_cockpit.core.sources.langgraph.messages import read_message, removed_id
from agent_cockpit.core.sources.langgraph.parts import INTERRUPT_KEY

ReadMessage = Callable[[Json], Message | None]

_REMOVE_ALL = "__remove_all__"
_OVERWRITE = "__overwrite__"


@dataclass(slots=True)
class GraphState:
    """A GraphState is a whole state, or what one node wrote."""

    values: JsonObject = field(default_factory=dict)
    messages: list[Message] = field(default_factory=list)
    has_messages: bool = False
    """Whether it has the key of the conversation, be that empty or only removals."""
    removed_ids: list[str] = field(default_factory=list)
    replaces_messages: bool = False
    """Whether it removes every message that it does not hold."""


def split_state(state: JsonObject, read: ReadMessage = read_message) -> GraphState:
    split = GraphState(state.copy())
    split.values.pop(INTERRUPT_KEY, None)
    if "messages" not in state:
        return split
    written = state["messages"]
    if isinstance(written, dict) and _OVERWRITE in written:
        written = written[_OVERWRITE]
        split.replaces_messages = True
    listed = written if isinstance(written, list) else [written]
    for item in listed:
        if message := read(item):
            split.messages.append(message)
        elif id := removed_id(item):
            split.removed_ids.append(id)
    if _REMOVE_ALL in split.removed_ids:
        split.replaces_messages = True
    # A key of that name which holds something else stays a plain key.
    if split.messages or split.removed_ids or all("content" in mapping(item) for item in listed):
        del split.values["messages"]
        split.has_messages = True
    return split


def split_update(update: Json, read: ReadMessage = read_message) -> GraphState:
    """What a node wrote. One that returns several commands reports a list."""
    if isinstance(update, dict):
        return split_state(update, read)
    merged = GraphState()
    for command in mappings(update):
        written = split_state(command, read)
        merged.values |= written.values
        merged.messages += written.messages
        merged.removed_ids += written.removed_ids
        merged.has_messages |= written.has_messages
        merged.replaces_messages |= written.replaces_messages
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
