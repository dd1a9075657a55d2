"""Reads a graph's chains into edges, and refuses a graph that cannot work."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from agent_cockpit.core.engine.agents.node import Member, Node, Problem, name_of
from agent_cockpit.core.formats.yaml import Where

START = "START"
END = "END"
OTHERWISE = "*"
_EXAMPLE = "such as [START, a, [b, c], d]"

_Routes = dict[str, list[str]]
"""The nodes that each route leads to."""


class Edges:
    """Edges says which nodes follow which in one graph, and what is wrong with that graph."""

    def __init__(self, chains: Sequence[Any]) -> None:
        self.members: list[Member] = []
        self.problems: list[Problem] = []
        self.plain: dict[str, list[str]] = {}
        """The nodes that always follow each node."""
        self.routes: dict[str, _Routes] = {}
        """The choices of each node that routes."""
        self._first_seen: dict[str, Where] = {}
        for number, chain in enumerate(chains):
            self._read_chain(chain, ("graph", number))

        self._successors = {node: self._successors_of(node) for node in self._first_seen}
        self._forward = self._without_back_edges()
        self.ahead = {node: _reach([node], self._forward) - {node} for node in self._first_seen}
        """What each node leads to, without going round a cycle."""
        self.problems += self._structural_problems()

    @property
    def nodes(self) -> list[str]:
        return [node for node in self._first_seen if node not in (START, END)]

    def leaving(self, nodes: Sequence[str]) -> list[str]:
        """Where these nodes lead, outside themselves and without going back."""
        outside = []
        for node in nodes:
            outside += [after for after in self._forward[node] if after not in nodes]
        return outside

    def _read_chain(self, chain: Any, where: Where) -> None:
        if not _is_list(chain) or len(chain) < 2:
            text = f"Each line of a graph is a chain of nodes, {_EXAMPLE}."
            self.problems.append(Problem(where, text))
            return
        links = [self._read_link(link, (*where, number)) for number, link in enumerate(chain)]
        for number, (sources, targets) in enumerate(pairwise(links)):
            if isinstance(sources, dict):
                text = "Routes must end their chain. Go on in a new line."
                self.problems.append(Problem((*where, number), text))
                return
            for source in sources:
                self._connect(source, targets)

    def _connect(self, source: str, targets: list[str] | _Routes) -> None:
        if isinstance(targets, dict):
            self.routes.setdefault(source, {}).update(targets)
            return
        known = self.plain.setdefault(source, [])
        for target in targets:
            if target not in known:
                known.append(target)

    def _read_link(self, link: Any, where: Where) -> list[str] | _Routes:
        if not isinstance(link, Mapping):
            return self._read_nodes(link, where)
        routes = {}
        for route, targets in link.items():
            routes[route_key(route)] = self._read_nodes(targets, (*where, route))
        return routes

    def _read_nodes(self, link: Any, where: Where) -> list[str]:
        """The names in one node, or in a list of them."""
        nodes = link if _is_list(link) and link else [link]
        names = []
        for node in nodes:
            if not isinstance(node, str | Node):
                text = f"{node!r} is not a node. Write a chain {_EXAMPLE}."
                self.problems.append(Problem(where, text))
                continue
            name = str(name_of(node))
            names.append(name)
            self._first_seen.setdefault(name, where)
            if node not in (START, END):
                self.members.append(Member(where, node, certain=True))
        return names

    def _successors_of(self, node: str) -> list[str]:
        successors = list(self.plain.get(node, ()))
        for targets in self.routes.get(node, {}).values():
            successors += targets
        return successors

    def _without_back_edges(self) -> dict[str, list[str]]:
        """Search depth first from START. An edge to a node on the path so far goes back."""
        forward: dict[str, list[str]] = {node: [] for node in self._first_seen}
        seen = {START}
        # Each node on the path, with the edges from it that are yet to be followed.
        path = {START: iter(self._successors.get(START, ()))}
        while path:
            node = next(reversed(path))
            after = next(path[node], None)
            if after is None:
                del path[node]
            elif after not in path:
                forward[node].append(after)
                if after not in seen:
                    seen.add(after)
                    path[after] = iter(self._successors[after])
        return forward

    def _structural_problems(self) -> Iterator[Problem]:
        if START in self.routes or START not in self.plain:
            yield Problem(("graph",), f"The graph needs a chain from START to a node, {_EXAMPLE}.")
            return
        endless = self._endless_nodes()
        for node, where in self._first_seen.items():
            text = self._problem_with(node, endless)
            if text is not None:
                yield Problem(where, text)

    def _problem_with(self, node: str, endless: set[str]) -> str | None:
        restarts = node == START and any(START in after for after in self._successors.values())
        follows_end = node == END and bool(self._successors[END])
        if restarts or follows_end:
            return "Nothing can lead to START or follow END. Name a node instead."
        if node in self.plain and node in self.routes:
            return f"{node!r} has both plain and routed edges. Keep one kind."
        if node != START and node not in self.ahead[START]:
            return f"Nothing leads from START to {node!r}. Add an edge, or remove it."
        if node in endless and node in _reach(self._successors[node], self._successors):
            return f"{node!r} is on a cycle with no way out. Add a route to END."
        return None

    def _endless_nodes(self) -> set[str]:
        """Those from which no choice of routes ever comes to an end."""
        endless = set(self._first_seen)
        while True:
            ending = {node for node in endless if self._can_end(node, endless)}
            if not ending:
                return endless
            endless -= ending

    def _can_end(self, node: str, endless: set[str]) -> bool:
        if node in self.routes:
            return any(endless.isdisjoint(targets) for targets in self.routes[node].values())
        return endless.isdisjoint(self.plain.get(node, ()))


def route_key(route: object) -> str:
    """Routes match in any letter case, and a model may add a full stop or emphasis."""
    bare = str(route).strip(" \r\n\t\"'`.!*").lower()
    return bare or str(route).strip()


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple)


def _reach(starts: Iterable[str], edges: Mapping[str, list[str]]) -> set[str]:
    """These nodes, and all that they lead to."""
    found = set(starts)
    unexplored = list(found)
    while unexplored:
        fresh = set(edges[unexplored.pop()]) - found
        found |= fresh
        unexplored += fresh
    return found
