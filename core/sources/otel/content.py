"""Finds a model call's request, reply and tokens, wherever its convention has put them."""

from dataclasses import dataclass, field

from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Cutoff, Message, Usage
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    integer,
    mapping,
    mappings,
    nested,
    string,
)
from agent_cockpit.core.sources.otel.messages import (
    first_of,
    joined,
    messages_in,
    parsed,
    result_text,
    shown,
)
from agent_cockpit.core.sources.otel.spans import Note

_ROLE_OF_NOTE = {
    "gen_ai.system.message": "system",
    "gen_ai.user.message": "user",
    "gen_ai.assistant.message": "assistant",
    "gen_ai.tool.message": "tool",
}
_CUTOFFS: dict[str, Cutoff] = {
    "length": "limit",
    "max_tokens": "limit",
    "max_output_tokens": "limit",
    "content_filter": "filter",
    "content-filter": "filter",
    "safety": "filter",
}
_DEEPEST_KEY = 12


@dataclass(slots=True)
class Content:
    """Content is what one span tells of a model call."""

    request: list[Message] = field(default_factory=list)
    reply: Message | None = None
    instruction: str = ""
    tools: list[str] | None = None
    model: str = ""
    usage: Usage | None = None
    cutoff: Cutoff | None = None
    is_cut: bool = False
    """A limit on spans has taken some of the request."""

    @property
    def has_words(self) -> bool:
        """Whether the request was captured, and not only its outline."""
        return any(message.text for message in self.request)

    def fill_from(self, other: "Content") -> None:
        """Take what is missing here from another span of the same call."""
        if other.has_words and (not self.has_words or self.is_cut):
            self.request = other.request
            self.instruction = other.instruction
            self.is_cut = other.is_cut
        if other.reply and not (self.reply and (self.reply.text or self.reply.tool_calls)):
            self.reply = other.reply
        self.tools = self.tools or other.tools
        self.model = self.model or other.model
        self.usage = self.usage or other.usage
        self.cutoff = self.cutoff or other.cutoff


def content_of(values: JsonObject, notes: list[Note], *, has_dropped_some: bool) -> Content:
    model = first_of(
        values, "gen_ai.response.model", "gen_ai.request.model", "llm.model_name", "ai.model.id"
    )
    gemini = parsed(values.get("gcp.vertex.agent.llm_request"))
    given = parsed(first_of(values, "gen_ai.input.messages", "ai.prompt.messages"))
    instruction = parsed(values.get("gen_ai.system_instructions"))
    request = (
        messages_in(given.value)
        or messages_in(nested(gemini.value, "contents"))
        or _flattened_request(values, has_dropped_some)
        or messages_in([_item_of(note) for note in notes if note.name in _ROLE_OF_NOTE])
    )
    pieces = _reply_pieces(values, notes)
    is_instruction_cut = instruction.is_cut and not isinstance(instruction.value, str)
    return Content(
        request=request,
        reply=joined(pieces) if pieces else None,
        instruction=_text_of(
            instruction.value or nested(gemini.value, "config", "system_instruction")
        ),
        tools=_tools(values, gemini.value),
        model=string(model),
        usage=_usage(values, string(model)),
        cutoff=_cutoff(values, notes),
        is_cut=has_dropped_some or given.is_cut or gemini.is_cut or is_instruction_cut,
    )


def _text_of(content: Json) -> str:
    return "\n".join(message.text for message in messages_in([{"content": content}]))


def _flattened_request(values: JsonObject, has_dropped_some: bool) -> list[Message]:
    flattened = _flattened(values, "llm.input_messages.") or _flattened(values, "gen_ai.prompt.")
    if has_dropped_some or not flattened:
        return _raw_messages(values.get("input.value"), "messages") or flattened
    return flattened


def _raw_messages(attribute: Json, key: str) -> list[Message]:
    """OpenInference also keeps the framework's own form, which is often a provider's."""
    raw = parsed(attribute).value
    items = mappings(mapping(raw).get(key, raw))
    if all("role" in item or "call_id" in item for item in items):
        return messages_in(items)
    return []


def _reply_pieces(values: JsonObject, notes: list[Note]) -> list[Message]:
    gemini = nested(parsed(values.get("gcp.vertex.agent.llm_response")).value, "content")
    ai_sdk = {
        "content": first_of(values, "ai.response.text", "ai.response.object"),
        "tool_calls": parsed(values.get("ai.response.toolCalls")).value,
    }
    return (
        messages_in(parsed(values.get("gen_ai.output.messages")).value)
        or messages_in([gemini])
        or messages_in([ai_sdk] if any(ai_sdk.values()) else [])
        or _flattened(values, "llm.output_messages.")
        or _flattened(values, "gen_ai.completion.")
        or messages_in([_item_of(note) for note in notes if note.name == "gen_ai.choice"])
        or _raw_messages(values.get("output.value"), "output")
    )


def _item_of(note: Note) -> JsonObject:
    """The older GenAI convention has an event for each message."""
    fields = note.values | mapping(note.values.get("message"))
    content = first_of(fields, "content", "message")
    blocks = parsed(content).value
    if isinstance(blocks, list) and mappings(blocks):
        content = blocks
    role = _ROLE_OF_NOTE.get(note.name, "assistant")
    if nested(content, "role") == "model":
        role = "assistant"
    return {
        "role": role,
        "content": None if content is note.values.get("message") and mapping(content) else content,
        "tool_calls": fields.get("tool_calls"),
        "tool_call_id": fields.get("id") if role == "tool" else None,
    }


def _flattened(values: JsonObject, prefix: str) -> list[Message]:
    items = []
    for numbered in _in_order(_unflattened(values, prefix)):
        item = mapping(numbered.get("message", numbered))
        parts = [part.get("message_content") for part in _in_order(item.get("contents"))]
        calls = [call.get("tool_call", call) for call in _in_order(item.get("tool_calls"))]
        items.append(item | {"parts": parts or None, "tool_calls": calls})
    return messages_in(items)


def _unflattened(values: JsonObject, prefix: str) -> JsonObject:
    tree: JsonObject = {}
    for key, value in values.items():
        if key.startswith(prefix):
            *path, last = key.removeprefix(prefix).split(".", _DEEPEST_KEY)
            node = tree
            for step in path:
                node = mapping(node.setdefault(step, {}))
            node[last] = shown(value)
    return tree


def _in_order(numbered: Json) -> list[JsonObject]:
    keys = sorted(filter(str.isdecimal, mapping(numbered)), key=lambda key: (len(key), key))
    return mappings([numbered[key] for key in keys])


def _tools(values: JsonObject, gemini: Json) -> list[str] | None:
    listed = parsed(first_of(values, "gen_ai.tool.definitions", "ai.prompt.tools")).value
    definitions = list(listed) if isinstance(listed, list) else []
    for tool in _in_order(_unflattened(values, "llm.tools.")):
        definitions.append(nested(tool, "tool", "json_schema"))
    for group in mappings(nested(gemini, "config", "tools")):
        definitions += mappings(group.get("function_declarations"))
    names = []
    for definition in definitions:
        fields = parsed(definition).value
        names.append(string(nested(fields, "name") or nested(fields, "function", "name")))
    return [name for name in names if name] or None


def _usage(values: JsonObject, model: str) -> Usage | None:
    def count(*keys: str) -> int | None:
        return integer(first_of(values, *keys))

    sent = count(
        "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"
    )
    written = count(
        "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"
    )
    if sent is None and written is None:
        return None
    thinking = count(
        "gen_ai.usage.reasoning.output_tokens",
        "llm.token_count.completion_details.reasoning",
        "ai.usage.reasoningTokens",
    )
    cached = count(
        "gen_ai.usage.cache_read.input_tokens",
        "gen_ai.usage.cache_read_input_tokens",
        "llm.token_count.prompt_details.cache_read",
        "ai.usage.cachedInputTokens",
    )
    cache_write = count(
        "gen_ai.usage.cache_creation.input_tokens",
        "gen_ai.usage.cache_write_input_tokens",
        "llm.token_count.prompt_details.cache_write",
    )
    provider = first_of(values, "gen_ai.provider.name", "llm.provider", "gen_ai.system")
    return Usage(
        input_tokens=sent or 0,
        output_tokens=written or 0,
        thinking_tokens=thinking or 0,
        cached_tokens=cached or 0,
        cache_write_tokens=cache_write or 0,
        model=model or None,
        provider=string(provider) or None,
    )


def _cutoff(values: JsonObject, notes: list[Note]) -> Cutoff | None:
    given = first_of(values, "gen_ai.response.finish_reasons", "llm.finish_reason")
    reasons = list(given) if isinstance(given, list) else [given]
    reasons += [note.values.get("finish_reason") for note in notes]
    for reply in mappings(parsed(values.get("gen_ai.output.messages")).value):
        reasons.append(reply.get("finish_reason"))
    for reason in reasons:
        if string(reason).lower() in _CUTOFFS:
            return _CUTOFFS[reason.lower()]
    return None


def tool_result(values: JsonObject, notes: list[Note]) -> str | None:
    """What a tool's span says that it returned, or None if that was not captured."""
    given = first_of(
        values,
        "gen_ai.tool.call.result",
        "ai.toolCall.result",
        "output.value",
        "tool_response",
        "gcp.vertex.agent.tool_response",
    )
    for note in notes:
        if note.name == "gen_ai.choice":
            given = given or note.values.get("message")
    if given is None or given == values.get("gcp.vertex.agent.tool_response") == "{}":
        return None
    result = parsed(given)
    return given if result.is_cut else result_text(result.value)
