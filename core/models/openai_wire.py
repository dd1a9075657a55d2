"""The chat-completions format, with no I/O."""

import json
from collections.abc import Container, Iterable
from typing import Literal

from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import CallFragments, Message, Usage
from agent_cockpit.core.models.base import Listener, ModelReply, ModelRequest

Quirk = Literal["roles must alternate", "no response format"]


def quirk_in(refusal: str) -> Quirk | None:
    """What a refusal says that this server needs done differently."""
    if "must alternate" in refusal:
        return "roles must alternate"
    return "no response format" if "response_format" in refusal else None


def encode_request(model: str, request: ModelRequest, quirks: Container[Quirk]) -> bytes:
    messages = [_encode(message) for message in request.messages]
    if "roles must alternate" in quirks:
        messages = _merge_user_turns(messages)
    system = [{"role": "system", "content": request.instruction}] if request.instruction else []
    body: Json = {
        "model": model,
        "messages": system + messages,
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    # Some servers cannot hold a reply to a schema and offer tools at once.
    if request.output_schema and not request.tools and "no response format" not in quirks:
        schema = {"name": "answer", "schema": request.output_schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    if request.tools:
        body["tools"] = [
            {
                "type": "function",
                "function": {
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": tool.parameters,
                },
            }
            for tool in request.tools
        ]
    # Servers refuse a lone surrogate, and it would then spoil every later turn.
    return json.dumps(body, ensure_ascii=False).encode(errors="replace")


def _encode(message: Message) -> Json:
    encoded: Json = {"role": message.role, "content": message.text}
    if message.role == "tool":
        encoded["tool_call_id"] = message.tool_call_id
    if message.tool_calls:
        encoded["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": as_text(call.args)},
            }
            for call in message.tool_calls
        ]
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
    while isinstance(body, dict | list) and body:
        if isinstance(body, list):
            body = body[0]
        elif inner := body.get("error") or body.get("message") or body.get("detail"):
            body = inner
        else:
            break
    return as_text(body)


class ReplyReader:
    """Gathers a reply from its chunks."""

    def __init__(self, listener: Listener) -> None:
        self.finish_reason: str | None = None
        self.cached_tokens = 0
        self._listener = listener
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._fragments = CallFragments()
        self._usage: Usage | None = None

    def read(self, chunk: Json) -> None:
        usage = chunk.get("usage") or {}
        if usage.get("prompt_tokens") is not None:
            self._usage = Usage(
                int(usage["prompt_tokens"]), int(usage.get("completion_tokens") or 0)
            )
            details = usage.get("prompt_tokens_details") or {}
            self.cached_tokens = int(details.get("cached_tokens") or 0)
        for choice in (chunk.get("choices") or [])[:1]:
            self._read_delta(choice.get("delta") or {})
            self.finish_reason = choice.get("finish_reason") or self.finish_reason

    def _read_delta(self, delta: Json) -> None:
        text = as_text(delta.get("content") or delta.get("refusal") or "")
        thinking = as_text(delta.get("reasoning_content") or delta.get("reasoning") or "")
        if text or thinking:
            self._text.append(text)
            self._thinking.append(thinking)
            self._listener.delta(text, thinking)
        for piece in delta.get("tool_calls") or []:
            function = piece.get("function") or {}
            self._fragments.add(
                piece.get("index"),
                as_text(piece.get("id") or ""),
                as_text(function.get("name") or ""),
                as_text(function.get("arguments") or ""),
            )

    def reply(self) -> ModelReply:
        text, thinking = "".join(self._text), "".join(self._thinking)
        return ModelReply(text, thinking, self._fragments.calls(), self._usage)
