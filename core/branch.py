"""Branches: where in the tree of agents something happened."""

import re
from typing import Literal, NamedTuple
from urllib.parse import quote

from agent_cockpit.core.text.secrets import Identifier

ChildKind = Literal["branch", "subgraph", "tool", "retained"]
_RESERVED = re.compile(r"[%/:|\s]")


class Segment(NamedTuple):
    """A segment is one hop down the tree. A `group` is a fan-out that only holds children."""

    kind: ChildKind | Literal["group"]
    name: Identifier
    id: Identifier = ""
    """Tells one invocation from another; empty where the name alone does.

    For a retained agent, `name` is its kind and this is its name.
    """
    part: int = 0
    """Counts further children that the same invocation started."""

    def __str__(self) -> str:
        if self.kind == "retained":
            return f"{self.name}:{_RESERVED.sub(_percent_encoded, self.id)}"
        label = f"{self.name}:{self.id}" if self.id else self.name
        return f"{label}|{self.part}" if self.part else label


def _percent_encoded(reserved: re.Match[str]) -> str:
    return quote(reserved[0], safe="")


Branch = tuple[Segment, ...]
"""A branch is the path from the root to a child. The parent's is empty."""
ROOT: Branch = ()
DEEPEST_BRANCH = 500


def is_within(branch: Branch, ancestor: Branch) -> bool:
    """Whether `branch` is `ancestor` or lies below it, compared segment by segment."""
    return branch[: len(ancestor)] == ancestor


def check_depth(segments: int) -> None:
    """For a branch from outside. Each level of one costs as much as all above it."""
    if segments > DEEPEST_BRANCH:
        raise ValueError(f"its branch is more than {DEEPEST_BRANCH} deep")


def key_of(branch: Branch) -> str:
    return "|".join(map(str, branch))
