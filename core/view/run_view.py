"""The fold over events that live runs, replays and headless output all share."""

from collections.abc import Callable, Collection
from typing import Any

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch
from agent_cockpit.core.classifier import classify
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.messages import Usage
from agent_cockpit.core.view.attribution import Attribution
from agent_cockpit.core.view.causes import cause_of
from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.children import Children
from agent_cockpit.core.view.clock import Clock, Moment
from agent_cockpit.core.view.facts import Facts
from agent_cockpit.core.view.inferred_ends import Signs, judge
from agent_cockpit.core.view.messages import Messages
from agent_cockpit.core.view.questions import Questions
from agent_cockpit.core.view.requests import Requests
from agent_cockpit.core.view.rewinds import set_aside
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Entry, Notice


class RunView:
    def __init__(self, transcript_nodes: Collection[str] = ()) -> None:
        self.parent = Stream()
        self.changes = Changes()
        self.clock, self.run_began = Clock(), Moment()
        self.transcript_nodes = transcript_nodes
        self.facts = Facts(self.clock)
        self.advice: dict[str, str] = {}
        """By the id of a rule, what the thread's source advises."""
        self.children = Children(self.parent, self.clock, self.changes, self.facts)
        self._questions = Questions(self.children, self.changes)
        self.pending = self._questions.pending
        self.requests = Requests()
        self.first_error: tuple[Stream, Entry | None] | None = None
        """Where a tool, a child or a run first failed."""
        self.cast: dict[str, int] = {}
        """Agents' names, numbered as they first appear."""
        self.running = False
        self.outcome: ev.Outcome | None = None
        """How the last run ended; None before the first and during any."""
        self.error: str | None = None
        self._attribution = Attribution(self.children, self.changes)
        self._speech = Messages(
            self.clock, self.changes, self.facts, self._attribution, transcript_nodes
        )
        self._signs = Signs()
        self._undelivered: dict[tuple[Stream, str], Notice] = {}

    @property
    def usage(self) -> Usage | None:
        """Of the whole thread, children included."""
        return self.parent.subtree_usage

    @property
    def run_usage(self) -> Usage | None:
        """Of the last run alone, across its resumptions."""
        return self._speech.run_usage

    @property
    def top_level_nodes(self) -> Collection[str]:
        return self._speech.nodes_heard

    def streams(self) -> list[Stream]:
        return [self.parent, *self.children.all]

    @property
    def noted_findings(self) -> int:
        """How many there are of those that no change to a child brings about."""
        return len(self.facts.occurrences.since(0))

    def findings(self) -> list[Any]:
        from agent_cockpit.core.analysis.findings.review import findings_of

        return findings_of(self)

    def apply(self, event: ev.Event) -> None:
        clock = self.clock
        clock.count += 1
        if event.time is not None:
            clock.now = event.time
        branch = classify(event)
        stream = self.parent if branch is None else self._child_for(branch, event)
        if event.author is not None and event.author not in self.cast:
            self.cast[event.author] = len(self.cast)
        _HANDLERS[type(event)](self, stream, event)
        if isinstance(stream, Child) and stream.kind == "tool" and not stream.evidence:
            self._attribution.guess(stream)

    def _child_for(self, branch: Branch, event: ev.Event) -> Child:
        child = self.children.find(branch)
        if child is None:
            for child in self.children.create(branch, event):
                child.heard_at = self.clock.count
                self._attribution.child_appeared(child)
                if child.node.branch != branch:
                    self._attribution.guess(child)
            for segment in branch:
                self.cast.setdefault(segment.name, len(self.cast))
            assert child is not None
            if not isinstance(event, ev.AgentCreated):
                self.children.wake(child)
        elif (child.detail or child.status != "running") and not isinstance(
            event, _NO_SIGN_OF_LIFE
        ):
            self.children.wake(child)
        child.heard_at, child.heard_time = self.clock.count, self.clock.now
        return child

    def _run_started(self, stream: Stream, event: ev.RunStarted) -> None:
        if isinstance(stream, Child):
            return
        if self.running and event.taken_over_by:
            self._notice(stream, Notice(f"A worker died. {event.taken_over_by} took over.", "note"))
            return
        if self.running:
            self._end_run("aborted", ev.CUT_OFF)
        self.running, self.outcome, self.error = True, None, None
        self._signs, self._speech.hidden_nodes = Signs(), event.hidden
        self.advice.update(event.advice)
        stream.agent_name = event.author
        # A question that was not answered is asked again.
        self._questions.drop(keep_answerable=False)
        self.children.resumed = event.resumed
        if not event.resumed:
            self._speech.run_costs.clear()
            self.run_began = self.clock.moment()
        self.children.take_up_calls(stream)

    def _run_ended(self, stream: Stream, event: ev.RunEnded) -> None:
        if isinstance(stream, Child):
            return  # No child's event is evidence that the run has ended.
        if event.outcome:
            self._end_run(event.outcome, event.error)
        else:
            self._end_run(*judge(self.parent, self._signs))

    def _end_run(self, outcome: ev.Outcome, error: str | None) -> None:
        self.running, self.outcome, self.error = False, outcome, error
        if outcome == "interrupted":
            return
        self._questions.drop(keep_answerable=outcome != "success")
        ending = "cancelled" if error == ev.CANCELLED else _ENDING_OF[outcome]
        for child in list(self.children.running):
            if child.status == "running":
                self.children.settle(child, ending, error or "", why="The run ended first")
        self.children.fall_silent(self.parent, whole=outcome == "success")
        if error:
            self._notice(self.parent, Notice(error, "error" if outcome == "error" else "warning"))

    def _delta(self, stream: Stream, event: ev.Delta) -> None:
        if event.message_id not in stream.transcript.by_id:
            self._spoke(stream, event, event.superstep)
        elif stream is self.parent:
            self._signs.spoke_at = self.clock.count
        self._speech.add_delta(stream, event)

    def _spoke(self, stream: Stream, event: ev.Event, superstep: int | None) -> None:
        self.children.owner_spoke(stream, superstep)
        if superstep is not None:
            if stream.superstep is not None and superstep > stream.superstep:
                self._speech.end_node(stream, None)
            stream.superstep = superstep
        if stream is self.parent:
            self._signs.worked, self._signs.spoke_at = True, self.clock.count
            if event.node:
                self._signs.unreported_nodes[event.node] = None
                if event.author != event.node:
                    stream.agent_name = event.author

    def _deltas_ended(self, stream: Stream, event: ev.DeltasEnded) -> None:
        self._speech.end_deltas(stream, event)

    def _message_done(self, stream: Stream, event: ev.MessageDone) -> None:
        if event.message.role != "user" and event.message.id not in stream.transcript.by_id:
            self._spoke(stream, event, None)
        if queued := self._undelivered.pop((stream, event.message.id), None):
            stream.transcript.unlist(queued)
        self._speech.put(stream, event, event.message, event.invocation)
        if event.message.failed:
            self._failed(stream, stream.transcript.by_id.get(event.message.id))

    def _message_retracted(self, stream: Stream, event: ev.MessageRetracted) -> None:
        self._speech.take_out(stream, event.message_id)

    def _message_moved(self, stream: Stream, event: ev.MessageMoved) -> None:
        source = self.children.find(event.source) if event.source else self.parent
        if source and (entry := self._speech.take_out(source, event.message_id)):
            entry.cause = cause_of(event)
            self._speech.adopt(stream, entry)

    def _state_synced(self, stream: Stream, event: ev.StateSynced) -> None:
        self._speech.end_node(stream, None)
        self._speech.sync(stream, event, event.messages)
        if isinstance(stream, Child) and not stream.synced_at:
            given = [message.text for message in event.messages if message.role == "user"]
            given += [value for value in event.values.values() if isinstance(value, str)]
            stream.inputs = tuple(text.strip() for text in given)
            self._attribution.guess(stream)
        stream.state, stream.synced_at = dict(event.values), self.clock.count
        self.changes.states[stream] = None
        if stream is self.parent:
            self._signs.syncs += 1
            self._signs.unreported_nodes.clear()

    def _state_updated(self, stream: Stream, event: ev.StateUpdated) -> None:
        if event.node:
            self._speech.end_node(stream, event.node)
            stream.reports_nodes = True
            self.children.node_finished(stream, event.node, _handed_back(event))
            if stream is self.parent:
                self._signs.worked = True
                self._signs.unreported_nodes.pop(event.node, None)
        self._speech.sync(stream, event, event.messages)
        for key, value in event.values.items():
            # A reducer may merge a collection in ways that only the next whole state shows.
            if not (stream.synced_at and isinstance(stream.state.get(key), list | dict)):
                stream.state[key] = value
        self.changes.states[stream] = None

    def _recapped(self, stream: Stream, event: ev.Recapped) -> None:
        self._speech.sync(stream, event, event.messages)
        if event.values is not None:
            stream.state = dict(event.values)
            self.changes.states[stream] = None

    def _spent(self, stream: Stream, event: ev.Spent) -> None:
        self._speech.spend(stream, event.usage)

    def _forked(self, stream: Stream, event: ev.Forked) -> None:
        set_aside(self.children, self.changes, stream, event)

    def _child_moved(self, stream: Stream, event: ev.ChildMoved) -> None:
        if isinstance(stream, Child) and event.parent:
            owner = self._child_for(event.parent, event)
            if owner is not stream and stream not in owner.ancestors():
                self._attribution.forget(stream)
                self.children.move(stream, owner)
                self._attribution.child_appeared(stream)

    def _child_started(self, stream: Stream, event: ev.ChildStarted) -> None:
        if isinstance(stream, Child):
            stream.agent_name = stream.agent_name or event.name
            self.children.note_change(stream)
            if event.call_id:
                self._attribution.child_named_call(stream, event.call_id)

    def _child_ended(self, stream: Stream, event: ev.ChildEnded) -> None:
        if isinstance(stream, Child):
            if stream.status != "running" and event.ending == "complete" and not event.result:
                return  # Its call's result came first, and said more.
            self.children.settle(stream, event.ending, event.result, why="The source said so")
            if event.ending == "failed":
                self._notice(stream, Notice(event.result, "error"))

    def _child_discarded(self, stream: Stream, event: ev.ChildDiscarded) -> None:
        self.children.fall_silent(stream, whole=False)
        what = "Retried by you, from the start." if event.retried else "Stopped by you."
        self._notice(stream, Notice(f"{what} No agent sees the work above.", "note"))

    def _agent_deleted(self, stream: Stream, event: ev.AgentDeleted) -> None:
        if top := self.children.find(event.target):
            gone = self.children.remove(top)
            self._speech.refund(gone)
            self._questions.drop_those_of(streams := set[Stream](gone))
            self.requests.drop_those_of(streams)
            self.facts.drop_those_of(streams)

    def _unseen(self, stream: Stream, event: ev.Event) -> None:
        """These are the engine's, and never enter a transcript."""

    def _model_called(self, stream: Stream, event: ev.ModelCalled) -> None:
        self.facts.requested(self.requests.add(stream, event, self.clock.count))
        stream.note = "waiting for the model"

    def _joined(self, stream: Stream, event: ev.Joined) -> None:
        self.facts.joined(event.group)
        self.requests.published |= {each.id: each for each in event.findings}

    def _drifted(self, stream: Stream, event: ev.Drifted) -> None:
        if isinstance(stream, Child):
            self.facts.drifted(stream, event)

    def _progress(self, stream: Stream, event: ev.Progress) -> None:
        stream.note, stream.worker = event.note or stream.note, event.worker or stream.worker
        if event.queued and isinstance(stream, Child):
            self.children.set_status(stream, "running", "queued")

    def _asked(self, stream: Stream, event: ev.Asked) -> None:
        if stream is self.parent:
            self._signs.paused = True
        self._questions.ask(stream, event)

    def _answered(self, stream: Stream, event: ev.Answered) -> None:
        self._questions.answer(event)

    def _steered(self, stream: Stream, event: ev.Steered) -> None:
        notice = Notice(f"Not yet delivered: {event.text}", "note")
        self._undelivered[stream, event.message_id] = notice
        self._notice(stream, notice)

    def _warned(self, stream: Stream, event: ev.Warned) -> None:
        self._notice(stream, Notice(event.warning, "warning", traceback=event.traceback))

    def _notice(self, stream: Stream, notice: Notice) -> None:
        notice.given_at = self.clock.count
        stream.transcript.items.append(notice)
        self.changes.items[notice] = stream
        if notice.level == "error":
            self._failed(stream, None)

    def _failed(self, stream: Stream, entry: Entry | None) -> None:
        self.first_error = self.first_error or (stream, entry)


def _handed_back(update: ev.StateUpdated) -> str:
    if update.values:
        return as_text(update.values)
    return update.messages[-1].text if update.messages else ""


_NO_SIGN_OF_LIFE = (ev.ChildEnded, ev.ChildDiscarded, ev.RunEnded, ev.Steered, ev.Recapped)
_ENDING_OF: dict[ev.Outcome, ev.Ending] = {
    "success": "complete",
    "error": "failed",
    "aborted": "lost",
}
_HANDLERS: dict[type[ev.Event], Callable[[RunView, Stream, Any], None]] = {
    ev.RunStarted: RunView._run_started,
    ev.RunEnded: RunView._run_ended,
    ev.Delta: RunView._delta,
    ev.DeltasEnded: RunView._deltas_ended,
    ev.MessageDone: RunView._message_done,
    ev.MessageRetracted: RunView._message_retracted,
    ev.MessageMoved: RunView._message_moved,
    ev.StateSynced: RunView._state_synced,
    ev.StateUpdated: RunView._state_updated,
    ev.Recapped: RunView._recapped,
    ev.Spent: RunView._spent,
    ev.Forked: RunView._forked,
    ev.ChildMoved: RunView._child_moved,
    ev.ChildStarted: RunView._child_started,
    ev.ChildEnded: RunView._child_ended,
    ev.ChildDiscarded: RunView._child_discarded,
    ev.Joined: RunView._joined,
    ev.Drifted: RunView._drifted,
    ev.Directed: RunView._unseen,
    ev.Stored: RunView._unseen,
    ev.Idled: RunView._unseen,
    ev.AgentCreated: RunView._unseen,
    ev.AgentDeleted: RunView._agent_deleted,
    ev.Answered: RunView._answered,
    ev.Steered: RunView._steered,
    ev.ModelCalled: RunView._model_called,
    ev.Progress: RunView._progress,
    ev.Asked: RunView._asked,
    ev.Warned: RunView._warned,
}
