"""An agent that runs other agents along edges."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from agent_cockpit.core.branch import Segment
from agent_cockpit.core.engine.agents.edges import OTHERWISE, START, Edges, route_key
from agent_cockpit.core.engine.agents.node import Member, Node, Problem
from agent_cockpit.core.engine.host import ChildSpec, Host, short_id
from agent_cockpit.core.engine.results import Result
from agent_cockpit.core.errors import AgentError
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.text.display import one_line


@dataclass(frozen=True)
class Graph(Node):
    """Chains of nodes from "START". A list in a chain fans out, and a mapping routes."""

    graph: Sequence[Any]

    @cached_property
    def _edges(self) -> Edges:
        return Edges(self.graph)

    def members(self) -> Iterable[Member]:
        return self._edges.members

    def check(self) -> Iterable[Problem]:
        return self._edges.problems

    async def run(self, host: Host) -> Result:
        """Run the whole graph or, as an arm, the nodes that only this arm leads to."""
        edges = self._edges
        due, mine = host.part or (edges.plain[START], edges.nodes)
        last: Result | None = None
        visits: Counter[str] = Counter()
        while ready := self._ready(due, mine):
            visits.update(ready)
            if visits[ready[0]] > host.limits.steps:
                raise AgentError(
                    f"{self.name!r} came to {ready[0]!r} over {host.limits.steps} times. "
                    "Check its routes, or raise 'steps' under 'limits'."
                )
            if len(ready) == 1:
                last = await host.run_here(ready[0], host.next_slot(), last)
                if last.broke:
                    return last.handed_on()
                following = self._after(ready[0], last)
            else:
                last, following = await self._fan_out(host, ready, due, mine, last)
            if last.exits_loop:
                return replace(last.handed_on(), next_nodes=())
            due = list(dict.fromkeys([*(node for node in due if node not in ready), *following]))
        return replace((last or Result()).handed_on(), next_nodes=tuple(due))

    def _ready(self, due: list[str], mine: list[str]) -> list[str]:
        """A node waits, as a join, while any other that is due may still lead to it."""
        ahead = set().union(*(self._edges.ahead[node] for node in due))
        return [node for node in due if node in mine and node not in ahead]

    async def _fan_out(
        self, host: Host, ready: list[str], due: list[str], mine: list[str], last: Result | None
    ) -> tuple[Result, list[str]]:
        edges, arms = self._edges, []
        claims = Counter(each for node in due for each in (node, *edges.ahead[node]))
        for node in ready:
            own = [node, *(n for n in mine if n in edges.ahead[node] and claims[n] == 1)]
            arm = (Segment("branch", node),)
            arms.append(ChildSpec(self.name, host.next_slot(), arm, part=[[node], own]))
        # Each fan-out is its own group, so that the arms of a later one see these findings.
        group = Segment("group", self.name, short_id(" ".join(ready))[:6])
        joined, results = await host.fan_out(group, arms, last)
        following: list[str] = []
        for spec, result in zip(arms, results, strict=True):
            # After a failed arm its join still runs, and is told.
            reached = result.next_nodes
            following += edges.leaving(spec.part[1]) if reached is None else reached
        return joined, following

    def _after(self, node: str, result: Result) -> list[str]:
        routes = self._edges.routes.get(node)
        if routes is None:
            return self._edges.plain.get(node, [])
        value = result.value
        chosen = result.route or as_text(value.get("route") if isinstance(value, dict) else value)
        if targets := routes.get(route_key(chosen)) or routes.get(OTHERWISE):
            return targets
        raise AgentError(
            f"{node!r} chose the route {one_line(chosen, 80)!r}, and its routes are "
            f'{", ".join(routes)}. Tell it to answer with one of them, or add a "*" route.'
        )
