"""Turns AG-UI's events into Cockpit's."""

from collections.abc import Callable, Iterable

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Message
from agent_cockpit.core.sources.ag_ui import interrupts, schema, usage
from agent_cockpit.core.sources.ag_ui.calls import Calls, KnownCall
from agent_cockpit.core.sources.ag_ui.conformance import Conformance
from agent_cockpit.core.sources.ag_ui.graph import GraphEvents
from agent_cockpit.core.sources.ag_ui.memory import Memory
from agent_cockpit.core.sources.ag_ui.messages import identified, read_message
from agent_cockpit.core.sources.ag_ui.owners import Owners
from agent_cockpit.core.sources.ag_ui.raw import is_langgraph_event
from agent_cockpit.core.sources.ag_ui.snapshots import Snapshots
from agent_cockpit.core.sources.ag_ui.state import Activities, SharedState, holds_langchain_messages
from agent_cockpit.core.sources.ag_ui.steps import HandOvers, Steps
from agent_cockpit.core.sources.ag_ui.streaming import KINDS, PHASES, MessageStreams
from agent_cockpit.core.sources.ag_ui.violations import Violations
from agent_cockpit.core.sources.decoding.decoder import Decoder, Events, Packet, on_branch
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    mapping,
    mappings,
    nested,
    seconds,
    string,
    strings,
)

_STREAMING = {
    f"{family}_{phase}": (kind, phase) for family, kind in KINDS.items() for phase in PHASES
}
"""By the type of an event, what it streams and in which phase."""
_VISIT_ENDINGS: dict[ev.Outcome, ev.VisitEnding] = {
    "success": "complete",
    "error": "failed",
    "interrupted": "paused",
    "aborted": "complete",
}
"""By the outcome of its run, how a step ended that was finished just before."""


class AgUiDecoder(Decoder):
    """This decoder follows runs and sub-agents, and hands each other event to its reader."""

    SOURCE = "ag-ui"

    def __init__(self, memory: Memory | None = None) -> None:
        """A client gives its `memory`, which is then kept up to date."""
        super().__init__()
        self._memory = memory or Memory(keeps_notes=False)
        self._violations = Violations()
        self._conformance = Conformance(self._violations)
        self._owners = Owners()
        self._calls = Calls()
        self._streams = MessageStreams(self._owners, self._calls, self._memory, self._violations)
        self._snapshots = Snapshots(self._owners, self._calls)
        self._state = SharedState(self._memory, self._violations)
        self._activities = Activities(self._violations)
        self._steps = Steps(self._violations)
        self._hand_overs = HandOvers()
        self._graph = GraphEvents()
        self._is_langgraph = False
        """Whether anything has shown that ag-ui-langgraph is the server."""
        self._hinted_questions: list[ev.Asked] = []
        """Interrupts from CUSTOM events, which count only if nothing better reports them."""
        self._paused = False
        self._is_held_by_langgraph = False
        """Whether the pause is one that only an answer ends, whatever else is sent."""
        self._awaits_start = False
        """Whether a client has begun this run, and the server has yet to."""
        self._last_time: float | None = None

    @staticmethod
    def recognises(packet: Packet) -> bool:
        return string(nested(packet.data, "type")) in schema.EVENTS

    def decode(self, packet: Packet) -> Iterable[ev.Event]:
        kind = string(nested(packet.data, "type"))
        if kind not in schema.EVENTS:
            self.skipped[kind or "not an event"] += 1
            return ()
        time = packet.time or seconds(packet.data.get("timestamp"), per_second=1000)
        self._last_time = time
        origin = ev.Origin(branch=ROOT, time=time, frame=packet.line, raw=packet.text)
        return self._noted(self._read(kind, packet.data, origin))

    def finish(self, cut: str | None = None) -> Iterable[ev.Event]:
        self._conformance.begin_stream()
        return self._noted(self._cut_short(cut))

    # What a client needs.

    def recall(self, event: ev.Event) -> None:
        """Take up a thread from the journal. AG-UI has no way to ask a server for one."""
        self._note(event)
        self._learn(event)
        if isinstance(event, ev.RunEnded):
            self._paused = event.outcome == "interrupted"
            self._calls.end_run()

    def begin(self, request: JsonObject, time: float) -> Iterable[ev.Event]:
        """A client begins its run before the server does. `request` has only the new messages."""
        return self._noted(self._begin_request(request, ev.Origin(branch=ROOT, time=time)))

    # What later events need to know of earlier ones.

    def _noted(self, events: Events) -> Events:
        """With the memory's notes among them, so that the journal never shows what it lacks."""
        for event in events:
            if self._memory.notes:
                yield from self._remembered()
            self._note(event)
            yield event
        if self._memory.notes:
            yield from self._remembered()

    def _remembered(self) -> list[ev.Remembered]:
        remembered = [ev.Remembered(note=note) for note in self._memory.notes]
        self._memory.notes.clear()
        return remembered

    def _note(self, event: ev.Event) -> None:
        self._snapshots.note(event)
        if isinstance(event, ev.Asked):
            self._is_held_by_langgraph = event.form is not None

    def _learn(self, event: ev.Event) -> None:
        """From an event that was not read from AG-UI's own: the journal's, or LangGraph's."""
        self._owners.learn(event.branch)
        messages: tuple[Message, ...] = ()
        if isinstance(event, ev.DeltasEnded):
            self._owners.of_message[event.message_id] = event.branch
            for call in event.tool_calls:
                self._calls.add(KnownCall(call, event.branch, event.message_id))
        elif isinstance(event, ev.MessageDone):
            messages = (event.message,)
        elif isinstance(event, ev.Recapped | ev.StateUpdated | ev.StateSynced):
            messages = event.messages
        self._calls.learn(messages, event.branch)
        for message in messages:
            self._owners.of_message.setdefault(message.id, event.branch)

    # Where runs begin and end.

    def _begin_request(self, request: JsonObject, origin: ev.Origin) -> Events:
        yield from self._begin_run(request, origin)
        self._awaits_start = True
        self._last_time = origin["time"]
        self._memory.add(request["messages"])
        self._memory.leave_unanswered([])
        for raw in request["messages"]:
            if message := read_message(raw):
                sent = ev.MessageDone(
                    **on_branch(origin, self._owners.tagged(raw)), message=message
                )
                self._learn(sent)
                yield sent
        if "state" in request:
            yield self._state.restate(request["state"], origin)

    def _begin_run(self, request: JsonObject | None, origin: ev.Origin) -> Events:
        """`request` is None where the stream does not show it."""
        yield from self._cut_short(None)
        self.in_run = True
        self._hinted_questions = []
        self._violations.begin_run()
        self._graph.begin_run()
        goes_on = request is None or interrupts.is_answer(request) or self._is_held_by_langgraph
        yield ev.RunStarted(time=origin["time"], resumed=self._paused and goes_on)

    def _cut_short(self, why: str | None) -> Events:
        if self.in_run:
            origin = ev.Origin(branch=ROOT, time=self._last_time)
            why = why or "The stream stopped before the run had ended."
            yield from self._end("aborted", why, origin)

    def _end(
        self, outcome: ev.Outcome, error: str | None, origin: ev.Origin, result: Json = None
    ) -> Events:
        self.in_run = False
        self._awaits_start = False
        self._paused = outcome == "interrupted"
        self._streams.abandon_all()
        self._calls.end_run()
        self._hand_overs.end_run()
        if self._is_langgraph:
            # It keeps its own history, and adds any message with an id that it does not have.
            self._memory.drop_unconfirmed()
        yield from self._steps.end_run(
            _VISIT_ENDINGS[outcome], error if outcome == "error" else None
        )
        yield from self._violations.take(origin)
        yield ev.RunEnded(outcome=outcome, error=error, output=result, time=origin["time"])

    def _run_started(self, event: JsonObject, origin: ev.Origin) -> Events:
        self.thread = self.thread or string(event.get("threadId"))
        if self._awaits_start:
            self._awaits_start = False
            return  # If it repeats the input, that is what the client already holds.
        request = mapping(event.get("input"))
        yield from self._begin_run(request or None, origin)
        if isinstance(request.get("messages"), list):
            yield from self._messages_snapshot(request, origin)
        if "state" in request:
            yield self._state.restate(request["state"], origin)

    def _run_finished(self, event: JsonObject, origin: ev.Origin) -> Events:
        yield from self._streams.close_chunks(origin)
        yield from self._spent(event, origin)
        outcome = mapping(event.get("outcome"))
        self._steps.check_all_ended()
        self._streams.check_all_ended()
        if outcome.get("type") == "cancelled":
            yield from self._end("aborted", ev.CANCELLED, origin)
            return
        yield from self._streams.close_all(origin)
        questions = self._questions(outcome, origin)
        yield from questions
        if questions or self._graph.has_asked or outcome.get("type") == "interrupt":
            yield from self._end("interrupted", None, origin)
        elif event.get("outcome") is not None and not outcome:
            yield from self._end("aborted", "The server did not say how the run ended.", origin)
        else:
            yield from self._left_undone(strings(outcome.get("pendingToolCallIds")), origin)
            yield from self._end("success", None, origin, event.get("result"))

    def _run_failed(self, event: JsonObject, origin: ev.Origin) -> Events:
        yield from self._streams.close_chunks(origin)
        yield from self._spent(event, origin)
        yield from self._end("error", _error_text(event), origin)

    def _spent(self, event: JsonObject, origin: ev.Origin) -> Events:
        entries = mappings(event.get("usage"))
        if self._graph.is_heard:
            return usage.spent_out_of_sight(entries, self._graph.counted, origin)
        return usage.spent(entries, origin)

    def _questions(self, outcome: JsonObject, origin: ev.Origin) -> list[ev.Asked]:
        questions = []
        for interrupt in mappings(outcome.get("interrupts")):
            known = self._calls.get(string(interrupt.get("toolCallId")))
            call = known.call if known else None
            asker = known.branch if known else self._owners.tagged(interrupt)
            questions += interrupts.questions(interrupt, call, on_branch(origin, asker))
        if questions or self._graph.has_asked:
            return questions
        return self._hinted_questions

    def _left_undone(self, pending_ids: list[str], origin: ev.Origin) -> Events:
        """The sub-agents and the calls that a run leaves without an end, though it succeeds."""
        if not self._graph.is_heard:
            for tag in self._conformance.active_subagents:
                of_child = on_branch(origin, self._owners.tagged({"subagentRunId": tag}))
                yield ev.ChildEnded(**of_child, ending="lost", result="Its end was never reported.")
        self._memory.leave_unanswered(pending_ids)
        left = [known for id in pending_ids if (known := self._calls.get(id))]
        if not pending_ids:  # A server need not list them.
            left = self._calls.left_waiting()
            if self._graph.is_heard:
                left = [known for known in left if known.call.name in self._graph.offered_tools]
        for known in left:
            yield ev.CallLeftToClient(**on_branch(origin, known.branch), call_id=known.call.id)

    # What each type of event says.

    def _read(self, kind: str, unchecked: JsonObject, origin: ev.Origin) -> Events:
        event = self._conformance.checked(kind, unchecked)
        # An error may follow the end of its run.
        if not self.in_run and kind not in ("RUN_STARTED", "RUN_ERROR"):
            yield from self._begin_run(None, origin)
        if kind in _STREAMING:
            yield from self._streamed(kind, event, origin)
        else:
            yield from _READERS[kind](self, event, origin)
        if self._violations.waiting:
            yield from self._violations.take(origin)

    def _streamed(self, kind: str, event: JsonObject, origin: ev.Origin) -> Events:
        if self._graph.is_heard and not _is_emitted_by_hand(event):
            return
        streamed, phase = _STREAMING[kind]
        if name := string(event.get("name")):
            of_speaker = on_branch(origin, self._owners.tagged(event))
            yield from self._hand_overs.began(name, of_speaker, is_agent=True)
        yield from self._streams.read(streamed, phase, event, origin)

    def _result(self, event: JsonObject, origin: ev.Origin) -> Events:
        if self._graph.is_heard:
            return
        yield from self._streams.result(event, origin)
        if known := self._calls.get(string(event.get("toolCallId"))):
            self._hand_overs.called(known.call, known.branch, self._steps.latest(known.branch))

    def _encrypted_value(self, event: JsonObject, origin: ev.Origin) -> Iterable[ev.Event]:
        if not self._graph.is_heard:
            self._streams.encrypted_value(event)
        return ()

    def _messages_snapshot(self, event: JsonObject, origin: ev.Origin) -> Events:
        yield from self._streams.close_chunks(origin)
        if not isinstance(event.get("messages"), list):
            return
        listed = identified(event["messages"])
        under_way = self._streams.under_way
        self._memory.take_snapshot(listed, under_way)
        self._activities.learn(listed)
        if not self._graph.is_heard:
            yield from self._snapshots.read(listed, under_way, origin)

    def _state_snapshot(self, event: JsonObject, origin: ev.Origin) -> Events:
        yield from self._end_chunk_of(event, origin)
        if "snapshot" not in event:
            return
        state = event["snapshot"]
        self._is_langgraph = self._is_langgraph or holds_langchain_messages(state)
        if not self._graph.is_heard:
            yield from self._state.snapshot(state, self._of_writer(event, origin))
        elif "rawEvent" not in event or _is_emitted_by_hand(event):
            # The others are the adapter's guess, which leaves out the graph's reducers.
            yield self._state.restate(state, origin)

    def _state_delta(self, event: JsonObject, origin: ev.Origin) -> Events:
        yield from self._end_chunk_of(event, origin)
        yield from self._state.delta(mappings(event.get("delta")), self._of_writer(event, origin))

    def _of_writer(self, event: JsonObject, origin: ev.Origin) -> ev.Origin:
        branch = self._owners.tagged(event)
        of_writer = on_branch(origin, branch)
        of_writer["author"] = branch[-1].name if branch else self._steps.latest(branch)
        return of_writer

    def _activity_snapshot(self, event: JsonObject, origin: ev.Origin) -> Events:
        return self._activities.snapshot(event, on_branch(origin, self._owners.tagged(event)))

    def _activity_delta(self, event: JsonObject, origin: ev.Origin) -> Events:
        return self._activities.delta(event, on_branch(origin, self._owners.tagged(event)))

    def _step_started(self, event: JsonObject, origin: ev.Origin) -> Events:
        yield from self._end_chunk_of(event, origin)
        name = string(event.get("stepName"))
        of_owner = on_branch(origin, self._owners.tagged(event))
        is_shown = self._shows_steps_of(of_owner["branch"])
        if is_shown:
            yield from self._hand_overs.began(name, of_owner, is_agent=False)
        yield from self._steps.started(name, of_owner, is_shown=is_shown)

    def _step_finished(self, event: JsonObject, origin: ev.Origin) -> Events:
        yield from self._end_chunk_of(event, origin)
        branch = self._owners.tagged(event)
        yield from self._steps.finished(
            string(event.get("stepName")),
            on_branch(origin, branch),
            is_shown=self._shows_steps_of(branch),
            hold=self._is_langgraph,
        )

    def _shows_steps_of(self, branch: Branch) -> bool:
        """ag-ui-langgraph may start a step for a sub-agent that it has just finished."""
        return not self._graph.is_heard and branch not in self._owners.finished

    def _subagent_started(self, event: JsonObject, origin: ev.Origin) -> Events:
        if not self._graph.is_heard:
            yield from self._owners.started(event, origin)

    def _subagent_finished(self, event: JsonObject, origin: ev.Origin) -> Events:
        yield from self._end_chunk_of(event, origin)
        if self._graph.is_heard:
            return
        branch = self._owners.tagged(event)
        if nested(event, "outcome", "type") == "suspended":
            yield from self._steps.release(branch, "paused")
            return
        yield from self._steps.release(branch)
        self._owners.finished.add(branch)
        result = event.get("result")
        text = "" if result is None else as_text(result)
        yield ev.ChildEnded(**on_branch(origin, branch), ending="complete", result=text)

    def _subagent_failed(self, event: JsonObject, origin: ev.Origin) -> Events:
        branch = self._owners.tagged(event)
        self._steps.abandon(branch)
        if self._graph.is_heard:
            return
        error = _error_text(event)
        self._streams.abandon(branch)
        self._owners.finished.add(branch)
        yield from self._steps.release(branch, "failed", error)
        yield ev.ChildEnded(**on_branch(origin, branch), ending="failed", result=error)

    def _custom(self, event: JsonObject, origin: ev.Origin) -> Events:
        yield from self._end_chunk_of(event, origin)
        of_owner = on_branch(origin, self._owners.tagged(event))
        if event.get("name") == "on_interrupt":
            self._hinted_questions += interrupts.hinted_questions(event, of_owner)
        elif not self._graph.is_heard:
            note = f"{string(event.get('name'))} {as_text(event.get('value', ''))}"
            yield ev.Progress(**of_owner, note=note)

    def _raw(self, event: JsonObject, origin: ev.Origin) -> Events:
        raw: Json = event.get("event")
        if not is_langgraph_event(raw):
            return
        self._is_langgraph = True
        for read in self._graph.read(raw, origin):
            self._learn(read)
            if isinstance(read, ev.MessagesRemoved) and not read.branch:
                self._memory.drop(read.message_ids)  # If the run fails, no snapshot will say so.
            yield read

    def _end_chunk_of(self, event: JsonObject, origin: ev.Origin) -> Events:
        return self._streams.close_chunk(self._owners.tagged(event), origin)


def _is_emitted_by_hand(event: JsonObject) -> bool:
    """A graph's code may have ag-ui-langgraph send a message, a call or a state."""
    return bool(nested(event, "rawEvent", "event") == "on_custom_event")


def _error_text(event: JsonObject) -> str:
    code = string(event.get("code"))
    message = string(event.get("message"))
    if code and message:
        return f"{code}: {message}"
    return code or message or "The server gave no reason."


_READERS: dict[str, Callable[[AgUiDecoder, JsonObject, ev.Origin], Iterable[ev.Event]]] = {
    "RUN_STARTED": AgUiDecoder._run_started,
    "RUN_FINISHED": AgUiDecoder._run_finished,
    "RUN_ERROR": AgUiDecoder._run_failed,
    "STEP_STARTED": AgUiDecoder._step_started,
    "STEP_FINISHED": AgUiDecoder._step_finished,
    "TOOL_CALL_RESULT": AgUiDecoder._result,
    "REASONING_ENCRYPTED_VALUE": AgUiDecoder._encrypted_value,
    "REASONING_START": AgUiDecoder._end_chunk_of,
    "REASONING_END": AgUiDecoder._end_chunk_of,
    "THINKING_START": AgUiDecoder._end_chunk_of,
    "THINKING_END": AgUiDecoder._end_chunk_of,
    "MESSAGES_SNAPSHOT": AgUiDecoder._messages_snapshot,
    "STATE_SNAPSHOT": AgUiDecoder._state_snapshot,
    "STATE_DELTA": AgUiDecoder._state_delta,
    "ACTIVITY_SNAPSHOT": AgUiDecoder._activity_snapshot,
    "ACTIVITY_DELTA": AgUiDecoder._activity_delta,
    "SUBAGENT_STARTED": AgUiDecoder._subagent_started,
    "SUBAGENT_FINISHED": AgUiDecoder._subagent_finished,
    "SUBAGENT_ERROR": AgUiDecoder._subagent_failed,
    "CUSTOM": AgUiDecoder._custom,
    "RAW": AgUiDecoder._raw,
}
