"""Dataclasses as JSON and back. How to read each field follows from its declared type.

Fields at their defaults are left out. Input hashes are taken of this JSON, so it must not change.
"""

import json
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache, partial
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

from agent_cockpit.core import events
from agent_cockpit.core.formats.json import Json, as_text

Read = TypeVar("Read")
Reader = Callable[[Json], Any]
"""Makes a value of one type from its JSON."""

EXPORT_VERSION = 2
_EVENT_KINDS = {
    name: kind
    for name, kind in vars(events).items()
    if isinstance(kind, type) and events.Event in kind.__bases__
}


def to_json(value: Json) -> str:
    """JSON for plain values and for dataclasses. It keeps lone surrogates, and also NaN."""
    return _ENCODER.encode(value)


def as_stored(value: Json) -> Json:
    """The value as it would be read back, so that a live run and a resumed one see the same."""
    return json.loads(to_json(value))


def read_event(kind: str, body: Json) -> events.Event:
    return read_fields(_EVENT_KINDS[kind], body)


def read_fields(kind: type[Read], stored: dict[str, Json]) -> Read:
    """Build any dataclass, and all that is nested in it, from what `to_json` wrote."""
    values = stored.copy()
    for name, read in _field_readers(kind):  # type: ignore[arg-type]
        if name in values:
            values[name] = read(values[name])
    return kind(**values)


@cache
def _defaults(kind: type) -> tuple[tuple[str, Json], ...]:
    """The default of each field that is stored. One that is not compared is not stored."""
    return tuple((field.name, field.default) for field in fields(kind) if field.compare)


def _stored_fields(value: Any) -> dict[str, Json]:
    kind: type = type(value)
    stored = {}
    for name, default in _defaults(kind):
        held = getattr(value, name)
        if held != default:
            stored[name] = held
    return stored


_ENCODER = json.JSONEncoder(default=_stored_fields, separators=(",", ":"))


@cache
def _field_readers(kind: type) -> tuple[tuple[str, Reader], ...]:
    """Those of the fields whose JSON is not yet their value."""
    readers = []
    for name, declared in get_type_hints(kind, include_extras=True).items():
        read = _reader_of(declared)
        if read is not None:
            readers.append((name, read))
    return tuple(readers)


def _reader_of(declared: Any) -> Reader | None:
    """None for a type that JSON holds as it is."""
    container = get_origin(declared)
    inside = get_args(declared)
    if declared is str:
        return as_text  # The first release stored whatever it was given as a prompt.
    if container in (Union, UnionType):
        return _union_reader(inside)
    if container in (tuple, list, dict):
        return _container_reader(container, inside)
    if isinstance(declared, type) and is_dataclass(declared):
        return partial(read_fields, declared)
    if isinstance(declared, type) and issubclass(declared, tuple):
        return _named_tuple_reader(declared)
    return None


def _union_reader(choices: tuple[Any, ...]) -> Reader | None:
    readers = [_reader_of(choice) for choice in choices if choice not in (NoneType, str)]
    if not any(readers):
        return None
    if len(readers) > 1 or readers[0] is None:
        raise TypeError(f"JSON cannot tell {choices} apart")
    read = readers[0]
    return lambda stored: read(stored) if isinstance(stored, list | dict) else stored


def _container_reader(container: type, inside: tuple[Any, ...]) -> Reader | None:
    if container is tuple and inside[-1] is not Ellipsis:
        readers = [_reader_of(item) for item in inside]
        return lambda stored: tuple(_read_each(readers, stored))
    read = _reader_of(inside[1] if container is dict else inside[0])
    if read is None:
        return tuple if container is tuple else None
    if container is dict:
        return lambda stored: {key: read(item) for key, item in stored.items()}
    return lambda stored: container(map(read, stored))


def _named_tuple_reader(kind: type) -> Reader:
    readers = [_reader_of(item) for item in get_type_hints(kind, include_extras=True).values()]
    if not any(readers):
        return lambda stored: kind(*stored)
    return lambda stored: kind(*_read_each(readers, stored))


def _read_each(readers: list[Reader | None], stored: list[Json]) -> list[Any]:
    return [read(item) if read else item for read, item in zip(readers, stored, strict=False)]
