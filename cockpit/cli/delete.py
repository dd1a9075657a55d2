"""`delete`: removes a thread from the journal."""

import sys
from contextlib import closing

import click

from agent_cockpit.cli.options import open_journal, say, workers_option
from agent_cockpit.cli.thread_names import LAST, whole_name
from agent_cockpit.core.errors import InputError


@click.command()
@click.argument("thread")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@workers_option
def delete(thread: str, yes: bool, workers: str | None) -> None:
    """Delete a thread from the journal, for good."""
    with closing(open_journal(workers)) as journal:
        name = whole_name(thread, [each.name for each in journal.threads()])
        found = journal.get(name)
        if sys.stdin.isatty() and not yes:
            click.confirm(f"Delete the thread {name!r} for good?", abort=True, err=True)
        elif thread not in (name, LAST):
            # A script that deletes `run1` twice must not go on to delete `run10`.
            raise InputError(
                f"There is no thread named {thread!r}. To delete {name!r} without being asked, "
                "give its whole name."
            )
        journal.delete(found)
    say(f"Deleted {name!r}.")
