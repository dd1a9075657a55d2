"""Reads a YAML file so that every mistake in it can be given a line."""

import json
import re
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import TypeVar

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from yaml.reader import ReaderError

from agent_cockpit.core.errors import InputError, suggest
from agent_cockpit.core.formats.json import DEEPEST, Json
from agent_cockpit.core.formats.small_file import read_text

Where = tuple[str | int, ...]
"""The keys and indexes that lead to a value of the file."""
ErrorAt = Callable[[Where, str], InputError]
"""Makes the error for a problem at that place."""
Shape = TypeVar("Shape", bound=BaseModel)

_LARGEST_EXPANDED = 64_000_000
"""In characters, once every alias has been replaced by what it stands for."""
_COST_OF_VALUE = 100
"""Each value counts as so many characters more."""
_JSON_SCALAR = re.compile(r"true|false|-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_EXPECTED = {
    "string_type": "text (in quotes, if it starts with a bracket or holds ': ')",
    "list_type": "a list, such as [a, b]",
    "dict_type": "a mapping of 'key: value' lines",
    "model_type": "a mapping of 'key: value' lines",
    "bool_parsing": "true or false",
    "int_parsing": "a whole number",
    "float_parsing": "a number",
}


class Unquoted(str):
    """A scalar written without quotes. It stays text, so `no` and `1.10` mean what they say."""


def typed(value: Json) -> Json:
    """The value with unquoted numbers and booleans read as JSON would read them."""
    if isinstance(value, Unquoted):
        return json.loads(value) if _JSON_SCALAR.fullmatch(value) else str(value)
    if isinstance(value, list):
        return [typed(item) for item in value]
    if isinstance(value, dict):
        return {str(key): typed(item) for key, item in value.items()}
    return value


class YamlFile:
    """A YAML file is its data, and the line on which each value of it stands."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[Where, int] = {(): 1}
        text = read_text(path)
        if text.lstrip().startswith("{"):  # JSON may be indented with tabs, and YAML may not.
            text = re.sub(r"(?m)^[ \t]+", lambda indent: " " * len(indent[0]), text)
        try:
            root = yaml.compose(text, Loader=yaml.SafeLoader)
            if root and _expanded_size(root, {}) > _LARGEST_EXPANDED:
                raise self.error((), "its aliases expand to too much. Use fewer.")
            self.data = None if root is None else self._convert(root, ())
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error) from error
        except ReaderError as error:
            line = text.count("\n", 0, error.position) + 1
            raise InputError(
                f"{path}:{line}: YAML cannot hold the character U+{error.character:04X}. "
                "Remove it, or write it as an escape in double quotes."
            ) from error
        except (ValueError, OverflowError) as error:
            raise self.error((), "an escape in it names no character. Check each \\U.") from error
        except RecursionError as error:
            raise self.error((), "it nests too deeply, or an alias holds itself.") from error

    def error(self, where: Where, problem: str) -> InputError:
        """The problem, at the line of this value or of the nearest one around it."""
        while where not in self._lines:
            where = where[:-1]
        return InputError(f"{self.path}:{self._lines[where]}: {problem}")

    def check_version(self, newest: int) -> None:
        version = self.data.get("version") if isinstance(self.data, dict) else None
        if version is not None and version not in map(str, range(1, newest + 1)):
            raise self.error(
                ("version",),
                f"version {version} is not one that this Cockpit reads. "
                f"Write 'version: {newest}', or upgrade Cockpit.",
            )

    def read(self, shape: type[Shape], value: Json, where: Where = ()) -> Shape:
        """Check one mapping against its shape. A key with nothing after it is left out."""
        return read_shape(shape, value, where, self.error)

    def located(self, where: Where, action: Callable[[], Json]) -> Json:
        """Run `action`, and give any error of the user's this place in the file."""
        try:
            return action()
        except InputError as error:
            raise self.error(where, str(error)) from error

    def _convert(self, node: yaml.Node, where: Where) -> Json:
        self._lines.setdefault(where, node.start_mark.line + 1)
        if len(where) > DEEPEST:
            raise self.error((), f"it nests more than {DEEPEST} deep. Flatten it.")
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, (*where, n)) for n, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._convert_mapping(node, where)
        if node.tag.endswith(":null"):
            return None
        if isinstance(node, yaml.ScalarNode) and node.style is not None:
            return _paired(node.value)
        return Unquoted(node.value)

    def _convert_mapping(self, node: yaml.MappingNode, where: Where) -> dict[str, Json]:
        own: dict[str, Json] = {}
        for key_node, value in node.value:
            if not isinstance(key_node, yaml.ScalarNode):
                raise self.error(where, "a key must be plain text. Put text with braces in quotes.")
            key = key_node.value
            first_line = self._lines.get((*where, key))
            self._lines[(*where, key)] = key_node.start_mark.line + 1
            if key in own:
                problem = f"{key!r} is already set on line {first_line}. Rename or remove one."
                raise self.error((*where, key), problem)
            own[key] = self._convert(value, (*where, key))
        return self._with_merges(own, where)

    def _with_merges(self, own: dict[str, Json], where: Where) -> dict[str, Json]:
        """Apply `<<`. A mapping's own keys win, and then those of the first that it merges."""
        merged = own.pop("<<", [])
        if not isinstance(merged, list):
            merged = [merged]
        for defaults in merged:
            if not isinstance(defaults, dict):
                raise self.error((*where, "<<"), "'<<' must merge a mapping, such as *defaults.")
            own = defaults | own
        return own

    def _syntax_error(self, error: yaml.MarkedYAMLError) -> InputError:
        mark = error.problem_mark or error.context_mark
        line = mark.line + 1 if mark else 1
        problem = str(error.problem)
        fix = "Check the indentation and brackets, and put text with ': ' or '?' in quotes."
        if "\\t" in problem:
            fix = "Indent with spaces, not tabs."
        if error.context_mark and error.context_mark.line + 1 != line:
            problem += f" ({error.context} from line {error.context_mark.line + 1})"
        return InputError(f"{self.path}:{line}: this is not valid YAML: {problem}. {fix}")


def read_shape(shape: type[Shape], value: Json, where: Where, error_at: ErrorAt) -> Shape:
    """As `YamlFile.read`, for data from anywhere."""
    if isinstance(value, dict):
        value = _without_empty_keys(value, shape)
    elif value is None:
        value = {}
    try:
        return shape.model_validate(value)
    except ValidationError as invalid:
        mistake = _first_mistake(invalid)
        place = (*where, *_place_of(mistake))
        raise error_at(place, _in_words(mistake, place, shape)) from invalid


def _without_empty_keys(mapping: dict[str, Json], shape: type[BaseModel]) -> dict[str, Json]:
    """An unknown key stays even if it is empty, so that it is reported."""
    known = shape.model_fields
    return {key: held for key, held in mapping.items() if held is not None or key not in known}


def _first_mistake(invalid: ValidationError) -> ErrorDetails:
    """A misspelt key also shows as a missing one, and the misspelling is the cause."""
    mistakes = invalid.errors()
    unknown_keys = [mistake for mistake in mistakes if mistake["type"] == "extra_forbidden"]
    return (unknown_keys or mistakes)[0]


def _place_of(mistake: ErrorDetails) -> Where:
    """After a key come indexes, and pydantic's names for types, which are no part of the file."""
    location = mistake["loc"]
    indexes = [part for part in location[1:] if isinstance(part, int)]
    return (*location[:1], *indexes)


def _in_words(mistake: ErrorDetails, place: Where, shape: type[BaseModel]) -> str:
    keys = [part for part in place if isinstance(part, str)]
    name = repr(str(keys[-1])) if keys else "the file"
    kind = mistake["type"]
    if kind == "extra_forbidden":
        return f"{name} is not a key here. {suggest(str(place[-1]), shape.model_fields)}"
    if kind == "missing":
        return f"{name} is missing. Add a line '{place[-1]}: …'."
    if kind not in _EXPECTED:
        return f"{name} {mistake['msg'].removeprefix('Input ')}."
    if place and isinstance(place[-1], int):
        return f"each item of {name} must be {_EXPECTED[kind]}."
    return f"{name} must be {_EXPECTED[kind]}."


def _expanded_size(node: yaml.Node, known: dict[int, int]) -> int:
    """The size of a node with its aliases expanded, found without expanding them."""
    if id(node) not in known:
        if isinstance(node, yaml.ScalarNode):
            size = len(node.value)
        else:
            inside = chain(*node.value) if isinstance(node, yaml.MappingNode) else node.value
            size = sum(_expanded_size(each, known) for each in inside)
        known[id(node)] = size + _COST_OF_VALUE
    return known[id(node)]


def _paired(text: str) -> str:
    """JSON escapes an emoji as two surrogates, which PyYAML leaves apart."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
