"""Reads values out of JSON that has no certain shape. A value of the wrong type reads as empty."""

import uuid

from agent_cockpit.core.formats.json import Json, parse_json

JsonObject = dict[str, Json]

_LARGEST_EXACT_INTEGER = 1 << 53
_MOST_DIGITS = 15
_LATEST_SECOND = 10**11


def string(value: Json) -> str:
    return value if isinstance(value, str) else ""


def strings(value: Json) -> list[str]:
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, str)]


def mapping(value: Json) -> JsonObject:
    return value if isinstance(value, dict) else {}


def mappings(value: Json) -> list[JsonObject]:
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def nested(value: Json, *keys: str) -> Json:
    """The value at this path of keys, or None."""
    for key in keys:
        value = mapping(value).get(key)
    return value


def integer(value: Json) -> int | None:
    if isinstance(value, int):
        number = value
    elif _spells_an_integer(value):
        number = int(value)
    else:
        return None
    return number if abs(number) < _LARGEST_EXACT_INTEGER else None


def _spells_an_integer(value: Json) -> bool:
    """Protobuf's JSON writes an integer as a float, or a long one as text."""
    if isinstance(value, str):
        return value.isdecimal() and len(value) <= _MOST_DIGITS
    return isinstance(value, float) and value.is_integer()


def seconds(value: Json, per_second: int = 1) -> float | None:
    """A time since the epoch, if it is a likely one."""
    if isinstance(value, int | float) and 0 < value < per_second * _LATEST_SECOND:
        return value / per_second
    return None


def typed_value(text: str) -> Json:
    """What the user typed: JSON if it is that, such as `true`, and otherwise the text."""
    try:
        return parse_json(text)
    except ValueError:
        return text


def new_id() -> str:
    return str(uuid.uuid4())
