"""Checks the user's JSON against a server's JSON Schema, and makes a template from one."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from agent_cockpit.core.errors import InputError, suggest
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    mapping,
    mappings,
    nested,
    string,
    strings,
)
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.text.secrets import without_secrets

if TYPE_CHECKING:
    from jsonschema import ValidationError

_MOST_MISTAKES = 5
_LONGEST_MISTAKE = 240
_DEEPEST_TEMPLATE = 3
_BLANKS: dict[str, Json] = {"string": "", "integer": 0, "number": 0, "boolean": False}


def check(value: Json, schema: JsonObject, part: str) -> None:
    """Raises InputError that says where the value does not fit, and shows one that would."""
    mistakes = [_wording(error) for error in _errors(value, schema)]
    if mistakes:
        said = " ".join(mistakes[:_MOST_MISTAKES])
        raise InputError(
            f"The {part} does not fit the server's schema. {said} "
            f"It takes: {one_line(as_text(template(schema)), 500)}"
        )


def _errors(value: Json, schema: JsonObject) -> "list[ValidationError]":
    # These are slow to import, and most runs have nothing to check.
    from jsonschema import Draft202012Validator, SchemaError, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    kind = validators.validator_for(schema, default=Draft202012Validator)
    try:
        kind.check_schema(schema)
        # With a registry of its own, it fetches no URL that the schema names.
        return list(kind(schema, registry=Registry()).iter_errors(value))
    except (SchemaError, Unresolvable, RecursionError):
        return []  # The fault is the schema's, so the server is left to judge.


def _wording(error: "ValidationError") -> str:
    place = error.json_path.removeprefix("$").removeprefix(".")
    said = f"{error.message}."
    known = mapping(nested(error.schema, "properties"))
    if error.validator == "additionalProperties":
        unknown = [key for key in mapping(error.instance) if key not in known]
        said = " ".join(f"There is no key {key!r}. {suggest(key, known)}" for key in unknown)
    if place:
        said = f"At {place}: {said}"
    return one_line(without_secrets(said), _LONGEST_MISTAKE)


def template(schema: JsonObject) -> Json:
    """A value of the schema's shape, with its defaults, and blanks for the user to fill."""
    return _blank(schema, schema, _DEEPEST_TEMPLATE)


def fields_of(schema: JsonObject) -> dict[str, JsonObject]:
    """The schema of each key of an object."""
    properties = mapping(resolved(schema, schema).get("properties"))
    return {key: resolved(mapping(field), schema) for key, field in properties.items()}


def resolved(schema: JsonObject, root: JsonObject) -> JsonObject:
    """Follows a reference within the root, and takes the first choice that is not null."""
    for choice in _choices(schema):
        if choice.get("type") != "null":
            schema = choice | schema
            break
    reference = string(schema.get("$ref"))
    if reference.startswith("#/"):
        return mapping(nested(root, *reference.split("/")[1:])) | schema
    return schema


def _choices(schema: JsonObject) -> Iterator[JsonObject]:
    for keyword in ("anyOf", "oneOf", "allOf"):
        yield from mappings(schema.get(keyword))


def _blank(schema: JsonObject, root: JsonObject, depth: int) -> Json:
    schema = resolved(schema, root)
    for keyword in ("default", "const"):
        if schema.get(keyword) is not None:
            return schema[keyword]
    allowed = schema.get("enum")
    if allowed and isinstance(allowed, list):
        return allowed[0]
    kinds = strings(schema.get("type")) or [string(schema.get("type"))]
    if "array" in kinds:
        return []
    if "object" not in kinds and "properties" not in schema:
        return _BLANKS.get(kinds[0])
    if depth == 0:
        return {}
    fields = mapping(schema.get("properties"))
    return {key: _blank(mapping(field), root, depth - 1) for key, field in fields.items()}
