"""What the engine asks of a model."""

from dataclasses import dataclass, field
from typing import Protocol

from agent_cockpit.core.errors import AgentError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Cutoff, Message, ToolCall, Usage


@dataclass(frozen=True, slots=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Json]


@dataclass(frozen=True, slots=True)
class ModelRequest:
    agent: str
    instruction: str
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...] = ()
    replies_so_far: int = 0
    """How many replies this agent has finished on its branch."""
    output_schema: dict[str, Json] | None = None
    settings: dict[str, Json] = field(default_factory=dict)
    """The agent's own, which override its model's. `settings.py` names them."""
    tool_choice: str | None = None
    """For this request alone, whatever the settings say. "none" asks for an answer."""


@dataclass(frozen=True, slots=True)
class ModelReply:
    text: str = ""
    thinking: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    usage: Usage | None = None
    native: Json = None
    cutoff: Cutoff | None = None


class NoAnswerError(AgentError):
    """A model call has failed, and may have used tokens all the same."""

    def __init__(self, message: str, usage: Usage | None) -> None:
        super().__init__(message)
        self.usage = usage


class ContextOverflowError(NoAnswerError):
    """The request is too long for the model. A shorter one may succeed."""

    def __init__(self, message: str, context_window: int | None = None) -> None:
        super().__init__(message, Usage())
        self.context_window = context_window
        """In tokens, if the server said."""


class Listener(Protocol):
    """Hears a reply while it is being made."""

    def delta(self, text: str = "", thinking: str = "") -> None: ...

    def retry(self, reason: str, usage: Usage | None) -> None:
        """Forget the deltas so far: another attempt follows.

        `usage` is what the dead attempt used: none at all if it was refused, and None if unknown.
        """

    def warn(self, warning: str) -> None: ...


class Model(Protocol):
    name: str

    async def reply(self, request: ModelRequest, listener: Listener) -> ModelReply:
        """Raises AgentError when there is no whole reply to be had."""

    async def close(self) -> None: ...


async def context_window_of(model: Model) -> int | None:
    """How many tokens the model can hold, if it has a `context_window` method that knows."""
    ask = getattr(model, "context_window", None)
    window: int | None = await ask() if ask else None
    return window
