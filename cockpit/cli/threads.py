"""`threads`: lists the threads in the journal."""

import json
from contextlib import closing

import click

from agent_cockpit.cli.options import open_journal, say, workers_option
from agent_cockpit.cli.tables import print_table
from agent_cockpit.core.text.display import one_line

_LONGEST_MESSAGE = 60


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
@workers_option
def threads(as_json: bool, workers: str | None) -> None:
    """List the threads in the journal, the latest first."""
    from agent_cockpit.cli.listing import HEADINGS, list_threads, with_forks_under_origins

    with closing(open_journal(workers)) as journal:
        listed = list_threads(journal)
    if as_json:
        click.echo(json.dumps([each.as_json() for each in listed], indent=2))
    elif not listed:
        say("There are no threads yet. cockpit demo or cockpit run starts one.")
    else:
        rows = [each.cells(depth) for each, depth in with_forks_under_origins(listed)]
        for row in rows:
            row[-1] = one_line(row[-1], _LONGEST_MESSAGE)
        print_table(HEADINGS, rows)
