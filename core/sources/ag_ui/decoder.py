"""Turns AG-UI's events into Cockpit's."""

from collections.abc import Iterable

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Message
from agent_cockpit.core.sources.ag_ui import interrupts, schema, usage
from agent_cockpit.core.sources.ag_ui.calls import Calls, KnownCall
from agent_cockpit.core.sources.ag_ui.conformance import Conformance
from agent_cockpit.core.sources.ag_ui.graph import GraphEvents
from agent_cockpit.core.sources.ag_ui.memory import Memory
from agent_cockpit.core.sources.ag_ui.messages import identified, read_message
from agent_cockpit.core.sources.ag_ui.own_events import OwnEvents, error_text
from agent_cockpit.core.sources.ag_ui.owners import Owners
from agent_cockpit.core.sources.ag_ui.state import SharedState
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
from agent_cockpit.core.sources.langgraph.parts import is_callback_event

_UNTOLD_BY_RAW = ("STATE_DELTA", "ACTIVITY_SNAPSHOT", "ACTIVITY_DELTA")
"""These are read even in a run that is read from its RAW frames."""


class AgUiDecoder(Decoder):
    """This decoder follows runs, and reads each from AG-UI's own events or from LangGraph's."""

    SOURCE = "ag-ui"

    def __init__(self, memory: Memory | None = None) -> None:
        """A client gives its `memory`, which is then kept up to date."""
        super().__init__()
        self._memory = memory or Memory(keeps_notes=False)
        self._violations = Violations()
        self._conformance = Conformance(self._violations)
        self._owners = Owners()
        self._calls = Calls()
        self._state = SharedState(self._memory, self._violations)
        self._own = OwnEvents(
            self._owners, self._calls, self._memory, self._state, self._violations
        )
        self._graph = GraphEvents(self._memory, self._state)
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
        self._graph.recall(event)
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
        self._own.snapshots.note(event)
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
        self._calls.end_run()
        if self._graph.is_heard:
            yield from self._graph.held_back()
        if self._graph.is_heard or self._own.is_of_langgraph:
            # It keeps its own history, and adds any message with an id that it does not have.
            self._memory.drop_unconfirmed()
        yield from self._own.end_run(outcome, error)
        yield from self._violations.take(origin)
        yield ev.RunEnded(outcome=outcome, error=error, output=result, time=origin["time"])

    def _run_started(self, event: JsonObject, origin: ev.Origin) -> Events:
        self.thread = self.thread or string(event.get("threadId"))
        if self._awaits_start:
            self._awaits_start = False
            return  # If it repeats the input, that is what the client already holds.
        request = mapping(event.get("input"))
        yield from self._begin_run(request or None, origin)
        yield from self._own.read("MESSAGES_SNAPSHOT", request, origin)
        if "state" in request:
            yield self._state.restate(request["state"], origin)

    def _run_finished(self, event: JsonObject, origin: ev.Origin) -> Events:
        yield from self._own.streams.close_chunks(origin)
        yield from self._spent(event, origin)
        outcome = mapping(event.get("outcome"))
        if self._graph.is_heard:
            yield from self._graph.finish_run(origin)
        else:
            self._own.check_all_ended()
        if outcome.get("type") == "cancelled":
            yield from self._end("aborted", ev.CANCELLED, origin)
            return
        yield from self._own.streams.close_all(origin)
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
        yield from self._own.streams.close_chunks(origin)
        yield from self._spent(event, origin)
        yield from self._graph.fail_run(error_text(event), origin)
        yield from self._end("error", error_text(event), origin)

    def _spent(self, event: JsonObject, origin: ev.Origin) -> Events:
        entries = mappings(event.get("usage"))
        if self._graph.is_heard:
            return self._graph.usage.remainder(entries, origin)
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

    # Who reads each event.

    def _read(self, kind: str, unchecked: JsonObject, origin: ev.Origin) -> Events:
        event = self._conformance.checked(kind, unchecked)
        if kind == "RUN_STARTED":
            yield from self._run_started(event, origin)
        elif kind == "RUN_ERROR":  # It may follow the end of its run.
            yield from self._run_failed(event, origin)
        else:
            if not self.in_run:
                yield from self._begin_run(None, origin)
            yield from self._within_run(kind, event, origin)
        if self._violations.waiting:
            yield from self._violations.take(origin)

    def _within_run(self, kind: str, event: JsonObject, origin: ev.Origin) -> Events:
        if kind == "RAW":
            yield from self._raw(event.get("event"), origin)
        elif kind == "RUN_FINISHED":
            yield from self._run_finished(event, origin)
        elif kind == "CUSTOM" and event.get("name") == "on_interrupt":
            of_asker = on_branch(origin, self._owners.tagged(event))
            self._hinted_questions += interrupts.hinted_questions(event, of_asker)
        elif not self._graph.is_heard or kind in _UNTOLD_BY_RAW or _is_emitted_by_hand(kind, event):
            yield from self._own.read(kind, event, origin)
        elif kind == "SUBAGENT_ERROR":
            self._graph.errors.subagent_failed(
                string(event.get("subagentRunId")), error_text(event)
            )
        elif kind == "STATE_SNAPSHOT":
            self._graph.hold_snapshot(event.get("snapshot"))
        elif kind == "MESSAGES_SNAPSHOT":
            self._memory.take_snapshot(identified(event.get("messages")), under_way=())

    def _raw(self, raw: Json, origin: ev.Origin) -> Events:
        if is_callback_event(raw):
            for event in self._graph.read(raw, origin):
                self._learn(event)
                yield event


def _is_emitted_by_hand(kind: str, event: JsonObject) -> bool:
    """A graph's code may have ag-ui-langgraph send a message or a call."""
    is_streamed = kind.startswith(("TEXT_MESSAGE_", "TOOL_CALL_"))
    return is_streamed and nested(event, "rawEvent", "event") == "on_custom_event"
