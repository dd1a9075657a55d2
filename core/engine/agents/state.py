"""Reads state: by dotted key for instructions, loops and maps, and as a copy for Python code."""

import re
from collections.abc import Collection, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from types import MappingProxyType

from agent_cockpit.core.engine.agents.reply_json import final_json
from agent_cockpit.core.errors import AgentError, MismatchError, nearest
from agent_cockpit.core.formats.json import Json, as_text, parse_json
from agent_cockpit.core.text.secrets import known_secrets, with_markers

_PLACEHOLDER = re.compile(r"\{(?P<key>\w[\w.-]*)(?P<optional>\?)?\}")


def copy_of(state: Mapping[str, Json]) -> Mapping[str, Json]:
    """The state as it is now, in a form through which it cannot be changed."""
    try:
        return MappingProxyType(deepcopy(dict(state)))
    except MismatchError:
        # A value has lost its secret. That must stop only the code that reads that value.
        return _CopiedOnReading(state)


class _CopiedOnReading(Mapping[str, Json]):
    def __init__(self, state: Mapping[str, Json]) -> None:
        self._state = state

    def __getitem__(self, key: str) -> Json:
        return deepcopy(self._state[key])

    def __contains__(self, key: object) -> bool:
        return key in self._state

    def __iter__(self) -> Iterator[str]:
        return iter(self._state)

    def __len__(self) -> int:
        return len(self._state)


def as_data(value: Json) -> Json:
    """A reply that answers in JSON as that answer, and anything else as it is."""
    if not isinstance(value, str):
        return value
    try:
        return parse_json(final_json(value))
    except ValueError:
        return value


def as_data_like(value: Json, text: str) -> Json:
    """Text that the user has put in the place of a value. It is data if that value was."""
    return text if isinstance(value, str) else as_data(text)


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


def keys_behind(dotted: str) -> list[str]:
    """The state keys in which `look_up` may find this."""
    return [dotted, dotted.partition(".")[0]]


def keys_in(instruction: str) -> list[str]:
    """The state keys from which `fill` may take a value."""
    keys = []
    for placeholder in _PLACEHOLDER.finditer(instruction):
        keys += keys_behind(placeholder["key"])
    return keys


def likely_typos(
    instruction: str, state: Mapping[str, Json], declared: Collection[str]
) -> Iterator[str]:
    """A warning for each `{key}` that is no state key, but is close to one."""
    for key in dict.fromkeys(found["key"] for found in _PLACEHOLDER.finditer(instruction)):
        if any(each in declared or each in state for each in keys_behind(key)):
            continue
        meant = nearest(key.partition(".")[0], sorted({*declared, *state}))
        if meant:
            yield f"{{{key}}} in its instruction is not a state key. Did you mean {meant!r}?"


@dataclass(frozen=True, slots=True)
class Instruction:
    """An Instruction is an agent's instruction with the state filled in."""

    whole: str
    """With any secrets of the state. A step's input hash is taken of this."""
    sent: str
    """With markers in their place, as the model gets it."""
    markers: tuple[str, ...] = ()

    def followed_by(self, more: str) -> "Instruction":
        return Instruction(self.whole + more, self.sent + more, self.markers)


def fill(instruction: str, state: Mapping[str, Json], declared: Collection[str]) -> Instruction:
    """Put state into `{key}` and `{key?}`, in one pass. Other braces stay as they are."""
    secrets = known_secrets()
    markers: set[str] = set()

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

    def without_secrets(placeholder: re.Match[str]) -> str:
        text = value_of(placeholder)
        name = placeholder["key"].rpartition(".")[2]
        found = secrets.find(text, name)
        markers.update(secret.marker for secret in found)
        return with_markers(text, found)

    whole = _PLACEHOLDER.sub(value_of, instruction)
    if not secrets.may_be_in(whole):
        return Instruction(whole, whole)
    sent = _PLACEHOLDER.sub(without_secrets, instruction)
    return Instruction(whole, sent, tuple(sorted(markers)))
