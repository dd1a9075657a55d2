"""A team: its agents by name, checked as a whole."""

import re
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter

from agent_cockpit.core.engine.host import Limits, Node, name_of
from agent_cockpit.core.engine.workflows import Sequence
from agent_cockpit.core.errors import InputError, suggest
from agent_cockpit.core.models.base import Model
from agent_cockpit.core.yaml_file import Where

_NAME = re.compile(r"\w[\w.-]*")


class TeamError(InputError):
    """A mistake in a team, with the keys that lead to it in a team file."""

    def __init__(self, where: Where, problem: str) -> None:
        super().__init__(problem)
        self.where = where


class Team:
    """A root agent and all that it reaches.

    List under `agents` any agent that others refer to only by name.
    """

    def __init__(
        self,
        root: Node | str,
        agents: Iterable[Node] = (),
        *,
        model: str | Model | None = None,
        limits: Limits | None = None,
    ) -> None:
        self.model, self.limits = model, limits or Limits()
        self.agents: dict[str, Node] = {}
        self._gather([*agents, root])
        self.root = name_of(root)
        if self.root not in self.agents:
            hint = suggest(self.root, self.agents)
            raise TeamError(("root",), f"The root {self.root!r} is not defined. {hint}")
        for agent in self.agents.values():
            self._check(agent)
        self._refuse_cycles()

    def reachable(self) -> list[Node]:
        return [self.agents[name] for name in self._closure([self.root], Node)]

    def hidden(self) -> tuple[str, ...]:
        """The agents marked hidden, and the steps of sequences that are."""
        marked = [agent.name for agent in self.agents.values() if agent.hidden]
        return tuple(self._closure(marked, Sequence))

    def _closure(self, names: list[str], through: type) -> list[str]:
        seen = set(names)
        for name in names:
            if isinstance(self.agents[name], through):
                members = dict.fromkeys(map(name_of, self.agents[name].members()[1]))
                names += [member for member in members if member not in seen]
                seen.update(members)
        return names

    def _gather(self, members: list[Node | str]) -> None:
        for member in members:
            if isinstance(member, str):
                continue
            if not isinstance(member, Node):
                raise TeamError((), f"{member!r} is not an agent. Use Agent, Sequence or Parallel.")
            where = ("agents", member.name)
            if not (isinstance(member.name, str) and _NAME.fullmatch(member.name)):
                problem = (
                    f"{member.name!r} cannot name an agent. Use letters, digits, _, - and '.'."
                )
                raise TeamError(where, problem)
            if member.name not in self.agents:
                self.agents[member.name] = member
                key, listed = member.members()
                if not isinstance(listed, tuple):
                    raise TeamError(where, f"{key!r} of {member.name!r} must be a list of agents.")
                members += listed
            elif self.agents[member.name] != member:
                raise TeamError(where, f"Two agents are named {member.name!r}. Rename one.")

    def _check(self, agent: Node) -> None:
        key, members = agent.members()
        for number, name in enumerate(map(name_of, members)):
            if name not in self.agents:
                others = [other for other in self.agents if other != agent.name]
                unlisted = [other for other in others if other not in map(name_of, members)]
                raise TeamError(
                    ("agents", agent.name, key, number),
                    f"{agent.name!r} lists {name!r}, which is not defined. "
                    + (suggest(name, unlisted) or "Define it under 'agents'."),
                )
        for where, problem in agent.check():
            raise TeamError(("agents", agent.name, *where), problem)

    def _refuse_cycles(self) -> None:
        # Delegates may form a cycle, as a model chooses whether to call them.
        contains = {
            name: [name_of(member) for member in agent.members()[1]]
            for name, agent in self.agents.items()
            if agent.members()[0] != "delegates"
        }
        try:
            TopologicalSorter(contains).prepare()
        except CycleError as error:
            cycle = error.args[1][::-1]
            raise TeamError(
                ("agents", cycle[0]),
                f"{cycle[0]!r} contains itself ({' → '.join(cycle)}), so it would never end. "
                "Remove one of these from its list.",
            ) from None
