"""`check`: findings, for CI. It runs no code and stores nothing."""

import asyncio
import sys

import click

from agent_cockpit.cli.options import say, workers_option
from agent_cockpit.cli.replay import recording
from agent_cockpit.core.analysis.findings.review import findings_of
from agent_cockpit.core.analysis.findings.rules import RULE_IDS
from agent_cockpit.core.analysis.report import report
from agent_cockpit.core.events import Event, Warned
from agent_cockpit.core.formats.json import strict_json
from agent_cockpit.core.text.display import counted, one_line
from agent_cockpit.core.view.run_view import RunView


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="FILE... | - | THREAD")
@click.option("--ignore", multiple=True, type=click.Choice(RULE_IDS), help="Pass over this rule.")
@click.option("--json", "as_json", is_flag=True, help="Print the report, which has the findings.")
@workers_option
def check(
    sources: tuple[str, ...], ignore: tuple[str, ...], as_json: bool, workers: str | None
) -> None:
    """List the signs of multi-agent bugs in a thread or recording. Exits with 1 if it finds any."""
    driver = recording(sources, workers)
    view = RunView()

    def fold(event: Event) -> None:
        view.apply(event)
        if isinstance(event, Warned):
            say(f"warning: {one_line(event.warning)}")

    async def read() -> None:
        try:
            await driver.open(fold)
        finally:
            await driver.close()

    asyncio.run(read())
    findings = [found for found in findings_of(view) if found.rule not in ignore]
    if as_json:
        whole = report(view, driver.about)
        whole["findings"] = [found for found in whole["findings"] if found["rule"] not in ignore]
        click.echo(strict_json(whole, indent=2))
    else:
        for found in findings:
            click.echo(
                f"{found.rule}: {one_line(found.message, 2000)}\n  Fix: {one_line(found.fix)}"
            )
        click.echo(f"{counted(len(findings), 'finding')}." if findings else "No findings.")
    sys.exit(1 if findings else 0)
