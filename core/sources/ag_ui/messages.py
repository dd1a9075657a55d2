"""Reads and writes AG-UI's whole messages."""

import json

from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Message, Role, ToolCall
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mapping, mappings, string

_ROLES: dict[str, Role] = {
    "user": "user",
    "assistant": "assistant",
    "reasoning": "assistant",
    "tool": "tool",
}


def read_message(raw: JsonObject) -> Message | None:
    """None for system prompts and activity."""
    role = _ROLES.get(string(raw.get("role")))
    if role is None:
        return None
    text = _read_content(raw.get("content"))
    thinking = ""
    if raw["role"] == "reasoning":
        thinking = text
        text = ""
    return Message(
        id=string(raw.get("id")),
        role=role,
        author=string(raw.get("name")) or None,
        text=text,
        thinking=thinking,
        tool_calls=tuple(_read_call(call) for call in mappings(raw.get("toolCalls"))),
        tool_call_id=string(raw.get("toolCallId")) or None,
        failed=bool(raw.get("error")),
    )


def _read_content(content: Json) -> str:
    if parts := mappings(content):
        return "".join(_text_of_part(part) for part in parts)
    return as_text(content or "")


def _text_of_part(part: JsonObject) -> str:
    """A part that is no text, such as an image, is shown as its type."""
    return string(part.get("text")) or f"[{string(part.get('type'))}]"


def _read_call(call: JsonObject) -> ToolCall:
    function = mapping(call.get("function"))
    arguments = as_text(function.get("arguments", ""))
    return ToolCall.parse(string(call.get("id")), string(function.get("name")), arguments)


def write_message(message: Message) -> JsonObject:
    fields: JsonObject = {"id": message.id, "role": message.role, "content": message.text}
    if message.role == "tool":
        fields["toolCallId"] = message.tool_call_id or ""
    if message.tool_calls:
        fields["toolCalls"] = [_write_call(call) for call in message.tool_calls]
    return fields


def _write_call(call: ToolCall) -> JsonObject:
    function = {"name": call.name, "arguments": json.dumps(call.args)}
    return {"id": call.id, "type": "function", "function": function}
