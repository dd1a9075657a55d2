"""Tells, from a trace alone, when a node has followed a branch whose events it only relayed."""

from dataclasses import dataclass, field
from enum import Enum, auto

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch
from agent_cockpit.core.sources.adk.event import AdkEvent, Speaker


class _Fault(Enum):
    RAN_HERE = auto()
    """The author ran on this branch, which is an earlier node's."""
    STAMPED_HERE = auto()
    """The author ran where it should have, and only its events were put on this branch."""


@dataclass(slots=True)
class _WatchedArm:
    """What one invocation has shown of who belongs on one arm's branch."""

    owner: str
    """The agent that the branch is named for."""
    nodes: list[str]
    """The path of the node that its first event came from."""
    was_chosen: bool
    """That node wrote the event itself, and so chose the branch."""
    holder: str
    """The agent whose turn it is here."""
    holder_has_replied: bool = False
    authors: set[str] = field(default_factory=set)

    def hear(self, event: AdkEvent) -> _Fault | None:
        """Take note of an event on this branch. None if its author belongs here."""
        author = event.author
        nodes = event.node_names
        if nodes[: len(self.nodes)] != self.nodes:
            # An author that was here before is one agent tree, used in two nodes.
            return None if author in self.authors else _Fault.RAN_HERE
        self.authors.add(author)
        if author in (self.owner, self.holder):
            self._pass_turn(event)
        elif self.holder_has_replied and nodes == self.nodes:
            return _Fault.STAMPED_HERE
        return None

    def _pass_turn(self, event: AdkEvent) -> None:
        if event.transfer_target:
            self.holder = event.transfer_target
            self.holder_has_replied = False
        elif event.author != self.holder:
            self.holder = event.author
            self.holder_has_replied = event.is_model_reply
        elif event.is_model_reply:
            self.holder_has_replied = True


class DriftDetector:
    """This watches who writes on each arm, and reports an author that does not belong there."""

    def __init__(self) -> None:
        # Both are keyed by the invocation first.
        self._arms: dict[tuple[str, Branch], _WatchedArm] = {}
        self._faults: dict[tuple[str, Speaker], _Fault] = {}

    def check(self, event: AdkEvent, message_id: str, origin: ev.Origin) -> ev.Drifted | None:
        """It reports once for each author, branch and invocation."""
        branch = origin["branch"]
        # Only the node runtime re-stamps events, and it numbers the branches that it opens itself.
        if not branch or branch[-1].id or not event.node_names or event.author in ("", "user"):
            return None
        arm = self._arm(event, branch)
        if arm.was_chosen:
            return None
        fault = arm.hear(event)
        key = (event.invocation, Speaker(branch, event.author))
        if fault is None or not event.has_content or key in self._faults:
            return None
        self._faults[key] = fault
        return ev.Drifted(**origin, message_id=message_id, stamp_only=fault is _Fault.STAMPED_HERE)

    def where_it_ran(self, event: AdkEvent, stamped: Branch) -> Branch:
        """The branch on which the author ran, given the one that its events bear."""
        key = (event.invocation, Speaker(stamped, event.author))
        if self._faults.get(key) is not _Fault.STAMPED_HERE:
            return stamped
        above = stamped[:-1]
        if above and above[-1].kind == "group":
            return above[:-1]
        return above

    def _arm(self, event: AdkEvent, branch: Branch) -> _WatchedArm:
        key = (event.invocation, branch)
        if key not in self._arms:
            owner = branch[-1].name
            nodes = event.node_names
            was_chosen = event.author in nodes
            self._arms[key] = _WatchedArm(owner, nodes, was_chosen, holder=owner)
        return self._arms[key]
