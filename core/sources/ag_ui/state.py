"""Reads the one state that a whole run shares, and its activities."""

import json

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.formats.patches import patched
from agent_cockpit.core.sources.ag_ui.memory import Memory, changes_between
from agent_cockpit.core.sources.ag_ui.violations import Violations
from agent_cockpit.core.sources.decoding.decoder import Events, on_branch
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mapping, mappings, string

_BARE_KEY = "value"
"""The view's state is an object, so any other state is shown under this key."""
_LANGCHAIN_TYPES = ("human", "ai", "tool", "system", "remove", "AIMessageChunk")
_NOTE_LENGTH = 200
_NOTE_ENCODER = json.JSONEncoder(ensure_ascii=False)


class SharedState:
    """This keeps the state that goes back to the server, and says how it changes and by whom."""

    def __init__(self, memory: Memory, violations: Violations) -> None:
        self._memory = memory
        self._violations = violations

    def restate(self, state: Json, origin: ev.Origin) -> ev.Recapped:
        """For a state that nobody in the run is known to have written."""
        self._memory.set_state(_without_conversation(state))
        return ev.Recapped(**on_branch(origin, ROOT), values=_as_shown(self._memory.state))

    def snapshot(self, state: Json, origin: ev.Origin) -> Events:
        """Here and below, `origin` is that of the writer."""
        before = _as_shown(self._memory.state)
        self._memory.set_state(_without_conversation(state))
        yield from _written(changes_between(before, _as_shown(self._memory.state)), origin)

    def delta(self, patch: list[JsonObject], origin: ev.Origin) -> Events:
        before = self._memory.state
        try:
            self._memory.patch_state(patch)
        except ValueError as error:
            self._violations.warn(f"The state was left as it was: {error}.")
            return
        if any(each["path"] == "" or each.get("from") == "" for each in patch):
            patch = changes_between(_as_shown(before), _as_shown(self._memory.state))
        elif not isinstance(before, dict):
            patch = [_under_bare_key(operation) for operation in patch]
        yield from _written(patch, origin)


class Activities:
    """This keeps each activity, to show it as progress. No activity goes back to the server."""

    def __init__(self, violations: Violations) -> None:
        self._violations = violations
        self._contents: dict[str, Json] = {}

    def learn(self, listed: list[JsonObject]) -> None:
        """A snapshot of the messages that holds any activity holds them all."""
        given = {each["id"]: each.get("content") for each in listed if each["role"] == "activity"}
        if given:
            self._contents = given

    def snapshot(self, event: JsonObject, origin: ev.Origin) -> Events:
        id = string(event.get("messageId"))
        if id not in self._contents or event.get("replace") is not False:
            self._contents[id] = event.get("content")
            yield self._progress(id, event, origin)

    def delta(self, event: JsonObject, origin: ev.Origin) -> Events:
        id = string(event.get("messageId"))
        if id not in self._contents:
            self._violations.warn(f"A patch names the activity {id!r}, which is unknown.")
            return
        try:
            self._contents[id] = patched(self._contents[id], mappings(event.get("patch")))
        except ValueError as error:
            self._violations.warn(f"The activity {id!r} was left as it was: {error}.")
            return
        yield self._progress(id, event, origin)

    def _progress(self, id: str, event: JsonObject, origin: ev.Origin) -> ev.Progress:
        """Only its start, so that a patch to a long activity stays cheap."""
        note = f"{string(event.get('activityType'))} "
        for piece in _NOTE_ENCODER.iterencode(self._contents[id]):
            note += piece
            if len(note) > _NOTE_LENGTH:
                return ev.Progress(**origin, note=f"{note} …")
        return ev.Progress(**origin, note=note)


def holds_langchain_messages(state: Json) -> bool:
    """As ag-ui-langgraph's does. It takes its messages from a field of their own."""
    listed = mappings(mapping(state).get("messages"))
    return any(
        each.get("type") in _LANGCHAIN_TYPES and "additional_kwargs" in each for each in listed
    )


def _without_conversation(state: Json) -> Json:
    if holds_langchain_messages(state):
        return {key: value for key, value in state.items() if key != "messages"}
    return state


def _as_shown(state: Json) -> JsonObject:
    return state if isinstance(state, dict) else {_BARE_KEY: state}


def _under_bare_key(operation: JsonObject) -> JsonObject:
    paths = [key for key in ("path", "from") if key in operation]
    return operation | {key: f"/{_BARE_KEY}{operation[key]}" for key in paths}


def _written(patch: list[JsonObject], origin: ev.Origin) -> Events:
    if patch:
        writer = origin["branch"] or None
        yield ev.StatePatched(**on_branch(origin, ROOT), patch=tuple(patch), writer=writer)
