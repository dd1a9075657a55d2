"""Reads the AI SDK's UI messages. One of them holds every step of a turn, with the results."""

from dataclasses import dataclass, field

from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Cutoff, Message, ToolCall
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mappings, nested, string


@dataclass(slots=True)
class Step:
    """A step is one reply of a model, as far as it has come."""

    id: str
    text: list[str] = field(default_factory=list)
    thinking: list[str] = field(default_factory=list)
    calls: dict[str, ToolCall] = field(default_factory=dict)
    cutoff: Cutoff | None = None
    tool_parts: list[JsonObject] = field(default_factory=list)
    """Of a stored step, with the state of each call."""
    is_cut: bool = False

    @property
    def is_empty(self) -> bool:
        return not (self.text or self.thinking or self.calls or self.cutoff)

    def as_message(self) -> Message:
        return Message(
            self.id,
            "assistant",
            text="".join(self.text),
            thinking="".join(self.thinking),
            tool_calls=tuple(self.calls.values()),
            cutoff=self.cutoff,
        )


_CUTOFFS: dict[str, Cutoff] = {"length": "limit", "content-filter": "filter"}


def cutoff_of(finish_reason: Json) -> Cutoff | None:
    return _CUTOFFS.get(string(finish_reason))


def step_id(message_id: str, number: int) -> str:
    return f"{message_id}:{number}"


def steps_of(stored: JsonObject) -> list[Step]:
    """Numbered as a stream numbers them. The first holds what comes before any step starts."""
    id = string(stored.get("id"))
    steps = [Step(step_id(id, 0))]
    for part in mappings(stored.get("parts")):
        kind = string(part.get("type"))
        step = steps[-1]
        if kind == "step-start":
            steps.append(Step(step_id(id, len(steps))))
        elif kind in ("text", "reasoning"):
            pieces = step.text if kind == "text" else step.thinking
            pieces.append(string(part.get("text")))
            step.is_cut = part.get("state") == "streaming"
        elif "toolCallId" in part and part.get("state") != "input-streaming":
            call = call_of(part)
            step.calls[call.id] = call
            step.tool_parts.append(part)
    steps[-1].cutoff = cutoff_of(nested(stored, "metadata", "finishReason"))
    return steps


def prompt_of(stored: JsonObject) -> Message:
    """A message of the user, or of the system. A file is only named."""
    lines = []
    for part in mappings(stored.get("parts")):
        if part.get("type") == "text":
            lines.append(string(part.get("text")))
        elif part.get("type") == "file":
            lines.append(f"[{string(part.get('filename')) or string(part.get('mediaType'))}]")
    id = string(stored.get("id"))
    if stored.get("role") == "system":
        return Message(id, "system", text="\n".join(lines))
    return Message(id, "user", text="\n".join(lines))


def call_of(part: JsonObject) -> ToolCall:
    """From a stored part or from a chunk."""
    id = string(part.get("toolCallId"))
    name = string(part.get("toolName")) or string(part.get("type")).removeprefix("tool-")
    given = part.get("input", part.get("rawInput"))
    if given is None:
        return ToolCall(id, name)
    if isinstance(given, dict):
        return ToolCall(id, name, given)
    return ToolCall.parse(id, name, as_text(given))


def result_of(part: JsonObject, state: str, asked_in: Step) -> Message | None:
    """None while the call has no final result."""
    output = part.get("output")
    if state == "output-error":
        text = string(part.get("errorText")) or "The tool failed."
        failed = True
    elif state == "output-denied":
        text = string(nested(part, "approval", "reason")) or "The user denied this call."
        failed = True
    elif state == "output-available" and not part.get("preliminary"):
        text = as_text(output)
        # This is how agentTool reports a child that did not end well.
        failed = nested(output, "ok") is False and nested(output, "status") is not None
    else:
        return None
    call_id = string(part.get("toolCallId"))
    return Message(
        f"{asked_in.id}:{call_id}", "tool", text=text, tool_call_id=call_id, failed=failed
    )
