"""Finished messages, and the values that they carry."""

from dataclasses import dataclass, field
from typing import Literal

from agent_cockpit.core.formats.json import Json, parse_json
from agent_cockpit.core.text.secrets import Identifier

Role = Literal["user", "assistant", "tool"]


@dataclass(slots=True)
class Usage:
    """Usage is what one or more model calls have consumed."""

    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    """In US dollars, of the calls whose price is known."""

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        cost = other.cost
        if self.cost is not None:
            cost = self.cost + (other.cost or 0)
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            cost,
        )

    def __sub__(self, other: "Usage") -> "Usage":
        refund = -other.cost if other.cost else other.cost
        return self + Usage(-other.input_tokens, -other.output_tokens, refund)


def add_usage(known: Usage | None, more: Usage | None) -> Usage | None:
    """Add usage that may be unknown, which is not the same as zero."""
    if known is None:
        return more
    if more is None:
        return known
    return known + more


def usage_as_json(usage: Usage | None) -> Json:
    if usage is None:
        return None
    return {
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "total_tokens": usage.total_tokens,
        "cost": usage.cost,
    }


@dataclass(slots=True)
class ToolCall:
    """A tool call is a model's request that a tool be run with these arguments."""

    id: Identifier
    name: Identifier
    args: dict[str, Json] = field(default_factory=dict)
    malformed: str | None = None
    """The arguments as the model wrote them, when they are not a JSON object."""

    @classmethod
    def parse(cls, id: str, name: str, arguments: str) -> "ToolCall":
        try:
            args = parse_json(arguments.strip() or "{}")
        except ValueError:
            args = None
        if isinstance(args, dict):
            return cls(id, name, args)
        return cls(id, name, malformed=arguments)


@dataclass(slots=True)
class Message:
    """A message is one whole thing that the user, an agent or a tool has said."""

    id: Identifier
    role: Role
    author: Identifier | None = None
    text: str = ""
    thinking: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: Identifier | None = None
    """For a tool message, the call that it answers."""
    failed: bool = False
    usage: Usage | None = None
    native: Json = None
    """What its provider needs back in later requests, such as signatures of its thinking."""
    traceback: str = ""
    """Where a failed tool raised. It is for the user, and no model is sent it."""
    hidden: tuple[Identifier, ...] | None = None
    """The markers that stand for secrets in a tool's result. None if that was not noted."""


@dataclass(slots=True)
class Handback:
    """A handback is an agent's final reply, or the error that stopped it."""

    id: Identifier
    author: Identifier
    text: str
    failed: bool = False

    def attributed(self) -> str:
        """The text as another agent's model is given it."""
        verb = "failed" if self.failed else "said"
        return f"[{self.author}] {verb}:\n{self.text}"


@dataclass(slots=True)
class _PartialCall:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)

    def is_followed_by(self, index: int | None, id: str, name: str) -> bool:
        """Whether a fragment starts another call. Some servers send all at one index, or none."""
        if not name:
            return False
        if id and self.id:
            return id != self.id
        return index is None


class CallFragments:
    """Assembles tool calls that stream in pieces."""

    def __init__(self) -> None:
        self._calls: list[_PartialCall] = []
        self._latest_at: dict[int | None, _PartialCall] = {}

    def add(self, index: int | None, id: str, name: str, arguments: str) -> None:
        call = self._latest_at.get(index)
        if call is None or call.is_followed_by(index, id, name):
            call = _PartialCall()
            self._latest_at[index] = call
            self._calls.append(call)
        call.id = call.id or id
        call.name = call.name or name
        call.arguments.append(arguments)

    def calls(self) -> tuple[ToolCall, ...]:
        return tuple(
            ToolCall.parse(call.id, call.name, "".join(call.arguments)) for call in self._calls
        )
