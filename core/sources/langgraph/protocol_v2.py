"""The message events of the v2 protocol, put as the chunks that the other modes send."""

import json
from collections.abc import Iterator

from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.decoding.loose_json import integer, mapping, mappings, string


class ContentBlocks:
    def __init__(self) -> None:
        self._speaking: dict[str, str] = {}
        """By namespace, the id of the reply under way. Only its start carries that."""
        self._streamed: set[tuple[str, int | None]] = set()

    def chunk(self, namespace: str, data: dict[str, Json]) -> dict[str, Json] | None:
        """None for all but replies. A result comes under a namespace that is no child's."""
        kind, fields = data.get("event"), {}
        if kind == "message-start" and data.get("role") in ("ai", "assistant"):
            self._speaking[namespace] = string(data.get("id"))
        elif kind == "message-start" or namespace not in self._speaking:
            self._speaking.pop(namespace, None)
            return None
        id = self._speaking[namespace]
        if kind in ("message-finish", "error"):
            del self._speaking[namespace]
            if kind == "error":
                return None
            fields = {"chunk_position": "last", "usage_metadata": data.get("usage")}
        elif kind != "message-start":
            fields = self._block(id, data)
        return {"type": "AIMessageChunk", "id": id, "content": "", **fields}

    def _block(self, id: str, data: dict[str, Json]) -> dict[str, Json]:
        index = integer(data.get("index"))
        block = mapping(data.get("delta") or data.get("content"))
        kind = string(block.get("type")).replace("-", "_")
        is_call = kind.startswith("tool_call")
        if data.get("event") == "content-block-finish":
            # It repeats the whole block, which is news only if no piece of it came.
            if (id, index) in self._streamed:
                self._streamed.remove((id, index))
                return {}
        elif block.get("args" if is_call else kind.removesuffix("_delta")):
            self._streamed.add((id, index))
        if not is_call:
            return {"content": [block | {"type": kind.removesuffix("_delta")}]}
        if isinstance(args := block.get("args"), dict):
            block = block | {"args": json.dumps(args)}
        return {"tool_call_chunks": [block | {"index": index}]}


def tool_results(data: dict[str, Json]) -> Iterator[dict[str, Json]]:
    """The tool message that an event of the `tools` channel brings."""
    call_id, output = string(data.get("tool_call_id")), data.get("output")
    result = {"type": "tool", "id": f"tool-{call_id}", "tool_call_id": call_id}
    if data.get("event") == "tool-error":
        yield result | {"content": data.get("message"), "status": "error"}
    elif data.get("event") == "tool-finished":
        given = mappings(mapping(mapping(output).get("update")).get("messages")) or [
            mapping(output)
        ]
        own = [message for message in given if message.get("tool_call_id") == call_id]
        yield own[0] | result if own else result | {"content": output}
