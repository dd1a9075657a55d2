"""Reads LangChain's messages as LangGraph serialises them."""

from collections import Counter
from dataclasses import replace
from hashlib import blake2s

from agent_cockpit.core.messages import Json, Message, Role, ToolCall, Usage
from agent_cockpit.core.sources.wire import integer, mapping, mappings, string
from agent_cockpit.core.text import as_text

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


def unwrapped(raw: Json) -> dict[str, Json]:
    """A message's fields, also from `dumpd` and `messages_to_dict`, which nest them."""
    raw = mapping(raw)
    return raw if "content" in raw else mapping(raw.get("kwargs") or raw.get("data")) or raw


def read_content(raw: dict[str, Json]) -> tuple[str, str]:
    """A message's text and its thinking."""
    content, extra = raw.get("content"), raw.get("additional_kwargs")
    thinking = string(mapping(extra).get("reasoning_content")) if extra else ""
    if isinstance(content, str):
        return content, thinking
    if not isinstance(content, list):
        return ("" if content is None else as_text(content)), thinking
    text = ""
    for block in content:
        kind = mapping(block).get("type")
        if isinstance(block, str):
            text += block
        elif kind == "text":
            text += string(block.get("text"))
        elif kind in ("thinking", "reasoning"):
            thinking += string(block.get(kind))
            thinking += "".join(string(part.get("text")) for part in mappings(block.get("summary")))
        elif kind in ("image", "image_url", "audio", "file"):
            text += f"[{kind.removesuffix('_url')}]"
    return text, thinking


def read_usage(raw: dict[str, Json]) -> Usage | None:
    usage = mapping(raw.get("usage_metadata"))
    counts = integer(usage.get("input_tokens")), integer(usage.get("output_tokens"))
    return None if counts == (None, None) else Usage(counts[0] or 0, counts[1] or 0)


def read_message(raw: Json) -> Message | None:
    """A whole message, whose id may be empty. None for system messages and removals."""
    if isinstance(raw, list) and len(raw) == 2:
        raw = {"role": raw[0], "content": raw[1]}
    raw = unwrapped(raw)
    role = _ROLES.get(string(raw.get("type"))) or _ROLES.get(string(raw.get("role")))
    if role is None:
        return None
    text, thinking = read_content(raw)
    return Message(
        id=string(raw.get("id")),
        role=role,
        author=string(raw.get("name")) or None,
        text=text,
        thinking=thinking,
        tool_calls=tuple(
            ToolCall(string(call.get("id")), string(call.get("name")), mapping(call.get("args")))
            for call in mappings(raw.get("tool_calls"))
        ),
        tool_call_id=string(raw.get("tool_call_id")) or None,
        failed=raw.get("status") == "error",
        usage=read_usage(raw),
    )


def split_state(state: dict[str, Json]) -> tuple[dict[str, Json], list[Message]]:
    """A state or an update as its plain keys and its messages."""
    values = {key: value for key, value in state.items() if key != "__interrupt__"}
    raw = values.get("messages")
    raw = mapping(raw).get("__overwrite__", raw)
    listed = raw if isinstance(raw, list) else [raw]
    messages = [message for item in listed if (message := read_message(item))]
    if messages or all("content" in mapping(item) for item in listed):
        del values["messages"]
    return values, messages


def whole_state(state: dict[str, Json]) -> tuple[dict[str, Json], tuple[Message, ...]]:
    """As `split_state`, with an id for every message."""
    values, messages = split_state(state)
    seen: Counter[str] = Counter()
    return values, tuple(m if m.id else with_content_id(m, seen) for m in messages)


def with_content_id(message: Message, seen: Counter[str]) -> Message:
    """An id for a message that has none, which is the same in every later state."""
    content = f"{message.role} {message.tool_call_id} {message.text}"
    digest = blake2s(content.encode(errors="surrogatepass"), digest_size=6).hexdigest()
    seen[digest] += 1
    return replace(message, id=f"{digest}-{seen[digest]}")


def split_update(update: Json) -> tuple[dict[str, Json], list[Message]]:
    """What a node wrote. One that returns several commands reports a list."""
    values: dict[str, Json] = {}
    messages: list[Message] = []
    for part in mappings(update) or [mapping(update)]:
        more_values, more_messages = split_state(part)
        values |= more_values
        messages += more_messages
    return values, messages
