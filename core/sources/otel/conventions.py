"""Says what a span stands for, by the GenAI, OpenInference and AI SDK conventions."""

from dataclasses import dataclass
from typing import Literal

from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mapping, string
from agent_cockpit.core.sources.otel.content import Content, content_of, tool_result
from agent_cockpit.core.sources.otel.messages import first_of, parsed
from agent_cockpit.core.sources.otel.spans import Note, Span

Kind = Literal["model", "tool", "agent", "node", "other"]
"""A node is a step of a graph that belongs to no named agent."""

_DETAILS = "gen_ai.client.inference.operation.details"
_ASSOCIATED = "traceloop.association.properties."
_OPENAI_AGENTS = "openinference.instrumentation.openai_agents"
_KINDS: dict[str, dict[str, Kind]] = {
    "gen_ai.operation.name": {
        "chat": "model",
        "generate_content": "model",
        "text_completion": "model",
        "execute_tool": "tool",
        "invoke_agent": "agent",
    },
    "openinference.span.kind": {"LLM": "model", "TOOL": "tool", "AGENT": "agent"},
    "ai.operationId": {
        "ai.generateText": "agent",
        "ai.streamText": "agent",
        "ai.generateObject": "agent",
        "ai.streamObject": "agent",
        "ai.generateText.doGenerate": "model",
        "ai.streamText.doStream": "model",
        "ai.generateObject.doGenerate": "model",
        "ai.streamObject.doStream": "model",
        "ai.toolCall": "tool",
    },
    "llm.request.type": {"chat": "model", "completion": "model"},
    "traceloop.span.kind": {"agent": "agent", "tool": "tool"},
}


@dataclass(slots=True, eq=False)
class Work:
    """Work is a span in Cockpit's terms, whichever convention it follows."""

    span: Span
    kind: Kind
    agent_name: str
    """Empty where a model's or a tool's span does not name its agent."""
    conversation: str
    invocation: str
    """It tells agents of one name apart before their own spans have come."""
    content: Content
    tool_name: str = ""
    call_id: str = ""
    arguments: Json = None
    result: str | None = None
    """Of a tool or an agent."""
    takes_over_from: str = ""
    """The agent that handed over to this one."""

    @property
    def is_round_of_agent(self) -> bool:
        """Whether it is one round of an agent's loop, whose failure the agent's span leaves out."""
        return self.span.name == "turn" and self.span.scope.startswith(_OPENAI_AGENTS)


def work_of(span: Span, logs: list[Note]) -> Work:
    notes = span.notes + logs
    values: JsonObject = {}
    for note in notes:
        if note.name == _DETAILS:
            values |= note.values
    values |= span.attributes
    metadata = _metadata(values)
    kind = _kind(span, values, metadata)
    conversation = first_of(
        values, "pydantic_ai.root_conversation_id", "gen_ai.conversation.id", "session.id"
    )
    work = Work(
        span=span,
        kind=kind,
        agent_name=_agent_name(span, kind, values, metadata),
        conversation=str(conversation or metadata.get("thread_id") or ""),
        invocation=string(
            first_of(values, "gen_ai.agent.call.id", "gcp.vertex.agent.invocation_id")
        ),
        content=Content(),
        takes_over_from=string(values.get("graph.node.parent_id")),
    )
    if kind == "model":
        work.content = content_of(values, notes, has_dropped_some=span.has_dropped_some)
    elif kind == "tool":
        _read_tool(work, values, metadata, notes)
    elif kind == "agent" and not metadata:  # A graph's output is its whole state.
        work.result = string(first_of(values, "output.value", "final_result")) or None
    return work


def _metadata(values: JsonObject) -> JsonObject:
    """LangChain's, which one instrumentation gives as JSON and another flattens."""
    metadata = dict(mapping(parsed(values.get("metadata")).value))
    for key, value in values.items():
        if key.startswith(_ASSOCIATED):
            metadata[key.removeprefix(_ASSOCIATED)] = value
    return metadata


def _kind(span: Span, values: JsonObject, metadata: JsonObject) -> Kind:
    kind = _declared_kind(values)
    if kind == "agent" and "tool.name" in values:
        return "tool"
    if kind == "tool" and string(values.get("gen_ai.tool.name")).startswith("(merged"):
        return "other"  # ADK sums up parallel calls once more.
    if kind in ("model", "tool"):
        return kind
    label = string(values.get("gen_ai.task.name")) or span.name
    if label == metadata.get("lc_agent_name"):
        return "agent"
    if label == metadata.get("langgraph_node"):
        return "other" if "lc_agent_name" in metadata else "node"
    if "langgraph_node" in metadata and "gen_ai.agent.name" not in values:
        return "other"  # OpenInference calls anything with "agent" in its name an agent.
    return kind


def _declared_kind(values: JsonObject) -> Kind:
    for key, kinds in _KINDS.items():
        if string(values.get(key)) in kinds:
            return kinds[values[key]]
    if values.keys() & _KINDS.keys():
        return "other"
    is_model = "gcp.vertex.agent.llm_request" in values or "gen_ai.request.model" in values
    return "model" if is_model else "other"


def _agent_name(span: Span, kind: Kind, values: JsonObject, metadata: JsonObject) -> str:
    if kind == "node":
        return string(metadata["langgraph_node"])
    name = first_of(values, "gen_ai.agent.name", "agent.name", "ai.telemetry.functionId")
    name = string(name or metadata.get("lc_agent_name"))
    if name or kind != "agent":
        return name
    return span.name.removeprefix("invoke_agent ").removesuffix(".run")


def _read_tool(work: Work, values: JsonObject, metadata: JsonObject, notes: list[Note]) -> None:
    work.tool_name = string(
        first_of(
            values, "gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name"
        )
    )
    call_id = first_of(values, "gen_ai.tool.call.id", "ai.toolCall.id", "tool.id", "tool_call.id")
    work.call_id = string(call_id or metadata.get("lc_tool_call_id"))
    given = first_of(
        values,
        "gen_ai.tool.call.arguments",
        "ai.toolCall.args",
        "gcp.vertex.agent.tool_call_args",
        "tool_arguments",
        "input.value",
    )
    work.arguments = _unwrapped(parsed(given).value)
    work.result = tool_result(values, notes)


def _unwrapped(arguments: Json) -> Json:
    """Some instrumentations record the Python call that ran the tool."""
    fields = mapping(arguments)
    if "input_str" in fields and "inputs" in fields:
        return fields["inputs"]
    if "args" in fields and "kwargs" in fields:
        return fields["kwargs"] or fields["args"]
    return arguments
