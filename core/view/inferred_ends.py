"""Works out the ends that a source does not announce: of a reply, of a child and of the run."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import islice

from agent_cockpit.core import events as ev
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.view.children import Children
from agent_cockpit.core.view.clock import Clock
from agent_cockpit.core.view.messages import Messages
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.visits import Visits


@dataclass(slots=True)
class Signs:
    """What the parent's own events have shown in this run. A child's prove nothing."""

    has_asked: bool = False
    syncs: int = 0
    has_worked: bool = False
    """Whether any node has spoken or finished."""
    spoke_at: int = 0
    """The view's count of events at its latest words."""
    unreported_nodes: dict[str, None] = field(default_factory=dict)
    """Nodes that have spoken, and not been reported finished since."""


@dataclass(frozen=True, slots=True)
class Verdict:
    outcome: ev.Outcome
    error: str | None = None


class InferredEnds:
    """InferredEnds closes what must be over, given what a stream has gone on to say.

    A graph runs in supersteps, and all that began in one has ended before the next begins.
    Its whole state comes between supersteps, and a node's update comes when that node is done.
    """

    def __init__(
        self, parent: Stream, clock: Clock, children: Children, messages: Messages, visits: Visits
    ) -> None:
        self.signs = Signs()
        self._parent = parent
        self._clock = clock
        self._children = children
        self._messages = messages
        self._visits = visits
        self._unplaced_ends: Counter[tuple[Stream, str]] = Counter()
        """By owner and node, the updates that could each mean any of several children."""

    def run_started(self) -> None:
        self.signs = Signs()

    def began_to_speak(self, stream: Stream, event: ev.Event, superstep: int | None) -> None:
        if superstep is not None:
            self._settle_left_behind(stream, superstep)
            if stream.superstep is not None and superstep > stream.superstep:
                self._end_every_reply(stream)
            stream.superstep = superstep
        if stream is self._parent:
            self.signs.has_worked = True
            self.signs.spoke_at = self._clock.count
            if event.node:
                self.signs.unreported_nodes[event.node] = None

    def state_came_whole(self, stream: Stream) -> None:
        self._end_every_reply(stream)
        if stream is self._parent:
            self.signs.syncs += 1
            self.signs.unreported_nodes.clear()

    def node_finished(self, stream: Stream, node: str, update: ev.StateUpdated) -> None:
        speaking = [entry for entry in stream.transcript.streaming if entry.node == node]
        # Of twins, either may be the one.
        if len(speaking) == 1 and not _has_twins_running(stream, node):
            self._messages.close(stream, speaking[0])
        stream.reports_nodes = True
        self._settle_subgraphs(stream, node, update)
        if stream is self._parent:
            self.signs.has_worked = True
            self.signs.unreported_nodes.pop(node, None)

    def asked(self, stream: Stream) -> None:
        if stream is self._parent:
            self.signs.has_asked = True

    def judge_run(self) -> Verdict:
        """For a stream that stopped without saying how its run ended."""
        parent = self._parent
        signs = self.signs
        if parent.is_speaking():
            return _stopped("in the middle of a message")
        if signs.has_asked:
            worker = self._child_at_work()
            if worker:
                return _stopped(f"while {worker.name!r} was still running")
            return Verdict("interrupted")
        parent_went_on_at = parent.synced_at or signs.spoke_at
        for child in parent.running_children:
            if child.heard_at > parent_went_on_at:
                return _stopped(f"while {child.name!r} was still running")
        if parent.reports_nodes and signs.unreported_nodes:
            node = next(iter(signs.unreported_nodes))
            return _stopped(f"before {node!r} had finished")
        last_reply = parent.transcript.last_reply
        for call in parent.transcript.open_calls:
            if call.entry is last_reply and not last_reply.hidden:
                return _stopped(f"before the call to {call.request.name!r} had a result")
        # The first whole state is only the run's input.
        if signs.has_worked or signs.syncs > 1 or _ends_with_reply(parent):
            return Verdict("success")
        return _stopped("before the run had done anything")

    def _child_at_work(self) -> Child | None:
        """One that was working beside a child that waits. A true pause lets it finish first."""
        running = self._children.running
        if not any(child.open_questions for child in running):
            return None  # Any of them may be the one that asked.
        for child in running:
            if child.running_children or child in self._children.passed_over:
                continue
            waits = any(each.open_questions for each in (child, *child.ancestors()))
            if not waits and _is_in_mid_turn(child):
                return child
        return None

    def _end_every_reply(self, stream: Stream) -> None:
        """Some wires never mark the last chunk of a reply."""
        for entry in list(stream.transcript.streaming):
            self._messages.close(stream, entry)

    def _settle_left_behind(self, owner: Stream, superstep: int) -> None:
        for child in list(owner.running_children):
            if child.began_after_superstep is None:
                child.began_after_superstep = superstep - 1
            its_superstep = child.began_after_superstep + 1
            if self._will_be_reported(child):
                continue
            if _is_left_behind(child, owner_is_further=superstep > its_superstep):
                self._children.settle(
                    child, "complete", "", why="Its parent spoke from a later step"
                )

    def _will_be_reported(self, child: Child) -> bool:
        """Whether a visit is open whose end will be the child's too."""
        return bool(child.running_visits) or self._visits.is_running(child.invocation)

    def _settle_subgraphs(self, owner: Stream, node: str, update: ev.StateUpdated) -> None:
        """Settle the subgraphs of a finished node, once its updates can mean only those."""
        ends = self._unplaced_ends.pop((owner, node), 0) + 1
        twins = [child for child in owner.possible_subgraphs if _is_subgraph_of(child, node)]
        twins = [child for child in twins if not self._will_be_reported(child)]
        if not twins:
            return
        invocations = {child.invocation for child in twins}
        if len(invocations) > ends:
            invocations -= {child.invocation for child in twins if child.is_speaking()}
        if len(invocations) > ends:
            self._unplaced_ends[owner, node] = ends
            return
        # Of several updates, nothing tells which came from which twin.
        result = _handed_back(update) if ends == 1 else ""
        for child in twins:
            if child.invocation in invocations:
                why = "Its node was reported finished"
                self._children.settle(child, "complete", result, why=why)


def _has_twins_running(stream: Stream, node: str) -> bool:
    names = (visit.name for visit in stream.running_visits if visit.name == node)
    return len(list(islice(names, 2))) == 2


def _is_subgraph_of(child: Child, node: str) -> bool:
    return child.kind == "subgraph" and child.name == node


def _is_left_behind(child: Child, *, owner_is_further: bool) -> bool:
    owner = child.owner
    if child.is_speaking():
        return False
    if owner.synced_at:
        return owner.synced_at > child.heard_at
    return owner_is_further and not owner.reports_nodes


def _handed_back(update: ev.StateUpdated) -> str:
    if update.values:
        return as_text(update.values)
    for message in reversed(update.messages):
        # After the answer may come a call that hands back, and its result.
        if message.role == "assistant" and not message.tool_calls:
            return message.text
    return update.messages[-1].text if update.messages else ""


def _is_in_mid_turn(child: Child) -> bool:
    if child.visits:
        return bool(child.running_visits)
    return bool(child.transcript.open_calls) or not _ends_with_reply(child)


def _ends_with_reply(stream: Stream) -> bool:
    items = stream.transcript.items
    return bool(items) and items[-1] is stream.transcript.last_reply


def _stopped(where: str) -> Verdict:
    return Verdict("aborted", f"The stream stopped {where}.")
