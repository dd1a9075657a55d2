"""What every kind of agent is."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from agent_cockpit.core.engine.host import Host
from agent_cockpit.core.engine.results import Result
from agent_cockpit.core.formats.yaml import Where


@dataclass(frozen=True, slots=True)
class Problem:
    """A problem is a mistake in an agent's definition."""

    where: Where
    """The keys of the definition that lead to it."""
    text: str


@dataclass(frozen=True, slots=True)
class Member:
    """A member is an agent that another one lists."""

    where: Where
    agent: "Node | str"
    certain: bool
    """Whether it is part of the structure, rather than something that may be chosen."""

    @property
    def name(self) -> str:
        return name_of(self.agent)

    @property
    def is_retained(self) -> bool:
        return self.where[0] == "retains"


@dataclass(frozen=True)
class Node(ABC):
    """A node is an agent of any kind. It names other agents, and reaches them through the Host."""

    name: str
    description: str = field(default="", kw_only=True)
    hidden: bool = field(default=False, kw_only=True)
    output: str | None = field(default=None, kw_only=True)
    """A state key for its output."""

    def __post_init__(self) -> None:
        # A list could be changed after the team was checked.
        for key, value in list(vars(self).items()):
            if isinstance(value, list):
                object.__setattr__(self, key, tuple(value))

    @abstractmethod
    def members(self) -> Iterable[Member]: ...

    @abstractmethod
    async def run(self, host: Host) -> Result: ...

    def check(self) -> Iterable[Problem]:
        return ()

    def state_keys(self) -> Iterable[str]:
        """The keys that it is known to write."""
        return [self.output] if self.output else []

    def keys_read(self) -> Iterable[str]:
        """The state keys that it is known to read."""
        return ()

    def _listed(self, key: str, *, certain: bool) -> Iterator[Member]:
        for number, agent in enumerate(getattr(self, key)):
            yield Member((key, number), agent, certain)


def name_of(agent: Node | str) -> str:
    return agent if isinstance(agent, str) else agent.name


def names_of(agents: Iterable[Node | str]) -> list[str]:
    return [name_of(agent) for agent in agents]
