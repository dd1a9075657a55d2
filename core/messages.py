"""Finished messages, and the values that they carry."""

from dataclasses import dataclass, field
from typing import Literal

from agent_cockpit.core.formats.json import Json, parse_json
from agent_cockpit.core.text.secrets import Identifier

Role = Literal["user", "assistant", "tool"]


@dataclass(slots=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    """In US dollars, of the calls whose price is known."""

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            other.cost if self.cost is None else self.cost + (other.cost or 0),
        )

    def __sub__(self, other: "Usage") -> "Usage":
        return self + Usage(-other.input_tokens, -other.output_tokens, other.cost and -other.cost)


def add_usage(known: Usage | None, more: Usage | None) -> Usage | None:
    """Add usage that may be unknown, which is not the same as zero."""
    return known + more if known and more else known or more


def usage_as_json(usage: Usage | None) -> Json:
    return usage and {
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "total_tokens": usage.total_tokens,
        "cost": usage.cost,
    }


@dataclass(slots=True)
class ToolCall:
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
        return cls(id, name, args) if isinstance(args, dict) else cls(id, name, {}, arguments)


@dataclass(slots=True)
class Message:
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
    """What an agent hands back: its final reply, or the error that stopped it."""

    id: Identifier
    author: Identifier
    text: str
    failed: bool = False

    def attributed(self) -> str:
        return f"[{self.author}] {'failed' if self.failed else 'said'}:\n{self.text}"


class CallFragments:
    """Assembles tool calls that stream in pieces."""

    def __init__(self) -> None:
        self._calls: list[list[str]] = []
        self._at: dict[int | None, list[str]] = {}

    def add(self, index: int | None, id: str, name: str, arguments: str) -> None:
        call = self._at.get(index)
        # Some servers send every call at one index, or none, so a new id starts a new call.
        if call is None or (name and (call[0] != id if id and call[0] else index is None)):
            call = self._at[index] = ["", ""]
            self._calls.append(call)
        call[0], call[1] = call[0] or id, call[1] or name
        call.append(arguments)

    def calls(self) -> tuple[ToolCall, ...]:
        return tuple(ToolCall.parse(id, name, "".join(rest)) for id, name, *rest in self._calls)
