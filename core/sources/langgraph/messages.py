"""Reads LangChain's messages as LangGraph serialises them."""

from collections import Counter
from dataclasses import replace
from hashlib import blake2s

from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Message, Role, ToolCall, Usage
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    integer,
    mapping,
    mappings,
    string,
)

_ROLES: dict[str, Role] = {
    "human": "user",
    "user": "user",
    "HumanMessageChunk": "user",
    "ai": "assistant",
    "assistant": "assistant",
    "AIMessageChunk": "assistant",
    "tool": "tool",
    "ToolMessageChunk": "tool",
}
_MEDIA_LABELS = {"image": "[image]", "image_url": "[image]", "audio": "[audio]", "file": "[file]"}


def unwrapped(raw: Json) -> JsonObject:
    """A message's fields, also from `dumpd` and `messages_to_dict`, which nest them."""
    if not isinstance(raw, dict):
        return {}
    if "content" in raw:
        return raw
    inner = mapping(raw.get("kwargs") or raw.get("data"))
    return inner or raw


def read_text(raw: JsonObject) -> str:
    content = raw.get("content")
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return "".join(_text_of_block(block) for block in content)
    if content is None:
        return ""
    return as_text(content)


def _text_of_block(block: Json) -> str:
    if isinstance(block, str):
        return block
    kind = string(mapping(block).get("type"))
    if kind == "text":
        return string(block.get("text"))
    return _MEDIA_LABELS.get(kind, "")


def read_thinking(raw: JsonObject) -> str:
    thinking = ""
    if extra := raw.get("additional_kwargs"):
        thinking = string(mapping(extra).get("reasoning_content"))
    content = raw.get("content")
    if isinstance(content, list):
        thinking += "".join(_thinking_of_block(block) for block in mappings(content))
    return thinking


def _thinking_of_block(block: JsonObject) -> str:
    kind = string(block.get("type"))
    if kind not in ("thinking", "reasoning"):
        return ""
    summary = [string(part.get("text")) for part in mappings(block.get("summary"))]
    return string(block.get(kind)) + "".join(summary)


def read_usage(raw: JsonObject) -> Usage | None:
    counts = raw.get("usage_metadata")
    if not isinstance(counts, dict):
        return None
    input_tokens = integer(counts.get("input_tokens"))
    output_tokens = integer(counts.get("output_tokens"))
    if input_tokens is None and output_tokens is None:
        return None
    return Usage(input_tokens or 0, output_tokens or 0)


def read_message(raw: Json) -> Message | None:
    """A whole message, whose id may be empty. None for system messages and removals."""
    if isinstance(raw, list) and len(raw) == 2:
        raw = {"role": raw[0], "content": raw[1]}
    fields = unwrapped(raw)
    role = _ROLES.get(string(fields.get("type"))) or _ROLES.get(string(fields.get("role")))
    if role is None:
        return None
    calls = [_read_call(call) for call in mappings(fields.get("tool_calls"))]
    return Message(
        id=string(fields.get("id")),
        role=role,
        author=string(fields.get("name")) or None,
        text=read_text(fields),
        thinking=read_thinking(fields),
        tool_calls=tuple(calls),
        tool_call_id=string(fields.get("tool_call_id")) or None,
        failed=fields.get("status") == "error",
        usage=read_usage(fields),
    )


def _read_call(call: JsonObject) -> ToolCall:
    return ToolCall(string(call.get("id")), string(call.get("name")), mapping(call.get("args")))


def with_ids(messages: list[Message]) -> tuple[Message, ...]:
    """Give each message that has no id one made from its content, as in every later state."""
    times_seen: Counter[str] = Counter()
    named = []
    for message in messages:
        if not message.id:
            digest = _digest(message)
            times_seen[digest] += 1
            message = replace(message, id=f"{digest}-{times_seen[digest]}")
        named.append(message)
    return tuple(named)


def _digest(message: Message) -> str:
    content = f"{message.role} {message.tool_call_id} {message.text}"
    return blake2s(content.encode(errors="surrogatepass"), digest_size=6).hexdigest()
