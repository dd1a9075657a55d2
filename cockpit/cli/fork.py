"""`fork`: runs a thread again with a change, and reuses all that the change does not reach."""

import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from agent_cockpit.cli.driving import drive, watch_on_workers
from agent_cockpit.cli.options import (
    model_options,
    open_journal,
    output_options,
    say,
    workers_option,
)
from agent_cockpit.cli.present import Output, present
from agent_cockpit.cli.teams import DEMO, go_to_remembered_team, load
from agent_cockpit.cli.thread_names import FILE_OR_THREAD
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.models.spec import anchored
from agent_cockpit.core.store.fork import Change, Edit, Fork, Origin, Redo
from agent_cockpit.core.store.journal import Thread
from agent_cockpit.core.view.run_view import RunView

if TYPE_CHECKING:
    from agent_cockpit.core.engine.forking.launch import ForkOptions


@click.command()
@click.argument("source", type=FILE_OR_THREAD, metavar="THREAD|EXPORT")
@click.option(
    "--edit",
    "edits",
    multiple=True,
    metavar="ID=TEXT",
    help="Replace the message with this id in the report. Repeatable.",
)
@click.option(
    "--redo",
    "redos",
    multiple=True,
    metavar="ID",
    help="Make the call behind this message again. Repeatable.",
)
@click.option("--team", help="A changed team, or the team if the origin cannot name it.")
@click.option("--as", "name", metavar="NAME", help="The name of the new thread.")
@click.option(
    "--offline", is_flag=True, help="Call no model and no tool. Exits with 1 if one is needed."
)
@click.option("--header", "-H", multiple=True, metavar="K:V", help="For an attached thread.")
@model_options
@workers_option
@output_options
def fork(
    source: str,
    edits: tuple[str, ...],
    redos: tuple[str, ...],
    team: str | None,
    name: str | None,
    offline: bool,
    header: tuple[str, ...],
    model: str | None,
    base_url: str | None,
    workers: str | None,
    output: Output,
) -> None:
    """Run a thread again as a new one, and make only the calls that a change reaches."""
    from agent_cockpit.core.engine.driver import TeamDriver
    from agent_cockpit.core.engine.forking.launch import ForkOptions

    changes: list[Change] = [*map(_edit_of, edits), *map(Redo, redos)]
    attached = attached_thread(source, workers)
    if attached:
        if team or model or base_url or offline:
            raise InputError(
                f"{source!r} runs on its server, so --team, --model, --base-url and --offline "
                "cannot change it. Use --edit or --redo."
            )
        _hand_over(attached, changes, name, header, output)
    if header:
        raise InputError(f"--header is for a thread on a server, which {source!r} is not.")
    options = ForkOptions(
        name=name, model=model, base_url=base_url, offline=offline, is_team_given=bool(team)
    )
    origin = _origin_of(source, workers)
    forked = _open(origin, changes, team, options, workers)
    if offline:
        _check_offline(forked, origin, output)
    if isinstance(forked.driver, TeamDriver):
        drive(forked.driver, RunView(), output, forked.opening)
    _watch(forked, output)


def open_fork(
    source: str,
    changes: Sequence[Change],
    *,
    team: str | None = None,
    name: str | None = None,
    model: str | None = None,
    base_url: str | None = None,
    offline: bool = False,
    workers: str | None = None,
    turns: int | None = None,
) -> Fork:
    """A fork of a team's thread or of an export, which goes through its first `turns`, or all."""
    from agent_cockpit.core.engine.forking.launch import ForkOptions

    options = ForkOptions(
        name=name,
        model=model,
        base_url=base_url,
        offline=offline,
        is_team_given=bool(team),
        runs=turns,
    )
    return _open(_origin_of(source, workers), changes, team, options, workers)


def _edit_of(given: str) -> Edit:
    id, equals, text = given.partition("=")
    if not (id and equals):
        raise InputError(
            f"--edit needs ID=TEXT, with a message's id from the report, not {given!r}."
        )
    return Edit(id, text)


def attached_thread(source: str, workers: str | None) -> Thread | None:
    from agent_cockpit.forks import names_file

    if workers is not None or names_file(source):
        return None
    with closing(open_journal(None)) as journal:
        thread = journal.find(source)
    return thread if thread and thread.settings.get("url") else None


def _hand_over(
    thread: Thread,
    changes: Sequence[Change],
    name: str | None,
    header: tuple[str, ...],
    output: Output,
) -> NoReturn:
    from agent_cockpit.cli.fork_attached import fork_attached

    fork_attached(thread, changes, name=name, header=header, output=output)


def _origin_of(source: str, workers: str | None) -> Origin:
    from agent_cockpit.forks import read_origin

    with closing(open_journal(workers)) as journal:
        return read_origin(source, journal)


def _open(
    origin: Origin,
    changes: Sequence[Change],
    team: str | None,
    options: "ForkOptions",
    workers: str | None,
) -> Fork:
    from agent_cockpit.core.engine.forking.launch import launch_fork

    if workers is not None:
        return _open_on_workers(workers, origin, changes, team, options)
    if options.model:
        # A script is named from here, and the origin's own folder is about to be entered.
        options = replace(options, model=anchored(options.model, Path()))
    team = team or _team_of(origin)
    return launch_fork(load(team), origin, changes, options, reference=team)


def _open_on_workers(
    url: str, origin: Origin, changes: Sequence[Change], team: str | None, options: "ForkOptions"
) -> Fork:
    from agent_cockpit.core.workers.forks import fork_on_workers

    if team is None and "parts" not in origin.settings:
        team = _team_named_by_export(origin)
    # Whatever script the workers have been given is the fork's.
    on_workers = replace(options, model=None, base_url=None, is_team_given=True)
    forked = fork_on_workers(url, load(team) if team else None, origin, changes, on_workers)
    if options.model or options.base_url:
        ignored = "--model and --base-url are for 'cockpit worker'"
        say(f"note: {ignored}. These workers use: {forked.driver.about.model}")
    return forked


def _team_of(origin: Origin) -> str:
    if "folder" in origin.settings:
        return go_to_remembered_team(origin.name)
    return _team_named_by_export(origin)


def _team_named_by_export(origin: Origin) -> str:
    """A team is code, and a file from elsewhere must not choose what runs here."""
    team = origin.settings.get("team")
    if not team:
        raise InputError(f"{origin.file or origin.name} names no team. Name it with --team.")
    if team.startswith(DEMO) or _is_in_this_folder(team.rpartition(":")[0] or team):
        return str(team)
    raise InputError(
        f"{origin.file} was run with the team {team}, which is no file in this folder. "
        "Name the team with --team."
    )


def _is_in_this_folder(file: str) -> bool:
    try:
        path = Path(file).resolve()
        return path.is_relative_to(Path.cwd().resolve()) and path.is_file()
    except (OSError, ValueError):
        return False


def _check_offline(forked: Fork, origin: Origin, output: Output) -> NoReturn:
    from agent_cockpit.core.engine.forking.launch import is_answered

    view = RunView()
    present(forked.driver, view, output, forked.opening)
    if not is_answered(origin, view.outcome, view.error):
        say(f"{forked.driver.about.thread} does not go as the record of {origin.name} does.")
        sys.exit(1)
    if view.outcome == "success":
        say("The record answered everything.")
    else:
        say("The record answered everything, and the run failed just as it did then.")
    sys.exit(0)


def _watch(forked: Fork, output: Output) -> NoReturn:
    from agent_cockpit.core.workers.driver import WorkersDriver

    assert isinstance(forked.driver, WorkersDriver)
    watch_on_workers(forked.driver, RunView(), output, forked.opening)
