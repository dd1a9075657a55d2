"""Branches: where in the tree of agents something happened."""

from typing import Literal, NamedTuple

ChildKind = Literal["branch", "subgraph", "tool", "retained"]


class Segment(NamedTuple):
    """One step down the tree. A `group` is a fan-out that only holds children together."""

    kind: ChildKind | Literal["group"]
    name: str
    id: str = ""
    """Tells one invocation from another; empty where the name alone does."""
    part: int = 0
    """Counts further children that the same invocation started."""

    def __str__(self) -> str:
        label = f"{self.name}:{self.id}" if self.id else self.name
        return f"{label}|{self.part}" if self.part else label


Branch = tuple[Segment, ...]
ROOT: Branch = ()


def is_within(branch: Branch, ancestor: Branch) -> bool:
    """Whether `branch` is `ancestor` or lies below it, compared segment by segment."""
    return branch[: len(ancestor)] == ancestor


def key_of(branch: Branch) -> str:
    return "|".join(map(str, branch))
