"""`diff`: how two threads or recordings differ. It runs no code and stores nothing."""

import asyncio
import sys
from typing import TYPE_CHECKING

import click

from agent_cockpit.cli.options import say, workers_option
from agent_cockpit.cli.present import Output
from agent_cockpit.cli.replay import recording
from agent_cockpit.cli.tables import print_table
from agent_cockpit.cli.thread_names import FILE_OR_THREAD
from agent_cockpit.core.analysis.warnings import warnings_of
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.json import strict_json
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.view.run_view import RunView

if TYPE_CHECKING:
    from agent_cockpit.core.analysis.diff.comparison import Comparison


@click.command()
@click.argument("a", type=FILE_OR_THREAD)
@click.argument("b", type=FILE_OR_THREAD)
@click.option("--headless", is_flag=True, help="Print plain text. The default without a terminal.")
@click.option("--json", "as_json", is_flag=True, help="Print the differences as JSON.")
@workers_option
def diff(a: str, b: str, headless: bool, as_json: bool, workers: str | None) -> None:
    """Compare two threads, exports or recordings, cause first. Exits with 1 if they differ."""
    from agent_cockpit.core.analysis.diff.comparison import compare

    if a == b == "-":
        raise InputError("Standard input can be read only once. Give - once.")
    comparison = compare(_view_of(a, workers), _view_of(b, workers))
    if as_json:
        click.echo(strict_json(comparison.as_json(), indent=2))
    elif Output(headless, as_json).is_app:
        from agent_cockpit.app.comparison import show_comparison

        asyncio.run(show_comparison(comparison, a, b))
    else:
        _print(comparison)
    sys.exit(1 if comparison.differences else 0)


def _view_of(source: str, workers: str | None) -> RunView:
    driver = recording((source,), workers)
    view = RunView()

    async def read() -> None:
        try:
            await driver.open(view.apply)
        finally:
            await driver.close()

    asyncio.run(read())
    for warning in warnings_of(view):
        say(f"warning: {source}: {one_line(warning)}")
    return view


def _print(comparison: "Comparison") -> None:
    from agent_cockpit.core.analysis.diff import wording

    for line in wording.difference_lines(comparison):
        click.echo(line)
    if comparison.differences and comparison.expenses:
        click.echo()
        rows = [wording.expense_cells(each) for each in comparison.expenses]
        print_table(wording.EXPENSE_HEADINGS, rows)
