"""The LangGraph events inside RAW frames, put as the stream parts that LangGraph itself sends.

With its sub-agent events off, ag-ui-langgraph shuffles parallel children into one message and
loses some of their text. Only these still tell them apart.
"""

from collections.abc import Iterator

from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    mapping,
    mappings,
    string,
    strings,
)
from agent_cockpit.core.sources.langgraph.namespaces import namespace_of_task
from agent_cockpit.core.sources.langgraph.parts import INTERRUPT_KEY, StreamPart, join_namespace
from agent_cockpit.core.sources.langgraph.protocol_v2 import messages_in_tool_output

RECAP = "recap"
"""Not a mode of LangGraph's. It marks a state that says nothing of who is working."""

Parts = Iterator[StreamPart]


def is_langgraph_event(raw: Json) -> bool:
    fields = mapping(raw)
    return string(fields.get("event")).startswith("on_") and "run_id" in fields and "data" in fields


class RawEvent:
    """This is one event of LangChain's `astream_events`."""

    def __init__(self, raw: JsonObject) -> None:
        self._kind = raw["event"]
        self._name = raw.get("name")
        self._tags = strings(raw.get("tags"))
        self._data = mapping(raw["data"])
        self._metadata = mapping(raw.get("metadata"))
        self._task = string(self._metadata.get("langgraph_checkpoint_ns"))
        self._namespace = namespace_of_task(self._task)
        own_segment = self._task.rpartition("|")[2]
        self._node, _, self._task_id = own_segment.partition(":")

    def parts(self) -> Parts:
        if self._kind in ("on_chat_model_stream", "on_chat_model_end"):
            yield from self._reply()
        elif self._kind == "on_tool_end":
            yield from self._tool_results()
        elif self._kind == "on_chain_start" and self._is_of_a_node():
            yield from self._node_started()
        elif self._kind == "on_chain_end" and self._is_of_a_node():
            yield self._node_ended()
        elif not self._task:
            yield from self._of_the_whole_graph()

    def _is_of_a_node(self) -> bool:
        """Rather than of a runnable inside a node."""
        return self._name == self._node and any(tag.startswith("graph:") for tag in self._tags)

    def _reply(self) -> Parts:
        message = mapping(self._data.get("chunk") or self._data.get("output"))
        # The adapter's own switch, by which a graph keeps a model call out of the chat.
        if not message.get("id") or self._metadata.get("emit-messages") is False:
            return
        if self._kind == "on_chat_model_end":
            message = message | {"type": "ai"}
        yield StreamPart("messages", self._namespace, [message, self._metadata])

    def _tool_results(self) -> Parts:
        for message in messages_in_tool_output(mapping(self._data.get("output"))):
            if message.get("id") and message.get("type") == "tool":
                named = {"name": self._name} | message
                yield StreamPart("messages", self._namespace, [named, self._metadata])

    def _node_started(self) -> Parts:
        given = self._data.get("input")
        task = {"id": self._task_id, "name": self._node, "input": given, "metadata": self._metadata}
        yield StreamPart("tasks", self._namespace, task)
        # What a Send hands a node is not its graph's state.
        if "__pregel_push" not in strings(self._metadata.get("langgraph_triggers")):
            yield StreamPart(RECAP, self._namespace, given)

    def _node_ended(self) -> StreamPart:
        output = self._data.get("output")
        returned = mappings(output) or [mapping(output)]
        updates = [_update_in(each) for each in returned]
        task = {"id": self._task_id, "name": self._node, "result": updates}
        return StreamPart("tasks", self._namespace, task)

    def _of_the_whole_graph(self) -> Parts:
        if self._kind == "on_chain_start":
            yield StreamPart(RECAP, "", self._data.get("input"))
        elif self._kind == "on_chain_end":
            yield StreamPart(RECAP, "", self._data.get("output"))
        elif self._kind == "on_chain_stream":
            match self._data.get("chunk"):
                case [list(labels), {"__interrupt__": interrupts}]:
                    yield StreamPart("updates", join_namespace(labels), {INTERRUPT_KEY: interrupts})
                case {"__interrupt__": interrupts}:
                    yield StreamPart("updates", "", {INTERRUPT_KEY: interrupts})


def _update_in(returned: JsonObject) -> Json:
    """A node returns its update, or a command that holds it."""
    if "goto" in returned and "update" in returned:
        return returned["update"]
    return returned
