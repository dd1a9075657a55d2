"""Turns ADK's events into Cockpit's. ADK marks no run's start or end, so they are worked out."""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.sources.adk.conversation import OUTSIDERS, Conversation
from agent_cockpit.core.sources.adk.event import AdkEvent, pick
from agent_cockpit.core.sources.adk.spans import Span, is_trace, read_trace
from agent_cockpit.core.sources.adk.subtrees import lineage
from agent_cockpit.core.sources.adk.tool_kinds import ToolKinds
from agent_cockpit.core.sources.adk.trace import TraceReader
from agent_cockpit.core.sources.decoding.decoder import Decoder, Events, Packet
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mapping, mappings, string


class _Verdict(NamedTuple):
    outcome: ev.Outcome
    error: str | None = None


class AdkDecoder(Decoder):
    """This decoder reads a stream, a saved session or a trace, and judges runs by what is open."""

    SOURCE = "adk"

    def __init__(self) -> None:
        super().__init__()
        self.trace = TraceReader()
        self.tool_kinds = ToolKinds()
        self.expects_trace = False
        """Whether each run's trace will be given before that run is finished."""
        self._conversation = Conversation()
        self._unread_traces: deque[Span] = deque()
        self._traced_until = 0.0
        """When the latest run began whose trace has been read."""
        self._invocation = ""
        self._invocations: set[str] = set()
        self._server_error: str | None = None
        """What the server raised, which ends the run whatever else is open."""
        self._traced_error: str | None = None
        """What the run raised according to its trace. A session may hold no sign of it."""
        self._agent_has_spoken = False
        self._time: float | None = None
        self._timestamp = 0.0
        """Of the last event, by the server's clock."""
        self._last_whole_id = ""
        self._ids_made_up = 0

    @staticmethod
    def recognises(packet: Packet) -> bool:
        data = mapping(packet.data)
        if _is_event(data) or _is_session(data) or "error_details" in data:
            return True
        return is_trace(packet.data)

    def decode(self, packet: Packet) -> Iterable[ev.Event]:
        data = mapping(packet.data)
        if _is_session(data):
            return list(self._session(data, packet))
        if "author" in data:
            return list(self._event(AdkEvent(data), packet))
        if "error" in data:
            return list(self._note_server_error(as_text(data["error"]), packet.time))
        if is_trace(packet.data):
            tops = read_trace(packet.data)
            self._unread_traces = deque(top for top in tops if top.start > self._traced_until)
        else:
            self.skipped["not an event"] += 1
        return ()

    # Where runs begin and end.

    def finish(self, cut: str | None = None) -> Events:
        yield from self._read_traces(until=float("inf"))
        yield from self._end_run(cut)

    def _finish_earlier_run(self, cut: str | None = None) -> Events:
        """More follows, so the traces of later runs must wait."""
        yield from self._read_traces(until=self._timestamp)
        yield from self._end_run(cut)

    def _end_run(self, cut: str | None) -> Events:
        yield from self._unseen_spending()
        if not self.in_run:
            return
        verdict = self._judge(cut)
        if self._server_error:
            yield from self._conversation.fail_sole_call(self._server_error)
        if verdict.outcome == "interrupted":
            # ADK asks only once, though a run may be resumed many times.
            yield from self._conversation.questions.all()
        yield from self._conversation.end_run(verdict.outcome)
        self.in_run = False
        self._server_error = None
        self._traced_error = None
        yield ev.RunEnded(outcome=verdict.outcome, error=verdict.error, time=self._time)

    def _judge(self, cut: str | None) -> _Verdict:
        conversation = self._conversation
        failures = conversation.failures.within(ROOT)
        if self._server_error:
            return _Verdict("error", self._server_error)
        if cut:
            return _Verdict("aborted", cut)
        if conversation.streaming:
            return _Verdict("aborted", "The stream stopped in the middle of a message.")
        questions = conversation.questions.all()
        if failures and not questions:
            return _Verdict("error", failures[-1].error)
        if self._traced_error and not questions:
            return _Verdict("error", self._traced_error)
        waiting = {branch for asked in questions for branch in lineage(asked.branch)}
        for call in conversation.calls.open:
            if call.caller.branch not in waiting:
                name = call.request.name
                why = f"The stream stopped before the call to {name!r} had a result."
                return _Verdict("aborted", why)
        is_reply_due = any(branch not in waiting for branch in conversation.replies_due)
        if is_reply_due or not (questions or self._agent_has_spoken):
            return _Verdict("aborted", "The stream stopped before the model had replied.")
        return _Verdict("interrupted" if questions else "success")

    def _begin_run(self, time: float | None, *, resumed: bool) -> Events:
        self.in_run = True
        self._agent_has_spoken = False
        yield ev.RunStarted(time=time, resumed=resumed)
        yield from self._conversation.begin_run(time, resumed=resumed)

    def _note_server_error(self, error: str, time: float | None) -> Events:
        if self._server_error:
            yield from self._finish_earlier_run()
        if not self.in_run:
            yield from self._begin_run(time, resumed=False)
        self._server_error = error
        self._time = time or self._time

    def _enter_run(self, event: AdkEvent, time: float | None) -> Events:
        """A run begins with the user's message or, as streams omit that, a new invocation."""
        questions = self._conversation.questions
        responses = event.responses
        is_answer = any(each.call_id in questions.by_call for each in responses)
        from_user = event.author == "user" and (is_answer or not responses)
        has_both_ids = bool(self._invocation and event.invocation)
        is_new_invocation = has_both_ids and event.invocation != self._invocation
        is_over = not self.in_run or self._server_error is not None
        if is_over or from_user or (is_new_invocation and self._agent_has_spoken):
            yield from self._finish_earlier_run()
            answers_something = is_answer or bool(questions.by_task_agent)
            resumed = answers_something or not (from_user or is_new_invocation)
            # The first run that is seen has none before it to go on with.
            yield from self._begin_run(time, resumed=resumed and bool(self._invocation))
        if event.invocation:
            self._invocation = event.invocation
            self._invocations.add(event.invocation)
        if not from_user:
            self._agent_has_spoken = True

    # What the wire leaves out.

    def _read_traces(self, until: float) -> Events:
        while self._unread_traces and self._unread_traces[0].start <= until:
            top = self._unread_traces.popleft()
            invocations = {span.invocation for span in top.walk()}
            # A server files traces by the session's id alone, which another app may use too.
            failed_at_once = bool(self._server_error) and not self._unread_traces
            if invocations.isdisjoint(self._invocations) and not failed_at_once:
                continue
            self._traced_until = top.start
            if self._server_error and not self._unread_traces:
                top.spell_out(self._server_error)
            yield from self.trace.read(top, self._conversation)
            if self.in_run and self._invocation in invocations:
                self._traced_error = _error_of_run(top)

    def _unseen_spending(self) -> Events:
        """An agent that is used as a tool calls its model out of sight, unless a trace shows it."""
        finished = self._conversation.finished_calls
        for call in finished:
            is_seen = call.child is not None or call.is_traced
            if not is_seen and self.tool_kinds.may_be_agent(call.request):
                yield ev.Spent(
                    branch=call.caller.branch,
                    author=call.request.name,
                    usage=None,
                    visit_id=call.visit_id,
                )
        finished.clear()

    # What each event is.

    def _session(self, session: JsonObject, packet: Packet) -> Events:
        self.thread = string(session.get("id"))
        self.root = string(pick(session, "appName"))
        for raw in mappings(session["events"]):
            yield from self._event(AdkEvent(raw), replace(packet, text=as_text(raw)))
        yield ev.Recapped(values=mapping(session.get("state")))

    def _event(self, event: AdkEvent, packet: Packet) -> Events:
        id = event.id or self._make_up_id()
        time = packet.time or event.timestamp
        origin = ev.Origin(
            branch=self._conversation.branch_of(event),
            author=event.author,
            time=time,
            frame=packet.line,
            raw=packet.text,
        )
        yield from self._what_it_says(event, id, origin)
        self._time = time or self._time
        self._timestamp = event.timestamp or self._timestamp
        if event.is_partial:
            return
        self._last_whole_id = id
        if not self.expects_trace:
            yield from self._unseen_spending()
        if event.id:
            yield ev.Progress(time=time, mark=id)  # By this a later attach finds where to go on.

    def _what_it_says(self, event: AdkEvent, id: str, origin: ev.Origin) -> Events:
        conversation = self._conversation
        if event.is_partial:
            yield from self._enter_run(event, origin["time"])
            yield from conversation.hear(event, id, origin)
        elif id == self._last_whole_id and not event.has_content:
            # A stream sends an event that saves a file twice, and names the file the second time.
            yield from conversation.artifacts(event, origin)
        elif event.rewinds_to:
            yield from self._finish_earlier_run()
            yield from conversation.rewind(event, origin)
            yield from conversation.writes(event, origin)
        elif event.compaction:
            yield from conversation.compact(event, id, origin)
        elif event.error_code == "INVOCATION_ABORTED":
            yield from self._enter_run(event, origin["time"])
            self._time = origin["time"]
            yield from self._finish_earlier_run(ev.CANCELLED)
        elif _is_outside_any_run(event):
            yield from conversation.hear(event, id, origin)
        else:
            yield from self._enter_run(event, origin["time"])
            yield from conversation.hear(event, id, origin)

    def _make_up_id(self) -> str:
        self._ids_made_up += 1
        return f"event-{self._ids_made_up}"


def _is_outside_any_run(event: AdkEvent) -> bool:
    """Code may add a note or some state to a session at any time."""
    is_users_message = event.author == "user" and event.has_content
    return event.author in OUTSIDERS and not is_users_message


def _error_of_run(top: Span) -> str | None:
    """What the outermost agent or workflow raised."""
    for span in top.walk():
        if span.kind in ("agent", "workflow"):
            return span.error or None
    return None


def _is_event(data: JsonObject) -> bool:
    return "author" in data and (pick(data, "invocationId") is not None or "actions" in data)


def _is_session(data: JsonObject) -> bool:
    return isinstance(data.get("events"), list) and pick(data, "appName") is not None
