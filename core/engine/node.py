"""What every kind of agent is, and what it hands back."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.formats.yaml import Where
from agent_cockpit.core.messages import Finding, Message

if TYPE_CHECKING:
    from agent_cockpit.core.engine.host import Host

Problem = tuple[Where, str]
"""The keys of a definition that lead to a mistake, and what it is."""


@dataclass(frozen=True, slots=True)
class Result:
    findings: tuple[Finding, ...] = ()
    """Its final reply or error, or after a fan-out one for each arm."""
    value: Json = None
    """Its output as data."""
    broke: bool = False
    """Whether the agent itself failed. After failed arms, the next step still runs and is told."""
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
        return bool(self.findings) and all(finding.failed for finding in self.findings)

    def text(self, speaker: str) -> str:
        """The findings as one text, attributed unless there is only one."""
        if len(self.findings) != 1:
            return "\n\n".join(finding.attributed() for finding in self.findings)
        (only,) = self.findings
        return (
            f"{only.author}: {only.text}" if only.failed and only.author != speaker else only.text
        )

    def handed_on(self) -> "Result":
        """This as the result of the agent that ran it. Its route was its own, and stays behind."""
        return Result(self.findings, self.value, self.broke, self.exits_loop)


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
