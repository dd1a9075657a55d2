"""Requests and replies as pydantic-ai's values, with no I/O."""

from base64 import b64decode
from typing import Any

from pydantic import TypeAdapter
from pydantic_ai import messages as ai
from pydantic_ai.tools import ToolDefinition

from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Message, ToolCall, Usage
from agent_cockpit.core.models.base import ModelReply, ModelRequest, ToolSpec
from agent_cockpit.core.models.settings import TOOL_MODES, tool_choice_of

_PARTS: TypeAdapter[list[ai.ModelResponsePart]] = TypeAdapter(list[ai.ModelResponsePart])
_RENAMED = {"stop": "stop_sequences", "reasoning_effort": "thinking"}


def settings_of(request: ModelRequest) -> dict[str, Any]:
    settings = {_RENAMED.get(name, name): value for name, value in request.settings.items()}
    if settings.get("thinking") == "none":
        settings["thinking"] = False
    choice = tool_choice_of(request)
    settings["tool_choice"] = choice if choice is None or choice in TOOL_MODES else [choice]
    return {name: value for name, value in settings.items() if value is not None}


def definition_of(tool: ToolSpec) -> ToolDefinition:
    return ToolDefinition(
        name=tool.name, description=tool.description, parameters_json_schema=tool.parameters
    )


def history_of(request: ModelRequest) -> list[ai.ModelMessage]:
    history: list[ai.ModelMessage] = []
    parts: list[ai.ModelRequestPart] = []
    if request.instruction:
        parts.append(ai.SystemPromptPart(request.instruction))
    tool_names: dict[str, str] = {}
    for message in request.messages:
        if message.role == "user":
            parts.append(ai.UserPromptPart(_content_of(message)))
        elif message.role == "tool":
            call_id = message.tool_call_id or ""
            parts.append(ai.ToolReturnPart(tool_names[call_id], _content_of(message), call_id))
        else:
            history += [ai.ModelRequest(parts), _response_of(message)]
            parts = []
            tool_names = {call.id: call.name for call in message.tool_calls}
    history.append(ai.ModelRequest(parts))
    return history


def _content_of(message: Message) -> str | list[ai.UserContent]:
    if not message.attachments:
        return message.text
    content: list[ai.UserContent] = [message.text] if message.text else []
    for file in message.attachments:
        content.append(ai.BinaryContent(b64decode(file.data), media_type=file.media_type))
    return content


def _response_of(message: Message) -> ai.ModelResponse:
    if message.native and "parts" in message.native:
        signed = _PARTS.validate_python(message.native["parts"])
        return ai.ModelResponse(signed, provider_name=message.native["provider"])
    parts: list[ai.ModelResponsePart] = []
    if message.text:
        parts.append(ai.TextPart(message.text))
    parts += [ai.ToolCallPart(call.name, call.args, call.id) for call in message.tool_calls]
    return ai.ModelResponse(parts)


def reply_of(response: ai.ModelResponse) -> ModelReply:
    # Not `args_as_json_str`, which makes half-written arguments look like whole ones.
    calls = tuple(
        ToolCall.parse(part.tool_call_id, part.tool_name, as_text(part.args or {}))
        for part in response.tool_calls
    )
    native: Json = None
    # Providers refuse a later request that lacks a reply's thinking, or the signatures of it.
    if any(_holds_state(part) for part in response.parts):
        parts = _PARTS.dump_python(list(response.parts), mode="json")
        native = {"provider": response.provider_name, "parts": parts}
    usage = _usage_of(response)
    return ModelReply(response.text or "", response.thinking or "", calls, usage, native)


def _usage_of(response: ai.ModelResponse) -> Usage | None:
    counts = response.usage
    if not counts.total_tokens:
        return None
    billed = (response.provider_details or {}).get("cost")
    return Usage(
        counts.input_tokens,
        counts.output_tokens,
        cost=None if billed is None else float(billed),
        thinking_tokens=counts.output_reasoning_tokens,
        cached_tokens=counts.cache_read_tokens,
        cache_write_tokens=counts.cache_write_tokens,
    )


def _holds_state(part: ai.ModelResponsePart) -> bool:
    return isinstance(part, ai.ThinkingPart) or bool(getattr(part, "provider_details", None))
