"""An agent that runs other agents along edges."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from agent_cockpit.core.branch import Segment
from agent_cockpit.core.engine.agents.edges import OTHERWISE, START, Edges, route_key
from agent_cockpit.core.engine.agents.node import Member, Node, Problem
from agent_cockpit.core.engine.host import ChildSpec, Host
from agent_cockpit.core.engine.limits import LimitError
from agent_cockpit.core.engine.results import Result
from agent_cockpit.core.engine.step_ids import short_id
from agent_cockpit.core.errors import AgentError
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.text.display import one_line


@dataclass(frozen=True)
class Graph(Node):
    """A Graph runs chains of nodes from "START". In a chain a list fans out, and a dict routes."""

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
        if host.part is None:
            walk = _Walk(host, edges, due=edges.plain[START], own=edges.nodes)
        else:
            walk = _Walk(host, edges, due=[host.part["first"]], own=host.part["own"])
        return await walk.run()


class _Walk:
    """A walk is one pass through a graph, or through the part of it that one arm owns."""

    def __init__(self, host: Host, edges: Edges, *, due: list[str], own: list[str]) -> None:
        self._host = host
        self._edges = edges
        self._due = due
        """The nodes that an edge has led to, and that have yet to run."""
        self._own = own
        """The nodes that this walk may run. It leaves the others to the walk above it."""
        self._last: Result | None = None
        self._visits: Counter[str] = Counter()

    async def run(self) -> Result:
        while ready := self._ready():
            self._count_visits(ready)
            if len(ready) == 1:
                result = await self._host.run_here(ready[0], self._host.next_slot(), self._last)
                if result.broke:
                    return result.handed_on()
                following = self._after(ready[0], result)
            else:
                result, following = await self._fan_out(ready)
                if result.broke:
                    return result.handed_on()
            if result.exits_loop:
                return replace(result.handed_on(), next_nodes=())
            self._last = result
            still_due = [node for node in self._due if node not in ready]
            self._due = list(dict.fromkeys(still_due + following))
        last = self._last or Result()
        return replace(last.handed_on(), next_nodes=tuple(self._due))

    def _ready(self) -> list[str]:
        """A node waits, as a join, while any other that is due may still lead to it."""
        ahead: set[str] = set()
        for node in self._due:
            ahead |= self._edges.ahead[node]
        return [node for node in self._due if node in self._own and node not in ahead]

    def _count_visits(self, ready: list[str]) -> None:
        self._visits.update(ready)
        most = self._host.limits.steps
        if self._visits[ready[0]] > most:
            raise LimitError(
                f"{self._host.name!r} came to {ready[0]!r} over {most} times. "
                "Check its routes, or raise 'steps' under 'limits', then resume."
            )

    async def _fan_out(self, ready: list[str]) -> tuple[Result, list[str]]:
        """The join's result, and the nodes that the arms lead to."""
        host = self._host
        reached_by: Counter[str] = Counter()
        for node in self._due:
            reached_by.update([node, *self._edges.ahead[node]])
        arms = [self._arm_from(node, reached_by) for node in ready]

        # Each fan-out is its own group, so that the arms of a later one see these handbacks.
        group = Segment("group", host.name, short_id(" ".join(ready))[:6])
        joined, results = await host.fan_out(group, arms, self._last)

        following: list[str] = []
        for arm, result in zip(arms, results, strict=True):
            if result.next_nodes is None:
                # After a failed arm its join still runs, and is told.
                following += self._edges.leaving(arm.part["own"])
            else:
                following += result.next_nodes
        return joined, following

    def _arm_from(self, first: str, reached_by: Counter[str]) -> ChildSpec:
        """An arm owns its first node, and those that no other node that is due leads to."""
        ahead = self._edges.ahead[first]
        only_ahead = [node for node in self._own if node in ahead and reached_by[node] == 1]
        part = {"first": first, "own": [first, *only_ahead]}
        segment = Segment("branch", first)
        return ChildSpec(self._host.name, self._host.next_slot(), (segment,), part=part)

    def _after(self, node: str, result: Result) -> list[str]:
        routes = self._edges.routes.get(node)
        if routes is None:
            return self._edges.plain.get(node, [])
        chosen = result.route or _route_in(result.value)
        targets = routes.get(route_key(chosen)) or routes.get(OTHERWISE)
        if not targets:
            raise AgentError(
                f"{node!r} chose the route {one_line(chosen, 80)!r}, and its routes are "
                f'{", ".join(routes)}. Tell it to answer with one of them, or add a "*" route.'
            )
        return targets


def _route_in(output: Json) -> str:
    if isinstance(output, dict):
        return as_text(output.get("route"))
    return as_text(output)
