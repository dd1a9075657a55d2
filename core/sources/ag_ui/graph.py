"""Reads a run from the LangGraph events inside its RAW frames.

They tell all that AG-UI's own events do, and more exactly. With its sub-agent events off,
ag-ui-langgraph shuffles parallel children into one message and loses some of their text.
"""

from dataclasses import replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.messages import Usage
from agent_cockpit.core.sources.ag_ui.raw import RECAP, RawEvent
from agent_cockpit.core.sources.decoding.decoder import Events, on_branch
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    integer,
    mapping,
    mappings,
    nested,
    string,
)
from agent_cockpit.core.sources.langgraph.decoder import LangGraphDecoder
from agent_cockpit.core.sources.langgraph.namespaces import parse_namespace
from agent_cockpit.core.sources.langgraph.state import split_state


class GraphEvents:
    """This hands RAW frames to LangGraph's reader, and notes what a run's end needs of them."""

    def __init__(self) -> None:
        self.is_heard = False
        """Whether this run has had such a frame."""
        self.has_asked = False
        self.offered_tools: set[str] = set()
        """The names of the client's own tools."""
        self.counted: dict[str | None, Usage] = {}
        """By model, this run's usage as the adapter adds it up."""
        self._counted_in_chunks: set[str] = set()
        self._reader = LangGraphDecoder()

    def begin_run(self) -> None:
        self.is_heard = False
        self.has_asked = False
        self.counted = {}
        self._counted_in_chunks = set()

    def read(self, raw: JsonObject, origin: ev.Origin) -> Events:
        if not self.is_heard:
            self.is_heard = True
            self._note_tools(raw)
        self._count(raw)
        for event in self._events(raw, origin):
            if isinstance(event, ev.Asked):
                self.has_asked = True
            yield event

    def _events(self, raw: JsonObject, origin: ev.Origin) -> Events:
        for part in RawEvent(raw).parts():
            of_owner = on_branch(origin, parse_namespace(part.namespace))
            if part.mode == RECAP:
                messages = [each for each in split_state(mapping(part.data)).messages if each.id]
                yield ev.Recapped(**of_owner, messages=tuple(messages))
                continue
            for event in self._reader.read(part, of_owner):
                if isinstance(event, ev.StateUpdated) and not event.branch:
                    event = replace(event, values={})  # The snapshots give the state.
                yield event

    def _note_tools(self, first: JsonObject) -> None:
        """The adapter puts them in the graph's input, which a resumed run does not have."""
        given = mapping(nested(first, "data", "input"))
        if "tools" in given:
            self.offered_tools = {string(tool.get("name")) for tool in mappings(given["tools"])}

    def _count(self, raw: JsonObject) -> None:
        call = string(raw.get("run_id"))
        if raw["event"] == "on_chat_model_stream":
            counts = mapping(nested(raw, "data", "chunk", "usage_metadata"))
            if counts:
                self._counted_in_chunks.add(call)
        elif raw["event"] == "on_chat_model_end" and call not in self._counted_in_chunks:
            counts = mapping(nested(raw, "data", "output", "usage_metadata"))
        else:
            return
        if counts:
            model = string(nested(raw, "metadata", "ls_model_name")) or None
            self.counted[model] = self.counted.get(model, Usage()) + _usage_in(counts)


def _usage_in(counts: JsonObject) -> Usage:
    return Usage(
        input_tokens=integer(counts.get("input_tokens")) or 0,
        output_tokens=integer(counts.get("output_tokens")) or 0,
        thinking_tokens=integer(nested(counts, "output_token_details", "reasoning")) or 0,
        cached_tokens=integer(nested(counts, "input_token_details", "cache_read")) or 0,
        cache_write_tokens=integer(nested(counts, "input_token_details", "cache_creation")) or 0,
    )
