"""Lets a command take `last`, or the start of a thread's name, in place of the whole name."""

import os
from collections.abc import Sequence
from contextlib import closing

import click

from agent_cockpit.cli.options import open_journal, say
from agent_cockpit.core.errors import InputError

LAST = "last"
_MOST_LISTED = 8


def whole_name(given: str, names: Sequence[str], *, by_prefix: bool = True) -> str:
    """`names` has the latest first. What stands for none of them is given back as it is."""
    if given in names or not given.strip():
        return given
    if given == LAST and names:
        return names[0]
    matches = [name for name in names if by_prefix and name.startswith(given)]
    if len(matches) > 1:
        listed = ", ".join(matches[:_MOST_LISTED])
        raise InputError(
            f"{len(matches)} threads start with {given!r}, such as {listed}. Name one."
        )
    return matches[0] if matches else given


class ThreadName(click.ParamType[str]):
    """The type of an argument that names a thread of the journal in use."""

    name = "thread"

    def __init__(self, *, by_prefix: bool = True, or_file: bool = False) -> None:
        self._by_prefix = by_prefix
        self._or_file = or_file

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if self._or_file and (value == "-" or os.path.lexists(value)):
            return value
        if not self._by_prefix and value != LAST:
            return value
        workers = ctx.params.get("workers") if ctx else None
        with closing(open_journal(workers if isinstance(workers, str) else None)) as journal:
            if journal.find(value):
                return value
            names = [thread.name for thread in journal.threads()]
        name = whole_name(value, names, by_prefix=self._by_prefix)
        if name != value:
            say(f"note: {value!r} is the thread {name!r}.")
        return name


THREAD = ThreadName()
FILE_OR_THREAD = ThreadName(or_file=True)
EXACT_OR_LAST = ThreadName(by_prefix=False)
"""For where a name that no thread has is a new thread, or must do no harm to another."""
