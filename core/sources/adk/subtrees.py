"""Finds what lies on or below a branch without looking at its siblings, which may be thousands."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

from agent_cockpit.core.branch import Branch

Thing = TypeVar("Thing", bound=Hashable)


class Subtrees(Generic[Thing]):
    """This is an ordered set of things, each of which lies on a branch."""

    def __init__(self) -> None:
        self._branch_of: dict[Thing, Branch] = {}
        self._within: defaultdict[Branch, dict[Thing, None]] = defaultdict(dict)

    def __iter__(self) -> Iterator[Thing]:
        return iter(self._branch_of)

    def add(self, thing: Thing, branch: Branch) -> None:
        if thing not in self._branch_of:
            self._branch_of[thing] = branch
            for above in lineage(branch):
                self._within[above][thing] = None

    def discard(self, thing: Thing) -> None:
        if thing in self._branch_of:
            for above in lineage(self._branch_of.pop(thing)):
                del self._within[above][thing]

    def discard_within(self, branch: Branch) -> None:
        for thing in self.within(branch):
            self.discard(thing)

    def clear(self) -> None:
        self._branch_of.clear()
        self._within.clear()

    def within(self, branch: Branch) -> list[Thing]:
        return list(self._within.get(branch, ()))

    def any_within(self, branch: Branch) -> bool:
        return bool(self._within.get(branch))


def lineage(branch: Branch) -> list[Branch]:
    """The root first, and this branch last."""
    return [branch[:length] for length in range(len(branch) + 1)]
