"""The fold over events that live runs, replays and headless output all share."""

from collections.abc import Callable, Collection
from typing import Any

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch
from agent_cockpit.core.classifier import classify
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Usage
from agent_cockpit.core.text.display import counted
from agent_cockpit.core.view.attribution import Attribution
from agent_cockpit.core.view.calls import Calls
from agent_cockpit.core.view.causes import cause_of
from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.children import Children
from agent_cockpit.core.view.clock import Clock, Moment
from agent_cockpit.core.view.facts import Artifact, Facts, RunBoundary, ToolRun
from agent_cockpit.core.view.fork import ForkFacts
from agent_cockpit.core.view.inferred_ends import InferredEnds
from agent_cockpit.core.view.messages import Messages
from agent_cockpit.core.view.model_calls import ModelCalls
from agent_cockpit.core.view.notices import Notices, Place
from agent_cockpit.core.view.questions import OpenQuestion, Questions
from agent_cockpit.core.view.requests import Requests
from agent_cockpit.core.view.rewinds import set_aside
from agent_cockpit.core.view.runs import Run
from agent_cockpit.core.view.spending import Spending
from agent_cockpit.core.view.state import States
from agent_cockpit.core.view.streams import Child, Stream, Visit, Write
from agent_cockpit.core.view.transcript import Notice
from agent_cockpit.core.view.visits import Visits

_WHY_IT_ENDED: dict[ev.Ending, str] = {
    "complete": "The record has its own end: it finished its work, and handed back its result",
    "failed": "The record has its own end: it stopped on an error",
    "cancelled": "The record has its own end: it was stopped before it had finished",
    "lost": "Its record breaks off while it was still working",
}


class RunView:
    """A RunView is all that a thread's events add up to: transcripts, children, state and usage.

    `apply` asks the classifier whose an event is, and hands it to the part that it concerns.
    """

    def __init__(self, transcript_nodes: Collection[str] = ()) -> None:
        self.transcript_nodes = transcript_nodes
        self._start_empty()

    def _start_empty(self) -> None:
        self.parent = Stream()
        self.clock = Clock()
        self.changes = Changes()
        self.facts = Facts(self.clock)
        self.visits = Visits(self.clock, self.changes, self.facts)
        self.children = Children(self.parent, self.clock, self.changes, self.facts, self.visits)
        self.spending = Spending()
        self.requests = Requests()
        self.fork = ForkFacts()
        self.artifacts: list[Artifact] = []
        self.runs: list[Run] = []
        self.running = False
        self.run_began = Moment()
        self.outcome: ev.Outcome | None = None
        """How the last run ended; None before the first and during any."""
        self.error: str | None = None
        self.given_output: Json = None
        """The last run's answer as data, if its source gave one."""
        self.cast: dict[str, int] = {}
        """Agents' names, numbered as they first appear."""
        self.advice: dict[str, str] = {}
        """By the id of a rule, what the thread's source advises."""
        self._questions = Questions(self.children, self.changes, self.facts)
        self._attribution = Attribution(self.children, self.changes)
        self._notices = Notices(self.clock, self.changes)
        self._calls = Calls(self.clock, self.changes, self.facts, self.children)
        self._states = States(self.clock, self.changes, self.facts, self.visits)
        self._messages = Messages(
            self.clock,
            self.changes,
            self.facts,
            self._attribution,
            self.spending,
            self.visits,
            self.transcript_nodes,
        )
        self._inferred_ends = InferredEnds(
            self.parent, self.clock, self.children, self._messages, self.visits
        )
        self._model_calls = ModelCalls(
            self.clock,
            self.facts,
            self.requests,
            self.spending,
            self.visits,
            self._messages,
            self._notices,
        )

    @property
    def first_error(self) -> Place | None:
        """Where a tool, a child or a run first failed."""
        return self._notices.first_error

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
        return self.spending.of_last_run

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
        if child is not None and child.kind == "tool":
            self._attribution.heard_from(child)

    def _child_for(self, branch: Branch, event: ev.Event) -> Child:
        """The child on this branch, made or reopened if need be."""
        child = self.children.find(branch)
        if child is None:
            child = self._create_child(branch, event)
        else:
            is_at_work = child.status == "running" and not child.detail
            if not is_at_work and self._is_sign_of_life(child, event):
                self.children.wake(child)
            if self.children.passed_over and not isinstance(event, ev.Recapped):
                self.children.go_on_with(child)
        child.heard_at = self.clock.count
        child.heard_time = self.clock.now
        return child

    def _is_sign_of_life(self, child: Child, event: ev.Event) -> bool:
        if isinstance(event, ev.ModelCalled):
            return not self._model_calls.is_late(child, event)
        return not isinstance(event, _NO_SIGN_OF_LIFE)

    def _stream_at(self, branch: Branch, event: ev.Event) -> Stream:
        """For a branch that an event only mentions, which wakes nobody."""
        if not branch:
            return self.parent
        return self.children.find(branch) or self._child_for(branch, event)

    def _create_child(self, branch: Branch, event: ev.Event) -> Child:
        *ancestors, child = self.children.create(branch, event)
        for ancestor in ancestors:
            ancestor.heard_at = self.clock.count
            self._attribution.child_appeared(ancestor)
            self._attribution.guess(ancestor)
        # Its own call is guessed after the event, which may name it.
        self._attribution.child_appeared(child)
        if self.children.passed_over:
            self.children.go_on_with(child)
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
            self._notices.give(
                stream, Notice(f"A worker died. {event.taken_over_by} took over.", "note")
            )
            return
        if self.running:
            self._end_run("aborted", ev.CUT_OFF)
        self.running = True
        self.outcome = None
        self.error = None
        self._notices.start_run()
        self.advice.update(event.advice)
        stream.agent_name = event.author
        self._inferred_ends.run_started()
        self._attribution.run_started()
        self._messages.hidden_nodes = event.hidden
        # A question that was not answered is asked again.
        self._questions.drop(keep_answerable=False)
        self._calls.go_on()
        self.visits.run_started(resumed=event.resumed)
        self.children.run_is_resumed = event.resumed
        if not event.resumed:
            self._start_turn()
        self.children.take_up_calls(stream)
        run = Run(len(self.runs) + 1, self.clock.moment(), event.resumed)
        self.runs.append(run)
        self.facts.occurrences.add(RunBoundary(stream, self.clock.count, run, is_end=False))

    def _start_turn(self) -> None:
        self.run_began = self.clock.moment()
        self.spending.start_run()
        self._states.start_turn()
        self.children.passed_over = dict(self.children.running)

    def _run_ended(self, stream: Stream, event: ev.RunEnded) -> None:
        if isinstance(stream, Child):
            return  # No child's event is evidence that the run has ended.
        self.given_output = event.output
        if event.outcome:
            self._end_run(event.outcome, event.error)
        else:
            verdict = self._inferred_ends.judge_run()
            self._end_run(verdict.outcome, verdict.error)

    def _end_run(self, outcome: ev.Outcome, error: str | None) -> None:
        self.running = False
        self.outcome = outcome
        self.error = error
        self.spending.end_run()
        self.children.cancel_passed_over()
        self.visits.cancel_passed_over(before=self.run_began.number)
        if outcome == "interrupted":
            self.visits.run_paused()
            self._calls.pause([self.parent, *self.children.running])
        else:
            self._end_all_that_runs(outcome, error)
        self._record_end_of_run()

    def _record_end_of_run(self) -> None:
        if not self.runs:  # A stream may have been joined after its start.
            self.runs.append(Run(1, Moment(), resumed=False))
        run = self.runs[-1]
        run.ended = self.clock.moment()
        run.outcome = self.outcome
        run.error = self.error
        self.facts.occurrences.add(RunBoundary(self.parent, self.clock.count, run, is_end=True))

    def _end_all_that_runs(self, outcome: ev.Outcome, error: str | None) -> None:
        self._calls.go_on()
        self._questions.drop(keep_answerable=outcome != "success")
        ending = "cancelled" if error == ev.CANCELLED else _ENDING_OF[outcome]
        for child in list(self.children.running):
            if child.status == "running":  # It may just have ended with one above it.
                self.children.settle(child, ending, error or "", why="The run ended first")
        self.children.fall_silent(self.parent, whole=outcome == "success")
        self.visits.end_those_of(self.parent, ending, error or "")
        if error and outcome == "error":
            self._notices.ended_by(self.parent, error)
        elif error:
            self._notices.give(self.parent, Notice(error, "warning"))

    def _retold(self, stream: Stream, event: ev.Retold) -> None:
        self._start_empty()

    def _forked(self, stream: Stream, event: ev.Forked) -> None:
        set_aside(self.children, self._messages, self.changes, stream, event)

    def _forked_from(self, stream: Stream, event: ev.ForkedFrom) -> None:
        self.fork.forked(event)

    def _reused(self, stream: Stream, event: ev.Reused) -> None:
        self.fork.reused(event)

    def _edited(self, stream: Stream, event: ev.Edited) -> None:
        self.fork.edited(event)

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
        if message.role in ("assistant", "tool") and message.id not in stream.transcript.by_id:
            self._began_to_speak(stream, event, None)
        self._notices.delivered(stream, message.id)
        self._messages.put(stream, event, message, event.invocation)
        provenance = self.fork.provenance.get(message.id)
        if provenance and message.id in stream.transcript.by_id:
            stream.transcript.by_id[message.id].provenance = provenance
        if message.failed:
            self._notices.note_failure(stream, stream.transcript.by_id.get(message.id))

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

    def _messages_removed(self, stream: Stream, event: ev.MessagesRemoved) -> None:
        for id in event.message_ids:
            entry = stream.transcript.by_id.get(id)
            if entry:
                self._messages.remove(stream, entry, event.why)

    def _shortened(self, stream: Stream, event: ev.Shortened) -> None:
        removed = ev.MessagesRemoved(message_ids=event.summarized, why="summarized")
        self._messages_removed(stream, removed)
        done = []
        if event.cuts:
            done.append(f"{counted(len(event.cuts), 'message')} trimmed")
        if event.summarized:
            done.append(f"{counted(len(event.summarized), 'message')} summarized")
        text = f"Shortened to fit the context window of {event.author}: {' and '.join(done)}."
        self._notices.give(stream, Notice(text, "warning"))

    def _artifact_saved(self, stream: Stream, event: ev.ArtifactSaved) -> None:
        visit = self._visit_of(stream, event)
        at = self.clock.count
        artifact = Artifact(stream, at, event.name, event.version, event.author, visit)
        self.artifacts.append(artifact)
        self.facts.occurrences.add(artifact)
        text = f"{event.author or 'An agent'} saved the artifact {event.name}"
        if event.version is not None:
            text += f" (version {event.version})"
        self._notices.give(stream, Notice(f"{text}.", "note"))

    # Calls

    def _call_failed(self, stream: Stream, event: ev.CallFailed) -> None:
        call = self._calls.fail(stream, event)
        tool = call.request.name if call else "A tool"
        self._notices.raised(stream, event.error, by=tool)

    def _tool_ran(self, stream: Stream, event: ev.ToolRan) -> None:
        visit = self._visit_of(stream, event)
        self.facts.occurrences.add(ToolRun(stream, self.clock.count, event, visit))

    def _call_left_to_client(self, stream: Stream, event: ev.CallLeftToClient) -> None:
        self._calls.leave_to_client(stream, event)

    def _directed(self, stream: Stream, event: ev.Directed) -> None:
        if event.action == "transfer":
            self._calls.hand_over(stream, event)

    # Visits

    def _visit_started(self, stream: Stream, event: ev.VisitStarted) -> None:
        self.visits.start(stream, event)

    def _visit_ended(self, stream: Stream, event: ev.VisitEnded) -> None:
        visit = self.visits.end(event)
        if visit is None:
            return
        holder = visit.stream if event.holder is None else self._stream_at(event.holder, event)
        self._states.visit_wrote(holder, visit, event)
        if event.ending == "failed" and event.error:
            self._notices.ended_by(visit.stream, event.error, visit.name)

    def _visit_of(self, stream: Stream, event: ev.Event) -> Visit | None:
        return self.visits.owner_of(stream, event.node, event.author)

    # State

    def _state_synced(self, stream: Stream, event: ev.StateSynced) -> None:
        self._inferred_ends.state_came_whole(stream)
        self._messages.sync(stream, event, event.messages)
        if isinstance(stream, Child) and not stream.synced_at:
            stream.inputs = _inputs_in(event)
            self._attribution.guess(stream)
        self._states.set_whole(stream, event.values)
        stream.synced_at = self.clock.count

    def _state_updated(self, stream: Stream, event: ev.StateUpdated) -> None:
        if event.node:
            self._inferred_ends.node_finished(stream, event.node, event)
        self._messages.sync(stream, event, event.messages)
        if event.joined is not None:
            self._states.join(stream, event.values, self._writes_of_arms(event.joined))
            return
        writer = stream if event.writer is None else self._stream_at(event.writer, event)
        self._states.update(stream, writer, event)

    def _state_patched(self, stream: Stream, event: ev.StatePatched) -> None:
        writer = stream if event.writer is None else self._stream_at(event.writer, event)
        self._states.patch(stream, writer, event)

    def _writes_of_arms(self, arms_by_key: dict[str, tuple[Branch, ...]]) -> list[Write]:
        writes = []
        for key, branches in arms_by_key.items():
            for branch in branches:
                arm = self.children.find(branch)
                if arm and key in arm.last_writes:
                    writes.append(arm.last_writes[key])
        return writes

    def _recapped(self, stream: Stream, event: ev.Recapped) -> None:
        self._messages.sync(stream, event, event.messages)
        if event.values is not None:
            self._states.set_whole(stream, event.values)

    # Children

    def _child_started(self, stream: Stream, event: ev.ChildStarted) -> None:
        if not isinstance(stream, Child):
            return
        if not stream.agent_name:
            stream.agent_name = event.name
        if event.kind and stream.kind in ("branch", "subgraph"):
            stream.kind = event.kind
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
        self.children.settle(stream, event.ending, event.result, why=_WHY_IT_ENDED[event.ending])
        if event.ending == "failed":
            stream.has_failed_itself = True
            self._notices.ended_by(stream, event.result)

    def _child_discarded(self, stream: Stream, event: ev.ChildDiscarded) -> None:
        self.children.fall_silent(stream, whole=False)
        what = "Retried by you, from the start." if event.retried else "Stopped by you."
        self._notices.give(stream, Notice(f"{what} No agent sees the work above.", "note"))

    def _agent_deleted(self, stream: Stream, event: ev.AgentDeleted) -> None:
        top = self.children.find(event.target)
        if top is None:
            return
        gone = self.children.remove(top)
        self.spending.refund(gone)
        deleted = set(gone)
        self._questions.drop_those_of(deleted)
        self.requests.drop_those_of(deleted)
        self.facts.drop_those_of(deleted)
        self.visits.drop_those_of(deleted)
        self._states.drop_those_of(deleted)
        self.artifacts = [each for each in self.artifacts if each.stream not in deleted]

    def _progress(self, stream: Stream, event: ev.Progress) -> None:
        if event.note:
            stream.note = event.note
        if event.worker:
            stream.worker = event.worker
        if event.queued and isinstance(stream, Child):
            self.children.set_status(stream, "running", "queued")

    # What models were sent

    def _model_called(self, stream: Stream, event: ev.ModelCalled) -> None:
        self._model_calls.called(stream, event)

    def _model_ended(self, stream: Stream, event: ev.ModelEnded) -> None:
        self._model_calls.ended(stream, event)

    def _spent(self, stream: Stream, event: ev.Spent) -> None:
        self._model_calls.spent(stream, event)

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
        self._notices.await_delivery(stream, event)

    def _warned(self, stream: Stream, event: ev.Warned) -> None:
        self._notices.give(stream, Notice(event.warning, "warning", traceback=event.traceback))

    def _pass_over(self, stream: Stream, event: ev.Event) -> None:
        """These are the engine's or a client's, and never enter a transcript."""


def _inputs_in(first_state: ev.StateSynced) -> tuple[str, ...]:
    texts = [message.text for message in first_state.messages if message.role == "user"]
    texts += [value for value in first_state.values.values() if isinstance(value, str)]
    return tuple(text.strip() for text in texts)


_NO_SIGN_OF_LIFE = (
    ev.ChildEnded,
    ev.ChildDiscarded,
    ev.RunEnded,
    ev.Steered,
    ev.Recapped,
    ev.VisitEnded,
    ev.ModelEnded,
    ev.MessagesRemoved,
    ev.CallFailed,
    ev.CallLeftToClient,
    ev.ArtifactSaved,
    ev.Spent,
    ev.ToolRan,
)
_ENDING_OF: dict[ev.Outcome, ev.Ending] = {
    "success": "complete",
    "error": "failed",
    "aborted": "lost",
}
_HANDLERS: dict[type[ev.Event], Callable[[RunView, Stream, Any], None]] = {
    ev.RunStarted: RunView._run_started,
    ev.RunEnded: RunView._run_ended,
    ev.Retold: RunView._retold,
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
    ev.ForkedFrom: RunView._forked_from,
    ev.Reused: RunView._reused,
    ev.Edited: RunView._edited,
    ev.ChildMoved: RunView._child_moved,
    ev.ChildStarted: RunView._child_started,
    ev.ChildEnded: RunView._child_ended,
    ev.ChildDiscarded: RunView._child_discarded,
    ev.Joined: RunView._joined,
    ev.Drifted: RunView._drifted,
    ev.Directed: RunView._directed,
    ev.MessagesRemoved: RunView._messages_removed,
    ev.Shortened: RunView._shortened,
    ev.CallFailed: RunView._call_failed,
    ev.CallLeftToClient: RunView._call_left_to_client,
    ev.ArtifactSaved: RunView._artifact_saved,
    ev.VisitStarted: RunView._visit_started,
    ev.VisitEnded: RunView._visit_ended,
    ev.ModelEnded: RunView._model_ended,
    ev.ToolRan: RunView._tool_ran,
    ev.StatePatched: RunView._state_patched,
    ev.Remembered: RunView._pass_over,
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
