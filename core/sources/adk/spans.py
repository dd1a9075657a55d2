"""Reads the spans that `adk web` keeps of a session, in either of ADK's two schemas.

The first has a request in an attribute of a `call_llm` span. The second has it in a log of a
`generate_content` span, in OpenTelemetry's terms, which are put back into Gemini's here.
"""

from dataclasses import dataclass, field
from typing import Literal

from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Usage
from agent_cockpit.core.sources.adk.event import AdkEvent, pick
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    integer,
    mapping,
    mappings,
    seconds,
    string,
    strings,
    typed_value,
)

Kind = Literal["workflow", "agent", "model", "tool", "other"]
_KINDS: dict[str, Kind] = {
    "invoke_workflow": "workflow",
    "invoke_agent": "agent",
    "call_llm": "model",
    "generate_content": "model",
    "execute_tool": "tool",
}
_NANOSECONDS = 10**9
_CANCELLATIONS = ("CancelledError", "GeneratorExit")


@dataclass(frozen=True, slots=True)
class RecordedRequest:
    instruction: str
    tools: list[str]
    contents: list[Json]


@dataclass(slots=True, eq=False)
class Span:
    """A span is one timed piece of a run: an agent's turn, a model call or a tool call."""

    id: str
    kind: Kind
    name: str
    """Of its agent, model or tool."""
    start: float
    end: float
    attributes: JsonObject
    """With those of its logs."""
    below: list["Span"] = field(default_factory=list)
    """In the order in which they began."""

    def walk(self) -> list["Span"]:
        """This span and all below it."""
        spans = [self]
        for span in spans:  # The list grows as it is read.
            spans.extend(span.below)
        return spans

    @property
    def event_id(self) -> str:
        return self._text("gcp.vertex.agent.event_id")

    @property
    def invocation(self) -> str:
        """An agent's own span does not name it, but those of its work do."""
        own = self._text("gcp.vertex.agent.invocation_id")
        if own or not self.below:
            return own
        return next(filter(None, (span.invocation for span in self.below)), "")

    @property
    def call_id(self) -> str:
        return self._text("gen_ai.tool.call.id")

    @property
    def error(self) -> str:
        """The type of what it raised. A trace does not give the message."""
        error = self._text("error.type")
        return "" if error.endswith(_CANCELLATIONS) else error

    def spell_out(self, error: str) -> None:
        """Give the run's whole error to the span that raised it, and to those it passed through."""
        failed = [span for span in self.walk() if span.error and error.startswith(f"{span.error}:")]
        causes = [span for span in failed if not any(each.error for each in span.below)]
        if len(causes) == 1:
            for span in failed:
                span.attributes["error.type"] = error

    @property
    def model(self) -> str:
        return self._text("gen_ai.response.model") or self._text("gen_ai.request.model")

    @property
    def finish_reason(self) -> str:
        reasons = strings(self.attributes.get("gen_ai.response.finish_reasons"))
        return reasons[0].upper() if reasons else ""

    @property
    def usage(self) -> Usage | None:
        sent = self._tokens("input_tokens")
        written = self._tokens("output_tokens")
        if sent is None and written is None:
            return None
        return Usage(
            input_tokens=sent or 0,
            output_tokens=written or 0,
            thinking_tokens=self._tokens("reasoning.output_tokens") or 0,
            cached_tokens=self._tokens("cache_read.input_tokens") or 0,
            model=self.model or None,
        )

    def request(self) -> RecordedRequest | None:
        """None if the server was told to keep no content, or has let go of it."""
        if "gen_ai.input.messages" in self.attributes:
            instructions = mappings(self._json("gen_ai.system_instructions"))
            tools = mappings(self._json("gen_ai.tool.definitions"))
            return RecordedRequest(
                instruction="\n\n".join(string(part.get("content")) for part in instructions),
                tools=[string(tool.get("name")) for tool in tools],
                contents=[_content(each) for each in mappings(self._json("gen_ai.input.messages"))],
            )
        request = mapping(self._json("gcp.vertex.agent.llm_request"))
        if "contents" not in request:
            return None
        instruction = pick(request, "config", "systemInstruction")
        return RecordedRequest(
            instruction=string(instruction) or AdkEvent({"content": instruction}).text,
            tools=_tool_names(pick(request, "config", "tools")),
            contents=list(mappings(request["contents"])),
        )

    def reply_parts(self) -> list[JsonObject]:
        if replies := mappings(self._json("gen_ai.output.messages")):
            return [_part(part) for reply in replies for part in mappings(reply.get("parts"))]
        return mappings(pick(self._json("gcp.vertex.agent.llm_response"), "content", "parts"))

    def tool_result(self) -> Json:
        """Only the first schema has it."""
        return self._json("gcp.vertex.agent.tool_response") or None

    def _text(self, key: str) -> str:
        return string(self.attributes.get(key))

    def _tokens(self, kind: str) -> int | None:
        return integer(self.attributes.get(f"gen_ai.usage.{kind}"))

    def _json(self, key: str) -> Json:
        value = self.attributes.get(key)
        return typed_value(value) if isinstance(value, str) else value


def is_trace(data: Json) -> bool:
    if not isinstance(data, list) or not data:
        return False
    return {"span_id", "parent_span_id", "attributes"} <= mapping(data[0]).keys()


def read_trace(data: Json) -> list[Span]:
    """The topmost spans, oldest first. There is one for each run that has ended."""
    records = sorted(mappings(data), key=lambda record: _time(record, "start_time"))
    spans = {str(record.get("span_id")): _span(record) for record in records}
    parents = {str(record.get("span_id")): str(record.get("parent_span_id")) for record in records}
    tops = []
    for id, span in spans.items():
        parent = spans.get(parents[id])
        if parent is None:
            tops.append(span)
        elif span.kind == "model" and parent.kind == "model":
            # The first schema has two spans for one call.
            parent.attributes = span.attributes | parent.attributes
        else:
            parent.below.append(span)
    return tops


def _span(record: JsonObject) -> Span:
    operation, _, name = string(record.get("name")).partition(" ")
    attributes = dict(mapping(record.get("attributes")))
    for log in mappings(record.get("logs")):
        attributes |= mapping(log.get("attributes"))
    return Span(
        id=f"span-{record.get('span_id')}",
        kind=_KINDS.get(operation, "other"),
        name=name,
        start=_time(record, "start_time"),
        end=_time(record, "end_time"),
        attributes=attributes,
    )


def _time(record: JsonObject, key: str) -> float:
    return seconds(record.get(key), _NANOSECONDS) or 0


def _tool_names(tools: Json) -> list[str]:
    names: list[str] = []
    for tool in mappings(tools):
        functions = mappings(pick(tool, "functionDeclarations"))
        if functions:
            names.extend(string(function.get("name")) for function in functions)
        else:
            names.extend(tool)  # A built-in tool, such as google_search, is a key of its own.
    return names


def _content(message: JsonObject) -> Json:
    role = "model" if message.get("role") == "assistant" else "user"
    return {"role": role, "parts": [_part(part) for part in mappings(message.get("parts"))]}


def _part(part: JsonObject) -> JsonObject:
    match part.get("type"):
        case "tool_call":
            call = {"id": part.get("id"), "name": part.get("name"), "args": part.get("arguments")}
            return {"functionCall": call}
        case "tool_call_response":
            return {"functionResponse": {"id": part.get("id"), "response": part.get("response")}}
        case "text":
            return {"text": part.get("content")}
        case "reasoning":
            return {"text": part.get("content"), "thought": True}
    return {"fileData": {"mimeType": part.get("mime_type")}}
