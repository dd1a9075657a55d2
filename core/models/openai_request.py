"""Writes a request in the chat-completions format, with no I/O."""

import json
import re
from collections.abc import Iterable, Iterator, Set
from itertools import groupby
from typing import Literal

from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Attachment, Message, ToolCall
from agent_cockpit.core.models.base import ModelRequest, ToolSpec
from agent_cockpit.core.models.failures import AttachmentError
from agent_cockpit.core.models.settings import TOOL_MODES, overridden, tool_choice_of

Quirk = Literal[
    "roles must alternate",
    "no response format",
    "max completion tokens",
    "needs reasoning content",
    "needs thought signatures",
    "takes no state back",
    "openrouter",
]
"""A way in which a server differs from most."""

_SIGNS: dict[Quirk, re.Pattern[str]] = {
    "roles must alternate": re.compile("must alternate"),
    "no response format": re.compile("response_format"),
    "max completion tokens": re.compile("max_completion_tokens.{0,3} instead"),
    "needs reasoning content": re.compile("reasoning_content.{0,60}(passed back|is missing)"),
    "needs thought signatures": re.compile("missing a .?thought_signature"),
    "takes no state back": re.compile(
        r"(?is)(?=.*(reasoning(?![_.]effort)|extra_content))(?=.*messages)"
        r".*(unsupported|not permitted|not allowed|unknown|unrecognized|unexpected)"
    ),
}
_SAME_NAMES = ("temperature", "top_p", "seed", "stop", "presence_penalty", "frequency_penalty")
_AUDIO_FORMATS = {"audio/wav": "wav", "audio/x-wav": "wav", "audio/mpeg": "mp3", "audio/mp3": "mp3"}
# Gemini takes this in the place of the signature of a call that another model made.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_LONGEST_SEARCHED = 600


def quirks_in(refusal: str) -> set[Quirk]:
    """What a refusal says that this server needs done differently."""
    start = refusal[:_LONGEST_SEARCHED]
    return {quirk for quirk, sign in _SIGNS.items() if sign.search(start)}


def encode_request(model: str, request: ModelRequest, quirks: Set[Quirk]) -> bytes:
    messages = list(_encode_messages(model, request, quirks))
    if "roles must alternate" in quirks:
        messages = _merge_user_turns(messages)
    if request.instruction:
        messages.insert(0, {"role": "system", "content": request.instruction})
    body: Json = {
        "model": model,
        "messages": messages,
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    # Some servers cannot hold a reply to a schema and offer tools at once.
    if request.output_schema and not request.tools and "no response format" not in quirks:
        schema = {"name": "answer", "schema": request.output_schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    if request.tools:
        body["tools"] = [_encode_tool(tool) for tool in request.tools]
    body |= _encode_settings(model, request, quirks)
    body = overridden(body, request.settings.get("extra_body") or {})
    # Servers refuse a lone surrogate, and it would then spoil every later turn.
    return json.dumps(body, ensure_ascii=False).encode(errors="replace")


def _encode_settings(model: str, request: ModelRequest, quirks: Set[Quirk]) -> dict[str, Json]:
    settings = request.settings
    encoded = {name: settings.get(name) for name in _SAME_NAMES}
    cap = "max_completion_tokens" if "max completion tokens" in quirks else "max_tokens"
    encoded[cap] = settings.get("max_tokens")
    effort = settings.get("reasoning_effort")
    if effort and "openrouter" in quirks:
        encoded["reasoning"] = {"effort": effort}
    else:
        encoded["reasoning_effort"] = effort
    choice = tool_choice_of(request)
    if choice is None or choice in TOOL_MODES:
        encoded["tool_choice"] = choice
    else:
        encoded["tool_choice"] = {"type": "function", "function": {"name": choice}}
    if request.tools:
        encoded["parallel_tool_calls"] = settings.get("parallel_tool_calls")
    # Of OpenRouter's models, Anthropic's cache nothing unless they are asked to.
    if "openrouter" in quirks and "anthropic/" in model and settings.get("cache") is not False:
        encoded["cache_control"] = {"type": "ephemeral"}
    return {name: value for name, value in encoded.items() if value is not None}


def _encode_tool(tool: ToolSpec) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": function}


def _encode_messages(model: str, request: ModelRequest, quirks: Set[Quirk]) -> Iterator[Json]:
    def content_of(text: str, files: Iterable[Attachment]) -> Json:
        blocks = [_encode_file(file, model, request) for file in files]
        return [*_as_blocks(text), *blocks] if blocks else text

    for role, group in groupby(request.messages, key=lambda message: message.role):
        messages = list(group)
        for message in messages:
            if role == "assistant":
                yield _encode_reply(message, model, quirks)
            elif role == "tool":
                yield {"role": role, "content": message.text, "tool_call_id": message.tool_call_id}
            else:
                yield {"role": role, "content": content_of(message.text, message.attachments)}
        # A tool's message holds only text, and nothing may come between those of one reply.
        files = [file for message in messages for file in message.attachments]
        if role == "tool" and files:
            heading = f"The tools returned: {', '.join(file.name for file in files)}"
            yield {"role": "user", "content": content_of(heading, files)}


def _encode_file(file: Attachment, model: str, request: ModelRequest) -> Json:
    url = f"data:{file.media_type};base64,{file.data}"
    if file.media_type.startswith("image/"):
        return {"type": "image_url", "image_url": {"url": url}}
    if file.media_type.startswith("video/"):
        return {"type": "video_url", "video_url": {"url": url}}
    if file.media_type == "application/pdf":
        return {"type": "file", "file": {"filename": file.name, "file_data": url}}
    if file.media_type in _AUDIO_FORMATS:
        audio = {"data": file.data, "format": _AUDIO_FORMATS[file.media_type]}
        return {"type": "input_audio", "input_audio": audio}
    raise AttachmentError(model, request, f"chat completions have no place for {file.media_type}")


def _encode_reply(message: Message, model: str, quirks: Set[Quirk]) -> Json:
    """The reply as it came. Its state goes back only to the model that made it."""
    state = message.native or {}
    if state.get("model") != model or "takes no state back" in quirks:
        state = {}
    encoded: Json = {"role": "assistant", "content": message.text, **state.get("fields", {})}
    if state.get("blocks"):
        encoded["content"] = [*state["blocks"], *_as_blocks(message.text)]
    calls = [_encode_call(call) for call in message.tool_calls]
    for number, fields in enumerate(state.get("calls", [])[: len(calls)]):
        calls[number] = overridden(fields, calls[number])
    if calls:
        encoded["tool_calls"] = calls
    if "needs reasoning content" in quirks:
        encoded.setdefault("reasoning_content", message.thinking)
    if calls and "needs thought signatures" in quirks:
        calls[0].setdefault("extra_content", _UNSIGNED)
    return encoded


def _encode_call(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": as_text(call.args)}
    return {"id": call.id, "type": "function", "function": function}


def _as_blocks(content: Json) -> list[Json]:
    if isinstance(content, list):
        return content
    return [{"type": "text", "text": content}] if content else []


def _merge_user_turns(messages: Iterable[Json]) -> list[Json]:
    merged: list[Json] = []
    for message in messages:
        if merged and merged[-1]["role"] == message["role"] == "user":
            merged[-1]["content"] = _joined(merged[-1]["content"], message["content"])
        else:
            merged.append(message)
    return merged


def _joined(first: Json, second: Json) -> Json:
    if isinstance(first, str) and isinstance(second, str):
        return f"{first}\n\n{second}"
    return _as_blocks(first) + _as_blocks(second)
