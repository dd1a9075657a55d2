"""Parses JSON that anyone may have written, into values that are safe to walk and write again."""

import json
from typing import Any

from pydantic_core import from_json

DEEPEST = 200
"""Also the fast parser's own limit."""
_TOO_DEEP = f"its JSON is nested more than {DEEPEST} deep"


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


def check_size(value: Any, most_values: int | None = None) -> None:
    level, count = [value], 0
    for _ in range(DEEPEST + 1):
        holders = [each for each in level if isinstance(each, list | dict)]
        if not holders:
            return
        count += sum(map(len, holders))
        if most_values is not None and count > most_values:
            raise ValueError(f"it holds more than {most_values:,} values")
        level = [v for each in holders for v in (each.values() if isinstance(each, dict) else each)]
    raise ValueError(_TOO_DEEP)
