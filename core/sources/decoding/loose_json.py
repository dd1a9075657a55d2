"""Reads values out of JSON that has no certain shape."""

import uuid

from agent_cockpit.core.formats.json import Json, parse_json


def string(value: Json) -> str:
    return value if isinstance(value, str) else ""


def strings(value: Json) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def mapping(value: Json) -> dict[str, Json]:
    return value if isinstance(value, dict) else {}


def mappings(value: Json) -> list[dict[str, Json]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def integer(value: Json) -> int | None:
    if not isinstance(value, int):
        # Protobuf's JSON writes one as a float, or a long one as text.
        is_digits = isinstance(value, str) and value.isdecimal() and len(value) < 16
        if not (is_digits or (isinstance(value, float) and value.is_integer())):
            return None
        value = int(value)
    return value if abs(value) < 1 << 53 else None


def seconds(value: Json, per_second: int = 1) -> float | None:
    """A time since the epoch, if it is a likely one."""
    is_time = isinstance(value, int | float) and 0 < value < per_second * 10**11
    return value / per_second if is_time else None


def typed_value(text: str) -> Json:
    """What the user typed: JSON if it is that, such as `true`, and otherwise the text."""
    try:
        return parse_json(text)
    except ValueError:
        return text


def new_id() -> str:
    return str(uuid.uuid4())
