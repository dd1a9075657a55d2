"""Running a team from Python."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NoReturn

from agent_cockpit.core.address import parse_address
from agent_cockpit.core.analysis.answers import check_answers
from agent_cockpit.core.analysis.report import report
from agent_cockpit.core.branch import ROOT
from agent_cockpit.core.driver import Answer
from agent_cockpit.core.engine.agents.node import Node
from agent_cockpit.core.engine.launch import launch
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.json import parse_json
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
    _require_text("prompt", prompt)
    _check_model(model, base_url)
    _require_text_or_none("thread", thread)
    _require_text_or_none("to", to)
    if create not in (True, False, None):
        _refuse("create", "True or False", create)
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
    _require_text("thread", thread)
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
        _refuse("team", "a Team or an agent, such as load_team(path) gives", team)
    return Team(team)


def _check_model(model: object, base_url: object) -> None:
    if not hasattr(model, "reply"):
        _require_text_or_none("model", model)
    _require_text_or_none("base_url", base_url)


def _checked_answers(answers: object) -> dict[str, Answer]:
    if not isinstance(answers, Mapping):
        _refuse("answers", "a dict from the id of each question to its Answer", answers)
    checked = {}
    for id, answer in answers.items():
        _require_text("Each key of answers", id)
        checked[id] = _checked_answer(f"answers[{id!r}]", answer)
    return checked


def _checked_answer(name: str, answer: object) -> Answer:
    if not isinstance(answer, Answer):
        _refuse(name, "an Answer, such as Answer(approve=True) or Answer(text='Paris')", answer)
    # Any text is true, so approve="no" would run the tool.
    if answer.approve not in (True, False):
        _refuse(f"{name}.approve", "True or False", answer.approve)
    _require_text_or_none(f"{name}.text", answer.text)
    if answer.args is not None:
        _require_json_object(f"{name}.args", answer.args)
    return replace(answer, text=answer.text or "")


def _require_json_object(name: str, value: object) -> None:
    if not isinstance(value, dict):
        _refuse(name, "a dict of the tool's arguments", value)
    for key in value:
        _require_text(f"Each key of {name}", key)
    try:
        parse_json(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{name} must hold only JSON values: {error}.") from None


def _require_text_or_none(name: str, value: object) -> None:
    if value is not None:
        _require_text(name, value)


def _require_text(name: str, value: object) -> None:
    if not isinstance(value, str):
        _refuse(name, "a str", value)


def _refuse(name: str, expected: str, value: object) -> NoReturn:
    """Only the value's type is named, as it may be large or hold a key."""
    raise InputError(f"{name} must be {expected}, not {type(value).__name__}.")
