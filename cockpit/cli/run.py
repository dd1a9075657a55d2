"""`run`: sends one message to a team."""

import shlex
from functools import partial
from typing import TYPE_CHECKING

import click

from agent_cockpit.cli.driving import connect_to_workers, drive, watch_on_workers
from agent_cockpit.cli.options import (
    allow_option,
    model_options,
    output_options,
    piped_prompt,
    workers_option,
)
from agent_cockpit.cli.present import Output
from agent_cockpit.cli.teams import load
from agent_cockpit.cli.thread_names import EXACT_OR_LAST
from agent_cockpit.core.address import parse_address
from agent_cockpit.core.branch import ROOT
from agent_cockpit.core.driver import Opening
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.view.run_view import RunView

if TYPE_CHECKING:
    from agent_cockpit.core.engine.driver import TeamDriver
    from agent_cockpit.core.workers.driver import WorkersDriver


@click.command()
@click.argument("team")
@click.argument("prompt", required=False)
@click.option(
    "--file", "files", multiple=True, metavar="PATH", help="An image or file to send. Repeatable."
)
@model_options
@click.option(
    "--thread", type=EXACT_OR_LAST, metavar="NAME", help="The conversation to create or continue."
)
@click.option(
    "--to", metavar="ADDRESS", help="A retained agent, such as chat:trip/planner:flights."
)
@click.option("--create", is_flag=True, help="Make the agent at --to if there is none.")
@allow_option
@workers_option
@output_options
def run(
    team: str,
    prompt: str | None,
    files: tuple[str, ...],
    model: str | None,
    base_url: str | None,
    thread: str | None,
    to: str | None,
    create: bool,
    allow: tuple[str, ...],
    workers: str | None,
    output: Output,
) -> None:
    """Run TEAM: a YAML file, file.py:attribute or module:attribute."""
    from agent_cockpit.core.engine.launch import launch
    from agent_cockpit.core.models.attachments import read_attachment

    loaded = load(team) if workers is None else None
    prompt = piped_prompt(prompt)
    has_prompt = bool(prompt and prompt.strip())
    if not has_prompt and not output.is_app:
        example = f'cockpit run {shlex.quote(team)} "Your question"'
        raise InputError(f"A headless run needs a prompt. Pipe one in, or give it: {example}")
    if create and to is None:
        raise InputError("--create needs --to, with the address of the agent to make.")
    if to is not None and not prompt:
        raise InputError("--to needs a prompt. In the app, you can type @ADDRESS and a message.")
    if files and not has_prompt:
        raise InputError("--file needs a prompt, which says what to do with the file.")
    if files and to is not None:
        raise InputError("Files go only to the root agent. Leave out --file or --to.")
    attachments = tuple(map(read_attachment, files))
    target = ROOT if to is None else parse_address(to)
    must_exist = bool(target) and not create

    def first_message(driver: "TeamDriver | WorkersDriver") -> Opening | None:
        if not prompt:
            return None
        return partial(driver.send, prompt, target, create=create, attachments=attachments)

    if loaded is None:
        assert workers is not None
        remote = connect_to_workers(
            workers, team, thread, names_model=bool(model or base_url), must_exist=must_exist
        )
        remote.allowed = frozenset(allow)
        watch_on_workers(remote, RunView(), output, first_message(remote))
    loaded.check_allowed(allow)
    local = launch(
        loaded, reference=team, model=model, base_url=base_url, thread=thread, must_exist=must_exist
    )
    local.allowed = frozenset(allow)
    drive(local, RunView(), output, first_message(local))
