"""`delete`: removes a thread from the journal."""

import sys
from contextlib import closing

import click

from agent_cockpit.cli.options import open_journal, say, workers_option


@click.command()
@click.argument("thread")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@workers_option
def delete(thread: str, yes: bool, workers: str | None) -> None:
    """Delete a thread from the journal, for good."""
    with closing(open_journal(workers)) as journal:
        found = journal.get(thread)
        if sys.stdin.isatty() and not yes:
            click.confirm(f"Delete the thread {thread!r} for good?", abort=True, err=True)
        journal.delete(found)
    say(f"Deleted {thread!r}.")
