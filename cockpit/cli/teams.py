"""Loads the team that a command or a thread names."""

from typing import TYPE_CHECKING

from agent_cockpit.process import claim_stdout

if TYPE_CHECKING:
    from agent_cockpit.core.engine.team.team import Team

DEMO = "cockpit demo "
"""Starts what a thread remembers as its team, when that is a demo."""


def load(reference: str) -> "Team":
    from agent_cockpit.core.engine.team.file import load_team
    from agent_cockpit.core.engine.tools.processes import leave_none_behind
    from agent_cockpit.demos import load_demo

    if reference.startswith(DEMO):
        return load_demo(reference.removeprefix(DEMO)).team
    claim_stdout()
    leave_none_behind()
    return load_team(reference)
