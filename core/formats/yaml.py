"""Reads a YAML file so that every mistake in it can be given a line."""

import json
import re
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import TypeVar

import yaml
from pydantic import BaseModel, ValidationError
from yaml.reader import ReaderError

from agent_cockpit.core.errors import InputError, suggest
from agent_cockpit.core.formats.json import DEEPEST, Json
from agent_cockpit.core.formats.small_file import read_text

Where = tuple[str | int, ...]
Shape = TypeVar("Shape", bound=BaseModel)

_LARGEST_EXPANDED = 64_000_000
"""In characters, with each value counted as this many more:"""
_COST_OF_VALUE = 100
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
        if isinstance(value, dict):
            known = shape.model_fields
            value = {
                key: held for key, held in value.items() if held is not None or key not in known
            }
        try:
            return shape.model_validate({} if value is None else value)
        except ValidationError as invalid:
            # A misspelt key also shows as a missing one, and the misspelling is the cause.
            first = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
            # After a key's name come an index, or pydantic's name for one of several types.
            key, rest = first["loc"][:1], first["loc"][1:]
            at = (*where, *key, *(part for part in rest if isinstance(part, int)))
            name = next((repr(str(part)) for part in at[::-1] if isinstance(part, str)), "the file")
            if first["type"] == "extra_forbidden":
                problem = f"{name} is not a key here. {suggest(str(at[-1]), shape.model_fields)}"
            elif first["type"] == "missing":
                problem = f"{name} is missing. Add a line '{at[-1]}: …'."
            elif expected := _EXPECTED.get(first["type"]):
                item = "each item of " if at and isinstance(at[-1], int) else ""
                problem = f"{item}{name} must be {expected}."
            else:
                problem = f"{name} {first['msg'].removeprefix('Input ')}."
            raise self.error(at, problem) from invalid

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
        return Unquoted(node.value) if getattr(node, "style", None) is None else _paired(node.value)

    def _convert_mapping(self, node: yaml.MappingNode, where: Where) -> dict[str, Json]:
        own: dict[str, Json] = {}
        for key_node, value in node.value:
            if not isinstance(key_node, yaml.ScalarNode):
                raise self.error(where, "a key must be plain text. Put text with braces in quotes.")
            key, first = key_node.value, self._lines.get((*where, key_node.value))
            self._lines[(*where, key)] = key_node.start_mark.line + 1
            if key in own:
                problem = f"{key!r} is already set on line {first}. Rename or remove one."
                raise self.error((*where, key), problem)
            own[key] = self._convert(value, (*where, key))
        merged = own.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise self.error((*where, "<<"), "'<<' must merge a mapping, such as *defaults.")
            own = defaults | own
        return own

    def _syntax_error(self, error: yaml.MarkedYAMLError) -> InputError:
        mark = error.problem_mark or error.context_mark
        line = mark.line + 1 if mark else 1
        began = error.context_mark.line + 1 if error.context_mark else line
        context = f" ({error.context} from line {began})" if began != line else ""
        tabs = "\\t" in (error.problem or "")
        fix = "Check the indentation and brackets, and put text with ': ' or '?' in quotes."
        return InputError(
            f"{self.path}:{line}: this is not valid YAML: {error.problem}{context}. "
            + ("Indent with spaces, not tabs." if tabs else fix)
        )


def _expanded_size(node: yaml.Node, known: dict[int, int]) -> int:
    """Without expanding it."""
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
