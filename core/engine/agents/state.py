"""Reads state by dotted keys, for instructions, loops and maps."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress

from agent_cockpit.core.errors import AgentError
from agent_cockpit.core.formats.json import Json, as_text, parse_json

_PLACEHOLDER = re.compile(r"\{(\w[\w.-]*)(\??)\}")
_FENCED = re.compile(r"```\w*\s*(.*?)```", re.DOTALL)


def json_in(text: str) -> str:
    """Models often fence the JSON that they are asked for."""
    fenced = None if text.lstrip()[:1] in ("{", "[") else _FENCED.search(text)
    return fenced[1] if fenced else text


def as_data(value: Json) -> Json:
    """Text that is JSON as its value, and anything else as it is."""
    if isinstance(value, str):
        with suppress(ValueError):
            return parse_json(json_in(value))
    return value


def look_up(state: Mapping[str, Json], key: str) -> Json:
    """The value at `key` or `key.field`. Raises KeyError."""
    if key in state:
        return state[key]
    value: Json = state
    for part in key.split("."):
        value = as_data(value)
        if not isinstance(value, Mapping):
            raise KeyError(key)
        value = value[part]
    return value


def fill(instruction: str, state: Mapping[str, Json], declared: Collection[str]) -> str:
    """Put state into `{key}` and `{key?}`, in one pass. Other braces stay as they are."""

    def value_of(match: re.Match[str]) -> str:
        key, optional = match.groups()
        try:
            return as_text(look_up(state, key))
        except KeyError:
            if optional:
                return ""
            if {key, key.partition(".")[0]}.isdisjoint({*declared, *state}):
                return match[0]
            raise AgentError(
                f"The instruction needs {{{key}}}, which nothing has written yet. "
                f"Write {{{key}?}} if it may be missing."
            ) from None

    return _PLACEHOLDER.sub(value_of, instruction)
