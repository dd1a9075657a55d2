"""Checks JSON against a shape, by AG-UI's rule: what is unknown is stripped, and no error."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.decoding.loose_json import JsonObject


@dataclass(frozen=True, slots=True)
class Word:
    """A word is one of a few strings."""

    choices: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Items:
    """This is a list whose items all have one shape."""

    shape: "Shape"
    may_be_text: bool = False
    may_be_empty: bool = True


@dataclass(frozen=True, slots=True)
class Record:
    """A record is an object with known fields."""

    required: "Mapping[str, Shape]" = field(default_factory=dict)
    optional: "Mapping[str, Shape]" = field(default_factory=dict)
    is_open: bool = False
    """Whether it may hold other fields too."""


@dataclass(frozen=True, slots=True)
class Choice:
    """A choice is one of several records, which the field `key` tells apart."""

    key: str
    records: Mapping[str, Record]


Shape = type | Word | Items | Record | Choice
"""The type `object` is any value."""

_NAMES: dict[Shape, str] = {str: "text", int: "an integer", bool: "true or false"}
_STRIPPED = object()


class Check:
    """A check walks one value, and notes by path what is malformed in it and what is unknown."""

    def __init__(self, *, allows_null: bool) -> None:
        """With `allows_null`, a null in an optional field reads as its absence."""
        self.malformed: list[str] = []
        self.unknown: list[str] = []
        self._allows_null = allows_null

    def known_part(self, value: Json, shape: Shape) -> Json:
        """A copy without what is unknown, or None if all of it is. What is malformed stays."""
        known = self._value(value, shape, "")
        return None if known is _STRIPPED else known

    def _value(self, value: Json, shape: Shape, path: str) -> Json:
        if isinstance(shape, Items):
            return self._items(value, shape, path)
        if isinstance(shape, Word):
            if value not in shape.choices:
                self.malformed.append(f"{path} must be {' or '.join(shape.choices)}")
        elif isinstance(shape, Record) and isinstance(value, dict):
            return self._record(value, shape, path)
        elif isinstance(shape, Choice) and isinstance(value, dict):
            return self._choice(value, shape, path)
        elif not _is_of_type(value, shape):
            name = _NAMES.get(shape) if isinstance(shape, type) else None
            self.malformed.append(f"{path or 'it'} must be {name or 'an object'}")
        return value

    def _items(self, value: Json, shape: Items, path: str) -> Json:
        if shape.may_be_text and isinstance(value, str):
            return value
        if not isinstance(value, list):
            wanted = "text or a list" if shape.may_be_text else "a list"
            self.malformed.append(f"{path or 'it'} must be {wanted}")
            return value
        if not value and not shape.may_be_empty:
            self.malformed.append(f"{path} must not be empty")
        known = []
        for index, item in enumerate(value):
            checked = self._value(item, shape.shape, f"{path}/{index}")
            if checked is not _STRIPPED:
                known.append(checked)
        return known

    def _choice(self, value: JsonObject, shape: Choice, path: str) -> Json:
        name = value.get(shape.key)
        if not isinstance(name, str):
            self.malformed.append(f"{path}/{shape.key} must be text")
            return _STRIPPED
        if name not in shape.records:
            self.unknown.append(f"{path} (of the {shape.key} {name!r})")
            return _STRIPPED
        return self._record(value, shape.records[name], path, told_by=shape.key)

    def _record(self, value: JsonObject, record: Record, path: str, told_by: str = "") -> Json:
        for key in record.required:
            if key not in value:
                self.malformed.append(f"{path}/{key} is missing")
        known = {}
        for key, item in value.items():
            shape = record.required.get(key) or record.optional.get(key)
            if type(item) is shape or key == told_by or (shape is None and record.is_open):
                known[key] = item
            elif shape is None:
                self.unknown.append(f"{path}/{key}")
            elif item is not None or key in record.required or not self._allows_null:
                checked = self._value(item, shape, f"{path}/{key}")
                if checked is not _STRIPPED:
                    known[key] = checked
                elif key in record.required:
                    return _STRIPPED  # Such as an image whose source is of an unknown kind.
        return known


def _is_of_type(value: Json, shape: Shape) -> bool:
    if shape is int and isinstance(value, float):
        return value.is_integer()
    return shape is object or type(value) is shape
