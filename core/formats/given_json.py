"""Reads JSON that the user typed, or saved in a file."""

import json
import re
from pathlib import Path

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.json import Json, parse_json
from agent_cockpit.core.formats.small_file import read_text

_TRAILING_COMMA = re.compile(r",\s*[}\]]")


def read_given(given: str, flag: str) -> Json:
    """The value of a flag that takes JSON or @FILE."""
    if not given.startswith("@"):
        return parse_given(given, flag, "Put it in single quotes, or in a file and give @FILE.")
    path = Path(given[1:])
    if given.startswith("@~/"):  # The shell leaves a tilde alone after an @.
        path = path.expanduser()
    return parse_given(read_text(path), str(path))


def parse_given(text: str, name: str, fix: str = "") -> Json:
    """Raises InputError with the place of the mistake. `name` is what the user knows it as."""
    if not text.strip():
        raise InputError(f"{name} is empty. Give JSON, such as {{}}.")
    try:
        return parse_json(text)
    except json.JSONDecodeError as error:
        cause = f"{_cause_of(error)} (line {error.lineno}, column {error.colno})"
    except ValueError as error:
        cause = str(error)
    raise InputError(f"{name} is not JSON: {cause}. {fix}".strip())


def _cause_of(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :]
    # Python 3.13 points at the comma, and earlier versions at the bracket.
    from_comma = error.doc[: error.pos].rstrip()[-1:] + rest
    if _TRAILING_COMMA.match(rest) or _TRAILING_COMMA.match(from_comma):
        return "a comma stands before a closing bracket"
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments"
    if rest.startswith(("'", "\N{LEFT DOUBLE QUOTATION MARK}")):
        return 'JSON takes only straight double quotes, as in "text"'
    return error.msg.removesuffix(" at").removesuffix(" starting")
