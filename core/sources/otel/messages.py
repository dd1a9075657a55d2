"""Reads messages in the shapes that traces hold: GenAI's, and those of the providers' own APIs."""

from dataclasses import dataclass, replace

from agent_cockpit.core.formats.json import Json, as_text, check_size, parse_json
from agent_cockpit.core.messages import Message, Role, ToolCall
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    mapping,
    mappings,
    nested,
    string,
)

_WITHHELD = ("__REDACTED__", "<elided>", "<not specified>")
_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "assistant": "assistant",
    "model": "assistant",
    "ai": "assistant",
    "tool-call": "assistant",
    "tool": "tool",
    "function": "tool",
    "tool-response": "tool",
}
_CALL_TYPES = ("tool_call", "tool-call", "tool_use", "function_call")
_CALL_KEYS = ("toolUse", "function_call", "functionCall")
_RESULT_TYPES = ("tool_call_response", "tool-result", "tool_result", "function_call_output")
_RESULT_KEYS = ("toolResult", "function_response", "functionResponse")
_CALL_IDS = ("call_id", "toolCallId", "toolUseId", "tool_use_id", "id")
_MEDIA_TYPES = ("image", "image_url", "input_image", "file", "blob", "uri", "audio", "binary")


@dataclass(frozen=True, slots=True)
class Parsed:
    value: Json
    is_cut: bool = False


def parsed(value: Json) -> Parsed:
    """An attribute that may hold JSON. Of one that a length limit has cut, what is left."""
    if not isinstance(value, str) or not value.startswith(("[", "{", '"')):
        return Parsed(shown(value))
    try:
        return Parsed(parse_json(value))
    except ValueError:
        return _start_of(value)


def _start_of(text: str) -> Parsed:
    from pydantic_core import from_json

    try:
        value = from_json(text, allow_partial="trailing-strings", allow_inf_nan=False)
        check_size(value)
    except (ValueError, TypeError):
        return Parsed(text, is_cut=True)
    return Parsed(value, is_cut=True)


def shown(value: Json) -> Json:
    """None in place of a word that only says that content is not captured."""
    return None if value in _WITHHELD else value


def first_of(values: JsonObject, *keys: str) -> Json:
    for key in keys:
        if shown(values.get(key)) not in (None, ""):
            return values[key]
    return None


def messages_in(items: Json) -> list[Message]:
    """Their ids are empty. A tool's result is a message of its own, whatever role it came in."""
    messages: list[Message] = []
    for item in mappings(items):
        for message in _messages_of(item):
            if messages and _goes_on(messages[-1], message):
                messages[-1] = joined([messages[-1], message])
            else:
                messages.append(message)
    return messages


def joined(pieces: list[Message]) -> Message:
    return Message(
        id="",
        role="assistant",
        text="\n".join(piece.text for piece in pieces if piece.text),
        thinking="\n".join(piece.thinking for piece in pieces if piece.thinking),
        tool_calls=tuple(call for piece in pieces for call in piece.tool_calls),
    )


def _goes_on(before: Message, message: Message) -> bool:
    """OpenAI's Responses API gives a reply's text and each of its calls apart."""
    is_only_calls = bool(message.tool_calls) and not message.text
    return before.role == "assistant" and is_only_calls


def _messages_of(item: JsonObject) -> list[Message]:
    role = _ROLES.get(string(item.get("role")), "user")
    message = Message(id="", role=role)
    results = []
    for part in _parts_of(item):
        call = _part_as(part, _CALL_TYPES, _CALL_KEYS)
        result = _part_as(part, _RESULT_TYPES, _RESULT_KEYS)
        if call:
            message.tool_calls += (tool_call(call),)
        elif result:
            results.append(_result(result))
        elif part.get("type") in ("reasoning", "thinking") or part.get("thought"):
            message.thinking += _text_of_part(part)
        elif text := _text_of_part(part):
            message.text = f"{message.text}\n{text}" if message.text else text
    message.tool_calls += tuple(map(tool_call, mappings(item.get("tool_calls"))))
    if results and not message.text and not message.tool_calls:
        return results
    answered = string(item.get("tool_call_id"))
    if message.tool_calls or item.get("type") == "reasoning":
        message = replace(message, role="assistant")
    elif answered:
        message = replace(message, role="tool", tool_call_id=answered)
    return [*results, message]


def _parts_of(item: JsonObject) -> list[JsonObject]:
    if item.get("type") in _CALL_TYPES + _RESULT_TYPES:
        return [item]
    content = first_of(item, "parts", "content")
    if isinstance(content, dict):
        content = content.get("parts", as_text(content))
    if not isinstance(content, list):
        content = [content]
    return [part if isinstance(part, dict) else {"text": part} for part in content]


def _part_as(part: JsonObject, types: tuple[str, ...], keys: tuple[str, ...]) -> JsonObject:
    return part if part.get("type") in types else mapping(first_of(part, *keys))


def _text_of_part(part: JsonObject) -> str:
    if part.get("type") in _MEDIA_TYPES:
        return f"[{part['type']}]"
    return string(first_of(part, "text", "content", "thinking"))


def tool_call(call: JsonObject) -> ToolCall:
    fields = call | mapping(call.get("function"))
    id = string(first_of(fields, *_CALL_IDS))
    name = string(first_of(fields, "name", "toolName"))
    arguments = first_of(fields, "arguments", "args", "input")
    return ToolCall.parse(id, name, "" if arguments is None else as_text(arguments))


def _result(part: JsonObject) -> Message:
    return Message(
        id="",
        role="tool",
        text=result_text(first_of(part, "response", "result", "output", "content")),
        tool_call_id=string(first_of(part, *_CALL_IDS)) or None,
        failed=part.get("status") == "error" or part.get("is_error") is True,
    )


def result_text(result: Json) -> str:
    """What a tool returned, out of the wrapping that a framework has put around it."""
    if result is None:
        return ""
    if isinstance(result, list) and result:
        texts = [_text_of_block(block) for block in result]
        if all(texts):
            return "\n".join(texts)
    keys = mapping(result).keys()
    if keys == {"result"}:
        return result_text(result["result"])
    if keys == {"type", "value"}:
        return result_text(result["value"])
    if keys == {"output", "kwargs"}:
        return result_text(result["output"])
    if "lc" in keys and nested(result, "kwargs", "content") is not None:
        return result_text(result["kwargs"]["content"])
    if keys == {"type", "data"} and result["type"] == "tool":
        return result_text(nested(result, "data", "content"))
    return as_text(result)


def _text_of_block(block: Json) -> str:
    if mapping(block).keys() <= {"type", "text", "content"}:
        return _text_of_part(mapping(block))
    return ""
