"""Reads LangChain's messages as LangGraph serialises them."""

from collections import Counter
from dataclasses import replace
from hashlib import blake2s

from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Cutoff, Message, Role, ToolCall, Usage
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    integer,
    mapping,
    mappings,
    nested,
    string,
    strings,
)

_ROLES: dict[str, Role] = {
    "human": "user",
    "user": "user",
    "HumanMessageChunk": "user",
    "ai": "assistant",
    "assistant": "assistant",
    "AIMessageChunk": "assistant",
    "tool": "tool",
    "ToolMessageChunk": "tool",
    "system": "system",
    "developer": "system",
    "SystemMessageChunk": "system",
}
_TYPE_OF_CLASS = {
    "HumanMessage": "human",
    "AIMessage": "ai",
    "AIMessageChunk": "ai",
    "ToolMessage": "tool",
    "SystemMessage": "system",
    "RemoveMessage": "remove",
}
_FINISH_KEYS = ("finish_reason", "stop_reason", "stopReason", "finishReason", "done_reason")
_CUTOFFS: dict[str, Cutoff] = {
    "length": "limit",
    "max_tokens": "limit",
    "max_output_tokens": "limit",
    "model_length": "limit",
    "model_context_window_exceeded": "limit",
    "content_filter": "filter",
    "content_filtered": "filter",
    "guardrail_intervened": "filter",
    "refusal": "filter",
    "safety": "filter",
    "recitation": "filter",
    "blocklist": "filter",
    "prohibited_content": "filter",
    "spii": "filter",
}
_MEDIA_LABELS = {"image": "[image]", "image_url": "[image]", "audio": "[audio]", "file": "[file]"}


def unwrapped(raw: Json) -> JsonObject:
    """A message's fields, also from `dumpd` and `messages_to_dict`, which nest them."""
    if not isinstance(raw, dict):
        return {}
    if "content" in raw:
        return raw
    inner = mapping(raw.get("kwargs") or raw.get("data"))
    if not inner:
        return raw
    class_path = strings(raw.get("id"))
    if class_path and "type" not in inner:  # LangChain.js names only the class.
        return inner | {"type": _TYPE_OF_CLASS.get(class_path[-1])}
    return inner


def is_chunk(raw: JsonObject) -> bool:
    """LangChain.js gives a chunk the type of a whole reply, and one more field."""
    kind = raw.get("type")
    return kind == "AIMessageChunk" or (kind == "ai" and "tool_call_chunks" in raw)


def removed_id(raw: Json) -> str:
    """The id that a `RemoveMessage` names. Empty for anything else."""
    fields = unwrapped(raw)
    if "remove" in (fields.get("type"), fields.get("role")):
        return string(fields.get("id"))
    return ""


def read_text(raw: JsonObject) -> str:
    content = raw.get("content")
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return "".join(_text_of_block(block) for block in content)
    if content is None:
        return ""
    return as_text(content)


def _text_of_block(block: Json) -> str:
    if isinstance(block, str):
        return block
    kind = string(mapping(block).get("type"))
    if kind == "text":
        return string(block.get("text"))
    return _MEDIA_LABELS.get(kind, "")


def read_thinking(raw: JsonObject) -> str:
    thinking = ""
    if extra := raw.get("additional_kwargs"):
        thinking = string(mapping(extra).get("reasoning_content"))
    content = raw.get("content")
    if isinstance(content, list):
        thinking += "".join(_thinking_of_block(block) for block in mappings(content))
    return thinking


def _thinking_of_block(block: JsonObject) -> str:
    kind = string(block.get("type"))
    if kind not in ("thinking", "reasoning"):
        return ""
    summary = [string(part.get("text")) for part in mappings(block.get("summary"))]
    return string(block.get(kind)) + "".join(summary)


def read_usage(raw: JsonObject) -> Usage | None:
    counts = raw.get("usage_metadata")
    if not isinstance(counts, dict):
        return None
    input_tokens = integer(counts.get("input_tokens"))
    output_tokens = integer(counts.get("output_tokens"))
    if input_tokens is None and output_tokens is None:
        return None
    return Usage(
        input_tokens or 0,
        output_tokens or 0,
        thinking_tokens=integer(nested(counts, "output_token_details", "reasoning")) or 0,
        cached_tokens=integer(nested(counts, "input_token_details", "cache_read")) or 0,
        cache_write_tokens=integer(nested(counts, "input_token_details", "cache_creation")) or 0,
        model=read_model(raw),
        provider=string(nested(raw, "response_metadata", "model_provider")) or None,
    )


def read_model(raw: JsonObject) -> str | None:
    about = mapping(raw.get("response_metadata"))
    return string(about.get("model_name") or about.get("model")) or None


def read_finish_reason(raw: JsonObject) -> str:
    """Why the model stopped, in its provider's word. Empty if this does not say."""
    for place in ("response_metadata", "additional_kwargs"):
        about = raw.get(place)
        if not about or not isinstance(about, dict):
            continue
        for key in _FINISH_KEYS:
            if reason := string(about.get(key)):
                return reason
        if reason := string(nested(about, "incomplete_details", "reason")):
            return reason
    return ""


def cutoff_of(finish_reason: str) -> Cutoff | None:
    return _CUTOFFS.get(finish_reason.lower())


def read_message(raw: Json) -> Message | None:
    """A whole message, whose id may be empty. None for a removal, or anything else."""
    if isinstance(raw, list) and len(raw) == 2:
        raw = {"role": raw[0], "content": raw[1]}
    fields = unwrapped(raw)
    role = _ROLES.get(string(fields.get("type"))) or _ROLES.get(string(fields.get("role")))
    if role is None:
        return None
    calls = [_read_call(call) for call in mappings(fields.get("tool_calls"))]
    calls += [_read_invalid_call(call) for call in mappings(fields.get("invalid_tool_calls"))]
    return Message(
        id=string(fields.get("id")),
        role=role,
        author=string(fields.get("name")) or None,
        text=read_text(fields),
        thinking=read_thinking(fields),
        tool_calls=tuple(calls),
        tool_call_id=string(fields.get("tool_call_id")) or None,
        failed=fields.get("status") == "error",
        usage=read_usage(fields),
        cutoff=cutoff_of(read_finish_reason(fields)),
        is_summary=nested(fields, "additional_kwargs", "lc_source") == "summarization",
    )


def _read_call(call: JsonObject) -> ToolCall:
    id = string(call.get("id"))
    if function := mapping(call.get("function")):  # A message given in OpenAI's form.
        return ToolCall.parse(id, string(function.get("name")), string(function.get("arguments")))
    return ToolCall(id, string(call.get("name")), mapping(call.get("args")))


def _read_invalid_call(call: JsonObject) -> ToolCall:
    arguments = string(call.get("args"))
    return ToolCall(string(call.get("id")), string(call.get("name")), malformed=arguments)


def with_ids(messages: list[Message]) -> tuple[Message, ...]:
    """Give each message that has no id one made from its content, as in every later state."""
    times_seen: Counter[str] = Counter()
    named = []
    for message in messages:
        if not message.id:
            digest = _digest(message)
            times_seen[digest] += 1
            message = replace(message, id=f"{digest}-{times_seen[digest]}")
        named.append(message)
    return tuple(named)


def _digest(message: Message) -> str:
    content = f"{message.role} {message.tool_call_id} {message.text}"
    return blake2s(content.encode(errors="surrogatepass"), digest_size=6).hexdigest()
