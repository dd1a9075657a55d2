"""Running a team from Python."""

from collections.abc import Mapping
from typing import Any

from agent_cockpit.arguments import checked_answer, refuse, require_text, require_text_or_none
from agent_cockpit.core.address import parse_address
from agent_cockpit.core.analysis.answers import check_answers
from agent_cockpit.core.analysis.report import report
from agent_cockpit.core.branch import ROOT
from agent_cockpit.core.driver import Answer
from agent_cockpit.core.engine.agents.node import Node
from agent_cockpit.core.engine.launch import launch
from agent_cockpit.core.engine.team.team import Team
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
    """Run the team on one message, journal it, and return the thread's report.

    A run that fails or pauses is a report whose outcome says so. Bad input raises CockpitError,
    and leaves the thread as it was.
    """
    require_text("prompt", prompt)
    _check_model(model, base_url)
    require_text_or_none("thread", thread)
    require_text_or_none("to", to)
    if create not in (True, False, None):
        refuse("create", "True or False", create)
    target = ROOT if to is None else parse_address(to)
    must_exist = bool(target) and not create
    driver = launch(
        _as_team(team), model=model, base_url=base_url, thread=thread, must_exist=must_exist
    )
    view = RunView()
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
    require_text("thread", thread)
    _check_model(model, base_url)
    checked = _checked_answers(answers or {})
    driver = launch(_as_team(team), model=model, base_url=base_url, thread=thread, resuming=True)
    view = RunView()
    try:
        await driver.open(view.apply)
        check_answers(view.pending, checked)
        if driver.refusal("resume") is None:
            await driver.resume(checked)
    finally:
        await driver.close()
    return report(view, driver.about)


def _as_team(team: object) -> Team:
    if isinstance(team, Team):
        return team
    if not isinstance(team, Node):
        refuse("team", "a Team or an agent, such as load_team(path) gives", team)
    return Team(team)


def _check_model(model: object, base_url: object) -> None:
    if not hasattr(model, "reply"):
        require_text_or_none("model", model)
    require_text_or_none("base_url", base_url)


def _checked_answers(answers: object) -> dict[str, Answer]:
    if not isinstance(answers, Mapping):
        refuse("answers", "a dict from the id of each question to its Answer", answers)
    checked = {}
    for id, answer in answers.items():
        require_text("Each key of answers", id)
        checked[id] = checked_answer(f"answers[{id!r}]", answer)
    return checked
