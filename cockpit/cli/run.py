"""`demo`, `run` and `resume`: the commands that drive a team."""

import os
import shlex
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from agent_cockpit.cli.answers import AnswerFlags, answer_options, ways_to_answer
from agent_cockpit.cli.options import (
    model_options,
    output_options,
    piped_prompt,
    say,
    workers_option,
)
from agent_cockpit.cli.present import Output, present
from agent_cockpit.cli.teams import DEMO, load
from agent_cockpit.cli.worker import connect, watch
from agent_cockpit.core.address import parse_address
from agent_cockpit.core.branch import ROOT
from agent_cockpit.core.driver import Opening
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.models.spec import anchored
from agent_cockpit.core.store.sqlite import SqliteJournal
from agent_cockpit.core.view.run_view import RunView

if TYPE_CHECKING:
    from agent_cockpit.core.engine.driver import TeamDriver
    from agent_cockpit.core.workers.driver import WorkersDriver


@click.command()
@click.argument("name", default="tides")
@click.option("--fast", is_flag=True, help="Drop the pauses between words.")
@output_options
def demo(name: str, fast: bool, output: Output) -> None:
    """Run a bundled team on the scripted model: tides, dispatch, approval, inbox or swarm."""
    from agent_cockpit.core.engine.launch import launch
    from agent_cockpit.demos import load_demo

    chosen = load_demo(name, fast=fast)
    driver = launch(chosen.team, reference=DEMO + name, model=chosen.model)
    if not output.is_app:
        click.echo(
            "This demo is scripted: the engine is real, the replies are not.", err=output.json
        )
    invitation = "This demo is scripted, so its replies do not depend on what you send"
    view = RunView()

    async def converse() -> None:
        for prompt in chosen.prompts:
            if view.outcome in (None, "success") and driver.refusal("send") is None:
                await driver.send(prompt)

    _drive(driver, view, output, converse, invitation)


@click.command()
@click.argument("team")
@click.argument("prompt", required=False)
@model_options
@click.option("--thread", metavar="NAME", help="The conversation to create or continue.")
@click.option(
    "--to", metavar="ADDRESS", help="A retained agent, such as chat:trip/planner:flights."
)
@click.option("--create", is_flag=True, help="Make the agent at --to if there is none.")
@workers_option
@output_options
def run(
    team: str,
    prompt: str | None,
    model: str | None,
    base_url: str | None,
    thread: str | None,
    to: str | None,
    create: bool,
    workers: str | None,
    output: Output,
) -> None:
    """Run TEAM: a YAML file, file.py:attribute or module:attribute."""
    from agent_cockpit.core.engine.launch import launch

    loaded, prompt = load(team) if workers is None else None, piped_prompt(prompt)
    if not (output.is_app or (prompt and prompt.strip())):
        example = f'cockpit run {shlex.quote(team)} "Your question"'
        raise InputError(f"A headless run needs a prompt. Pipe one in, or give it: {example}")
    if create and to is None:
        raise InputError("--create needs --to, with the address of the agent to make.")
    if to is not None and not prompt:
        raise InputError("--to needs a prompt. In the app, you can type @ADDRESS and a message.")
    target = ROOT if to is None else parse_address(to)
    known = bool(target) and not create
    if loaded is None:
        remote = connect(workers or "", team, thread, model=model, must_exist=known)
        watch(
            remote,
            RunView(),
            output,
            partial(remote.send, prompt, target, create=create) if prompt else None,
        )
    driver = launch(
        loaded, reference=team, model=model, base_url=base_url, thread=thread, must_exist=known
    )
    opening = partial(driver.send, prompt, target, create=create) if prompt else None
    _drive(driver, RunView(), output, opening)


@click.command()
@click.argument("thread")
@answer_options
@click.option("--team", help="The team, if it is no longer where the thread remembers it.")
@model_options
@workers_option
@output_options
def resume(
    thread: str,
    answers: AnswerFlags,
    team: str | None,
    model: str | None,
    base_url: str | None,
    workers: str | None,
    output: Output,
) -> None:
    """Go on with a run that was paused, stopped, cut off or failed, or watch one on workers."""
    from agent_cockpit.core.engine.launch import launch

    if workers is not None:
        _rejoin(connect(workers, team, thread, model=model, must_exist=True), answers, output)
    model = model and anchored(model, Path())
    team = team or _go_to_remembered_team(thread)
    driver = launch(
        load(team), reference=team, model=model, base_url=base_url, thread=thread, resuming=True
    )
    view = RunView()

    async def go_on() -> None:
        given = answers.for_(view.pending)
        if refusal := driver.refusal("resume"):
            say(refusal)
        else:
            await driver.resume(given)

    _drive(driver, view, output, go_on)


def _rejoin(driver: "WorkersDriver", answers: AnswerFlags, output: Output) -> NoReturn:
    view = RunView()

    async def go_on() -> None:
        given = answers.for_(view.pending)
        if driver.is_running or driver.refusal("resume") is None:
            await driver.resume(given)

    watch(driver, view, output, go_on, prints_past=True)


def reopen(thread: str, output: Output) -> NoReturn:
    """Open a thread with the team and model that it remembers, and wait for the user."""
    from agent_cockpit.core.engine.launch import launch

    team = _go_to_remembered_team(thread)
    _drive(
        launch(load(team), reference=team, thread=thread, resuming=True), RunView(), output, None
    )


def _go_to_remembered_team(thread: str) -> str:
    """Its tools must go on in the folder where they began."""
    with closing(SqliteJournal()) as journal:
        settings = journal.get(thread).settings
    if url := settings.get("url"):
        again = shlex.join(["cockpit", "attach", url, "--thread", thread])
        raise InputError(f"{thread!r} is a thread on a server. Go on with: {again}")
    if not settings.get("team"):
        raise InputError(f"{thread!r} was started from Python. Name its team with --team.")
    # A relative COCKPIT_HOME must go on meaning the same folder.
    os.environ["COCKPIT_HOME"] = str(journal.home)
    try:
        os.chdir(settings["folder"])
    except OSError as error:
        raise InputError(
            f"Cannot enter {settings['folder']}, where {thread!r} ran: {error.strerror}. "
            "To go on in the current folder, name the team with --team."
        ) from error
    return str(settings["team"])


def _drive(
    driver: "TeamDriver",
    view: RunView,
    output: Output,
    opening: Opening | None,
    invitation: str | None = None,
) -> NoReturn:
    driver.owns_process = True
    status, thread = (
        present(driver, view, output, opening, invitation),
        shlex.quote(driver.about.thread),
    )
    if view.pending:
        say(f"Answer with: cockpit resume {thread} {ways_to_answer(view.pending)}")
    elif status:
        say(f"Go on with: cockpit resume {thread}")
    elif view.outcome:
        say(f"See it again with: cockpit replay {thread}")
    sys.exit(status)
