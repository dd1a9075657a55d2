"""What an agent hands back."""

from dataclasses import dataclass, field
from typing import Any

from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Handback, Message


@dataclass(frozen=True, slots=True)
class Result:
    """A Result is what one agent hands to the agent that ran it."""

    handbacks: tuple[Handback, ...] = ()
    """Its final reply or error, or after a fan-out one for each arm."""
    value: Json = None
    """Its output as data."""
    broke: bool = False
    """Whether the agent itself failed. If only some arms did, the next step runs and is told."""
    exits_loop: bool = False
    route: str | None = None
    next_nodes: tuple[str, ...] | None = None
    """For an arm of a graph, the nodes outside it that it leads to."""
    branch: Branch = ROOT
    """Where it ended, and so where its successor begins."""
    messages: tuple[Message, ...] = ()
    """The replies written on its branch, by it and its sub-agents."""
    writes: dict[str, Json] = field(default_factory=dict)
    """For a child, the state that it wrote."""

    @property
    def failed(self) -> bool:
        return bool(self.handbacks) and all(handback.failed for handback in self.handbacks)

    def text(self, speaker: str) -> str:
        """The handbacks as one text, attributed unless there is only one."""
        if len(self.handbacks) != 1:
            return "\n\n".join(handback.attributed() for handback in self.handbacks)
        (only,) = self.handbacks
        if only.failed and only.author != speaker:
            return f"{only.author}: {only.text}"
        return only.text

    def handed_on(self) -> "Result":
        """This as the result of the agent that ran it. Its route was its own, and stays behind."""
        return Result(self.handbacks, self.value, self.broke, self.exits_loop)


@dataclass(frozen=True, slots=True)
class Reply:
    """What a sub-agent handed back."""

    text: str
    """Its final reply, or why it failed."""
    value: Any
    """Its output as data."""
    failed: bool
    route: str | None
    _result: Result = field(repr=False)

    @classmethod
    def of(cls, speaker: str, result: Result) -> "Reply":
        return cls(result.text(speaker), result.value, result.failed, result.route, result)
