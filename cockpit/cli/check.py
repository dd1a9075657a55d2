"""`check`: findings, for CI. It runs no code and stores nothing."""

import asyncio
import sys

import click

from agent_cockpit.cli.options import requests_option, say, workers_option
from agent_cockpit.cli.replay import recording
from agent_cockpit.cli.thread_names import FILE_OR_THREAD
from agent_cockpit.core.analysis.findings.finding import Finding
from agent_cockpit.core.analysis.findings.review import findings_of
from agent_cockpit.core.analysis.findings.rules import RULE_IDS
from agent_cockpit.core.analysis.findings.run_failed import RunFailed
from agent_cockpit.core.analysis.report import finding_as_json, report
from agent_cockpit.core.events import CANCELLED, Event, Warned
from agent_cockpit.core.formats.json import strict_json
from agent_cockpit.core.text.display import counted, one_line
from agent_cockpit.core.view.run_view import RunView


@click.command()
@click.argument(
    "sources", type=FILE_OR_THREAD, nargs=-1, required=True, metavar="FILE... | - | THREAD"
)
@click.option("--ignore", multiple=True, type=click.Choice(RULE_IDS), help="Pass over this rule.")
@click.option("--strict", is_flag=True, help="Also fail on a warning, or a run that was cut off.")
@click.option("--json", "as_json", is_flag=True, help="Print the report, which has the findings.")
@requests_option
@workers_option
def check(
    sources: tuple[str, ...],
    ignore: tuple[str, ...],
    strict: bool,
    as_json: bool,
    with_requests: bool,
    workers: str | None,
) -> None:
    """List the signs of multi-agent bugs in a thread or recording. Exits with 1 on an error."""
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
    findings = findings_of(view, ignored=ignore)
    if as_json:
        whole = report(view, driver.about, with_requests=with_requests)
        whole["findings"] = [finding_as_json(finding) for finding in findings]
        click.echo(strict_json(whole, indent=2))
    else:
        for finding in findings:
            click.echo(finding.as_text())
        click.echo(_last_line(findings, view))
    has_error = any(finding.severity == "error" for finding in findings)
    is_doubtful = bool(findings) or _was_cut_off(view)
    sys.exit(1 if has_error or (strict and is_doubtful) else 0)


def _last_line(findings: list[Finding], view: RunView) -> str:
    caveat = _caveat(view)
    if not findings:
        return f"Nothing was found, but {caveat}" if caveat else "No findings."
    count = counted(len(findings), "finding")
    warnings = [finding for finding in findings if finding.severity == "warning"]
    if warnings:
        count += f" ({counted(len(warnings), 'warning')})"
    is_told = any(finding.rule == RunFailed.ID for finding in findings)
    return f"{count}, and {caveat}" if caveat and not is_told else f"{count}."


def _caveat(view: RunView) -> str | None:
    """Why the rules' silence does not show that all went well."""
    reason = f": {one_line(view.error)}" if view.error else "."
    if view.outcome == "error":
        return f"the last run failed{reason}"
    if view.error == CANCELLED:
        return "the last run was stopped before it ended."
    if _was_cut_off(view):
        return f"the last run was cut off{reason}"
    if view.outcome == "interrupted":
        return "the last run is paused, and has not finished."
    return None


def _was_cut_off(view: RunView) -> bool:
    return view.running or (view.outcome == "aborted" and view.error != CANCELLED)
