"""What to install or set so that traces come whole, and how to mend what each rule finds."""

from agent_cockpit.core.sources.otel.agents import Reply
from agent_cockpit.core.text.display import counted

ADVICE = {
    "run-failed": (
        "The span that failed first has the cause, and its exception event has the traceback. "
        "Have a tool return its error rather than raise it, or retry the model call."
    ),
    "repeated-call": (
        "Have the tool return a result that says what to do next, "
        "and set your framework's limit on turns or steps."
    ),
    "handoff-loop": (
        "Say in each agent's description which requests are its own, "
        "or take away one of the two handoffs."
    ),
    "unanswered-call": (
        "The next request has no result for this call. "
        "Look for a hook or a history filter that drops it."
    ),
    "cut-off-reply": "Raise the limit on output tokens in this agent's model settings.",
    "empty-result": "Have the agent end with an answer, and its tool return that answer.",
    "lost-child": (
        "A span is sent only when it ends. "
        "Let the program end in good order, and shut down its tracer provider at exit."
    ),
    "unseen-result": "Put each parallel agent's answer into the prompt of the agent that follows.",
    "ignored-failure": "Retry the call, or tell the agent what to do about an error.",
    "history-lost": (
        "Pass the earlier messages or the session to each run, and look for a step that trims them."
    ),
    "unfilled-placeholder": "Fill in the template before it is given to the agent.",
    "call-as-text": "Give the agent the tool, and use a model that can call tools.",
}

_SETUP = """\
Python needs: pip install opentelemetry-sdk opentelemetry-exporter-otlp-proto-http
  pydantic-ai: set a TracerProvider with an OTLPSpanExporter, and call Agent.instrument_all()
  ADK: call google.adk.telemetry.setup.maybe_set_otel_providers(), as adk api_server does
  Strands: call StrandsTelemetry().setup_otlp_exporter()
These need pip install 'opentelemetry-distro>=0.66b2', and opentelemetry-instrument before python:
  OpenAI Agents: pip install openinference-instrumentation-openai-agents
  LangGraph: pip install openinference-instrumentation-langchain
  smolagents: pip install openinference-instrumentation-smolagents
The AI SDK needs a NodeTracerProvider with an OTLP exporter, shut down at exit:
  version 6: give each call experimental_telemetry: {isEnabled: true}
  version 7: call registerTelemetry(new OpenTelemetry()), from @ai-sdk/otel"""

_CAPTURE = "Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY."
_CAPTURE_BY_SCOPE = {
    "pydantic": "Take include_content=False out of InstrumentationSettings.",
    "openinference": (
        "Unset OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS. "
        "In OpenAI Agents, leave trace_include_sensitive_data on."
    ),
    "opentelemetry.instrumentation.langchain": "Set TRACELOOP_TRACE_CONTENT=true.",
}
_CAPTURE_IN_AI_SDK = "Take recordInputs: false and recordOutputs: false out of its telemetry."
_DROPPED = (
    "A span had more attributes or events than its limit, so a request, reply or count of tokens "
    "is missing. Set OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT=10000 and OTEL_SPAN_EVENT_COUNT_LIMIT=10000."
)
_CUT = "A request was cut short in its span. Unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT."


def about_silence(span_count: int) -> str:
    if span_count:
        return f"{counted(span_count, 'span')} came, but none of a model call.\n{_SETUP}"
    return f"No trace has come.\n{_SETUP}"


def about_content(replies: list[Reply]) -> list[str]:
    warnings: dict[str, None] = {}
    for reply in replies:
        if reply.work is None or reply.error:
            continue
        if reply.work.span.has_dropped_some:
            warnings[_DROPPED] = None
        elif reply.content.is_cut:
            warnings[_CUT] = None
        elif not reply.content.has_words:
            warnings[f"Content capture is off. {_how_to_capture(reply.work.span.scope)}"] = None
    return list(warnings)


def _how_to_capture(scope: str) -> str:
    if scope == "ai":
        return _CAPTURE_IN_AI_SDK
    for prefix, how in _CAPTURE_BY_SCOPE.items():
        if scope.startswith(prefix):
            return how
    return _CAPTURE
