"""Running a team from Python."""

from collections.abc import Mapping
from typing import Any

from agent_cockpit.core.address import parse_address
from agent_cockpit.core.analysis.report import report
from agent_cockpit.core.branch import ROOT
from agent_cockpit.core.driver import Answer
from agent_cockpit.core.engine.agents.node import Node
from agent_cockpit.core.engine.launch import launch
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.view.questions import check_answers
from agent_cockpit.core.view.run_view import RunView


async def run(
    team: Team | Node,
    prompt: str,
    *,
    model: str | None = None,
    base_url: str | None = None,
    thread: str | None = None,
    to: str | None = None,
    create: bool = False,
) -> dict[str, Any]:
    """Run one turn, journal it, and return the thread's report.

    A run that fails or pauses is a report whose outcome says so. Bad input raises CockpitError.
    """
    target = ROOT if to is None else parse_address(to)
    known, view = bool(target) and not create, RunView()
    driver = launch(_as_team(team), model=model, base_url=base_url, thread=thread, must_exist=known)
    try:
        await driver.open(view.apply)
        await driver.send(prompt, target, create=create)
    finally:
        await driver.close()
    return report(view, driver.about)


async def resume(
    team: Team | Node,
    thread: str,
    answers: Mapping[str, Answer] | None = None,
    *,
    model: str | None = None,
    base_url: str | None = None,
) -> dict[str, Any]:
    """Go on with the thread's last run, given answers by the ids in the report's `pending`."""
    driver = launch(_as_team(team), model=model, base_url=base_url, thread=thread, resuming=True)
    view = RunView()
    try:
        await driver.open(view.apply)
        check_answers(view.pending, answers or {})
        if driver.refusal("resume") is None:
            await driver.resume(answers or {})
    finally:
        await driver.close()
    return report(view, driver.about)


def _as_team(team: Team | Node) -> Team:
    return team if isinstance(team, Team) else Team(team)
