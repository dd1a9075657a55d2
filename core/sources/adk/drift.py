"""Tells, from a trace alone, when a node has followed a branch whose events it only relayed."""

from dataclasses import dataclass, field

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.adk.fields import is_model_reply, node_path, pick
from agent_cockpit.core.sources.decoding.loose_json import string


@dataclass(slots=True)
class _Arm:
    node: list[str]
    """The path of the node that its first event came from."""
    was_chosen: bool
    """That node wrote the event itself, and so chose the branch."""
    holder: str
    """The agent whose turn it is here."""
    holder_has_replied: bool = False
    authors: set[str] = field(default_factory=set)


class Drift:
    def __init__(self) -> None:
        self._arms: dict[tuple[str, Branch], _Arm] = {}
        self._found: dict[tuple[str, Branch, str], bool] = {}

    def check(self, event: dict[str, Json], id: str, origin: ev.Origin) -> ev.Drifted | None:
        """Once for each author, branch and invocation."""
        branch, author, node = origin["branch"], origin["author"] or "user", node_path(event)
        # Only the node runtime re-stamps events, and it numbers the branches that it opens itself.
        if not (branch and node) or branch[-1].id or author == "user":
            return None
        place = string(pick(event, "invocationId")), branch
        arm = self._arms.setdefault(place, _Arm(node, author in node, branch[-1].name))
        stamp_only = None if arm.was_chosen else _fault(arm, event, author, node, branch[-1].name)
        if stamp_only is None or not event.get("content") or (*place, author) in self._found:
            return None
        self._found[*place, author] = stamp_only
        return ev.Drifted(**origin, message_id=id, stamp_only=stamp_only)

    def where_it_ran(self, event: dict[str, Json], branch: Branch, author: str) -> Branch:
        if not self._found.get((string(pick(event, "invocationId")), branch, author)):
            return branch
        return branch[: -2 if len(branch) > 1 and branch[-2].kind == "group" else -1]


def _fault(
    arm: _Arm, event: dict[str, Json], author: str, node: list[str], owner: str
) -> bool | None:
    """None if the author belongs here; otherwise whether only its stamp is wrong."""
    if node[: len(arm.node)] != arm.node:
        # An author that was here before is one agent tree, used in two nodes.
        return None if author in arm.authors else False
    arm.authors.add(author)
    if author not in (owner, arm.holder):
        return True if arm.holder_has_replied and node == arm.node else None
    has_replied = is_model_reply(event) or (author == arm.holder and arm.holder_has_replied)
    target = string(pick(event, "actions", "transferToAgent"))
    arm.holder, arm.holder_has_replied = target or author, has_replied and not target
    return None
