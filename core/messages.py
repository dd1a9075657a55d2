"""Finished messages, and the values that they carry."""

from dataclasses import dataclass, field
from typing import Literal

from agent_cockpit.core.formats.json import Json, parse_json
from agent_cockpit.core.text.secrets import Identifier

Role = Literal["user", "assistant", "tool", "system"]
Cutoff = Literal["limit", "filter"]
"""What stopped a model before it had finished: a token limit, or a content filter."""
Removal = Literal["removed", "summarized", "rewound", "dead attempt"]
"""Why a message is no longer part of the conversation."""

DENIED = "The user denied this call."
DECLINED = "The user declined to answer."
"""What a model is told when the user refuses. The user's reason may follow."""


@dataclass(slots=True)
class Usage:
    """Usage is what one or more model calls have consumed."""

    input_tokens: int = 0
    """All that was sent, whether it was cached or not, and the prompts of built-in tools."""
    output_tokens: int = 0
    """All that was written, thinking included."""
    cost: float | None = None
    """In US dollars, of the calls whose price is known."""
    thinking_tokens: int = 0
    """The part of the output that was thinking."""
    cached_tokens: int = 0
    """The part of the input that was read from a cache."""
    cache_write_tokens: int = 0
    """The part of the input that was written to a cache."""
    model: Identifier | None = None
    """Of a single call. If it is given and `cost` is not, the view looks up the price."""
    provider: Identifier | None = None
    """Who served that model, as the source names them. Without it the model's name decides."""
    # The view keeps these three for its totals. No event carries them.
    calls: int = field(default=0, compare=False, repr=False)
    uncounted: int = field(default=0, compare=False, repr=False)
    """How many of the calls gave no count of tokens."""
    unpriced: int = field(default=0, compare=False, repr=False)
    """How many of the calls have no known cost. The uncounted are among them."""

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def is_complete(self) -> bool:
        """Whether no figure lacks a part. A cost of None claims nothing, so it lacks nothing."""
        return not self.uncounted and (self.cost is None or not self.unpriced)

    def if_known(self) -> "Usage | None":
        """None for a total of calls of which not one was counted."""
        if self.uncounted and self.uncounted >= self.calls and not self.total_tokens:
            return None
        return self

    def __add__(self, other: "Usage") -> "Usage":
        return self._with(other, sign=1)

    def __sub__(self, other: "Usage") -> "Usage":
        return self._with(other, sign=-1)

    def _with(self, other: "Usage", sign: int) -> "Usage":
        cost = self.cost
        if other.cost is not None:
            cost = (cost or 0) + sign * other.cost
        return Usage(
            input_tokens=self.input_tokens + sign * other.input_tokens,
            output_tokens=self.output_tokens + sign * other.output_tokens,
            cost=cost,
            thinking_tokens=self.thinking_tokens + sign * other.thinking_tokens,
            cached_tokens=self.cached_tokens + sign * other.cached_tokens,
            cache_write_tokens=self.cache_write_tokens + sign * other.cache_write_tokens,
            calls=self.calls + sign * other.calls,
            uncounted=self.uncounted + sign * other.uncounted,
            unpriced=self.unpriced + sign * other.unpriced,
        )


def add_usage(known: Usage | None, more: Usage | None) -> Usage | None:
    """Add usage that may be unknown, which is not the same as zero."""
    if known is None:
        return more
    if more is None:
        return known
    return known + more


def known_usage(total: Usage | None) -> Usage | None:
    return total.if_known() if total else None


def usage_as_json(usage: Usage | None) -> Json:
    if usage is None:
        return None
    return {
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "total_tokens": usage.total_tokens,
        "thinking_tokens": usage.thinking_tokens,
        "cached_tokens": usage.cached_tokens,
        "cost": usage.cost,
        "complete": usage.is_complete,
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


@dataclass(frozen=True, slots=True)
class Attachment:
    """An attachment is an image or another file that goes to a model with a message."""

    name: str
    media_type: Identifier
    data: Identifier = field(default="", repr=False)
    """Its bytes in base64, unless it is a text file."""
    text: str = field(default="", repr=False)
    """What a text file holds. Every model can be sent that."""

    @property
    def size(self) -> int:
        """In bytes, or for a text file in characters."""
        return len(self.text) + len(self.data.rstrip("=")) * 3 // 4

    @property
    def label(self) -> str:
        """What stands for it where only text can be shown."""
        return f"[{self.name}: {self.media_type}, {self.size:,} bytes]"


@dataclass(slots=True)
class Message:
    """A message is one whole thing that the user, an agent or a tool has said."""

    id: Identifier
    role: Role
    author: Identifier | None = None
    """Who wrote it. A message in the user's role that code wrote must name its node or agent."""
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
    cutoff: Cutoff | None = None
    """For a reply, what stopped its model early."""
    is_summary: bool = False
    """It stands in for earlier messages, which models are no longer sent."""
    attachments: tuple[Attachment, ...] = ()
    """Those of the user's message, or of a tool's result."""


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
    number: int = 0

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

    def add(self, index: int | None, id: str, name: str, arguments: str) -> int:
        """Gives the place, among `calls`, of the call that this fragment belongs to."""
        call = self._latest_at.get(index)
        if call is None or call.is_followed_by(index, id, name):
            call = _PartialCall(number=len(self._calls))
            self._latest_at[index] = call
            self._calls.append(call)
        call.id = call.id or id
        call.name = call.name or name
        call.arguments.append(arguments)
        return call.number

    def calls(self) -> tuple[ToolCall, ...]:
        return tuple(
            ToolCall.parse(call.id, call.name, "".join(call.arguments)) for call in self._calls
        )
