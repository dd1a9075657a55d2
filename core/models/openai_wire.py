"""The chat-completions format, with no I/O."""

import json
from collections.abc import Container, Iterable
from typing import Literal

from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import CallFragments, Message, ToolCall, Usage
from agent_cockpit.core.models.base import Listener, ModelReply, ModelRequest, ToolSpec
from agent_cockpit.core.models.caps import ReplyMeter

Quirk = Literal["roles must alternate", "no response format"]


def quirk_in(refusal: str) -> Quirk | None:
    """What a refusal says that this server needs done differently."""
    if "must alternate" in refusal:
        return "roles must alternate"
    if "response_format" in refusal:
        return "no response format"
    return None


def encode_request(model: str, request: ModelRequest, quirks: Container[Quirk]) -> bytes:
    messages = [_encode(message) for message in request.messages]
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
    # Servers refuse a lone surrogate, and it would then spoil every later turn.
    return json.dumps(body, ensure_ascii=False).encode(errors="replace")


def _encode_tool(tool: ToolSpec) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": function}


def _encode_call(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": as_text(call.args)}
    return {"id": call.id, "type": "function", "function": function}


def _encode(message: Message) -> Json:
    encoded: Json = {"role": message.role, "content": message.text}
    if message.role == "tool":
        encoded["tool_call_id"] = message.tool_call_id
    if message.tool_calls:
        encoded["tool_calls"] = [_encode_call(call) for call in message.tool_calls]
    return encoded


def _merge_user_turns(messages: Iterable[Json]) -> list[Json]:
    merged: list[Json] = []
    for message in messages:
        if merged and merged[-1]["role"] == message["role"] == "user":
            merged[-1]["content"] += "\n\n" + message["content"]
        else:
            merged.append(message)
    return merged


def error_text(body: Json) -> str:
    """The message in an error body, in the shapes that servers use."""
    if isinstance(body, list) and body:
        return error_text(body[0])
    if isinstance(body, dict):
        inner = body.get("error") or body.get("message") or body.get("detail")
        if inner:
            return error_text(inner)
    return as_text(body)


def _usage_of(counts: Json) -> Usage:
    of_input = counts.get("prompt_tokens_details") or {}
    of_output = counts.get("completion_tokens_details") or {}
    usage = Usage(
        input_tokens=int(counts["prompt_tokens"]),
        output_tokens=int(counts.get("completion_tokens") or 0),
        thinking_tokens=int(of_output.get("reasoning_tokens") or 0),
        cached_tokens=int(of_input.get("cached_tokens") or 0),
        cache_write_tokens=int(of_input.get("cache_write_tokens") or 0),
    )
    # Some servers leave thinking out of `completion_tokens`, and count it only in the total.
    left_out = int(counts.get("total_tokens") or 0) - usage.total_tokens
    if left_out > 0:
        usage.output_tokens += left_out
        usage.thinking_tokens = usage.thinking_tokens or left_out
    return usage


class ReplyReader:
    """A ReplyReader gathers one reply from its chunks, and passes its text on as it comes."""

    def __init__(self, listener: Listener) -> None:
        self.finish_reason: str | None = None
        self.has_begun = False
        """Whether the server has taken the request on, and so may charge for it."""
        self.meter = ReplyMeter()
        self._listener = listener
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._fragments = CallFragments()
        self._usage: Usage | None = None

    def read(self, chunk: Json) -> None:
        usage = chunk.get("usage")
        if usage and usage.get("prompt_tokens") is not None:
            self._usage = _usage_of(usage)
        if not chunk.get("choices"):
            return
        choice = chunk["choices"][0]
        self._read_delta(choice.get("delta") or {})
        if choice.get("finish_reason"):
            self.finish_reason = as_text(choice["finish_reason"])

    def _read_delta(self, delta: Json) -> None:
        text = as_text(delta.get("content") or delta.get("refusal") or "")
        thinking = as_text(delta.get("reasoning_content") or delta.get("reasoning") or "")
        if text or thinking:
            self.meter.count_content(len(text) + len(thinking))
            self._text.append(text)
            self._thinking.append(thinking)
            self._listener.delta(text, thinking)
        for piece in delta.get("tool_calls") or []:
            self._read_piece_of_call(piece)

    def _read_piece_of_call(self, piece: Json) -> None:
        function = piece.get("function") or {}
        name = as_text(function.get("name") or "")
        arguments = as_text(function.get("arguments") or "")
        self.meter.count_content(len(name) + len(arguments))
        self._fragments.add(piece.get("index"), as_text(piece.get("id") or ""), name, arguments)

    def reply(self) -> ModelReply:
        return ModelReply(
            text="".join(self._text),
            thinking="".join(self._thinking),
            tool_calls=self._fragments.calls(),
            usage=self._usage,
        )
