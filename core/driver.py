"""What the app, or a headless command, can ask of a run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from agent_cockpit.core.events import Event

Sink = Callable[[Event], None]
Ability = Literal["send", "stop"]


@dataclass(frozen=True, slots=True)
class About:
    """What is being watched."""

    source: Literal["cockpit", "langgraph"]
    thread: str
    root: str
    """The name of the parent agent."""
    model: str = ""


class Driver(Protocol):
    about: About

    def refusal(self, ability: Ability) -> str | None:
        """Why this cannot be done now, or None if it can."""

    async def open(self, sink: Sink) -> None:
        """Give `sink` all that has happened so far, and from then on each event as it comes."""

    async def send(self, text: str) -> None:
        """Run one turn to its end. How it went arrives as events."""

    def stop(self) -> None:
        """Cut the running turn short."""

    async def close(self) -> None:
        """Stop, store what is left, and let go of the thread."""


class Recording:
    """The commands of a driver that only plays back what was saved."""

    def refusal(self, ability: Ability) -> str | None:
        return "This is a replay: nothing is running, and nothing can be sent."

    async def send(self, text: str) -> None:
        raise NotImplementedError(self.refusal("send"))

    def stop(self) -> None:
        raise NotImplementedError(self.refusal("stop"))

    async def close(self) -> None:
        """A recording holds nothing open."""
