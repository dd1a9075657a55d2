"""Reads state by dotted keys, for instructions, loops and maps."""

import re
from collections.abc import Collection, Mapping

from agent_cockpit.core.engine.agents.reply_json import final_json
from agent_cockpit.core.errors import AgentError
from agent_cockpit.core.formats.json import Json, as_text, parse_json

_PLACEHOLDER = re.compile(r"\{(?P<key>\w[\w.-]*)(?P<optional>\?)?\}")


def as_data(value: Json) -> Json:
    """A reply that answers in JSON as that answer, and anything else as it is."""
    if not isinstance(value, str):
        return value
    try:
        return parse_json(final_json(value))
    except ValueError:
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

    def is_state_key(key: str) -> bool:
        return key in declared or key in state

    def value_of(placeholder: re.Match[str]) -> str:
        key = placeholder["key"]
        try:
            return as_text(look_up(state, key))
        except KeyError:
            if placeholder["optional"]:
                return ""
        first_part = key.partition(".")[0]
        if is_state_key(key) or is_state_key(first_part):
            raise AgentError(
                f"The instruction needs {{{key}}}, which nothing has written yet. "
                f"Write {{{key}?}} if it may be missing."
            )
        return placeholder[0]

    return _PLACEHOLDER.sub(value_of, instruction)
