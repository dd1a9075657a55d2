"""`resume`: goes on with a run that did not finish."""

from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from agent_cockpit.cli.answers import AnswerFlags, answer_options
from agent_cockpit.cli.driving import connect_to_workers, drive, watch_on_workers
from agent_cockpit.cli.options import (
    allow_option,
    model_options,
    output_options,
    say,
    workers_option,
)
from agent_cockpit.cli.present import Output
from agent_cockpit.cli.teams import go_to_remembered_team, load
from agent_cockpit.cli.thread_names import THREAD
from agent_cockpit.core.models.spec import anchored
from agent_cockpit.core.view.run_view import RunView

if TYPE_CHECKING:
    from agent_cockpit.core.workers.driver import WorkersDriver


@click.command()
@click.argument("thread", type=THREAD)
@answer_options
@allow_option
@click.option("--team", help="The team, if it is no longer where the thread remembers it.")
@model_options
@workers_option
@output_options
def resume(
    thread: str,
    answers: AnswerFlags,
    allow: tuple[str, ...],
    team: str | None,
    model: str | None,
    base_url: str | None,
    workers: str | None,
    output: Output,
) -> None:
    """Go on with a run that was paused, stopped, cut off or failed, or watch one on workers."""
    from agent_cockpit.core.engine.launch import launch

    if workers is not None:
        remote = connect_to_workers(
            workers, team, thread, names_model=bool(model or base_url), must_exist=True
        )
        remote.allowed = frozenset(allow)
        _rejoin(remote, answers, output)
    if model:
        # A script is named from here, and the thread's own folder is about to be entered.
        model = anchored(model, Path())
    team = team or go_to_remembered_team(thread)
    loaded = load(team)
    loaded.check_allowed(allow)
    driver = launch(
        loaded, reference=team, model=model, base_url=base_url, thread=thread, resuming=True
    )
    driver.allowed = frozenset(allow)
    view = RunView()

    async def go_on() -> None:
        given = answers.to_questions(view.pending)
        if refusal := driver.refusal("resume"):
            say(refusal)
        else:
            await driver.resume(given)

    drive(driver, view, output, go_on)


def _rejoin(driver: "WorkersDriver", answers: AnswerFlags, output: Output) -> NoReturn:
    view = RunView()

    async def go_on() -> None:
        given = answers.to_questions(view.pending)
        if driver.is_running or driver.refusal("resume") is None:
            await driver.resume(given)

    watch_on_workers(driver, view, output, go_on, prints_past=True)


def reopen(thread: str, output: Output) -> NoReturn:
    """Open a thread with the team and model that it remembers, and wait for the user."""
    from agent_cockpit.core.engine.launch import launch

    team = go_to_remembered_team(thread)
    driver = launch(load(team), reference=team, thread=thread, resuming=True)
    drive(driver, RunView(), output, None)
