"""Events as JSON, by class and field name. Fields at their defaults are left out."""

import json
from collections.abc import Callable
from dataclasses import fields
from functools import cache
from typing import Any, TypeVar

from agent_cockpit.core import events
from agent_cockpit.core.branch import Segment
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Handback, Message, ToolCall, Usage

EXPORT_VERSION = 1
Read = TypeVar("Read")
_KINDS = {
    name: kind
    for name, kind in vars(events).items()
    if isinstance(kind, type) and events.Event in kind.__bases__
}


@cache
def _defaults(kind: type) -> tuple[tuple[str, Json], ...]:
    return tuple((field.name, field.default) for field in fields(kind) if field.compare)


def _stored_fields(value: Any) -> dict[str, Json]:
    kind: type = type(value)
    return {
        name: held for name, default in _defaults(kind) if (held := getattr(value, name)) != default
    }


_ENCODER = json.JSONEncoder(default=_stored_fields, separators=(",", ":"))


def to_json(value: Json) -> str:
    """JSON for plain values and for the core's dataclasses. ASCII keeps lone surrogates."""
    return _ENCODER.encode(value)


def _build(kind: Callable[..., Any], stored: dict[str, Json]) -> Any:
    return kind(
        **{
            name: _READERS[name](value) if name in _READERS else value
            for name, value in stored.items()
        }
    )


def _many(kind: Callable[..., Any]) -> Callable[[Json], Any]:
    return lambda items: tuple(_build(kind, item) for item in items)


def _branch(segments: Json) -> Any:
    return tuple(Segment(*segment) for segment in segments)


_READERS: dict[str, Callable[[Json], Any]] = {
    "added": tuple,
    "branch": _branch,
    "dropped": tuple,
    "findings": _many(Handback),
    "group": _branch,
    "hidden": tuple,
    "message": lambda stored: _build(Message, stored),
    "messages": _many(Message),
    "parent": _branch,
    "source": _branch,
    "target": lambda stored: stored if isinstance(stored, str) else _branch(stored),
    "tool_calls": _many(ToolCall),
    "tools": tuple,
    "usage": lambda stored: _build(Usage, stored),
}


def as_stored(value: Json) -> Json:
    """The value as it would be read back, so that a live run and a resumed one see the same."""
    return json.loads(to_json(value))


def read_event(kind: str, body: Json) -> events.Event:
    event: events.Event = _build(_KINDS[kind], body)
    return event


def read_fields(kind: Callable[..., Read], stored: dict[str, Json]) -> Read:
    """For any dataclass whose fields are named as events' are."""
    built: Read = _build(kind, stored)
    return built
