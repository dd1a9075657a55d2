"""The tree of children: when they appear, settle, reopen, move and go."""

from collections import Counter
from itertools import count

from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.events import Ending, Event
from agent_cockpit.core.view.causes import cause_of
from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.clock import Clock
from agent_cockpit.core.view.facts import Facts
from agent_cockpit.core.view.streams import QUIET_SECONDS, Child, Detail, Status, Stream, TreeNode
from agent_cockpit.core.view.transcript import FanOut
from agent_cockpit.core.view.visits import Visits

_PASSED_OVER = "The thread went on without an answer to the question that paused it."


class Children:
    """Children holds every child of a thread, and is the only code that changes their status."""

    def __init__(
        self, parent: Stream, clock: Clock, changes: Changes, facts: Facts, visits: Visits
    ) -> None:
        self.tree = TreeNode(ROOT)
        self.all: list[Child] = []
        self.running: dict[Child, None] = {}
        self.counts: Counter[str] = Counter()
        """How many children have each exact status."""
        self.run_is_resumed = False
        self.passed_over: dict[Child, None] = {}
        """Those that a pause left running, and that the new turn has not yet gone on with."""
        self._parent = parent
        self._visits = visits
        self._clock = clock
        self._changes = changes
        self._facts = facts
        self._numbers = count(1)
        self._nodes = {ROOT: self.tree}

    def find(self, branch: Branch) -> Child | None:
        node = self._nodes.get(branch)
        return node.child if node else None

    def count_quiet(self, now: float) -> int:
        quiet_since = now - QUIET_SECONDS
        quiet = 0
        for child in self.running:
            # This runs every frame, so the cheap test comes first.
            if (child.heard_time or now) <= quiet_since and child.is_quiet(now):
                quiet += 1
        return quiet

    def note_change(self, child: Child) -> None:
        self._changes.children[child] = None
        self._facts.children.add(child)

    def create(self, branch: Branch, cause: Event) -> list[Child]:
        """Make the child on this branch and any ancestor not yet seen. Return them, top first."""
        made = []
        node = self.tree
        owner = self._parent
        for length, segment in enumerate(branch, 1):
            node = self._node_at(branch[:length], above=node)
            only_groups = segment.kind == "group" and length < len(branch)
            if node.child is None and not only_groups:
                made.append(self._add_child(node, owner, cause))
            if node.child:
                owner = node.child
        self._changes.tree = True
        return made

    def wake(self, child: Child) -> None:
        """New events reopen a child and its ancestors. A retained one works without its own."""
        chain = [child]
        top = child
        while top.kind != "retained" and isinstance(top.owner, Child):
            top = top.owner
            chain.append(top)
        for sleeper in reversed(chain):
            if sleeper.status != "running":
                self._begin(sleeper)
            self.set_status(sleeper, "running", "waiting" if sleeper.open_questions else None)

    def set_status(self, child: Child, status: Status, detail: Detail | None = None) -> None:
        if child.status == status and child.detail == detail:
            return
        self.counts[child.exact_status] -= 1
        child.status = status
        child.detail = detail
        self.counts[child.exact_status] += 1
        child.start_phase(self._clock.moment())
        self.note_change(child)

    def settle(self, child: Child, ending: Ending, result: str, *, why: str) -> None:
        """End a child, and whatever still runs below it."""
        if child in self.passed_over:
            ending = "cancelled"
            result = _PASSED_OVER
            why = "The next run did not go on with it"
        child.result = result
        self.note_change(child)
        for each in _with_those_that_end_with_it(child):
            if each.status == "running":
                self._stop_running(each, why if each is child else f"{child.name}, above it, ended")
            if ending == "complete":
                self.set_status(each, "complete")
            else:
                self.set_status(each, "error", ending)
                each.result = result
            self.fall_silent(each, whole=ending == "complete")
            self._visits.end_those_of(each, ending, result)

    def go_on_with(self, child: Child) -> None:
        """It has been heard from, so neither it nor any above it was passed over."""
        for each in (child, *child.ancestors()):
            self.passed_over.pop(each, None)

    def cancel_passed_over(self) -> None:
        for child in list(self.passed_over):
            if child.status == "running":  # It may just have ended with one above it.
                self.settle(child, "cancelled", _PASSED_OVER, why="")

    def can_move(self, child: Child, owner: Child) -> bool:
        """Not if the child, or a group that goes with it, would end up below itself."""
        if child in owner.lineage():
            return False
        return _with_its_groups(child.node) not in owner.node.path()

    def move(self, child: Child, owner: Child) -> None:
        """Give a child, with all below it, to another owner. A group goes with its arms."""
        former = child.owner
        former.children.remove(child)
        owner.children.append(child)
        if child in former.running_children:
            former.remove_running(child)
            owner.add_running(child)
        node = _with_its_groups(child.node)
        if node.above and node.above is not owner.node:
            node.above.below.remove(node)
            owner.node.below.append(node)
            node.above = owner.node
        child.owner = owner
        self._changes.tree = True
        self.note_change(child)
        former.recount_usage()
        owner.recount_usage()

    def remove(self, top: Child) -> list[Child]:
        """Take a child and all below it out of the view. Return them, top first."""
        gone: dict[Child, None] = {}
        for node in top.node.walk():
            del self._nodes[node.branch]
            if node.child:
                gone[node.child] = None
        for child in gone:
            self.counts[child.exact_status] -= 1
            self.running.pop(child, None)
            self.passed_over.pop(child, None)
        self.all[:] = [child for child in self.all if child not in gone]
        self._detach(top)
        self._changes.tree = True
        self._changes.removed.extend(gone)
        return list(gone)

    def fall_silent(self, stream: Stream, *, whole: bool) -> None:
        """Leave nothing of this stream spinning."""
        transcript = stream.transcript
        for entry in transcript.streaming:
            entry.phase = "whole" if whole else "cut"
            self._changes.items[entry] = stream
            self._facts.message_changed(stream, entry)
        for call in transcript.open_calls:
            call.abandoned = True
            self._changes.items[call.entry] = stream
            self._facts.message_changed(stream, call.entry)
        transcript.streaming.clear()
        transcript.open_calls.clear()
        stream.note = ""

    def take_up_calls(self, stream: Stream) -> None:
        """A resumed run goes on with the calls that were cut off."""
        reply = stream.transcript.last_reply
        if reply is None or not self.run_is_resumed:
            return
        for call in reply.calls:
            if call.abandoned or call.error:
                call.abandoned = False
                call.error = None
                call.closed = None
                stream.transcript.open_calls[call] = None
                self._facts.message_changed(stream, call.entry)
                self._changes.items[call.entry] = stream

    def _node_at(self, branch: Branch, above: TreeNode) -> TreeNode:
        node = self._nodes.get(branch)
        if node is None:
            node = TreeNode(branch, above)
            self._nodes[branch] = node
            above.below.append(node)
        return node

    def _add_child(self, node: TreeNode, owner: Stream, cause: Event) -> Child:
        kind = node.branch[-1].kind
        child = Child(
            number=next(self._numbers),
            node=node,
            owner=owner,
            kind="branch" if kind == "group" else kind,
            cause=cause_of(cause),
        )
        node.child = child
        self.all.append(child)
        owner.children.append(child)
        if kind == "retained":
            child.status = "complete"  # It is idle until it is asked something.
        else:
            self._begin(child)
            child.start_phase(child.began)
        self.counts[child.status] += 1
        return child

    def _begin(self, child: Child) -> None:
        child.began = self._clock.moment()
        child.ended = None
        child.result = ""
        child.has_failed_itself = False
        child.heard_time = child.began.time
        child.began_after_superstep = child.owner.superstep
        self.note_change(child)
        if child.kind != "tool":
            self._mark_fan_out(child)
        child.owner.add_running(child)
        self.running[child] = None
        self.take_up_calls(child)

    def _stop_running(self, child: Child, why: str) -> None:
        child.ended = self._clock.now
        child.ended_by = why
        if isinstance(child.owner, Child):
            child.owner.heard_time = child.ended
        child.owner.remove_running(child)
        del self.running[child]
        self.passed_over.pop(child, None)
        self._facts.child_ended(child)

    def _detach(self, child: Child) -> None:
        """Take a child out of its owner's children and transcript."""
        owner = child.owner
        assert child.node.above is not None
        child.node.above.below.remove(child.node)
        owner.children.remove(child)
        owner.remove_running(child)
        for item in list(owner.transcript.items):
            if isinstance(item, FanOut) and child in item.endings:
                owner.transcript.unlist(item)
                self._changes.items[item] = owner
        owner.latest_fan_out = None
        self._changes.states[owner] = None

    def _mark_fan_out(self, child: Child) -> None:
        """Show in its owner's transcript that a child has begun, with those that began with it."""
        owner = child.owner
        if child.fan_out:
            # The earlier mark goes on saying how that time ended.
            child.fan_out.endings[child] = child.exact_status
            self._changes.items[child.fan_out] = owner
        node = child.node
        if node.above and node.above.is_group:
            node = node.above
        fan_out = owner.latest_fan_out
        if fan_out is None or not _takes_in(fan_out, child, node):
            fan_out = FanOut(node)
            owner.latest_fan_out = fan_out
            owner.transcript.items.append(fan_out)
        fan_out.endings[child] = None
        child.fan_out = fan_out
        self._changes.items[fan_out] = owner


def _with_its_groups(node: TreeNode) -> TreeNode:
    """The topmost of the groups right above this node, or else the node itself."""
    while node.above and node.above.is_group:
        node = node.above
    return node


def _with_those_that_end_with_it(child: Child) -> list[Child]:
    """Level by level. A retained agent outlives whoever asked it."""
    ending = [child]
    for each in ending:  # The list grows as it is read.
        for below in each.running_children:
            if below.kind != "retained":
                ending.append(below)
    return ending


def _takes_in(fan_out: FanOut, child: Child, node: TreeNode) -> bool:
    """Whether a child that begins now, under this node, belongs to its owner's latest fan-out."""
    if fan_out.node.name != node.name or child in fan_out.endings:
        return False
    if child.owner.running_children:
        return True
    # An arm that ends at once may do so before its siblings begin.
    return fan_out.node is node and child.owner.transcript.items[-1] is fan_out
