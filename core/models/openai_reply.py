"""Reads a streamed reply in the chat-completions format, with no I/O."""

import math

from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import CallFragments, Usage
from agent_cockpit.core.models.base import Listener, ModelReply
from agent_cockpit.core.models.caps import ReplyMeter
from agent_cockpit.core.models.provider_state import StateFields, is_state, whole_blocks
from agent_cockpit.core.models.settings import overridden

_TICKS_IN_A_DOLLAR = 10**10
_TEXT_BLOCKS = ("text", "output_text", "refusal")
_THINKING_BLOCKS = ("thinking", "reasoning", "redacted_thinking")
_CALL_FIELDS = ("index", "id", "type", "function")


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
    cached = of_input.get("cached_tokens") or counts.get("prompt_cache_hit_tokens")
    usage = Usage(
        input_tokens=int(counts["prompt_tokens"]),
        output_tokens=int(counts.get("completion_tokens") or 0),
        cost=_billed(counts),
        thinking_tokens=int(of_output.get("reasoning_tokens") or 0),
        cached_tokens=int(cached or 0),
        cache_write_tokens=int(of_input.get("cache_write_tokens") or 0),
    )
    # Some servers leave thinking out of `completion_tokens`, and count it only in the total.
    left_out = int(counts.get("total_tokens") or 0) - usage.total_tokens
    if left_out > 0:
        usage.output_tokens += left_out
        usage.thinking_tokens = usage.thinking_tokens or left_out
    elif usage.thinking_tokens > usage.output_tokens:
        usage.output_tokens += usage.thinking_tokens
    return usage


def _billed(counts: Json) -> float | None:
    """What the server says that it charged, in the terms of xAI, Perplexity or OpenRouter."""
    ticks = _amount(counts.get("cost_in_usd_ticks"))
    if ticks is not None:
        return ticks / _TICKS_IN_A_DOLLAR
    if isinstance(counts.get("cost"), dict):
        return _amount(counts["cost"].get("total_cost"))
    cost = _amount(counts.get("cost"))
    if cost is not None and counts.get("is_byok"):
        # With the user's own key, `cost` is only the router's fee.
        details = counts.get("cost_details") or {}
        return cost + (_amount(details.get("upstream_inference_cost")) or 0)
    return cost


def _amount(value: Json) -> float | None:
    if type(value) in (int, float) and 0 <= value < math.inf:
        return float(value)
    return None


def _text_in(content: Json) -> str:
    """Of a text, a block or a list of either."""
    if isinstance(content, list):
        return "".join(map(_text_in, content))
    if isinstance(content, dict):
        keys = ("text", "thinking", "reasoning", "summary", "refusal")
        return "".join(_text_in(content.get(key)) for key in keys)
    return as_text(content or "")


class ReplyReader:
    """A ReplyReader gathers one reply from its chunks, and passes its text on as it comes."""

    def __init__(self, model: str, listener: Listener) -> None:
        self.finish_reason: str | None = None
        self.usage: Usage | None = None
        self.meter = ReplyMeter()
        self._model = model
        self._listener = listener
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._fragments = CallFragments()
        self._state = StateFields()
        self._thinking_blocks: list[Json] = []
        self._state_of_calls: dict[int, Json] = {}
        self._has_left_out_a_block = False

    def read(self, chunk: Json) -> None:
        usage = chunk.get("usage")
        if usage and usage.get("prompt_tokens") is not None:
            self.usage = _usage_of(usage)
        if not chunk.get("choices"):
            return
        choice = chunk["choices"][0]
        self._read_delta(choice.get("delta") or {})
        if choice.get("finish_reason"):
            self.finish_reason = as_text(choice["finish_reason"])

    def _read_delta(self, delta: Json) -> None:
        for field, piece in delta.items():
            if piece is not None and is_state(field):
                self.meter.count_state(piece)
                self._state.add(field, piece)
        thinking = (
            delta.get("reasoning_content")
            or delta.get("reasoning")
            or delta.get("reasoning_details")
        )
        if thinking:
            self._say(thinking=_text_in(thinking))
        content = delta.get("content") or delta.get("refusal")
        if isinstance(content, list):
            for block in content:
                self._read_block(block)
        elif content:
            self._read_block(content)
        for piece in delta.get("tool_calls") or []:
            self._read_piece_of_call(piece)

    def _read_block(self, block: Json) -> None:
        if not isinstance(block, dict):
            self._say(as_text(block))
        elif block.get("type", "text") in _TEXT_BLOCKS:
            self._say(_text_in(block))
        elif block["type"] in _THINKING_BLOCKS:
            self.meter.count_state(block)
            self._thinking_blocks.append(block)
            self._say(thinking=_text_in(block))
        elif not self._has_left_out_a_block:
            self._has_left_out_a_block = True
            kind = as_text(block["type"])[:40]
            self._listener.warn(f"{self._model} sent a block of type {kind!r}, which is left out.")

    def _say(self, text: str = "", thinking: str = "") -> None:
        if text or thinking:
            self.meter.count_content(len(text) + len(thinking))
            self._text.append(text)
            self._thinking.append(thinking)
            self._listener.delta(text, thinking)

    def _read_piece_of_call(self, piece: Json) -> None:
        function = piece.get("function") or {}
        name = as_text(function.get("name") or "")
        arguments = as_text(function.get("arguments") or "")
        self.meter.count_content(len(name) + len(arguments))
        id = as_text(piece.get("id") or "")
        number = self._fragments.add(piece.get("index"), id, name, arguments)
        state = {key: held for key, held in piece.items() if held and key not in _CALL_FIELDS}
        of_function = {key: held for key, held in function.items() if held and is_state(key)}
        if of_function:
            state["function"] = of_function
        if state:
            self.meter.count_state(state)
            self._state_of_calls[number] = overridden(self._state_of_calls.get(number, {}), state)

    def reply(self) -> ModelReply:
        calls = self._fragments.calls()
        return ModelReply(
            text="".join(self._text),
            thinking="".join(self._thinking),
            tool_calls=calls,
            usage=self.usage,
            native=self._native(len(calls)),
        )

    def _native(self, calls: int) -> Json:
        fields = self._state.whole()
        if not (fields or self._thinking_blocks or self._state_of_calls):
            return None
        return {
            "model": self._model,
            "fields": fields,
            "blocks": whole_blocks(self._thinking_blocks),
            "calls": [self._state_of_calls.get(number, {}) for number in range(calls)],
        }
