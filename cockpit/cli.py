"""The `cockpit` command. The engine is imported only by the commands that run it."""

import io
import os
import shlex
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, TypeVar

import click

from agent_cockpit.core.driver import Driver
from agent_cockpit.core.errors import CockpitError, InputError, suggest
from agent_cockpit.core.text import clean
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.present import Output, present

Command = TypeVar("Command", bound=Callable[..., Any])


def _output_options(command: Command) -> Command:
    headless = "Print plain text as it happens. The default without a terminal."
    as_json = "Print only the JSON report, at the end."
    command = click.option("--json", "as_json", is_flag=True, help=as_json)(command)
    return click.option("--headless", is_flag=True, help=headless)(command)


def _say(text: str) -> None:
    click.echo(clean(text), err=True)


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="agent-cockpit", prog_name="cockpit")
@click.pass_context
def cockpit(context: click.Context) -> None:
    """A terminal cockpit for multi-agent runs. With no command, it runs the demo."""
    if context.invoked_subcommand is None:
        context.invoke(demo)


@cockpit.command()
@click.argument("name", default="tides")
@click.option("--fast", is_flag=True, help="Drop the pauses between words.")
@_output_options
def demo(name: str, fast: bool, headless: bool, as_json: bool) -> None:
    """Run a bundled team on the scripted model: no key, no network."""
    from agent_cockpit.core.engine.launch import launch
    from agent_cockpit.demos import load_demo

    chosen, output = load_demo(name, fast=fast), Output(headless, as_json)
    driver = launch(chosen.team, reference=f"demo:{name}", model=chosen.model)
    if not output.is_app:
        click.echo("This demo is scripted: the engine is real, the replies are not.", err=as_json)
    invitation = "This demo is scripted, so its replies do not depend on what you send"
    status = present(driver, RunView(), output, chosen.prompt, invitation)
    _say(f"See it again: cockpit replay {shlex.quote(driver.about.thread)}")
    sys.exit(status)


@cockpit.command()
@click.argument("team")
@click.argument("prompt", required=False)
@click.option("--model", metavar="SPEC", help="For every agent: openai:NAME, script:FILE, ...")
@click.option("--base-url", metavar="URL", help="An OpenAI-compatible server, up to its /v1.")
@click.option("--thread", metavar="NAME", help="The conversation to create or continue.")
@_output_options
def run(
    team: str,
    prompt: str | None,
    model: str | None,
    base_url: str | None,
    thread: str | None,
    headless: bool,
    as_json: bool,
) -> None:
    """Run TEAM: a YAML file, file.py:attribute or module:attribute."""
    from agent_cockpit.core.engine.launch import launch
    from agent_cockpit.core.engine.team_file import load_team

    output = Output(headless, as_json)
    with redirect_stdout(sys.stderr):
        loaded = load_team(team)
    if prompt is None and not sys.stdin.isatty():
        prompt = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace").strip()
    if not (output.is_app or (prompt and prompt.strip())):
        example = f'cockpit run {shlex.quote(team)} "Your question"'
        raise InputError(f"A headless run needs a prompt. Pipe one in, or give it: {example}")
    driver = launch(loaded, reference=team, model=model, base_url=base_url, thread=thread)
    status = present(driver, RunView(), output, prompt)
    _say(f"Go on with --thread {shlex.quote(driver.about.thread)}, or see it with cockpit replay.")
    sys.exit(status)


@cockpit.command()
@click.argument("sources", nargs=-1, required=True, metavar="FILE... | THREAD")
@click.option(
    "--transcript-node",
    "nodes",
    multiple=True,
    metavar="NAME",
    help="Keep only this top-level node's replies in the transcript. Repeatable.",
)
@_output_options
def replay(sources: tuple[str, ...], nodes: tuple[str, ...], headless: bool, as_json: bool) -> None:
    """Show a thread from the journal, or saved LangGraph run streams."""
    view = RunView(nodes)
    present(_recording(sources), view, Output(headless, as_json))
    for node in nodes:
        if node not in view.top_level_nodes:
            hint = suggest(node, view.top_level_nodes)
            _say(f"warning: no top-level node named {node!r} replied. {hint}")


def _recording(sources: tuple[str, ...]) -> Driver:
    # Unlike Path's, these never raise. A folder may share a thread's name.
    is_file = os.path.exists(sources[0]) and not os.path.isdir(sources[0])  # noqa: PTH110, PTH112
    if is_file or len(sources) > 1:
        from agent_cockpit.core.sources.saved_stream import SavedStreams

        return SavedStreams([Path(source) for source in sources])
    from agent_cockpit.core.store.journal import Journal
    from agent_cockpit.core.store.saved_thread import SavedThread

    return SavedThread(Journal(), sources[0])


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        cockpit(prog_name="cockpit")
    except CockpitError as error:
        _say(str(error).strip())
        sys.exit(2)
