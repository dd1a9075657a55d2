"""Puts the user's message or JSON as a graph takes it."""

from collections.abc import Mapping

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    mapping,
    mappings,
    new_id,
    string,
)
from agent_cockpit.core.sources.live.options import Part
from agent_cockpit.core.sources.live.schemas import fields_of, resolved, template

_MESSAGES = "messages"
_START = "__start__"
_END = "__end__"
_CONFIG_SCHEMA: JsonObject = {
    "type": "object",
    "properties": {
        "configurable": {"type": "object"},
        "recursion_limit": {"type": "integer", "minimum": 1, "default": 25},
        "max_concurrency": {"type": "integer", "minimum": 1, "default": 8},
        "run_name": {"type": "string"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "metadata": {"type": "object"},
    },
    "additionalProperties": False,
}


def schemas_of(described: JsonObject) -> dict[Part, JsonObject]:
    """From what a server says of an assistant. It gives null for a schema that it cannot make."""
    state = mapping(described.get("state_schema"))
    # A graph takes some or all of its state's keys as input.
    graph_input = mapping(described.get("input_schema")) or state
    schemas: dict[Part, JsonObject] = {
        "state": _of_channels(state) | {"type": "object"},
        "context": _closed(mapping(described.get("context_schema"))) | {"type": "object"},
        "config": _with_configurable(mapping(described.get("config_schema"))),
    }
    if graph_input:
        schemas["input"] = _of_channels(graph_input)
    return schemas


def _closed(schema: JsonObject) -> JsonObject:
    """A graph drops a key that it does not know, and says nothing, so Cockpit must.

    Each key of a TypedDict is listed as required, though a graph runs without it.
    """
    schema = resolved(schema, schema)
    closed = {key: value for key, value in schema.items() if key not in ("required", "$ref")}
    if closed.get("properties"):
        closed.setdefault("additionalProperties", False)
    return closed


def _of_channels(schema: JsonObject) -> JsonObject:
    """Messages may be written in many short ways, which the schema does not list."""
    closed = _closed(schema)
    properties = dict(mapping(closed.get("properties")))
    for key, field in properties.items():
        if key == _MESSAGES or "Message" in as_text(mapping(field).get("items")):
            properties[key] = {"default": []}
    return closed | {"properties": properties} if properties else closed


def _with_configurable(schema: JsonObject) -> JsonObject:
    """Nodes may read any key of `configurable`, so only the types of those listed are checked."""
    configurable = {"type": "object", "properties": mapping(schema.get("properties"))}
    properties = _CONFIG_SCHEMA["properties"] | {"configurable": configurable}
    return _CONFIG_SCHEMA | {"properties": properties, "$defs": mapping(schema.get("$defs"))}


def takes_text(schemas: Mapping[Part, JsonObject]) -> bool:
    return _key_for_text(schemas.get("input", {}), {}) is not None


def with_text(value: Json, text: str, schemas: Mapping[Part, JsonObject]) -> Json:
    """The input with the user's words in it."""
    schema = schemas.get("input", {})
    message = {"type": "human", "content": text, "id": new_id()}
    if not value and schema.get("type") == "array":  # Its whole state is a list of messages.
        return [message]
    if not isinstance(value, dict):
        raise InputError("A prompt can only be added to an --input that is an object. Give one.")
    key = _key_for_text(schema, value)
    if key is None:
        raise InputError(
            "This graph has no 'messages', and no single key for a prompt. Start it with: "
            f"--input '{as_text(template(schema))}'"
        )
    if key != _MESSAGES:
        return value | {key: text}
    earlier = value.get(_MESSAGES, [])
    if not isinstance(earlier, list):
        earlier = [earlier]
    return value | {_MESSAGES: [*earlier, message]}


def _key_for_text(schema: JsonObject, given: JsonObject) -> str | None:
    """`messages` if the graph may have it, or else the only key for text that is not yet given."""
    fields = fields_of(schema)
    if not fields or _MESSAGES in fields:
        return _MESSAGES
    free = [key for key in fields if fields[key].get("type") == "string" and key not in given]
    return free[0] if len(free) == 1 else None


def can_carry(value: Json, state: JsonObject, schemas: Mapping[Part, JsonObject]) -> bool:
    """Whether the graph would take all of this state as a part of that input."""
    fields = fields_of(schemas.get("input", {}))
    return isinstance(value, dict) and all(key in fields and key not in value for key in state)


def node_to_write_as(graph: JsonObject) -> str | None:
    """State is written in a node's name. One that only leads to the end sets nothing off.

    The router of any other would run on a state that still lacks the input, and might fail.
    """
    leads_on = {_START}
    leads_to_end = []
    for edge in mappings(graph.get("edges")):
        source = string(edge.get("source"))
        if edge.get("target") == _END and not edge.get("conditional"):
            leads_to_end.append(source)
        else:
            leads_on.add(source)
    return next((node for node in leads_to_end if node not in leads_on), None)
