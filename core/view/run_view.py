"""The fold over events that live runs, replays and headless output all share."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch
from agent_cockpit.core.classifier import classify
from agent_cockpit.core.messages import Usage
from agent_cockpit.core.view.attribution import Attribution
from agent_cockpit.core.view.causes import cause_of
from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.children import Children
from agent_cockpit.core.view.clock import Clock, Moment
from agent_cockpit.core.view.facts import Facts
from agent_cockpit.core.view.inferred_ends import InferredEnds
from agent_cockpit.core.view.messages import Messages
from agent_cockpit.core.view.questions import OpenQuestion, Questions
from agent_cockpit.core.view.requests import Requests
from agent_cockpit.core.view.rewinds import set_aside
from agent_cockpit.core.view.spending import Spending
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Entry, Notice


class Place(NamedTuple):
    stream: Stream
    entry: Entry | None


class RunView:
    """A RunView is all that a thread's events add up to: transcripts, children, state and usage.

    `apply` asks the classifier whose an event is, and hands it to the part that it concerns.
    """

    def __init__(self, transcript_nodes: Collection[str] = ()) -> None:
        self.transcript_nodes = transcript_nodes
        self.parent = Stream()
        self.clock = Clock()
        self.changes = Changes()
        self.facts = Facts(self.clock)
        self.children = Children(self.parent, self.clock, self.changes, self.facts)
        self.requests = Requests()
        self.running = False
        self.run_began = Moment()
        self.outcome: ev.Outcome | None = None
        """How the last run ended; None before the first and during any."""
        self.error: str | None = None
        self.first_error: Place | None = None
        """Where a tool, a child or a run first failed."""
        self.cast: dict[str, int] = {}
        """Agents' names, numbered as they first appear."""
        self.advice: dict[str, str] = {}
        """By the id of a rule, what the thread's source advises."""
        self._questions = Questions(self.children, self.changes)
        self._attribution = Attribution(self.children, self.changes)
        self._spending = Spending()
        self._messages = Messages(
            self.clock,
            self.changes,
            self.facts,
            self._attribution,
            self._spending,
            transcript_nodes,
        )
        self._inferred_ends = InferredEnds(self.parent, self.clock, self.children, self._messages)
        self._undelivered: dict[tuple[Stream, str], Notice] = {}
        """By stream and message id, what stands in for a message that waits to be delivered."""

    @property
    def pending(self) -> dict[str, OpenQuestion]:
        """The open questions, by id."""
        return self._questions.pending

    @property
    def usage(self) -> Usage | None:
        """Of the whole thread, children included."""
        return self.parent.subtree_usage

    @property
    def run_usage(self) -> Usage | None:
        """Of the last run alone, across its resumptions."""
        return self._spending.of_last_run

    @property
    def top_level_nodes(self) -> Collection[str]:
        return self._messages.nodes_heard

    def streams(self) -> list[Stream]:
        return [self.parent, *self.children.all]

    def apply(self, event: ev.Event) -> None:
        clock = self.clock
        clock.count += 1
        if event.time is not None:
            clock.now = event.time
        branch = classify(event)
        child = None if branch is None else self._child_for(branch, event)
        if event.author is not None and event.author not in self.cast:
            self.cast[event.author] = len(self.cast)
        _HANDLERS[type(event)](self, child or self.parent, event)
        if child is not None and child.kind == "tool" and not child.evidence:
            self._attribution.guess(child)

    def _child_for(self, branch: Branch, event: ev.Event) -> Child:
        """The child on this branch, made or reopened if need be."""
        child = self.children.find(branch)
        if child is None:
            child = self._create_child(branch, event)
        else:
            is_at_work = child.status == "running" and not child.detail
            if not is_at_work and not isinstance(event, _NO_SIGN_OF_LIFE):
                self.children.wake(child)
        child.heard_at = self.clock.count
        child.heard_time = self.clock.now
        return child

    def _create_child(self, branch: Branch, event: ev.Event) -> Child:
        *ancestors, child = self.children.create(branch, event)
        for ancestor in ancestors:
            ancestor.heard_at = self.clock.count
            self._attribution.child_appeared(ancestor)
            self._attribution.guess(ancestor)
        # Its own call is guessed after the event, which may name it.
        self._attribution.child_appeared(child)
        for segment in branch:
            self.cast.setdefault(segment.name, len(self.cast))
        if not isinstance(event, ev.AgentCreated):
            self.children.wake(child)
        return child

    # Runs

    def _run_started(self, stream: Stream, event: ev.RunStarted) -> None:
        if isinstance(stream, Child):
            return
        if self.running and event.taken_over_by:
            self._notice(stream, Notice(f"A worker died. {event.taken_over_by} took over.", "note"))
            return
        if self.running:
            self._end_run("aborted", ev.CUT_OFF)
        self.running = True
        self.outcome = None
        self.error = None
        self.advice.update(event.advice)
        stream.agent_name = event.author
        self._inferred_ends.run_started()
        self._messages.hidden_nodes = event.hidden
        # A question that was not answered is asked again.
        self._questions.drop(keep_answerable=False)
        self.children.run_is_resumed = event.resumed
        if not event.resumed:
            self._spending.start_run()
            self.run_began = self.clock.moment()
        self.children.take_up_calls(stream)

    def _run_ended(self, stream: Stream, event: ev.RunEnded) -> None:
        if isinstance(stream, Child):
            return  # No child's event is evidence that the run has ended.
        if event.outcome:
            self._end_run(event.outcome, event.error)
        else:
            verdict = self._inferred_ends.judge_run()
            self._end_run(verdict.outcome, verdict.error)

    def _end_run(self, outcome: ev.Outcome, error: str | None) -> None:
        self.running = False
        self.outcome = outcome
        self.error = error
        if outcome == "interrupted":
            return  # A pause leaves everything as it is.
        self._questions.drop(keep_answerable=outcome != "success")
        ending = "cancelled" if error == ev.CANCELLED else _ENDING_OF[outcome]
        for child in list(self.children.running):
            if child.status == "running":  # It may just have ended with one above it.
                self.children.settle(child, ending, error or "", why="The run ended first")
        self.children.fall_silent(self.parent, whole=outcome == "success")
        if error:
            self._notice(self.parent, Notice(error, "error" if outcome == "error" else "warning"))

    def _forked(self, stream: Stream, event: ev.Forked) -> None:
        set_aside(self.children, self.changes, stream, event)

    # Messages

    def _delta(self, stream: Stream, event: ev.Delta) -> None:
        if event.message_id not in stream.transcript.by_id:
            self._began_to_speak(stream, event, event.superstep)
        elif stream is self.parent:
            self._inferred_ends.signs.spoke_at = self.clock.count
        self._messages.add_delta(stream, event)

    def _began_to_speak(self, stream: Stream, event: ev.Event, superstep: int | None) -> None:
        self._inferred_ends.began_to_speak(stream, event, superstep)
        if stream is self.parent and event.node and event.author != event.node:
            stream.agent_name = event.author

    def _deltas_ended(self, stream: Stream, event: ev.DeltasEnded) -> None:
        self._messages.end_deltas(stream, event)

    def _message_done(self, stream: Stream, event: ev.MessageDone) -> None:
        message = event.message
        if message.role != "user" and message.id not in stream.transcript.by_id:
            self._began_to_speak(stream, event, None)
        stand_in = self._undelivered.pop((stream, message.id), None)
        if stand_in:
            stream.transcript.unlist(stand_in)
        self._messages.put(stream, event, message, event.invocation)
        if message.failed:
            self._note_failure(stream, stream.transcript.by_id.get(message.id))

    def _message_retracted(self, stream: Stream, event: ev.MessageRetracted) -> None:
        self._messages.take_out(stream, event.message_id)

    def _message_moved(self, stream: Stream, event: ev.MessageMoved) -> None:
        former = self.children.find(event.source) if event.source else self.parent
        if former is None:
            return
        entry = self._messages.take_out(former, event.message_id)
        if entry:
            entry.cause = cause_of(event)
            self._messages.adopt(stream, entry)

    def _spent(self, stream: Stream, event: ev.Spent) -> None:
        if event.usage:
            self._spending.spend(stream, event.usage)

    # State

    def _state_synced(self, stream: Stream, event: ev.StateSynced) -> None:
        self._inferred_ends.state_came_whole(stream)
        self._messages.sync(stream, event, event.messages)
        if isinstance(stream, Child) and not stream.synced_at:
            stream.inputs = _inputs_in(event)
            self._attribution.guess(stream)
        stream.state = dict(event.values)
        stream.synced_at = self.clock.count
        self.changes.states[stream] = None

    def _state_updated(self, stream: Stream, event: ev.StateUpdated) -> None:
        if event.node:
            self._inferred_ends.node_finished(stream, event.node, event)
        self._messages.sync(stream, event, event.messages)
        for key, value in event.values.items():
            # A reducer may merge a collection in ways that only the next whole state shows.
            if stream.synced_at and isinstance(stream.state.get(key), list | dict):
                continue
            stream.state[key] = value
        self.changes.states[stream] = None

    def _recapped(self, stream: Stream, event: ev.Recapped) -> None:
        self._messages.sync(stream, event, event.messages)
        if event.values is not None:
            stream.state = dict(event.values)
            self.changes.states[stream] = None

    # Children

    def _child_started(self, stream: Stream, event: ev.ChildStarted) -> None:
        if not isinstance(stream, Child):
            return
        if not stream.agent_name:
            stream.agent_name = event.name
        self.children.note_change(stream)
        if event.call_id:
            self._attribution.child_named_call(stream, event.call_id)

    def _child_moved(self, stream: Stream, event: ev.ChildMoved) -> None:
        if not isinstance(stream, Child) or not event.parent:
            return
        owner = self._child_for(event.parent, event)
        if not self.children.can_move(stream, owner):
            return
        self._attribution.forget(stream)
        self.children.move(stream, owner)
        self._attribution.child_appeared(stream)

    def _child_ended(self, stream: Stream, event: ev.ChildEnded) -> None:
        if not isinstance(stream, Child):
            return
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
        top = self.children.find(event.target)
        if top is None:
            return
        gone = self.children.remove(top)
        self._spending.refund(gone)
        deleted = set(gone)
        self._questions.drop_those_of(deleted)
        self.requests.drop_those_of(deleted)
        self.facts.drop_those_of(deleted)

    def _progress(self, stream: Stream, event: ev.Progress) -> None:
        if event.note:
            stream.note = event.note
        if event.worker:
            stream.worker = event.worker
        if event.queued and isinstance(stream, Child):
            self.children.set_status(stream, "running", "queued")

    # What models were sent

    def _model_called(self, stream: Stream, event: ev.ModelCalled) -> None:
        request = self.requests.add(stream, event, self.clock.count)
        self.facts.requested(request)
        stream.note = "waiting for the model"

    def _joined(self, stream: Stream, event: ev.Joined) -> None:
        self.facts.joined(event.group)
        self.requests.publish(event.findings)

    def _drifted(self, stream: Stream, event: ev.Drifted) -> None:
        if isinstance(stream, Child):
            self.facts.drifted(stream, event)

    # Questions and notices

    def _asked(self, stream: Stream, event: ev.Asked) -> None:
        self._inferred_ends.asked(stream)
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
            self._note_failure(stream, None)

    def _note_failure(self, stream: Stream, entry: Entry | None) -> None:
        if self.first_error is None:
            self.first_error = Place(stream, entry)

    def _pass_over(self, stream: Stream, event: ev.Event) -> None:
        """These are the engine's, and never enter a transcript."""


def _inputs_in(first_state: ev.StateSynced) -> tuple[str, ...]:
    texts = [message.text for message in first_state.messages if message.role == "user"]
    texts += [value for value in first_state.values.values() if isinstance(value, str)]
    return tuple(text.strip() for text in texts)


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
    ev.Directed: RunView._pass_over,
    ev.MessagesRemoved: RunView._pass_over,
    ev.CallFailed: RunView._pass_over,
    ev.CallLeftToClient: RunView._pass_over,
    ev.ArtifactSaved: RunView._pass_over,
    ev.VisitStarted: RunView._pass_over,
    ev.VisitEnded: RunView._pass_over,
    ev.ModelEnded: RunView._pass_over,
    ev.Stored: RunView._pass_over,
    ev.Idled: RunView._pass_over,
    ev.AgentCreated: RunView._pass_over,
    ev.AgentDeleted: RunView._agent_deleted,
    ev.Answered: RunView._answered,
    ev.Steered: RunView._steered,
    ev.ModelCalled: RunView._model_called,
    ev.Progress: RunView._progress,
    ev.Asked: RunView._asked,
    ev.Warned: RunView._warned,
}
