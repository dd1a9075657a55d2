"""Reads what AG-UI's own events say within a run: of messages, steps, state and sub-agents."""

from collections.abc import Callable, Iterable

from agent_cockpit.core import events as ev
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.sources.ag_ui.calls import Calls
from agent_cockpit.core.sources.ag_ui.memory import Memory
from agent_cockpit.core.sources.ag_ui.messages import identified
from agent_cockpit.core.sources.ag_ui.owners import Owners
from agent_cockpit.core.sources.ag_ui.snapshots import Snapshots
from agent_cockpit.core.sources.ag_ui.state import Activities, SharedState, holds_langchain_messages
from agent_cockpit.core.sources.ag_ui.steps import HandOvers, Steps
from agent_cockpit.core.sources.ag_ui.streaming import KINDS, PHASES, MessageStreams
from agent_cockpit.core.sources.ag_ui.violations import Violations
from agent_cockpit.core.sources.decoding.decoder import Events, on_branch
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mappings, nested, string

_STREAMING = {
    f"{family}_{phase}": (kind, phase) for family, kind in KINDS.items() for phase in PHASES
}
"""By the type of an event, what it streams and in which phase."""


class OwnEvents:
    """This hands each event to the part that follows its kind, on the branch of its owner."""

    def __init__(
        self,
        owners: Owners,
        calls: Calls,
        memory: Memory,
        state: SharedState,
        violations: Violations,
    ) -> None:
        self.streams = MessageStreams(owners, calls, memory, violations)
        self.snapshots = Snapshots(owners, calls)
        self.is_of_langgraph = False
        """Whether a snapshot has shown that ag-ui-langgraph is the server."""
        self._owners = owners
        self._calls = calls
        self._memory = memory
        self._state = state
        self._activities = Activities(violations)
        self._steps = Steps(violations)
        self._hand_overs = HandOvers()

    def read(self, kind: str, event: JsonObject, origin: ev.Origin) -> Iterable[ev.Event]:
        if kind in _STREAMING:
            return self._streamed(kind, event, origin)
        return _READERS[kind](self, event, origin)

    def check_all_ended(self) -> None:
        self._steps.check_all_ended()
        self.streams.check_all_ended()

    def end_run(self, outcome: ev.Outcome, error: str | None) -> Events:
        self.streams.abandon_all()
        self._hand_overs.end_run()
        if outcome == "error":
            return self._steps.end_run("failed", error)
        return self._steps.end_run("paused" if outcome == "interrupted" else "complete", None)

    def _of_owner(self, event: JsonObject, origin: ev.Origin) -> ev.Origin:
        return on_branch(origin, self._owners.tagged(event))

    def _end_chunk(self, event: JsonObject, origin: ev.Origin) -> Events:
        return self.streams.close_chunk(self._owners.tagged(event), origin)

    # Messages

    def _streamed(self, kind: str, event: JsonObject, origin: ev.Origin) -> Events:
        streamed, phase = _STREAMING[kind]
        if name := string(event.get("name")):
            yield from self._hand_overs.began(name, self._of_owner(event, origin), is_agent=True)
        yield from self.streams.read(streamed, phase, event, origin)

    def _result(self, event: JsonObject, origin: ev.Origin) -> Events:
        yield from self.streams.result(event, origin)
        if known := self._calls.get(string(event.get("toolCallId"))):
            self._hand_overs.called(known.call, known.branch, self._steps.latest(known.branch))

    def _encrypted_value(self, event: JsonObject, origin: ev.Origin) -> Iterable[ev.Event]:
        self.streams.encrypted_value(event)
        return ()

    def _messages_snapshot(self, event: JsonObject, origin: ev.Origin) -> Events:
        yield from self.streams.close_chunks(origin)
        if not isinstance(event.get("messages"), list):
            return
        listed = identified(event["messages"])
        under_way = self.streams.under_way
        self._memory.take_snapshot(listed, under_way)
        self._activities.learn(listed)
        yield from self.snapshots.read(listed, under_way, origin)

    # State and progress

    def _state_snapshot(self, event: JsonObject, origin: ev.Origin) -> Events:
        yield from self._end_chunk(event, origin)
        if "snapshot" in event:
            self.is_of_langgraph |= holds_langchain_messages(event["snapshot"])
            yield from self._state.snapshot(event["snapshot"], self._of_writer(event, origin))

    def _state_delta(self, event: JsonObject, origin: ev.Origin) -> Events:
        yield from self._end_chunk(event, origin)
        yield from self._state.delta(mappings(event.get("delta")), self._of_writer(event, origin))

    def _of_writer(self, event: JsonObject, origin: ev.Origin) -> ev.Origin:
        of_writer = self._of_owner(event, origin)
        branch = of_writer["branch"]
        of_writer["author"] = branch[-1].name if branch else self._steps.latest(branch)
        return of_writer

    def _activity_snapshot(self, event: JsonObject, origin: ev.Origin) -> Events:
        return self._activities.snapshot(event, self._of_owner(event, origin))

    def _activity_delta(self, event: JsonObject, origin: ev.Origin) -> Events:
        return self._activities.delta(event, self._of_owner(event, origin))

    def _custom(self, event: JsonObject, origin: ev.Origin) -> Events:
        yield from self._end_chunk(event, origin)
        note = f"{string(event.get('name'))} {as_text(event.get('value', ''))}"
        yield ev.Progress(**self._of_owner(event, origin), note=note)

    # Steps and sub-agents

    def _step_started(self, event: JsonObject, origin: ev.Origin) -> Events:
        yield from self._end_chunk(event, origin)
        name = string(event.get("stepName"))
        of_owner = self._of_owner(event, origin)
        # ag-ui-langgraph may start a step for a sub-agent that it has just finished.
        is_shown = of_owner["branch"] not in self._owners.finished
        if is_shown:
            yield from self._hand_overs.began(name, of_owner, is_agent=False)
        yield from self._steps.started(name, of_owner, is_shown=is_shown)

    def _step_finished(self, event: JsonObject, origin: ev.Origin) -> Events:
        yield from self._end_chunk(event, origin)
        name = string(event.get("stepName"))
        of_owner = self._of_owner(event, origin)
        is_shown = of_owner["branch"] not in self._owners.finished
        yield from self._steps.finished(
            name, of_owner, is_shown=is_shown, hold=self.is_of_langgraph
        )

    def _subagent_started(self, event: JsonObject, origin: ev.Origin) -> Events:
        return self._owners.started(event, origin)

    def _subagent_finished(self, event: JsonObject, origin: ev.Origin) -> Events:
        yield from self._end_chunk(event, origin)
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
        error = error_text(event)
        self._steps.abandon(branch)
        self.streams.abandon(branch)
        self._owners.finished.add(branch)
        yield from self._steps.release(branch, "failed", error)
        yield ev.ChildEnded(**on_branch(origin, branch), ending="failed", result=error)


def error_text(event: JsonObject) -> str:
    code = string(event.get("code"))
    message = string(event.get("message"))
    if code and message:
        return f"{code}: {message}"
    return code or message or "The server gave no reason."


_READERS: dict[str, Callable[[OwnEvents, JsonObject, ev.Origin], Iterable[ev.Event]]] = {
    "STEP_STARTED": OwnEvents._step_started,
    "STEP_FINISHED": OwnEvents._step_finished,
    "TOOL_CALL_RESULT": OwnEvents._result,
    "REASONING_ENCRYPTED_VALUE": OwnEvents._encrypted_value,
    "REASONING_START": OwnEvents._end_chunk,
    "REASONING_END": OwnEvents._end_chunk,
    "THINKING_START": OwnEvents._end_chunk,
    "THINKING_END": OwnEvents._end_chunk,
    "MESSAGES_SNAPSHOT": OwnEvents._messages_snapshot,
    "STATE_SNAPSHOT": OwnEvents._state_snapshot,
    "STATE_DELTA": OwnEvents._state_delta,
    "ACTIVITY_SNAPSHOT": OwnEvents._activity_snapshot,
    "ACTIVITY_DELTA": OwnEvents._activity_delta,
    "SUBAGENT_STARTED": OwnEvents._subagent_started,
    "SUBAGENT_FINISHED": OwnEvents._subagent_finished,
    "SUBAGENT_ERROR": OwnEvents._subagent_failed,
    "CUSTOM": OwnEvents._custom,
}
