"""Puts what the user gives into the fields of a run's input."""

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.sources.ag_ui import schema
from agent_cockpit.core.sources.ag_ui.shapes import Check, Record
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mapping, new_id
from agent_cockpit.core.sources.live.options import RunOptions

_SET_BY_COCKPIT = ("threadId", "runId", "protocolVersion")
_DECLINED = "The user did not run this tool, and went on."


def user_message(content: Json) -> JsonObject:
    return {"id": new_id(), "role": "user", "content": content}


def fields_of_input(value: Json, text: str) -> JsonObject:
    """Raises InputError. Keys that are no fields of a run's input are keys of the state."""
    if isinstance(value, str | list):
        value = {"messages": _messages_in(value)}
    if not isinstance(value, dict):
        raise InputError("The input must be an object, a list of messages or parts, or a text.")
    if "role" in value and "content" in value:
        value = {"messages": [value]}
    fields: JsonObject = {"messages": []}
    state_keys = {}
    for key, item in value.items():
        if key in schema.GIVEN_FIELDS:
            fields[key] = item
        elif key not in _SET_BY_COCKPIT:
            state_keys[key] = item
    if state_keys:
        fields["state"] = overlaid(fields.get("state"), state_keys)
    if isinstance(fields["messages"], list):
        fields["messages"] = [_with_id(message) for message in fields["messages"]]
    if "context" in fields:
        fields["context"] = _context_entries(fields["context"])
    _check(fields, "input")
    if text:
        fields["messages"].append(user_message(text))
    return fields


def with_options(request: JsonObject, options: RunOptions, state: Json) -> JsonObject:
    """The request with all that goes with it. It has a state only if that changes `state`."""
    fields: JsonObject = {"messages": []} | request
    if options.context is not None:
        context = _context_entries(options.context)
        _check({"context": context}, "context")
        fields["context"] = context + request.get("context", [])
    if options.config is not None:
        fields["forwardedProps"] = options.config
        if "forwardedProps" in request:
            fields["forwardedProps"] = overlaid(options.config, request["forwardedProps"])
    for given in (options.state, request.get("state")):
        if given is not None:
            state = overlaid(state, given)
            fields["state"] = state
    return fields


def declines(call_ids: list[str], new_messages: list[JsonObject]) -> list[JsonObject]:
    """A thread may go on only once each call that was left to the client has an answer."""
    answered = {message.get("toolCallId") for message in new_messages}
    declined = {"role": "tool", "content": _DECLINED, "error": _DECLINED}
    return [{"id": new_id(), "toolCallId": id} | declined for id in call_ids if id not in answered]


def overlaid(below: Json, above: Json) -> Json:
    """Two objects are merged by key. Any other value takes the place of the one below."""
    if isinstance(below, dict) and isinstance(above, dict):
        return below | above
    return above


def _messages_in(value: str | list[Json]) -> list[Json]:
    if isinstance(value, list) and all("role" in mapping(item) for item in value):
        return value
    return [user_message(value)]


def _with_id(message: Json) -> Json:
    return {"id": new_id()} | message if isinstance(message, dict) else message


def _context_entries(context: Json) -> Json:
    """The protocol's list, for which an object is short."""
    if isinstance(context, dict) and context.keys() == {"description", "value"}:
        return [context]
    if isinstance(context, dict):
        return [{"description": key, "value": as_text(value)} for key, value in context.items()]
    return context


def _check(fields: JsonObject, part: str) -> None:
    check = Check(allows_null=False)
    check.known_part(fields, Record({}, schema.GIVEN_FIELDS))
    faults = check.malformed + [f"{path} is unknown" for path in check.unknown]
    if faults:
        raise InputError(
            f"The {part} does not fit AG-UI {schema.VERSION}: {'; '.join(faults[:5])}."
        )
