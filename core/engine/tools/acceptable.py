"""Makes a server's tool names and schemas such as every provider accepts."""

import re
from collections.abc import Container

from agent_cockpit.core.formats.json import Json

_LONGEST_NAME = 64
_COMBINERS = ("allOf", "anyOf", "oneOf")
_REFUSED_AT_THE_TOP = (*_COMBINERS, "$schema", "$ref", "not", "enum", "const")
_SCHEMAS_BY_NAME = ("properties", "$defs", "definitions")


def acceptable_name(name: str, taken: Container[str] = ()) -> str:
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if not re.match(r"[A-Za-z_]", plain):
        plain = f"_{plain}"
    free = plain[:_LONGEST_NAME]
    number = 1
    while free in taken:
        number += 1
        ending = f"_{number}"
        free = plain[: _LONGEST_NAME - len(ending)] + ending
    return free


def acceptable_schema(schema: dict[str, Json]) -> dict[str, Json]:
    """One plain object at the top. It may allow more than the server does, which checks again."""
    top = _followed(schema, schema)
    properties = dict(top.get("properties") or {})
    required = list(top.get("required") or ())
    for combiner in _COMBINERS:
        for listed in top.get(combiner) or ():
            part = _followed(listed, schema)
            for name, described in (part.get("properties") or {}).items():
                properties[name] = _either(properties.get(name, described), described)
            if combiner == "allOf":
                required += part.get("required") or ()
    plain = {key: value for key, value in top.items() if key not in _REFUSED_AT_THE_TOP}
    plain |= {"type": "object", "properties": properties}
    plain.pop("required", None)
    if required:
        plain["required"] = list(dict.fromkeys(required))
    completed: dict[str, Json] = _completed(plain)
    return completed


def _either(one: Json, other: Json) -> Json:
    return one if one == other else {"anyOf": [one, other]}


def _followed(schema: Json, whole: dict[str, Json]) -> dict[str, Json]:
    """With what its `$ref` points to, if that is in the same document."""
    if not isinstance(schema, dict):
        return {}
    reference = str(schema.get("$ref"))
    if not reference.startswith("#/"):
        return schema
    target: Json = whole
    for key in reference.split("/")[1:]:
        target = target.get(key) if isinstance(target, dict) else None
    return schema | target if isinstance(target, dict) else schema


def _completed(schema: Json) -> Json:
    """With `items` for each array, since providers refuse one that has none."""
    if isinstance(schema, list):
        return [_completed(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    completed = dict(schema)
    for key, value in schema.items():
        if key in _SCHEMAS_BY_NAME and isinstance(value, dict):
            completed[key] = {name: _completed(each) for name, each in value.items()}
        elif key in (*_COMBINERS, "items", "prefixItems", "additionalProperties"):
            completed[key] = _completed(value)
    kind = schema.get("type")
    if kind == "array" or (isinstance(kind, list) and "array" in kind):
        completed.setdefault("items", {})
    return completed
