"""Reads JSON that anyone may have written, and writes JSON that anyone can read."""

import json
import math
from typing import Any, NamedTuple

from pydantic_core import from_json

Json = Any

DEEPEST = 200
"""Also the fast parser's own limit."""
_TOO_DEEP = f"its JSON is nested more than {DEEPEST} deep"
_LONGEST_ENDING = 8192
_MOST_ENDINGS = 2048


def parse_json(text: str) -> Any:
    """Raises ValueError. NaN and Infinity, which are not JSON, become text."""
    try:
        return from_json(text, allow_inf_nan=False, cache_strings="keys")
    except (ValueError, TypeError):
        pass  # It is twice as fast, but refuses lone surrogates.
    try:
        value = json.loads(text, parse_constant=str)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    check_size(value)
    return value


class _Ending(NamedTuple):
    """The text `,b]` that ends a pair, and the value of `b`."""

    text: str
    value: Json


class PairParser:
    """Parses `[a,b]` where `b` mostly repeats, as a LangGraph chunk's metadata does on a channel.

    That is most of such a stream's bytes. It is parsed once and shared, so it must not be changed.
    """

    def __init__(self) -> None:
        self._endings: dict[str, _Ending] = {}

    def parse(self, channel: str, text: str) -> Any:
        """As `parse_json`."""
        if not text.startswith("[{"):
            return parse_json(text)
        # Wherever the cut falls, two halves that are each JSON can only be the array's two items.
        try:
            ending = self._endings.get(channel)
            if ending is None or not text.endswith(ending.text):
                ending = self._learn_ending(channel, text)
            return [parse_json(text[1 : -len(ending.text)]), ending.value]
        except ValueError:
            return parse_json(text)

    def _learn_ending(self, channel: str, pair: str) -> _Ending:
        text = pair[pair.rindex("},{") + 1 :]
        if not text.endswith("]") or len(text) > _LONGEST_ENDING:
            raise ValueError("it does not end with a small object")
        if len(self._endings) >= _MOST_ENDINGS:
            self._endings.clear()
        ending = _Ending(text, parse_json(text[1:-1]))
        self._endings[channel] = ending
        return ending


def check_size(value: Json, most_values: int | None = None) -> None:
    """Raise ValueError for a value that is too deep to walk, or holds too many values."""
    level = [value]
    count = 0
    for _ in range(DEEPEST + 1):
        holders = [each for each in level if isinstance(each, list | dict)]
        if not holders:
            return
        count += sum(map(len, holders))
        if most_values is not None and count > most_values:
            raise ValueError(f"it holds more than {most_values:,} values")
        level = []
        for holder in holders:
            level.extend(holder.values() if isinstance(holder, dict) else holder)
    raise ValueError(_TOO_DEEP)


def as_text(value: Json, indent: int | None = None) -> str:
    """A string as it is, and any other value as JSON."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, indent=indent, default=str)


def strict_json(value: Json, **layout: Any) -> str:
    """As `json.dumps`, but for any reader: NaN and Infinity, which are not JSON, become text."""
    try:
        return json.dumps(value, allow_nan=False, **layout)
    except ValueError:
        return json.dumps(finite(value), **layout)


def finite(value: Json) -> Json:
    """A copy in which each number that JSON cannot hold is "NaN", "Infinity" or "-Infinity"."""
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if isinstance(value, list | tuple):
        return [finite(item) for item in value]
    if isinstance(value, dict):
        return {key: finite(item) for key, item in value.items()}
    return value
