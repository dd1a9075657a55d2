"""The flags of `attach` that take JSON or @FILE."""

from dataclasses import dataclass
from functools import wraps
from typing import Any

import click

from agent_cockpit.cli.options import Command
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.given_json import read_given
from agent_cockpit.core.formats.json import Json

_HELP = {
    "input": "Start a run with this, in place of a prompt or beside one.",
    "context": "The context of each run.",
    "config": "The configuration of each run.",
    "state": "Put this into the thread's state before the first run.",
}


@dataclass(frozen=True, slots=True)
class GivenJson:
    """This holds the value of each flag, or None if it was not given."""

    input: Json = None
    context: Json = None
    config: Json = None
    state: Json = None


def given_options(command: Command) -> Command:
    """Gives the command one `given` in place of these flags."""

    @wraps(command)
    def with_given(**others: Any) -> None:
        values = {name: _read(f"--{name}", others.pop(name)) for name in _HELP}
        command(given=GivenJson(**values), **others)

    decorated: Command = with_given
    for name, help in reversed(_HELP.items()):
        decorated = click.option(f"--{name}", metavar="JSON|@FILE", help=help)(decorated)
    return decorated


def _read(flag: str, typed: str | None) -> Json:
    if typed is None:
        return None
    value = read_given(typed, flag)
    if value is None:
        raise InputError(f"{flag} is null. Give {{}} for an empty one, or leave the flag out.")
    return value
