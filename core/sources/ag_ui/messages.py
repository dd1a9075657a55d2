"""Reads AG-UI's whole messages."""

from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Cutoff, Message, Role, ToolCall
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mapping, mappings, string

_ROLES: dict[str, Role] = {
    "user": "user",
    "assistant": "assistant",
    "reasoning": "assistant",
    "tool": "tool",
    "system": "system",
    "developer": "system",
}
_REASON_KEYS = ("finishReason", "finish_reason", "stopReason", "stop_reason")
_CUTOFFS: dict[str, Cutoff] = {
    "length": "limit",
    "max_tokens": "limit",
    "max_output_tokens": "limit",
    "content_filter": "filter",
    "content-filter": "filter",
    "safety": "filter",
}


def identified(listed: Json) -> list[JsonObject]:
    """Those of a list's messages that have an id and a role."""
    return [raw for raw in mappings(listed) if string(raw.get("id")) and string(raw.get("role"))]


def cutoff_in(metadata: JsonObject) -> Cutoff | None:
    """The protocol has no field for why a reply ended, so servers put that in its metadata."""
    for key in _REASON_KEYS:
        if reason := string(metadata.get(key)):
            return _CUTOFFS.get(reason.lower())
    return None


def read_message(raw: JsonObject) -> Message | None:
    """None for activity, which is progress and no part of the conversation."""
    role = _ROLES.get(string(raw.get("role")))
    if role is None:
        return None
    text = _read_content(raw.get("content"))
    error = string(raw.get("error"))
    thinking = ""
    if raw["role"] == "reasoning":
        thinking = text
        text = ""
    return Message(
        id=string(raw.get("id")),
        role=role,
        author=string(raw.get("name")) or None,
        text=text or error,
        thinking=thinking,
        tool_calls=tuple(_read_call(call) for call in mappings(raw.get("toolCalls"))),
        tool_call_id=string(raw.get("toolCallId")) or None,
        failed=bool(error),
        cutoff=cutoff_in(mapping(raw.get("metadata"))),
    )


def _read_content(content: Json) -> str:
    if parts := mappings(content):
        return "".join(_text_of_part(part) for part in parts)
    return as_text(content or "")


def _text_of_part(part: JsonObject) -> str:
    """A part that is no text, such as an image, is shown as its type."""
    if part.get("type") == "text":
        return string(part.get("text"))
    return f"[{string(part.get('type'))}]"


def _read_call(call: JsonObject) -> ToolCall:
    function = mapping(call.get("function"))
    arguments = as_text(function.get("arguments", ""))
    return ToolCall.parse(string(call.get("id")), string(function.get("name")), arguments)
