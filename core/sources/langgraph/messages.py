"""Reads LangChain's messages as LangGraph serialises them."""

from collections.abc import Callable
from dataclasses import replace
from hashlib import blake2s

from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Message, Role, ToolCall, Usage
from agent_cockpit.core.sources.decoding.loose_json import integer, mapping, mappings, string

Read = Callable[[Json], Message | None]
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
    if not isinstance(raw, dict):
        return {}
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
    if not isinstance(usage := raw.get("usage_metadata"), dict):
        return None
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
    calls = [
        ToolCall(string(call.get("id")), string(call.get("name")), mapping(call.get("args")))
        for call in mappings(raw.get("tool_calls"))
    ]
    id, author, answers = string(raw.get("id")), raw.get("name"), raw.get("tool_call_id")
    return Message(
        id,
        role,
        string(author) or None,
        text,
        thinking,
        tuple(calls),
        string(answers) or None,
        raw.get("status") == "error",
        read_usage(raw),
    )


class Remembering:
    """Reads a message once, though every later state of its run repeats it."""

    def __init__(self) -> None:
        self._read: dict[str, tuple[Json, Message | None]] = {}

    def __call__(self, raw: Json) -> Message | None:
        id = raw.get("id") if type(raw) is dict else None
        if type(id) is not str:
            return read_message(raw)
        known = self._read.get(id)
        if known is None or known[0] != raw:
            known = self._read[id] = raw, read_message(raw)
        return known[1]


def split_state(
    state: dict[str, Json], read: Read = read_message
) -> tuple[dict[str, Json], list[Message]]:
    """A state or an update as its plain keys and its messages."""
    values = state.copy()
    values.pop("__interrupt__", None)
    raw = values.get("messages")
    if not isinstance(raw, list):
        raw = mapping(raw).get("__overwrite__", raw)
    listed = raw if isinstance(raw, list) else [raw]
    messages = [message for item in listed if (message := read(item))]
    if messages or all("content" in mapping(item) for item in listed):
        del values["messages"]
    return values, messages


def whole_state(
    state: dict[str, Json], read: Read = read_message
) -> tuple[dict[str, Json], tuple[Message, ...]]:
    """As `split_state`, with an id for every message."""
    values, messages = split_state(state, read)
    seen: dict[str, int] = {}
    return values, tuple([m if m.id else with_content_id(m, seen) for m in messages])


def with_content_id(message: Message, seen: dict[str, int]) -> Message:
    """An id for a message that has none, which is the same in every later state."""
    content = f"{message.role} {message.tool_call_id} {message.text}"
    digest = blake2s(content.encode(errors="surrogatepass"), digest_size=6).hexdigest()
    seen[digest] = seen.get(digest, 0) + 1
    return replace(message, id=f"{digest}-{seen[digest]}")


def split_update(update: Json, read: Read = read_message) -> tuple[dict[str, Json], list[Message]]:
    """What a node wrote. One that returns several commands reports a list."""
    if isinstance(update, dict):
        return split_state(update, read)
    values: dict[str, Json] = {}
    messages: list[Message] = []
    for part in mappings(update):
        more_values, more_messages = split_state(part, read)
        values |= more_values
        messages += more_messages
    return values, messages
