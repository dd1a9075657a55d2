"""The Host: all that an agent may do to the world, wherever it runs."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from hashlib import blake2s
from typing import Protocol

from pydantic import Field
from pydantic.dataclasses import dataclass as validated

from agent_cockpit.core.branch import Branch, Segment
from agent_cockpit.core.engine.history import Recall
from agent_cockpit.core.events import Event, Origin
from agent_cockpit.core.messages import Finding, Json
from agent_cockpit.core.models.base import Model


@validated(frozen=True, kw_only=True, config={"extra": "forbid"})
class Limits:
    """Caps that stop a team which runs away."""

    model_calls: int = Field(default=16, ge=1)
    """In flight at once; the rest are queued."""
    steps: int = Field(default=50, ge=1)
    """Model calls by one agent before it must answer."""
    depth: int = Field(default=32, ge=1)
    """Delegates within delegates."""
    children: int = Field(default=1000, ge=1)
    """Delegates started in one run."""


@dataclass(frozen=True, slots=True)
class Result:
    """What an agent hands back: one finding, or after a fan-out one for each arm."""

    findings: tuple[Finding, ...] = ()
    writes: dict[str, Json] = field(default_factory=dict)
    """The state that it wrote on its own branch."""
    broke: bool = False
    """Whether the agent itself failed. After failed arms, the next step still runs and is told."""

    @property
    def failed(self) -> bool:
        return bool(self.findings) and all(finding.failed for finding in self.findings)

    def text(self, speaker: str) -> str:
        """The findings as one text, attributed unless there is only one."""
        if len(self.findings) != 1:
            return "\n\n".join(finding.attributed() for finding in self.findings)
        (only,) = self.findings
        return (
            f"{only.author}: {only.text}" if only.failed and only.author != speaker else only.text
        )


@dataclass(frozen=True, slots=True)
class ChildSpec:
    """A child to start. It is plain data, so that it could start in another process."""

    agent: str
    slot: str
    """Tells it from its parent's other children in step ids."""
    segments: tuple[Segment, ...]
    """What its branch adds to its parent's."""
    brief: str | None = None
    call_id: str | None = None


@dataclass(frozen=True)
class Node(ABC):
    """An agent of any kind. It names other agents, and reaches them through the Host."""

    name: str
    description: str = field(default="", kw_only=True)
    hidden: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        # A list could be changed after the team was checked.
        vars(self).update({k: tuple(v) for k, v in vars(self).items() if isinstance(v, list)})

    @abstractmethod
    def members(self) -> "tuple[str, Sequence[Node | str]]":
        """The name of its list of other agents, and that list."""

    @abstractmethod
    async def run(self, host: "Host") -> Result: ...

    def check(self) -> Iterable[tuple[tuple[str | int, ...], str]]:
        """What is wrong with this definition, and in which of its keys."""
        return ()


def name_of(member: Node | str) -> str:
    return member if isinstance(member, str) else member.name


def short_id(step: str) -> str:
    """An id that is the same whenever, and wherever, this step runs."""
    return blake2s(step.encode(), digest_size=8).hexdigest()


class Host(Protocol):
    """One agent's handle on its run."""

    @property
    def branch(self) -> Branch: ...

    @property
    def limits(self) -> Limits: ...

    def agent(self, name: str) -> Node: ...

    def model(self) -> Model: ...

    def model_slot(self) -> AbstractAsyncContextManager[None]:
        """Hold one of the model calls that may be in flight."""

    def origin(self, step: str | None = None, attempt: int = 0) -> Origin:
        """The fields for this agent's next event."""

    def emit(self, event: Event) -> None: ...

    def recall(self) -> Recall:
        """What this agent may know of the conversation."""

    def next_step(self) -> str:
        """Reserve a step id. Reserve in a fixed order, before running steps at once."""

    async def step(self, id: str, input: Json, action: Callable[[], Awaitable[Json]]) -> Json:
        """Run `action`, and return its JSON result once that is durable."""

    async def admit_child(self) -> bool:
        """Count one more delegate against the run's limit. Call it inside a step."""

    async def run_in_turn(self, agents: Sequence[str]) -> Result:
        """Run agents one after another on this branch, until one fails."""

    async def run_children(self, children: Sequence[ChildSpec]) -> list[Result]:
        """Run children at once. A failure is that child's result, and stops no other."""

    async def gather(self, work: Iterable[Coroutine[None, None, None]]) -> None:
        """Wait for several of this agent's own steps at once."""
