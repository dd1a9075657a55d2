"""Reads a graph's chains into edges, and refuses a graph that cannot work."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from agent_cockpit.core.engine.agents.node import Member, Node, Problem, name_of
from agent_cockpit.core.formats.yaml import Where

START, END, OTHERWISE = "START", "END", "*"
_EXAMPLE = "such as [START, a, [b, c], d]"


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple)


class Edges:
    def __init__(self, chains: Sequence[Any]) -> None:
        self.members: list[Member] = []
        self.problems: list[Problem] = []
        self.plain: dict[str, list[str]] = {}
        self.routes: dict[str, dict[str, list[str]]] = {}
        self._first_seen: dict[str, Where] = {}
        for number, chain in enumerate(chains):
            self._read_chain(chain, ("graph", number))
        self._forward = self._without_back_edges()
        self.ahead = {node: _reach([node], self._forward) - {node} for node in self._first_seen}
        """What each node leads to, without going round a cycle."""
        self.problems += self._structural_problems()

    @property
    def nodes(self) -> list[str]:
        return [node for node in self._first_seen if node not in (START, END)]

    def successors(self, node: str) -> list[str]:
        routed = [each for targets in self.routes.get(node, {}).values() for each in targets]
        return [*self.plain.get(node, ()), *routed]

    def leaving(self, nodes: Iterable[str]) -> list[str]:
        """Where these nodes lead, outside themselves and without going back."""
        inside = list(nodes)
        return [after for node in inside for after in self._forward[node] if after not in inside]

    def _read_chain(self, chain: Any, where: Where) -> None:
        if not _is_list(chain) or len(chain) < 2:
            self.problems.append((where, f"Each line of a graph is a chain of nodes, {_EXAMPLE}."))
            return
        links = [self._read_link(link, (*where, n)) for n, link in enumerate(chain)]
        for number, (sources, targets) in enumerate(pairwise(links)):
            at = (*where, number)
            if isinstance(sources, dict):
                self.problems.append((at, "Routes must end their chain. Go on in a new line."))
                return
            for source in sources:
                if isinstance(targets, dict):
                    self.routes.setdefault(source, {}).update(targets)
                else:
                    known = self.plain.setdefault(source, [])
                    known += [target for target in dict.fromkeys(targets) if target not in known]

    def _read_link(self, link: Any, where: Where) -> list[str] | dict[str, list[str]]:
        if isinstance(link, Mapping):
            return {route_key(key): self._read_nodes(to, (*where, key)) for key, to in link.items()}
        return self._read_nodes(link, where)

    def _read_nodes(self, link: Any, where: Where) -> list[str]:
        names = []
        for node in link if _is_list(link) and link else [link]:
            if not isinstance(node, str | Node):
                self.problems.append((where, f"{node!r} is not a node. Write a chain {_EXAMPLE}."))
                continue
            names.append(str(name_of(node)))
            self._first_seen.setdefault(names[-1], where)
            if node not in (START, END):
                self.members.append(Member(where, node, certain=True))
        return names

    def _without_back_edges(self) -> dict[str, list[str]]:
        forward: dict[str, list[str]] = {node: [] for node in self._first_seen}
        path, seen = {START: iter(self.successors(START))}, {START}
        while path:
            node = next(reversed(path))
            after = next(path[node], None)
            if after is None:
                del path[node]
            elif after not in path:
                forward[node].append(after)
                if after not in seen:
                    seen.add(after)
                    path[after] = iter(self.successors(after))
        return forward

    def _structural_problems(self) -> Iterator[Problem]:
        if START in self.routes or START not in self.plain:
            yield ("graph",), f"The graph needs a chain from START to a node, {_EXAMPLE}."
            return
        endless = set(self._first_seen)
        while ending := {node for node in endless if self._can_end(node, endless)}:
            endless -= ending
        for node, where in self._first_seen.items():
            restarts = node == START and any(START in to for to in self._all_edges().values())
            if restarts or (node == END and self.successors(END)):
                yield where, "Nothing can lead to START or follow END. Name a node instead."
            elif node in self.plain and node in self.routes:
                yield where, f"{node!r} has both plain and routed edges. Keep one kind."
            elif node != START and node not in self.ahead[START]:
                yield where, f"Nothing leads from START to {node!r}. Add an edge, or remove it."
            elif node in endless and node in _reach(self.successors(node), self._all_edges()):
                yield where, f"{node!r} is on a cycle with no way out. Add a route to END."

    def _all_edges(self) -> dict[str, list[str]]:
        return {node: self.successors(node) for node in self._first_seen}

    def _can_end(self, node: str, endless: set[str]) -> bool:
        choices = self.routes[node].values() if node in self.routes else [self.plain.get(node, [])]
        return any(endless.isdisjoint(targets) for targets in choices)


def route_key(route: object) -> str:
    """Routes match in any letter case, and a model may add a full stop or emphasis."""
    return str(route).strip(" \r\n\t\"'`.!*").lower() or str(route).strip()


def _reach(starts: list[str], edges: Mapping[str, list[str]]) -> set[str]:
    found, stack = set(starts), list(starts)
    while stack:
        fresh = set(edges[stack.pop()]) - found
        found |= fresh
        stack += fresh
    return found
