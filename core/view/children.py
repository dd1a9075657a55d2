"""When children appear, settle and reopen."""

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


class Children:
    def __init__(self, parent: Stream, clock: Clock, changes: Changes, facts: Facts) -> None:
        self.tree = TreeNode(ROOT)
        self.all: list[Child] = []
        self.running: dict[Child, None] = {}
        self.counts: Counter[str] = Counter()
        """Children by their detail, or by their status where they have none."""
        self.resumed = False
        self._parent, self._clock, self._changes, self._facts = parent, clock, changes, facts
        self._numbers = count()
        self._nodes = {ROOT: self.tree}
        self._unplaced_ends: Counter[tuple[Stream, str]] = Counter()

    def find(self, branch: Branch) -> Child | None:
        node = self._nodes.get(branch)
        return node.child if node else None

    def note_change(self, child: Child) -> None:
        self._changes.children[child] = None
        self._facts.children.add(child)

    def count_quiet(self, now: float) -> int:
        since = now - QUIET_SECONDS
        return sum(c.is_quiet(now) for c in self.running if (c.heard_time or now) <= since)

    def create(self, branch: Branch, cause: Event) -> list[Child]:
        """Make the child on this branch and any ancestor not yet seen; return the new ones."""
        above, owner, made = self.tree, self._parent, []
        for length, segment in enumerate(branch, 1):
            node = self._nodes.get(branch[:length])
            if node is None:
                node = self._nodes[branch[:length]] = TreeNode(branch[:length], above)
                above.below.append(node)
            if node.child is None and (segment.kind != "group" or length == len(branch)):
                kind = "branch" if segment.kind == "group" else segment.kind
                node.child = Child(
                    number=next(self._numbers),
                    node=node,
                    owner=owner,
                    kind=kind,
                    cause=cause_of(cause),
                )
                self.all.append(node.child)
                owner.children.append(node.child)
                if segment.kind == "retained":
                    node.child.status = "complete"
                else:
                    self._begin(node.child)
                    node.child.phases.append((node.child.began, "running"))
                self.counts[node.child.status] += 1
                made.append(node.child)
            above, owner = node, node.child or owner
        self._changes.tree = True
        return made

    def wake(self, child: Child) -> None:
        """New events reopen a child and its ancestors. A retained one works without its own."""
        chain = [child]
        while chain[-1].kind != "retained" and (parent := chain[-1].parent):
            chain.append(parent)
        for sleeper in reversed(chain):
            if sleeper.status != "running":
                self._begin(sleeper)
            self.set_status(sleeper, "running", "waiting" if sleeper.open_questions else None)

    def set_status(self, child: Child, status: Status, detail: Detail | None = None) -> None:
        if (child.status, child.detail) != (status, detail):
            self.counts[child.detail or child.status] -= 1
            self.counts[detail or status] += 1
            child.status, child.detail = status, detail
            child.phases.append((self._clock.moment(), detail or status))
            self.note_change(child)

    def settle(self, child: Child, ending: Ending, result: str, *, why: str) -> None:
        """End a child, and whatever still runs below it."""
        child.result = result
        self.note_change(child)
        doomed = [child]
        for each in doomed:
            doomed += [below for below in each.running_children if below.kind != "retained"]
            if each.status == "running":
                each.ended = self._clock.now
                if isinstance(each.owner, Child):
                    each.owner.heard_time = each.ended
                each.ended_by = why if each is child else f"{child.name}, above it, ended"
                del each.owner.running_children[each], self.running[each]
                self._facts.child_ended(each)
            if ending == "complete":
                self.set_status(each, "complete")
            else:
                self.set_status(each, "error", ending)
                each.result = result
            self.fall_silent(each, whole=ending == "complete")

    def move(self, child: Child, owner: Child) -> None:
        """Give a child, with all below it, to another owner. A group goes with its arms."""
        former, node = child.owner, child.node
        former.children.remove(child)
        owner.children.append(child)
        if child in former.running_children:
            owner.running_children[child] = former.running_children.pop(child)
        while node.above and node.above.above and not node.above.child:
            node = node.above
        if node.above and node.above is not owner.node:
            node.above.below.remove(node)
            owner.node.below.append(node)
            node.above = owner.node
        child.owner, self._changes.tree = owner, True
        self.note_change(child)
        former.recount_usage()
        owner.recount_usage()

    def remove(self, top: Child) -> list[Child]:
        """Take a child and all below it out of the view, and return them."""
        nodes, owner = list(top.node.walk()), top.owner
        gone = dict.fromkeys(node.child for node in nodes if node.child)
        for node in nodes:
            del self._nodes[node.branch]
        self.counts -= Counter(child.detail or child.status for child in gone)
        self.all[:] = [child for child in self.all if child not in gone]
        self.running = {child: None for child in self.running if child not in gone}
        assert top.node.above is not None
        top.node.above.below.remove(top.node)
        owner.children.remove(top)
        owner.running_children.pop(top, None)
        for fork in [
            i for i in owner.transcript.items if isinstance(i, FanOut) and top in i.endings
        ]:
            owner.transcript.unlist(fork)
            self._changes.items[fork] = owner
        owner.latest_fork, self._changes.tree = None, True
        self._changes.states[owner] = None
        self._changes.removed += gone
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
        transcript.streaming.clear()
        transcript.open_calls.clear()
        stream.note = ""

    def take_up_calls(self, stream: Stream) -> None:
        """A resumed run goes on with the calls that were cut off."""
        reply = stream.transcript.last_reply
        for call in reply.calls if reply and self.resumed else ():
            if call.abandoned:
                call.abandoned, stream.transcript.open_calls[call] = False, None
                self._changes.items[call.entry] = stream

    def node_finished(self, owner: Stream, node: str, handed_back: str) -> None:
        """Settle the subgraph of a finished node, if the update can mean only that child."""
        if not owner.running_children:
            self._unplaced_ends.pop((owner, node), 0)
            return
        twins = [c for c in owner.running_children if c.kind == "subgraph" and c.name == node]
        ends = self._unplaced_ends.pop((owner, node), 0) + 1
        invocations = {child.node.branch[-1].id for child in twins}
        if len(invocations) > ends:
            invocations -= {c.node.branch[-1].id for c in twins if is_speaking(c)}
        if len(invocations) > ends:
            self._unplaced_ends[owner, node] = ends
            return
        for child in twins:
            if child.node.branch[-1].id in invocations:
                self.settle(
                    child,
                    "complete",
                    handed_back if ends == 1 else "",
                    why="Its node was reported finished",
                )

    def owner_spoke(self, owner: Stream, superstep: int | None) -> None:
        """Settle the children of steps that their owner has left behind."""
        if superstep is None:
            return
        for child in list(owner.running_children):
            if child.latest_superstep is None:
                child.latest_superstep = superstep
            if _is_left_behind(child, superstep):
                self.settle(child, "complete", "", why="Its parent spoke from a later step")

    def _begin(self, child: Child) -> None:
        owner = child.owner
        child.began, child.ended, child.result = self._clock.moment(), None, ""
        child.heard_time = child.began.time
        child.latest_superstep = None if owner.superstep is None else owner.superstep + 1
        self.note_change(child)
        if child.kind != "tool":
            self._mark_fork(child)
        owner.running_children[child] = self.running[child] = None
        self.take_up_calls(child)

    def _mark_fork(self, child: Child) -> None:
        owner, above = child.owner, child.node.above
        node = above if above and above.branch and not above.child else child.node
        if child.fork:
            child.fork.endings[child] = child.detail or child.status
            self._changes.items[child.fork] = owner
        fork, items = owner.latest_fork, owner.transcript.items
        # An arm that ends at once may do so before its siblings begin.
        ongoing = fork and (owner.running_children or (fork.node is node and items[-1] is fork))
        if not (fork and ongoing and fork.node.name == node.name and child not in fork.endings):
            fork = owner.latest_fork = FanOut(node)
            items.append(fork)
        fork.endings[child], child.fork = None, fork
        self._changes.items[fork] = owner


def is_speaking(stream: Stream) -> bool:
    """Whether it, or anything below it, is in the middle of a message."""
    below = [stream]
    for each in below:
        if each.transcript.streaming:
            return True
        below += each.running_children
    return False


def _is_left_behind(child: Child, superstep: int) -> bool:
    owner = child.owner
    if is_speaking(child):
        return False
    if owner.synced_at:
        # The whole state comes between steps, so speech after it is from a later one.
        return owner.synced_at > child.heard_at
    return not owner.reports_nodes and superstep > (child.latest_superstep or 0)
