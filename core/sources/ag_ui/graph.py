"""Reads a run from the LangGraph events inside its RAW frames.

They tell all that AG-UI's own events do, and more exactly. With its sub-agent events off,
ag-ui-langgraph shuffles parallel children into one message and loses some of their text.
"""

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.ag_ui.blank_errors import BlankErrors
from agent_cockpit.core.sources.ag_ui.memory import Memory
from agent_cockpit.core.sources.ag_ui.state import SharedState
from agent_cockpit.core.sources.ag_ui.usage import SeenUsage
from agent_cockpit.core.sources.decoding.decoder import Events
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    mapping,
    mappings,
    nested,
    string,
    strings,
)
from agent_cockpit.core.sources.langgraph.graph_reader import GraphReader

_NOT_STATE = ("messages", "remaining_steps", "is_last_step")
"""A node is given these too. LangGraph works out the last two for each step."""


class GraphEvents:
    """This hands RAW frames to LangGraph's reader, and follows the parent's state through them.

    The adapter's snapshots in the middle of a run are a guess, which leaves out the graph's
    reducers. What a node is given is the state as it really is.
    """

    def __init__(self, memory: Memory, state: SharedState) -> None:
        self.offered_tools: set[str] = set()
        """The names of the client's own tools."""
        self._memory = memory
        self._state = state
        self._reader = GraphReader()
        self._knows_history = False
        self.begin_run()

    def begin_run(self) -> None:
        self.is_heard = False
        """Whether this run has had such a frame."""
        self.has_asked = False
        self.usage = SeenUsage()
        self.errors = BlankErrors()
        self._last_snapshot: JsonObject | None = None
        self._superstep: Json = None
        self._unmerged_keys: set[str] = set()
        """Those that the parent's nodes have written since its state was last known."""
        self._reader.begin_run()

    def recall(self, event: ev.Event) -> None:
        self._reader.recall(event)

    def read(self, raw: JsonObject, origin: ev.Origin) -> Events:
        if not self.is_heard:
            self.is_heard = True
            self._note_tools(raw)
            self._tell_history()
        self.usage.count(raw)
        yield from self._read_callbacks(self.errors.read(raw), origin)

    def hold_snapshot(self, state: Json) -> None:
        self._last_snapshot = mapping(state)

    def finish_run(self, origin: ev.Origin) -> Events:
        """The adapter reads the last snapshot of a finished run from the checkpoint."""
        yield from self._read_callbacks(self.errors.run_finished(is_paused=self.has_asked), origin)
        yield from self.held_back()
        if self._last_snapshot is not None:
            yield self._state.restate(self._last_snapshot, origin)

    def fail_run(self, error: str, origin: ev.Origin) -> Events:
        return self._read_callbacks(self.errors.run_failed(error), origin)

    def held_back(self) -> Events:
        return self._followed(self._reader.end_run())

    def _read_callbacks(self, callbacks: list[JsonObject], origin: ev.Origin) -> Events:
        for raw in callbacks:
            if raw["event"] == "on_chain_start":
                yield from self._state_given(raw, origin)
            yield from self._followed(self._reader.read_event(raw, origin))

    def _followed(self, events: list[ev.Event]) -> Events:
        for event in events:
            if isinstance(event, ev.Asked):
                self.has_asked = True
            elif isinstance(event, ev.MessagesRemoved) and not event.branch:
                self._memory.drop(event.message_ids)  # If the run fails, no snapshot will say so.
            elif isinstance(event, ev.VisitEnded) and _holder_of(event) == ROOT:
                self._unmerged_keys.update(event.wrote)
            yield event

    def _state_given(self, raw: JsonObject, origin: ev.Origin) -> Events:
        """By the first of the parent's nodes in a superstep. It may be given only some keys."""
        metadata = mapping(raw.get("metadata"))
        namespace = string(metadata.get("langgraph_checkpoint_ns"))
        superstep = metadata.get("langgraph_step")
        is_sent = "__pregel_push" in strings(metadata.get("langgraph_triggers"))
        if not namespace or "|" in namespace or is_sent or superstep == self._superstep:
            return
        self._superstep = superstep
        given = mapping(nested(raw, "data", "input"))
        values = {key: value for key, value in given.items() if key not in _NOT_STATE}
        state = mapping(self._memory.state) | values
        is_news = bool(self._unmerged_keys) or state != self._memory.state
        if is_news and self._unmerged_keys <= given.keys():
            self._unmerged_keys.clear()
            yield self._state.restate(state, origin)

    def _tell_history(self) -> None:
        """A run's input has only what is new, so older messages would be taken for a node's."""
        if not self._knows_history:
            self._knows_history = True
            of_parent = [each for each in self._memory.history() if "subagentRunId" not in each]
            self._reader.syncs.remember({"messages": of_parent})

    def _note_tools(self, first: JsonObject) -> None:
        """The adapter puts them in the graph's input, which a resumed run does not have."""
        given = mapping(nested(first, "data", "input"))
        if "tools" in given:
            self.offered_tools = {string(tool.get("name")) for tool in mappings(given["tools"])}


def _holder_of(visit: ev.VisitEnded) -> Branch:
    return visit.branch if visit.holder is None else visit.holder
