"""Turns AG-UI's events into Cockpit's."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import reduce

import jsonpatch
import jsonpointer

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT
from agent_cockpit.core.formats.json import Json, as_text, check_size
from agent_cockpit.core.messages import Usage, add_usage
from agent_cockpit.core.sources.ag_ui.owners import Owners
from agent_cockpit.core.sources.ag_ui.raw import is_langgraph_event, parts_of
from agent_cockpit.core.sources.ag_ui.speech import KINDS, Speech
from agent_cockpit.core.sources.decoding.decoder import Decoder, Packet
from agent_cockpit.core.sources.decoding.loose_json import (
    integer,
    mapping,
    mappings,
    seconds,
    string,
    strings,
    typed_value,
)
from agent_cockpit.core.sources.langgraph import interrupts
from agent_cockpit.core.sources.langgraph.decoder import LangGraphDecoder
from agent_cockpit.core.sources.langgraph.messages import split_state
from agent_cockpit.core.sources.langgraph.namespaces import parse_namespace

Events = Iterator[ev.Event]
_MOST_VALUES = 1_000_000
_PHASES = ("START", "CONTENT", "ARGS", "END", "CHUNK")
_MARKERS = ("REASONING_START", "REASONING_END", "THINKING_START", "THINKING_END")
_PROGRESS = ("STEP_STARTED", "STEP_FINISHED", "CUSTOM", *_MARKERS)
_ASIDES = ("RAW", "ACTIVITY_SNAPSHOT", "ACTIVITY_DELTA", "REASONING_ENCRYPTED_VALUE")
_TYPES = {
    *(f"{kind}_{phase}" for kind in KINDS for phase in _PHASES),
    *("RUN_STARTED", "RUN_FINISHED", "RUN_ERROR", "TOOL_CALL_RESULT", "MESSAGES_SNAPSHOT"),
    *("SUBAGENT_STARTED", "SUBAGENT_FINISHED", "SUBAGENT_ERROR", "STATE_SNAPSHOT", "STATE_DELTA"),
    *_PROGRESS,
    *_ASIDES,
}


class AgUiDecoder(Decoder):
    SOURCE = "ag-ui"

    def __init__(self) -> None:
        super().__init__()
        self.state: Json = {}
        self._owners = Owners()
        self._speech = Speech(self._owners)
        self._langgraph: LangGraphDecoder | None = None
        """Once RAW frames show LangGraph behind the server, they replace its text and tools."""
        self._activities: dict[str, Json] = {}
        self._hinted: list[ev.Asked] = []
        """Interrupts from CUSTOM events, which count only if nothing better reports them."""
        self._asked: set[str] = set()
        self._paused = self._awaits_start = False

    @staticmethod
    def recognises(packet: Packet) -> bool:
        return string(mapping(packet.data).get("type")) in _TYPES

    def recall(self, event: ev.Event) -> None:
        """Take up a thread from the journal. AG-UI has no way to ask a server for one."""
        self._owners.learn(event.branch)
        if isinstance(event, ev.RunEnded):
            self._paused = event.outcome == "interrupted"
        elif isinstance(event, ev.DeltasEnded):
            self._speech.shown_in |= {call.id: event.message_id for call in event.tool_calls}
            self._owners.of_call |= {call.id: event.branch for call in event.tool_calls}
            self._owners.of_message[event.message_id] = event.branch
        elif isinstance(event, ev.Recapped) and event.values is not None and not event.branch:
            self.state = event.values

    def decode(self, packet: Packet) -> Iterable[ev.Event]:
        event = mapping(packet.data)
        kind = string(event.get("type"))
        if kind not in _TYPES:
            self.skipped[kind or "not an event"] += 1
            return ()
        time = packet.time or seconds(event.get("timestamp"), 1000)
        origin = ev.Origin(branch=ROOT, time=time, frame=packet.line, raw=packet.text)
        if kind == "RUN_STARTED":
            return list(self._run_started(event, origin))
        # An error may follow the end of its run.
        begun = [] if self.in_run or kind == "RUN_ERROR" else list(self.begin(time))
        return [*begun, *self._read(kind, event, origin)]

    def state_to_send(self) -> Json:
        """Without LangGraph's messages, which go in a field of their own."""
        return split_state(self.state)[0] if isinstance(self.state, dict) else self.state

    def begin(self, time: float | None, *, awaits_start: bool = False) -> Events:
        """A client begins its run before the server does, to put the user's message in it."""
        was_begun, self._awaits_start = self.in_run and self._awaits_start, awaits_start
        if was_begun:
            return
        yield from self.finish()
        self.in_run, self._hinted, self._asked = True, [], set()
        yield ev.RunStarted(time=time, resumed=self._paused)

    def finish(self, cut: str | None = None) -> Events:
        if self.in_run:
            yield self._end("aborted", cut or "The stream stopped before the run had ended.", None)

    def _end(self, outcome: ev.Outcome, error: str | None, time: float | None) -> ev.Event:
        self.in_run, self._paused = False, outcome == "interrupted"
        self._speech.abandon()
        return ev.RunEnded(outcome=outcome, error=error, time=time)

    def _run_started(self, event: dict[str, Json], origin: ev.Origin) -> Events:
        self.thread = self.thread or string(event.get("threadId"))
        yield from self.begin(origin["time"])
        yield from self._speech.snapshot(mapping(event.get("input")).get("messages"), origin)

    def _read(self, kind: str, event: dict[str, Json], origin: ev.Origin) -> Events:
        family, _, phase = kind.rpartition("_")
        if kind == "RAW":
            yield from self._raw(event.get("event"), origin)
        elif kind == "RUN_FINISHED":
            yield from self._run_finished(event, origin)
        elif kind == "RUN_ERROR":
            yield from self._speech.close_chunks(origin)
            yield self._end("error", _error_text(event), origin["time"])
        elif family == "STATE":
            yield from self._speech.close_chunk(self._owners.tagged(event), origin)
            yield from self._state(event, origin)
        elif kind == "CUSTOM" and event.get("name") == "on_interrupt":
            value = event.get("value")
            asker = origin | ev.Origin(branch=self._owners.tagged(event))
            value = typed_value(value) if isinstance(value, str) else value
            self._hinted.append(interrupts.question("", value, asker))
        elif self._langgraph:
            return
        elif kind == "TOOL_CALL_RESULT":
            yield from self._speech.result(event, origin)
        elif family in KINDS:
            yield from self._speech.read(KINDS[family], phase, event, origin)
        elif kind == "MESSAGES_SNAPSHOT":
            yield from self._speech.snapshot(event.get("messages"), origin)
        elif kind == "SUBAGENT_STARTED":
            yield from self._owners.started(event, origin)
        else:
            yield from self._of_owner(
                kind, event, origin | ev.Origin(branch=self._owners.tagged(event))
            )

    def _of_owner(self, kind: str, event: dict[str, Json], origin: ev.Origin) -> Events:
        if kind == "SUBAGENT_ERROR":
            self._speech.abandon(origin["branch"])
            yield ev.ChildEnded(**origin, ending="failed", result=_error_text(event))
            return
        if kind not in _ASIDES:
            yield from self._speech.close_chunk(origin["branch"], origin)
        if kind == "SUBAGENT_FINISHED":
            if mapping(event.get("outcome")).get("type") != "suspended":
                self._owners.finished.add(origin["branch"])
                result = event.get("result")
                text = "" if result is None else as_text(result)
                yield ev.ChildEnded(**origin, ending="complete", result=text)
        elif kind == "STEP_STARTED":
            # ag-ui-langgraph may start a step for a sub-agent that it has just finished.
            if origin["branch"] not in self._owners.finished:
                yield ev.Progress(**origin, note=string(event.get("stepName")))
        elif kind == "CUSTOM":
            note = f"{string(event.get('name'))} {as_text(event.get('value', ''))}"
            yield ev.Progress(**origin, note=note)
        elif kind.startswith("ACTIVITY_"):
            id = string(event.get("messageId"))
            before = self._activities.get(id, {})
            after = (
                event.get("content") if "content" in event else _patched(before, event.get("patch"))
            )
            self._activities[id] = after
            yield ev.Progress(
                **origin, note=f"{string(event.get('activityType'))} {as_text(after)}"
            )

    def _raw(self, raw: Json, origin: ev.Origin) -> Events:
        if not is_langgraph_event(raw):
            return
        decoder = self._langgraph = self._langgraph or LangGraphDecoder()
        for part in parts_of(raw):
            owned = origin | ev.Origin(branch=parse_namespace(part.namespace))
            self._owners.learn(owned["branch"])
            if part.mode == "recap":
                messages = split_state(mapping(part.data))[1]
                yield ev.Recapped(**owned, messages=tuple(m for m in messages if m.id))
                continue
            for event in decoder.read(part, owned):
                if isinstance(event, ev.Asked):
                    self._asked.add(event.question_id)
                elif isinstance(event, ev.StateUpdated) and not event.branch:
                    event = replace(event, values={})  # The snapshots give the state.
                yield event

    def _state(self, event: dict[str, Json], origin: ev.Origin) -> Events:
        """There is one state for the whole run, so it is the parent's."""
        try:
            self.state = (
                event["snapshot"]
                if "snapshot" in event
                else _patched(self.state, event.get("delta"))
            )
        except ValueError as error:
            yield ev.Warned(warning=f"The state was left as it was: {error}.")
            return
        state = self.state if isinstance(self.state, dict) else {"value": self.state}
        yield ev.Recapped(**origin, values=split_state(state)[0])

    def _run_finished(self, event: dict[str, Json], origin: ev.Origin) -> Events:
        yield from self._speech.close_chunks(origin)
        outcome = mapping(event.get("outcome"))
        usage = reduce(add_usage, map(_usage, mappings(event.get("usage"))), None)
        if usage and not self._langgraph:
            yield ev.Spent(**origin, usage=usage)
        questions = [self._question(each, origin) for each in mappings(outcome.get("interrupts"))]
        yield from questions or ([] if self._asked else self._hinted)
        if waiting := strings(outcome.get("pendingToolCallIds")):
            yield ev.Warned(
                warning=f"The server leaves these calls to its client: {', '.join(waiting)}."
            )
        if outcome.get("type") == "cancelled":
            yield self._end("aborted", ev.CANCELLED, origin["time"])
        else:
            paused = questions or self._asked or self._hinted
            yield self._end("interrupted" if paused else "success", None, origin["time"])

    def _question(self, interrupt: dict[str, Json], origin: ev.Origin) -> ev.Asked:
        id, call_id = string(interrupt.get("id")), string(interrupt.get("toolCallId")) or None
        branch = self._owners.of_call.get(call_id or "", self._owners.tagged(interrupt))
        asker = origin | ev.Origin(branch=branch)
        langgraph = mapping(mapping(interrupt.get("metadata")).get("langgraph"))
        if "raw" in langgraph:
            asked = interrupts.question(id, langgraph["raw"], asker)
            return replace(asked, form=(asked.form or {}) | {"has_outcome": True})
        text = string(interrupt.get("message")) or string(interrupt.get("reason"))
        schema = mapping(interrupt.get("responseSchema"))
        is_approval = "approved" in mapping(schema.get("properties")) or (call_id and not schema)
        call = self._speech.calls.get(call_id or "")
        return ev.Asked(
            **asker,
            question_id=id,
            question=text if is_approval or not schema else f"{text} (as {as_text(schema)})",
            kind="approval" if is_approval else "question",
            args=(call.args if call else {}) if is_approval else None,
            call_id=call_id,
        )


def _patched(document: Json, patch: Json) -> Json:
    """All or nothing."""
    try:
        document = deepcopy(document)
        for operation in mappings(patch):
            document = jsonpatch.apply_patch(document, [operation], in_place=True)
            if operation.get("op") in ("copy", "move"):  # A few copies can double it many times.
                check_size(document, _MOST_VALUES)
        check_size(document)
        return document
    except (jsonpatch.JsonPatchException, jsonpointer.JsonPointerException) as error:
        raise ValueError(f"a patch does not apply ({str(error)[:200]})") from error
    except (TypeError, LookupError, AttributeError, RecursionError) as error:
        raise ValueError("a patch is malformed") from error


def _usage(counts: dict[str, Json]) -> Usage:
    return Usage(integer(counts.get("inputTokens")) or 0, integer(counts.get("outputTokens")) or 0)


def _error_text(event: dict[str, Json]) -> str:
    parts = [string(event.get(key)) for key in ("code", "message")]
    return ": ".join(filter(None, parts)) or "The server gave no reason."
