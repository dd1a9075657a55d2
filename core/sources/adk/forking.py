"""Works out the new session of a fork: the origin's earlier events, as ADK takes them back."""

from dataclasses import dataclass

from agent_cockpit.core.formats.json import Json, parse_json
from agent_cockpit.core.messages import Message
from agent_cockpit.core.sources.adk.event import AdkEvent
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    mapping,
    mappings,
    nested,
    string,
)
from agent_cockpit.core.sources.live.forking import ForkPoint

_SHARED_SCOPES = ("app:", "user:", "temp:")
"""Keys that are not the session's own. To write one would change the origin's state too."""
_OF_THE_RUNTIME = ("actions", "longRunningToolIds")
"""ADK takes these from no client, nor calls of its own functions."""
_OWN_FUNCTION = "adk_"


@dataclass(frozen=True, slots=True)
class NewSession:
    events: list[JsonObject]
    state: JsonObject
    parts: list[JsonObject] | None
    """Of the message that starts its first run."""
    edited_id: str | None = None
    """The id of the message that the user has rewritten. It is the same in both sessions."""
    sent_id: str = ""
    """The id of the event that `parts` stand for, if they are an edit of it."""


def new_session(origin: JsonObject, point: ForkPoint) -> NewSession:
    """Raises InputError where ADK has no way to go on."""
    stored = _without_rewound(mappings(origin.get("events")))
    places = []
    held = []
    for place, event in enumerate(stored):
        for message in _messages_in(AdkEvent(event)):
            places.append(place)
            held.append(message)
    found = point.find_in(held)
    if found is None:
        raise point.refusal(
            "The session does not hold it, as it holds nothing of an agent that ran as a tool. "
            "Edit that tool's result, or a message of the main conversation."
        )
    place = places[found]
    event = stored[place]
    earlier = stored[:place]
    if point.new_text is None:
        return _redo(origin, earlier, point)
    state = _state_after(origin, [*earlier, event])
    edited_id = held[found].id
    event_id = string(event.get("id"))
    if point.message.role == "user":
        files = [part for part in _parts_of(event) if "text" not in part]
        parts = [{"text": point.new_text}, *files]
        return NewSession(_restorable(earlier), state, parts, edited_id, event_id)
    if point.message.role == "tool":
        call_id = held[found].tool_call_id
        parts = [_with_result(part, call_id, point.new_text) for part in _parts_of(event)]
        return NewSession(_restorable(earlier), state, parts, edited_id, event_id)
    edited = event | {"content": {"role": "model", "parts": [{"text": point.new_text}]}}
    edited.pop("usageMetadata", None)
    return NewSession(_restorable([*earlier, edited]), state, None, edited_id)


def with_writes_of(origin: JsonObject, session: JsonObject) -> JsonObject:
    """The fork's session, with what each event wrote in the origin. ADK takes back no writes."""
    writes = {}
    for event in mappings(origin.get("events")):
        writes[string(event.get("id"))] = _own_keys_of(AdkEvent(event).state_delta)
    events = []
    for event in mappings(session.get("events")):
        written = writes.get(string(event.get("id")), {})
        events.append(event | {"actions": mapping(event.get("actions")) | {"stateDelta": written}})
    return session | {"events": events}


def _redo(origin: JsonObject, earlier: list[JsonObject], point: ForkPoint) -> NewSession:
    """ADK starts a run only with a message, so the one that led to the reply is sent again."""
    if point.message.role == "tool":
        raise point.refusal(
            "ADK cannot run a tool again on its own. Redo the reply that called it, or edit it."
        )
    *kept, last = _restorable(earlier) or [{}]
    cause = AdkEvent(last)
    if not (cause.author == "user" or cause.responses):
        raise point.refusal(
            "ADK starts a run only from your message or a tool's result, and this reply follows "
            "another agent's. Redo the first reply of the turn."
        )
    return NewSession(kept, _state_after(origin, earlier), _parts_of(last))


def _messages_in(event: AdkEvent) -> list[Message]:
    results = []
    for number, response in enumerate(event.responses):
        id = f"{event.id}-{number}" if number else event.id
        results.append(Message(id, "tool", tool_call_id=response.call_id))
    if results:
        return results
    if not event.has_content:
        return []
    if event.author == "user":
        return [Message(event.id, "user", text=event.text)]
    return [Message(event.id, "assistant", text=event.text, tool_calls=tuple(event.calls))]


def _parts_of(event: JsonObject) -> list[JsonObject]:
    return mappings(nested(event, "content", "parts"))


def _with_result(part: JsonObject, call_id: str | None, text: str) -> JsonObject:
    response = mapping(part.get("functionResponse"))
    if not response or response.get("id") != call_id:
        return part
    return {"functionResponse": response | {"response": _as_response(text)}}


def _as_response(text: str) -> JsonObject:
    """ADK wraps any result that is no object in this way."""
    try:
        value: Json = parse_json(text)
    except ValueError:
        value = text
    return value if isinstance(value, dict) else {"result": text}


def _without_rewound(events: list[JsonObject]) -> list[JsonObject]:
    kept: list[JsonObject] = []
    for event in events:
        rewound = nested(event, "actions", "rewindBeforeInvocationId")
        invocations = [each.get("invocationId") for each in kept] if rewound else []
        if rewound in invocations:
            del kept[invocations.index(rewound) :]
        kept.append(event)
    return kept


def _restorable(events: list[JsonObject]) -> list[JsonObject]:
    restorable = []
    for event in events:
        parts = [part for part in _parts_of(event) if not _is_of_own_function(part)]
        if parts:
            plain = {key: value for key, value in event.items() if key not in _OF_THE_RUNTIME}
            restorable.append(plain | {"content": event["content"] | {"parts": parts}})
    return restorable


def _is_of_own_function(part: JsonObject) -> bool:
    name = nested(part, "functionCall", "name") or nested(part, "functionResponse", "name")
    return string(name).startswith(_OWN_FUNCTION)


def _state_after(origin: JsonObject, events: list[JsonObject]) -> JsonObject:
    """A key that no event wrote was given when the session was made."""
    written: set[str] = set()
    for event in mappings(origin.get("events")):
        written.update(AdkEvent(event).state_delta)
    state = {
        key: value for key, value in mapping(origin.get("state")).items() if key not in written
    }
    for event in events:
        state |= AdkEvent(event).state_delta
    return _own_keys_of(state)


def _own_keys_of(state: JsonObject) -> JsonObject:
    return {key: value for key, value in state.items() if not key.startswith(_SHARED_SCOPES)}
