"""Hides the secrets in an event or any other value. Only its texts are touched.

Which fields are texts follows from their types: all but an `Identifier` or a `Literal`.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cache
from types import NoneType
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from agent_cockpit.core.branch import Segment
from agent_cockpit.core.events import Delta, Event
from agent_cockpit.core.store.split_keys import MaskedText, SplitKeys
from agent_cockpit.core.text.secrets import (
    Identifier,
    Occurrence,
    Secrets,
    known_secrets,
    with_markers,
)

Value = TypeVar("Value")
Path = tuple[str | int, ...]
"""The keys and indexes that lead to a part of a value, in its JSON."""


def hidden(value: Value) -> Value:
    """The value with a marker for each secret. If it holds none, it is the very same object."""
    return _without(known_secrets(), value)


def _without(secrets: Secrets, value: Value) -> Value:
    # One search of all its texts together is much quicker than a search of each.
    if not secrets.spellings or not secrets.may_be_in("\n".join(texts_in(value))):
        return value
    return Hider(secrets).hide(value)


def hiding(sink: Callable[[Event], None]) -> Callable[[Event], None]:
    """A sink that passes events on to `sink` without their secrets."""
    split_keys = SplitKeys(sink)

    def receive(event: Event) -> None:
        if type(event) is Delta:
            split_keys.add_delta(event)
        else:
            secrets = known_secrets()
            split_keys.add_other(_without(secrets, event), secrets)

    return receive


def texts_in(value: Any) -> Iterator[str]:
    """Every text of a value, and the keys of its mappings, in no order."""
    waiting = [value]
    while waiting:
        part = waiting.pop()
        if isinstance(part, str):
            yield part
        elif isinstance(part, dict):
            waiting.extend(part)
            waiting.extend(part.values())
        elif isinstance(part, list | tuple):
            waiting.extend(part)
        else:
            kind: type = type(part)
            for name in _text_fields(kind):
                waiting.append(getattr(part, name))


@dataclass(frozen=True, slots=True)
class HiddenText:
    """A text in which a `Hider` found secrets."""

    path: Path
    original: str
    occurrences: list[Occurrence]
    is_key: bool
    """It is the key, and not the value, at the end of the path."""


class Hider:
    """Copies a value with markers in the place of its secrets, and notes where they were."""

    def __init__(self, secrets: Secrets, *, stored_only: bool = False) -> None:
        """With `stored_only`, it passes over the fields that are left out of a value's JSON."""
        self.found: list[HiddenText] = []
        """What is under a key comes before that key."""
        self._secrets = secrets
        self._stored_only = stored_only

    def hide(self, value: Value, path: Path = ()) -> Value:
        copy: Any = value
        if isinstance(value, str):
            copy = self._hide_text(value, path)
        elif isinstance(value, dict):
            copy = self._hide_mapping(value, path)
        elif isinstance(value, list | tuple) and not isinstance(value, Segment):
            items = [self.hide(item, (*path, index)) for index, item in enumerate(value)]
            copy = _same_kind(value, items)
        elif is_dataclass(value) and not isinstance(value, type):
            kind: type = type(value)
            changes = {}
            for name in _text_fields(kind, stored_only=self._stored_only):
                changes[name] = self.hide(getattr(value, name), (*path, name))
            copy = replace(value, **changes)
        return copy  # type: ignore[no-any-return]

    def _hide_text(self, text: str, path: Path) -> str:
        if isinstance(text, MaskedText):
            self.found.append(HiddenText(path, text.original, text.occurrences, is_key=False))
            return text
        name = str(path[-1]) if path else ""
        occurrences = self._secrets.find(text, name)
        if not occurrences:
            return text
        self.found.append(HiddenText(path, text, occurrences, is_key=False))
        return with_markers(text, occurrences)

    def _hide_mapping(self, mapping: dict[Any, Any], path: Path) -> dict[Any, Any]:
        copy = {}
        for key, item in mapping.items():
            if not isinstance(key, str):
                copy[key] = self.hide(item, (*path, json.dumps(key, default=str)))
                continue
            occurrences = self._secrets.find(key)
            shown = with_markers(key, occurrences)
            while occurrences and (shown in mapping or shown in copy):
                shown += "*"  # Two keys must not become one.
            copy[shown] = self.hide(item, (*path, shown))
            if occurrences:
                self.found.append(HiddenText((*path, shown), key, occurrences, is_key=True))
        return copy


def _same_kind(sequence: Any, items: list[Any]) -> Any:
    is_named_tuple = hasattr(sequence, "_make")
    return sequence._make(items) if is_named_tuple else type(sequence)(items)


@cache
def _text_fields(kind: type, *, stored_only: bool = False) -> tuple[str, ...]:
    """The fields of a dataclass that may hold text. Any other class has none."""
    if not is_dataclass(kind):
        return ()
    declared = get_type_hints(kind, include_extras=True)
    wanted = [field for field in fields(kind) if field.compare or not stored_only]
    return tuple(field.name for field in wanted if _may_hold_text(declared[field.name]))


def _may_hold_text(declared: Any) -> bool:
    if declared in (Identifier, Segment, int, float, bool, NoneType, Ellipsis):
        return False
    if get_origin(declared) is Literal:
        return False
    inside = get_args(declared)
    return not inside or any(map(_may_hold_text, inside))
