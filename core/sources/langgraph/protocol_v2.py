"""The channels of the v2 protocol, put as the messages and chunks that the other modes send."""

import json

from agent_cockpit.core import events as ev
from agent_cockpit.core.sources.decoding.decoder import Events
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    integer,
    mapping,
    mappings,
    nested,
    string,
)
from agent_cockpit.core.sources.langgraph.messages import unwrapped
from agent_cockpit.core.sources.langgraph.parts import StreamPart

_CHANNELS = ("lifecycle", "messages", "tools", "input", "input.requested")


def is_channel(part: StreamPart) -> bool:
    return part.is_v2 and part.mode in _CHANNELS


def starts_node(namespace: str, lifecycle: JsonObject) -> bool:
    """LangGraph.js announces every node. Python announces only graphs, with what started them."""
    if lifecycle.get("event") != "started" or "trigger_call_id" in lifecycle:
        return False
    return lifecycle.get("graph_name") == _last_node_in(namespace)


def metadata_of_node(namespace: str) -> JsonObject:
    return {"langgraph_node": _last_node_in(namespace), "langgraph_checkpoint_ns": namespace}


def _last_node_in(namespace: str) -> str:
    return namespace.rpartition("|")[2].partition(":")[0]


class ContentBlocks:
    """This turns the events of the `messages` channel into LangChain's message chunks."""

    def __init__(self) -> None:
        self._reply_ids: dict[str, str] = {}
        """By namespace, the id of the reply under way. Only its start carries that."""
        self._streamed: set[tuple[str, int | None]] = set()
        """The blocks of which a piece has come, by reply id and index."""

    def chunk(self, namespace: str, data: JsonObject) -> JsonObject | None:
        """None for all but replies. A result comes under a namespace that is no child's."""
        event = data.get("event")
        namespace += string(data.get("run_id"))  # It tells apart the calls that run at once.
        if event == "message-start":
            return self._start(namespace, data)
        id = self._reply_ids.get(namespace)
        if id is None:
            return None
        if event == "error":
            del self._reply_ids[namespace]
            return None
        if event == "message-finish":
            del self._reply_ids[namespace]
            return _empty_chunk(id) | _ending_in(data)
        return _empty_chunk(id) | self._fields_of_block(id, data)

    def _start(self, namespace: str, data: JsonObject) -> JsonObject | None:
        if data.get("role", "ai") not in ("ai", "assistant"):
            self._reply_ids.pop(namespace, None)
            return None
        id = string(data.get("id"))
        self._reply_ids[namespace] = id
        return _empty_chunk(id) | {"response_metadata": _about_model(data)}

    def _fields_of_block(self, id: str, data: JsonObject) -> JsonObject:
        index = integer(data.get("index"))
        block = mapping(data.get("delta") or data.get("content"))
        kind = string(block.get("type")).replace("-", "_").removesuffix("_delta")
        is_call = kind.startswith("tool_call")
        piece = block.get("args") if is_call else block.get(kind)
        if data.get("event") == "content-block-finish":
            # It repeats the whole block, which is news only if no piece of it came.
            if (id, index) in self._streamed:
                self._streamed.remove((id, index))
                return {}
        elif piece:
            self._streamed.add((id, index))
        if not is_call:
            return {"content": [block | {"type": kind}]}
        if isinstance(piece, dict):
            block = block | {"args": json.dumps(piece)}
        return {"tool_call_chunks": [block | {"index": index}]}


def _ending_in(finish: JsonObject) -> JsonObject:
    about = mapping(finish.get("metadata") or finish.get("responseMetadata"))
    reason = finish.get("finish_reason") or finish.get("finishReason") or finish.get("reason")
    return {
        "chunk_position": "last",
        "usage_metadata": finish.get("usage"),
        "response_metadata": {"finish_reason": reason} | about,
    }


def _about_model(start: JsonObject) -> JsonObject:
    return {"model_name": nested(start, "metadata", "model")}


def _empty_chunk(id: str) -> JsonObject:
    return {"type": "AIMessageChunk", "id": id, "content": ""}


def tool_result(data: JsonObject) -> JsonObject | None:
    """The tool message that an event of the `tools` channel brings, if it brings one."""
    call_id = string(data.get("tool_call_id"))
    result = {"type": "tool", "id": f"tool-{call_id}", "tool_call_id": call_id}
    if data.get("event") == "tool-error":
        return result | {"content": data.get("message"), "status": "error"}
    if data.get("event") != "tool-finished":
        return None
    output = data.get("output")
    for message in messages_in_tool_output(mapping(output)):
        if message.get("tool_call_id") == call_id:
            return message | result
    return result | {"content": output}


def messages_in_tool_output(output: JsonObject) -> list[JsonObject]:
    """A tool returns its message, or a command whose update holds messages."""
    listed = mappings(nested(output, "update", "messages")) or [output]
    return [unwrapped(message) for message in listed]


def child_lifecycle(data: JsonObject, origin: ev.Origin) -> Events:
    event = data.get("event")
    if event == "started":
        branch = origin["branch"]
        name = string(data.get("graph_name")) or None
        # An unnamed graph is given its node's name, which says less than its call does.
        if not branch or name == branch[-1].name:
            name = None
        call_id = string(nested(data, "cause", "tool_call_id")) or None
        yield ev.ChildStarted(**origin, name=name, call_id=call_id)
    elif event == "completed":
        yield ev.ChildEnded(**origin, ending="complete", result=string(data.get("error")))
    elif event == "failed":
        yield ev.ChildEnded(**origin, ending="failed", result=string(data.get("error")))
