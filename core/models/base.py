"""What the engine asks of a model."""

from dataclasses import dataclass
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
