"""The events that `stream` yields. They are public, and the stored ones are not."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True, slots=True, kw_only=True)
class _Event:
    child: str | None = None
    """The key of the child in the report's `children`. None for the parent."""


@dataclass(frozen=True, slots=True, kw_only=True)
class TextEvent(_Event):
    """An agent has said more of a reply."""

    kind: Literal["text"] = field(default="text", init=False)
    agent: str | None
    message_id: str
    text: str


@dataclass(frozen=True, slots=True, kw_only=True)
class RetractEvent(_Event):
    """An attempt at a reply has died, and its text so far no longer counts."""

    kind: Literal["retract"] = field(default="retract", init=False)
    message_id: str


@dataclass(frozen=True, slots=True, kw_only=True)
class ToolCallEvent(_Event):
    """An agent has asked for a tool, which may yet need an approval."""

    kind: Literal["tool_call"] = field(default="tool_call", init=False)
    agent: str | None
    call_id: str
    name: str
    args: Any


@dataclass(frozen=True, slots=True, kw_only=True)
class ToolResultEvent(_Event):
    """A tool call has its result, as the model will get it."""

    kind: Literal["tool_result"] = field(default="tool_result", init=False)
    call_id: str | None
    result: str
    failed: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class ChildEvent(_Event):
    """A child has started or ended."""

    kind: Literal["child"] = field(default="child", init=False)
    name: str
    status: Literal["running", "complete", "failed", "cancelled", "lost"]


@dataclass(frozen=True, slots=True, kw_only=True)
class QuestionEvent(_Event):
    """An approval or a question waits for the user. The run pauses once nothing else can go on."""

    kind: Literal["question"] = field(default="question", init=False)
    id: str
    question: str
    is_approval: bool
    args: dict[str, Any] | None


@dataclass(frozen=True, slots=True, kw_only=True)
class DoneEvent(_Event):
    """The run has ended or paused. This is the last event."""

    kind: Literal["done"] = field(default="done", init=False)
    outcome: Literal["success", "error", "interrupted", "aborted"]
    output: Any
    report: dict[str, Any] = field(repr=False)


StreamEvent = (
    TextEvent
    | RetractEvent
    | ToolCallEvent
    | ToolResultEvent
    | ChildEvent
    | QuestionEvent
    | DoneEvent
)
