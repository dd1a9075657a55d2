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
        print_table(list(rows[0]), [[one_line(c or "") for c in row.values()] for row in rows])


def describe_thread(journal: Journal, thread: Thread) -> dict[str, str | None]:
    last = journal.last_run_event(thread)
    return {
        "name": thread.name,
        "outcome": last.outcome if isinstance(last, RunEnded) else "unfinished" if last else None,
        "used": when(thread.used),
        "root": thread.root,
        "team": thread.settings.get("team") or thread.settings.get("url"),
    }
