"""`threads`: lists the threads in the journal."""

import json
from contextlib import closing

import click

from agent_cockpit.cli.options import open_journal, say, workers_option
from agent_cockpit.cli.tables import print_table, when
from agent_cockpit.core.events import RunEnded
from agent_cockpit.core.store.journal import Journal, Thread
from agent_cockpit.core.text.display import one_line


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
@workers_option
def threads(as_json: bool, workers: str | None) -> None:
    """List the threads in the journal, the latest first."""
    with closing(open_journal(workers)) as journal:
        rows = [describe_thread(journal, thread) for thread in journal.threads()]
    if as_json:
        click.echo(json.dumps(rows, indent=2))
    elif not rows:
        say("There are no threads yet. cockpit demo or cockpit run starts one.")
    else:
        cells = [[one_line(cell or "") for cell in row.values()] for row in rows]
        print_table(list(rows[0]), cells)


def describe_thread(journal: Journal, thread: Thread) -> dict[str, str | None]:
    return {
        "name": thread.name,
        "outcome": _outcome(journal, thread),
        "used": when(thread.used),
        "root": thread.root,
        "team": thread.settings.get("team") or thread.settings.get("url"),
    }


def _outcome(journal: Journal, thread: Thread) -> str | None:
    last = journal.last_run_event(thread)
    if last is None:
        return None
    if isinstance(last, RunEnded):
        return last.outcome
    return "unfinished"
