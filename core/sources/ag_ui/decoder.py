"""Turns AG-UI's events into Cockpit's."""

from collections.abc import Iterable
from dataclasses import replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Usage, add_usage
from agent_cockpit.core.sources.ag_ui import interrupts
from agent_cockpit.core.sources.ag_ui.owners import Owners
from agent_cockpit.core.sources.ag_ui.patches import patched
from agent_cockpit.core.sources.ag_ui.raw import RECAP, RawEvent, is_langgraph_event
from agent_cockpit.core.sources.ag_ui.streaming import KINDS, PHASES, MessageStreams
from agent_cockpit.core.sources.decoding.decoder import Decoder, Events, Packet, on_branch
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    integer,
    mapping,
    mappings,
    nested,
    seconds,
    string,
    strings,
)
from agent_cockpit.core.sources.langgraph.decoder import LangGraphDecoder
from agent_cockpit.core.sources.langgraph.namespaces import parse_namespace
from agent_cockpit.core.sources.langgraph.state import split_state

_STREAMING_TYPES = {f"{kind}_{phase}" for kind in KINDS for phase in PHASES}
_ASIDE_TYPES = {"RAW", "ACTIVITY_SNAPSHOT", "ACTIVITY_DELTA", "REASONING_ENCRYPTED_VALUE"}
"""These may come between the chunks of a message without ending it."""
_OTHER_TYPES = {
    "RUN_STARTED",
    "RUN_FINISHED",
    "RUN_ERROR",
    "TOOL_CALL_RESULT",
    "MESSAGES_SNAPSHOT",
    "STATE_SNAPSHOT",
    "STATE_DELTA",
    "SUBAGENT_STARTED",
    "SUBAGENT_FINISHED",
    "SUBAGENT_ERROR",
    "STEP_STARTED",
    "STEP_FINISHED",
    "CUSTOM",
    "REASONING_START",
    "REASONING_END",
    "THINKING_START",
    "THINKING_END",
}
_TYPES = _STREAMING_TYPES | _ASIDE_TYPES | _OTHER_TYPES


class AgUiDecoder(Decoder):
    """This decoder follows runs, sub-agents and the state, and hands messages on to be read."""

    SOURCE = "ag-ui"

    def __init__(self) -> None:
        super().__init__()
        self._state: Json = {}
        self._owners = Owners()
        self._streams = MessageStreams(self._owners)
        self._langgraph: LangGraphDecoder | None = None
        """Once RAW frames show LangGraph behind the server, they replace its text and tools."""
        self._activities: dict[str, Json] = {}
        self._hinted_questions: list[ev.Asked] = []
        """Interrupts from CUSTOM events, which count only if nothing better reports them."""
        self._raw_has_asked = False
        """Whether a RAW frame of this run has reported an interrupt."""
        self._paused = False
        self._awaits_start = False
        """Whether a client has begun this run, and the server has yet to."""

    @staticmethod
    def recognises(packet: Packet) -> bool:
        return string(nested(packet.data, "type")) in _TYPES

    def decode(self, packet: Packet) -> Iterable[ev.Event]:
        event = mapping(packet.data)
        kind = string(event.get("type"))
        if kind not in _TYPES:
            self.skipped[kind or "not an event"] += 1
            return ()
        time = packet.time or seconds(event.get("timestamp"), per_second=1000)
        origin = ev.Origin(branch=ROOT, time=time, frame=packet.line, raw=packet.text)
        if kind == "RUN_STARTED":
            return list(self._run_started(event, origin))
        events: list[ev.Event] = []
        if not self.in_run and kind != "RUN_ERROR":  # An error may follow the end of its run.
            events += self.begin(time)
        events += self._read(kind, event, origin)
        return events

    # What a client needs.

    def recall(self, event: ev.Event) -> None:
        """Take up a thread from the journal. AG-UI has no way to ask a server for one."""
        self._owners.learn(event.branch)
        if isinstance(event, ev.RunEnded):
            self._paused = event.outcome == "interrupted"
        elif isinstance(event, ev.DeltasEnded):
            self._owners.of_message[event.message_id] = event.branch
            for call in event.tool_calls:
                self._streams.message_of_call[call.id] = event.message_id
                self._owners.of_call[call.id] = event.branch
        elif isinstance(event, ev.Recapped) and event.values is not None and not event.branch:
            self._state = event.values

    def state_to_send(self) -> Json:
        """Without LangGraph's messages, which go in a field of their own."""
        if isinstance(self._state, dict):
            return split_state(self._state).values
        return self._state

    # Where runs begin and end.

    def begin(self, time: float | None, *, awaits_start: bool = False) -> Events:
        """A client begins its run before the server does, to put the user's message in it."""
        was_begun_by_client = self.in_run and self._awaits_start
        self._awaits_start = awaits_start
        if was_begun_by_client:
            return
        yield from self.finish()
        self.in_run = True
        self._hinted_questions = []
        self._raw_has_asked = False
        yield ev.RunStarted(time=time, resumed=self._paused)

    def finish(self, cut: str | None = None) -> Events:
        if self.in_run:
            yield self._end("aborted", cut or "The stream stopped before the run had ended.", None)

    def _end(self, outcome: ev.Outcome, error: str | None, time: float | None) -> ev.RunEnded:
        self.in_run = False
        self._paused = outcome == "interrupted"
        self._streams.abandon_all()
        return ev.RunEnded(outcome=outcome, error=error, time=time)

    def _run_started(self, event: JsonObject, origin: ev.Origin) -> Events:
        self.thread = self.thread or string(event.get("threadId"))
        yield from self.begin(origin["time"])
        yield from self._streams.snapshot(nested(event, "input", "messages"), origin)

    def _run_finished(self, event: JsonObject, origin: ev.Origin) -> Events:
        yield from self._streams.close_chunks(origin)
        usage = _total_usage(mappings(event.get("usage")))
        if usage and not self._langgraph:  # LangGraph's replies have each told their own.
            yield ev.Spent(**origin, usage=usage)
        outcome = mapping(event.get("outcome"))
        questions = [self._question(each, origin) for each in mappings(outcome.get("interrupts"))]
        if not questions and not self._raw_has_asked:
            questions = self._hinted_questions
        yield from questions
        if call_ids := strings(outcome.get("pendingToolCallIds")):
            listed = ", ".join(call_ids)
            yield ev.Warned(warning=f"The server leaves these calls to its client: {listed}.")
        if outcome.get("type") == "cancelled":
            yield self._end("aborted", ev.CANCELLED, origin["time"])
        elif questions or self._raw_has_asked:
            yield self._end("interrupted", None, origin["time"])
        else:
            yield self._end("success", None, origin["time"])

    def _question(self, interrupt: JsonObject, origin: ev.Origin) -> ev.Asked:
        asker = self._owners.of_call_or_tag(string(interrupt.get("toolCallId")), interrupt)
        return interrupts.question(interrupt, self._streams.calls, on_branch(origin, asker))

    # What each type of event says.

    def _read(self, kind: str, event: JsonObject, origin: ev.Origin) -> Events:
        if kind == "RAW":
            yield from self._raw(event.get("event"), origin)
        elif kind == "RUN_FINISHED":
            yield from self._run_finished(event, origin)
        elif kind == "RUN_ERROR":
            yield from self._streams.close_chunks(origin)
            yield self._end("error", _error_text(event), origin["time"])
        elif kind in ("STATE_SNAPSHOT", "STATE_DELTA"):
            yield from self._streams.close_chunk(self._owners.tagged(event), origin)
            yield self._state_changed(event, origin)
        elif kind == "CUSTOM" and event.get("name") == "on_interrupt":
            of_asker = on_branch(origin, self._owners.tagged(event))
            self._hinted_questions.append(interrupts.hinted_question(event, of_asker))
        elif self._langgraph:
            return  # Its RAW frames say all the rest, and more exactly.
        elif kind in _STREAMING_TYPES:
            family, _, phase = kind.rpartition("_")
            yield from self._streams.read(KINDS[family], phase, event, origin)
        elif kind == "TOOL_CALL_RESULT":
            yield from self._streams.result(event, origin)
        elif kind == "MESSAGES_SNAPSHOT":
            yield from self._streams.snapshot(event.get("messages"), origin)
        elif kind == "SUBAGENT_STARTED":
            yield from self._owners.started(event, origin)
        else:
            of_owner = on_branch(origin, self._owners.tagged(event))
            yield from self._progress_or_end(kind, event, of_owner)

    def _progress_or_end(self, kind: str, event: JsonObject, origin: ev.Origin) -> Events:
        branch = origin["branch"]
        if kind == "SUBAGENT_ERROR":
            self._streams.abandon(branch)
            yield ev.ChildEnded(**origin, ending="failed", result=_error_text(event))
            return
        if kind not in _ASIDE_TYPES:
            yield from self._streams.close_chunk(branch, origin)
        if kind == "SUBAGENT_FINISHED":
            yield from self._subagent_finished(event, origin)
        elif kind == "STEP_STARTED":
            # ag-ui-langgraph may start a step for a sub-agent that it has just finished.
            if branch not in self._owners.finished:
                yield ev.Progress(**origin, note=string(event.get("stepName")))
        elif kind == "CUSTOM":
            note = f"{string(event.get('name'))} {as_text(event.get('value', ''))}"
            yield ev.Progress(**origin, note=note)
        elif kind in ("ACTIVITY_SNAPSHOT", "ACTIVITY_DELTA"):
            yield self._activity(event, origin)

    def _subagent_finished(self, event: JsonObject, origin: ev.Origin) -> Events:
        if nested(event, "outcome", "type") == "suspended":
            return
        self._owners.finished.add(origin["branch"])
        result = event.get("result")
        text = "" if result is None else as_text(result)
        yield ev.ChildEnded(**origin, ending="complete", result=text)

    def _activity(self, event: JsonObject, origin: ev.Origin) -> ev.Progress:
        id = string(event.get("messageId"))
        if "content" in event:
            content = event["content"]
        else:
            content = patched(self._activities.get(id, {}), event.get("patch"))
        self._activities[id] = content
        return ev.Progress(**origin, note=f"{string(event.get('activityType'))} {as_text(content)}")

    def _state_changed(self, event: JsonObject, origin: ev.Origin) -> ev.Event:
        """There is one state for the whole run, so it is the parent's."""
        if "snapshot" in event:
            self._state = event["snapshot"]
        else:
            try:
                self._state = patched(self._state, event.get("delta"))
            except ValueError as error:
                return ev.Warned(warning=f"The state was left as it was: {error}.")
        if not isinstance(self._state, dict):
            return ev.Recapped(**origin, values={"value": self._state})
        return ev.Recapped(**origin, values=split_state(self._state).values)

    def _raw(self, raw: Json, origin: ev.Origin) -> Events:
        if not is_langgraph_event(raw):
            return
        if self._langgraph is None:
            self._langgraph = LangGraphDecoder()
        for part in RawEvent(raw).parts():
            branch = parse_namespace(part.namespace)
            self._owners.learn(branch)
            of_owner = on_branch(origin, branch)
            if part.mode == RECAP:
                yield _recap(mapping(part.data), of_owner)
                continue
            for event in self._langgraph.read(part, of_owner):
                if isinstance(event, ev.Asked):
                    self._raw_has_asked = True
                elif isinstance(event, ev.StateUpdated) and not event.branch:
                    event = replace(event, values={})  # The snapshots give the state.
                yield event


def _recap(state: JsonObject, origin: ev.Origin) -> ev.Recapped:
    messages = [message for message in split_state(state).messages if message.id]
    return ev.Recapped(**origin, messages=tuple(messages))


def _total_usage(by_model: list[JsonObject]) -> Usage | None:
    total = None
    for counts in by_model:
        input_tokens = integer(counts.get("inputTokens")) or 0
        output_tokens = integer(counts.get("outputTokens")) or 0
        total = add_usage(total, Usage(input_tokens, output_tokens))
    return total


def _error_text(event: JsonObject) -> str:
    code = string(event.get("code"))
    message = string(event.get("message"))
    if code and message:
        return f"{code}: {message}"
    return code or message or "The server gave no reason."
