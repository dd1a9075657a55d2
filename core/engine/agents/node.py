"""What every kind of agent is."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from agent_cockpit.core.engine.results import Result
from agent_cockpit.core.formats.yaml import Where

if TYPE_CHECKING:
    from agent_cockpit.core.engine.host import Host

Problem = tuple[Where, str]
"""The keys of a definition that lead to a mistake, and what it is."""


class Member(NamedTuple):
    where: Where
    agent: "Node | str"
    certain: bool
    """Whether it is part of the structure, rather than something that may be chosen."""


@dataclass(frozen=True)
class Node(ABC):
    """An agent of any kind. It names other agents, and reaches them through the Host."""

    name: str
    description: str = field(default="", kw_only=True)
    hidden: bool = field(default=False, kw_only=True)
    output: str | None = field(default=None, kw_only=True)
    """A state key for its output."""

    def __post_init__(self) -> None:
        # A list could be changed after the team was checked.
        vars(self).update({k: tuple(v) for k, v in vars(self).items() if isinstance(v, list)})

    @abstractmethod
    def members(self) -> Iterable[Member]: ...

    @abstractmethod
    async def run(self, host: "Host") -> Result: ...

    def check(self) -> Iterable[Problem]:
        return ()

    def state_keys(self) -> Iterable[str]:
        """The keys that it is known to write."""
        return [self.output] if self.output else []

    def _listed(self, key: str, *, certain: bool) -> Iterator[Member]:
        for number, agent in enumerate(getattr(self, key)):
            yield Member((key, number), agent, certain)


def name_of(member: Node | str) -> str:
    return member if isinstance(member, str) else member.name
