"""A team: its agents by name, checked as a whole."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from graphlib import CycleError, TopologicalSorter
from typing import Any

from agent_cockpit.core.engine.agents.edges import END, START
from agent_cockpit.core.engine.agents.node import Node, name_of
from agent_cockpit.core.engine.limits import Limits
from agent_cockpit.core.engine.tools.mcp import McpServer
from agent_cockpit.core.errors import InputError, suggest
from agent_cockpit.core.formats.yaml import Where
from agent_cockpit.core.models.base import Model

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
        mcp: Mapping[str, McpServer] | None = None,
    ) -> None:
        self.model, self.limits, self.mcp = model, limits or Limits(), dict(mcp or {})
        self.agents: dict[str, Node] = {}
        self._gather([*agents, root])
        self.root = name_of(root)
        if self.root not in self.agents:
            hint = suggest(self.root, self.agents)
            raise TeamError(("root",), f"The root {self.root!r} is not defined. {hint}")
        for name, server in self.mcp.items():
            if isinstance(server.command, str) or not server.command:
                problem = f"The command of {name!r} must be a list, such as [python, server.py]."
                raise TeamError(("mcp", name, "command"), problem)
        for agent in self.agents.values():
            self._check(agent)
        self._refuse_cycles()
        self.state_keys = {key for agent in self.agents.values() for key in agent.state_keys()}

    def reachable(self) -> list[Node]:
        return [self.agents[name] for name in self._closure([self.root], certain_only=False)]

    def hidden(self) -> tuple[str, ...]:
        """The agents marked hidden, and those that they are made of."""
        marked = [agent.name for agent in self.agents.values() if agent.hidden]
        return tuple(self._closure(marked, certain_only=True))

    def too_deep(self, name: str) -> str:
        return f"{name!r} was not started: agents are {self.limits.depth} deep (limits.depth)."

    def too_many(self, name: str) -> str:
        most = self.limits.children
        return f"{name!r} was not started: this run has had {most} children (limits.children)."

    def retained_by(self, owner: str) -> dict[str, list[Callable[..., Any]]]:
        """The kinds that an agent, or any part of it, retains, and the guards on each."""
        kinds: dict[str, list[Callable[..., Any]]] = {}
        parts = [owner]
        for part in parts:
            guard = getattr(self.agents[part], "guard", None)
            for member in self.agents[part].members():
                name = name_of(member.agent)
                if member.where[0] == "retains":
                    guards = kinds.setdefault(name, [])
                    guards += [guard] if guard and guard not in guards else []
                elif name not in parts:
                    parts.append(name)
        return kinds

    def _members(self, name: str, certain_only: bool) -> list[str]:
        members = self.agents[name].members()
        return [name_of(each.agent) for each in members if each.certain or not certain_only]

    def _closure(self, names: list[str], *, certain_only: bool) -> list[str]:
        seen = set(names)
        for name in names:
            members = dict.fromkeys(self._members(name, certain_only))
            names += [member for member in members if member not in seen]
            seen.update(members)
        return names

    def _gather(self, members: list[Node | str]) -> None:
        for member in members:
            if isinstance(member, str):
                continue
            if not isinstance(member, Node):
                raise TeamError((), f"{member!r} is not an agent. Wrap a function in Python(…).")
            name, where = member.name, ("agents", member.name)
            if not (isinstance(name, str) and _NAME.fullmatch(name)) or name in (START, END):
                rule = "Use letters, digits, _, - and '.', and neither START nor END."
                raise TeamError(where, f"{name!r} cannot name an agent. {rule}")
            if name not in self.agents:
                self.agents[name] = member
                _require_lists(member)
                members += [each.agent for each in member.members()]
            elif self.agents[name] != member:
                raise TeamError(where, f"Two agents are named {name!r}. Rename one.")

    def _check(self, agent: Node) -> None:
        at, listed = ("agents", agent.name), self._members(agent.name, certain_only=False)
        for member, name in zip(agent.members(), listed, strict=True):
            if name not in self.agents:
                others = [other for other in self.agents if other not in (agent.name, *listed)]
                raise TeamError(
                    (*at, *member.where),
                    f"{agent.name!r} lists {name!r}, which is not defined. "
                    + (suggest(name, others) or "Define it under 'agents'."),
                )
        for number, server in enumerate(getattr(agent, "mcp", ())):
            if server not in self.mcp:
                hint = suggest(str(server), self.mcp) or "Define it under the team's 'mcp'."
                raise TeamError((*at, "mcp", number), f"There is no MCP server {server!r}. {hint}")
        guard = getattr(agent, "guard", None)
        retains = any(member.where[0] == "retains" for member in agent.members())
        if guard is not None and not (callable(guard) and retains):
            problem = (
                f"The guard of {agent.name!r} must be a function, and needs 'retains' beside it."
            )
            raise TeamError((*at, "guard"), problem)
        for found in agent.check():
            raise TeamError((*at, *found.where), found.text)

    def _refuse_cycles(self) -> None:
        # Delegates and transfers may form a cycle, as a model chooses whether to take them.
        contains = {name: self._members(name, certain_only=True) for name in self.agents}
        try:
            TopologicalSorter(contains).prepare()
        except CycleError as error:
            cycle = error.args[1][::-1]
            raise TeamError(
                ("agents", cycle[0]),
                f"{cycle[0]!r} contains itself ({' → '.join(cycle)}), so it would never end. "
                "Remove one of these from its list.",
            ) from None


def _require_lists(agent: Node) -> None:
    for field in fields(agent):
        wants_list = str(field.type).startswith("collections.abc.Sequence")
        if wants_list and not isinstance(getattr(agent, field.name), tuple):
            raise TeamError(
                ("agents", agent.name), f"{field.name!r} of {agent.name!r} must be a list."
            )
