"""`agents`: lists a thread's retained agents."""

import json
from contextlib import closing

import click

from agent_cockpit.cli.options import open_journal, say, workers_option
from agent_cockpit.cli.tables import print_table, when
from agent_cockpit.core.analysis.wording import spending
from agent_cockpit.core.branch import ROOT
from agent_cockpit.core.engine.registry import Registry
from agent_cockpit.core.events import RunEnded
from agent_cockpit.core.text.display import clean


@click.command()
@click.argument("thread")
@click.option("--json", "as_json", is_flag=True, help="Print a flat JSON list.")
@workers_option
def agents(thread: str, as_json: bool, workers: str | None) -> None:
    """Show a thread's retained agents as a tree."""
    with closing(open_journal(workers)) as journal:
        found = journal.get(thread)
        registry = Registry(found.uuid, found.root)
        for page in journal.pages(found):
            for event in page:
                registry.apply(event)
        if not journal.is_driven(found) and not isinstance(journal.last_run_event(found), RunEnded):
            registry.apply(RunEnded(outcome="aborted"))
    rows = {branch: registry.describe(branch) for branch in registry.below(ROOT)}
    if as_json:
        click.echo(json.dumps(list(rows.values()), indent=2))
    elif not rows:
        say(f"{thread!r} has no retained agents. A team makes them with 'retains'.")
    else:
        cells = [
            [
                clean("  " * len(branch) + str(branch[-1])),
                row["status"],
                when(row["last_activity"]),
                spending(usage) if (usage := registry.usage(branch)) else "",
            ]
            for branch, row in rows.items()
        ]
        print_table(
            ["agent", "status", "last activity", "usage"], [[found.root, "", "", ""], *cells]
        )
