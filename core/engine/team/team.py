"""A team: its agents by name, checked as a whole."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import fields
from graphlib import CycleError, TopologicalSorter
from typing import Any

from agent_cockpit.core.engine.agents.edges import END, START
from agent_cockpit.core.engine.agents.model import Agent
from agent_cockpit.core.engine.agents.node import Member, Node, name_of
from agent_cockpit.core.engine.limits import Limits
from agent_cockpit.core.engine.tools.builtin import make_tool
from agent_cockpit.core.engine.tools.mcp_server import McpServer, problems_of
from agent_cockpit.core.errors import InputError, suggest
from agent_cockpit.core.formats.yaml import Where
from agent_cockpit.core.models.choices import Choice, choose
from agent_cockpit.core.models.config import ModelConfig, read_config
from agent_cockpit.core.models.spec import TEAM_MODELS

_NAME = re.compile(r"\w[\w.-]*")

Guard = Callable[..., Any]


class TeamError(InputError):
    """A mistake in a team, with the keys that lead to it in a team file."""

    def __init__(self, where: Where, problem: str) -> None:
        super().__init__(problem)
        self.where = where


class Team:
    """A Team is a root agent and all that it reaches.

    List under `agents` any agent that others refer to only by name.
    """

    def __init__(
        self,
        root: Node | str,
        agents: Iterable[Node] = (),
        *,
        model: Choice | None = None,
        models: Mapping[str, Choice] | None = None,
        limits: Limits | None = None,
        mcp: Mapping[str, McpServer] | None = None,
        deps: Any = None,
    ) -> None:
        self.deps = deps
        """The caller's own objects, which tools get in their ToolContext."""
        self.model = model
        self.models = _read_models(models or {})
        self.limits = limits or Limits()
        self.mcp = dict(mcp or {})
        self.agents = _by_name([*agents, root])
        self.root = name_of(root)
        self._check()
        self.state_keys: set[str] = set()
        for agent in self.agents.values():
            self.state_keys.update(agent.state_keys())

    def with_deps(self, deps: Any) -> "Team":
        """The same team, with other objects for its tools."""
        team = copy(self)
        team.deps = deps
        return team

    def check_allowed(self, names: Iterable[str]) -> None:
        """Raise InputError for a name that is not that of one of its tools."""
        agents = [agent for agent in self.agents.values() if isinstance(agent, Agent)]
        if any(agent.mcp for agent in agents):
            return  # A server's tools are known only once it runs.
        known = {make_tool(listed).spec.name for agent in agents for listed in agent.tools}
        for name in names:
            if name not in known:
                hint = suggest(name, sorted(known)) or "The team has no tools."
                raise InputError(f"Cannot allow {name!r}: no agent has such a tool. {hint}")

    def reachable(self) -> list[Node]:
        names = self._reach([self.root], lambda _: True)
        return [self.agents[name] for name in names]

    def hidden(self) -> tuple[str, ...]:
        """The agents marked hidden, and those that they are made of."""
        marked = [agent.name for agent in self.agents.values() if agent.hidden]
        return tuple(self._reach(marked, lambda member: member.certain))

    def retained_by(self, owner: str) -> dict[str, list[Guard]]:
        """The kinds that an agent, or any part of it, retains, and the guards on each."""
        guards_by_kind: dict[str, list[Guard]] = {}
        for name in self._reach([owner], lambda member: not member.is_retained):
            part = self.agents[name]
            guard = getattr(part, "guard", None)
            for kind in _retained_kinds(part):
                guards = guards_by_kind.setdefault(kind, [])
                if guard and guard not in guards:
                    guards.append(guard)
        return guards_by_kind

    def _reach(self, starts: list[str], follows: Callable[[Member], bool]) -> list[str]:
        """These agents and those that they lead to, the nearest first."""
        reached = dict.fromkeys(starts)
        unexplored = deque(starts)
        while unexplored:
            for member in self.agents[unexplored.popleft()].members():
                if follows(member) and member.name not in reached:
                    reached[member.name] = None
                    unexplored.append(member.name)
        return list(reached)

    def _check(self) -> None:
        if self.root not in self.agents:
            hint = suggest(self.root, self.agents)
            raise TeamError(("root",), f"The root {self.root!r} is not defined. {hint}")
        self._check_models()
        for name, server in self.mcp.items():
            _check_server(name, server)
        for agent in self.agents.values():
            self._check_members(agent)
            self._check_servers_of(agent)
            _check_guard(agent)
            for problem in agent.check():
                raise TeamError(("agents", agent.name, *problem.where), problem.text)
        self._refuse_cycles()

    def _check_models(self) -> None:
        for name, config in self.models.items():
            _check_choice(config.spec, {}, ("models", name, "spec"))
            for number, fallback in enumerate(config.fallback):
                _check_choice(fallback, self.models, ("models", name, "fallback", number))
        for agent in self.agents.values():
            model = getattr(agent, "model", None)
            if isinstance(model, str):
                _check_choice(model, self.models, ("agents", agent.name, "model"))

    def _check_members(self, agent: Node) -> None:
        members = list(agent.members())
        for member in members:
            if member.name in self.agents:
                continue
            taken = {agent.name, *(each.name for each in members)}
            others = [name for name in self.agents if name not in taken]
            hint = suggest(member.name, others) or "Define it under 'agents'."
            raise TeamError(
                ("agents", agent.name, *member.where),
                f"{agent.name!r} lists {member.name!r}, which is not defined. {hint}",
            )

    def _check_servers_of(self, agent: Node) -> None:
        for number, server in enumerate(getattr(agent, "mcp", ())):
            if server not in self.mcp:
                hint = suggest(str(server), self.mcp) or "Define it under the team's 'mcp'."
                where = ("agents", agent.name, "mcp", number)
                raise TeamError(where, f"There is no MCP server {server!r}. {hint}")

    def _refuse_cycles(self) -> None:
        # Delegates and transfers may form a cycle, as a model chooses whether to take them.
        contains = {}
        for name, agent in self.agents.items():
            contains[name] = [member.name for member in agent.members() if member.certain]
        try:
            TopologicalSorter(contains).prepare()
        except CycleError as error:
            cycle = list(reversed(error.args[1]))
            raise TeamError(
                ("agents", cycle[0]),
                f"{cycle[0]!r} contains itself ({' → '.join(cycle)}), so it would never end. "
                "Remove one of these from its list.",
            ) from None


def _by_name(listed: Iterable[Node | str]) -> dict[str, Node]:
    """These agents, and all that are defined inside them."""
    agents: dict[str, Node] = {}
    unread = deque(listed)
    while unread:
        agent = unread.popleft()
        if isinstance(agent, str):
            continue
        if not isinstance(agent, Node):
            raise TeamError((), f"{agent!r} is not an agent. Wrap a function in Python(…).")
        _check_name(agent.name)
        if agent.name not in agents:
            agents[agent.name] = agent
            _check_lists(agent)
            unread.extend(member.agent for member in agent.members())
        elif agents[agent.name] != agent:
            problem = f"Two agents are named {agent.name!r}. Rename one."
            raise TeamError(("agents", agent.name), problem)
    return agents


def _read_models(models: Mapping[str, Choice]) -> dict[str, ModelConfig]:
    if not isinstance(models, Mapping):
        raise TeamError(("models",), "'models' must be a mapping from names to models.")
    for name in models:
        if not isinstance(name, str) or not _NAME.fullmatch(name) or name == TEAM_MODELS:
            rule = f"Use letters, digits, _, - and '.', and not {TEAM_MODELS!r}."
            raise TeamError(("models", name), f"{name!r} cannot name a model. {rule}")
    return {name: read_config(models[name], ("models", name), TeamError) for name in models}


def _check_choice(choice: Choice, named: Mapping[str, ModelConfig], where: Where) -> None:
    try:
        choose(choice, named)
    except InputError as error:
        raise TeamError(where, str(error)) from None


def _retained_kinds(agent: Node) -> list[str]:
    return [member.name for member in agent.members() if member.is_retained]


def _check_name(name: str) -> None:
    if not isinstance(name, str) or not _NAME.fullmatch(name) or name in (START, END):
        rule = "Use letters, digits, _, - and '.', and neither START nor END."
        raise TeamError(("agents", name), f"{name!r} cannot name an agent. {rule}")


def _check_lists(agent: Node) -> None:
    for field in fields(agent):
        wants_list = str(field.type).startswith("collections.abc.Sequence")
        if wants_list and not isinstance(getattr(agent, field.name), tuple):
            problem = f"{field.name!r} of {agent.name!r} must be a list."
            raise TeamError(("agents", agent.name), problem)


def _check_server(name: str, server: McpServer) -> None:
    for key, problem in problems_of(server, name):
        raise TeamError(("mcp", name, key), problem)


def _check_guard(agent: Node) -> None:
    guard = getattr(agent, "guard", None)
    if guard is None:
        return
    if not callable(guard) or not _retained_kinds(agent):
        problem = f"The guard of {agent.name!r} must be a function, and needs 'retains' beside it."
        raise TeamError(("agents", agent.name, "guard"), problem)
