"""`agents`: lists a thread's retained agents."""

import json
from contextlib import closing

import click

from agent_cockpit.cli.options import open_journal, say, workers_option
from agent_cockpit.cli.tables import print_table, when
from agent_cockpit.cli.thread_names import THREAD
from agent_cockpit.core.analysis.wording import spending
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.engine.registry import Registry
from agent_cockpit.core.events import RunEnded
from agent_cockpit.core.store.journal import Journal, Thread
from agent_cockpit.core.text.display import clean


@click.command()
@click.argument("thread", type=THREAD)
@click.option("--json", "as_json", is_flag=True, help="Print a flat JSON list.")
@workers_option
def agents(thread: str, as_json: bool, workers: str | None) -> None:
    """Show a thread's retained agents as a tree."""
    with closing(open_journal(workers)) as journal:
        registry = _registry_of(journal, journal.get(thread))
    branches = registry.below(ROOT)
    if as_json:
        click.echo(json.dumps([registry.describe(branch) for branch in branches], indent=2))
    elif not branches:
        say(f"{thread!r} has no retained agents. A team makes them with 'retains'.")
    else:
        rows = [[registry.root, "", "", ""]]
        rows += [_row(registry, branch) for branch in branches]
        print_table(["agent", "status", "last activity", "usage"], rows)


def _registry_of(journal: Journal, thread: Thread) -> Registry:
    registry = Registry(thread.uuid, thread.root)
    for page in journal.pages(thread):
        for event in page:
            registry.apply(event)
    has_ended = isinstance(journal.last_run_event(thread), RunEnded)
    if not has_ended and not journal.is_driven(thread):
        registry.apply(RunEnded(outcome="aborted"))
    return registry


def _row(registry: Registry, branch: Branch) -> list[str]:
    described = registry.describe(branch)
    indent = "  " * len(branch)
    usage = registry.usage(branch)
    return [
        clean(f"{indent}{branch[-1]}"),
        described["status"],
        when(described["last_activity"]),
        spending(usage) if usage else "",
    ]
