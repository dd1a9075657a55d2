"""Running a team from Python."""

from typing import Any

from agent_cockpit.core.engine.host import Limits, Node
from agent_cockpit.core.engine.launch import launch
from agent_cockpit.core.engine.model_agent import Agent
from agent_cockpit.core.engine.team import Team
from agent_cockpit.core.engine.team_file import load_team
from agent_cockpit.core.engine.workflows import Parallel, Sequence
from agent_cockpit.core.errors import CockpitError
from agent_cockpit.core.view.report import report
from agent_cockpit.core.view.run_view import RunView

__all__ = ["Agent", "CockpitError", "Limits", "Parallel", "Sequence", "Team", "load_team", "run"]


async def run(
    team: Team | Node,
    prompt: str,
    *,
    model: str | None = None,
    base_url: str | None = None,
    thread: str | None = None,
) -> dict[str, Any]:
    """Run one turn, journal it, and return the thread's report.

    A run that fails is a report whose outcome says so. Bad input raises CockpitError.
    """
    team = team if isinstance(team, Team) else Team(team)
    driver, view = launch(team, model=model, base_url=base_url, thread=thread), RunView()
    try:
        await driver.open(view.apply)
        await driver.send(prompt)
    finally:
        await driver.close()
    return report(view, driver.about)
