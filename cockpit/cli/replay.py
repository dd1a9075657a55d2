"""`replay`: it runs no code and stores nothing."""

import os
import sys
from contextlib import suppress

import click

from agent_cockpit.cli.options import open_journal, output_options, say, workers_option
from agent_cockpit.cli.present import Output, present
from agent_cockpit.cli.thread_names import FILE_OR_THREAD
from agent_cockpit.core.driver import Driver
from agent_cockpit.core.errors import InputError, suggest
from agent_cockpit.core.sources.files.inputs import Input
from agent_cockpit.core.store.following import FollowedThread
from agent_cockpit.core.store.journal import Journal
from agent_cockpit.core.store.playback import SavedThread
from agent_cockpit.core.view.run_view import RunView


@click.command()
@click.argument(
    "sources", type=FILE_OR_THREAD, nargs=-1, required=True, metavar="FILE... | - | THREAD"
)
@click.option(
    "--transcript-node",
    "nodes",
    multiple=True,
    metavar="NAME",
    help="Keep only this top-level node's replies in the transcript. Repeatable.",
)
@click.option("--follow", "-f", is_flag=True, help="Keep reading a thread or file as it grows.")
@workers_option
@output_options
def replay(
    sources: tuple[str, ...],
    nodes: tuple[str, ...],
    follow: bool,
    workers: str | None,
    output: Output,
) -> None:
    """Show a thread, an export, a trace, or what a server sent. - reads a pipe."""
    view = RunView(nodes)
    present(recording(sources, workers, follow=follow), view, output)
    for node in nodes:
        if node not in view.top_level_nodes:
            hint = suggest(node, view.top_level_nodes)
            say(f"warning: no top-level node named {node!r} replied. {hint}")


def recording(sources: tuple[str, ...], workers: str | None, *, follow: bool = False) -> Driver:
    from agent_cockpit.core.sources.catalog import ADVICE
    from agent_cockpit.core.sources.files.driver import FileDriver

    # Unlike Path's, these never raise. A folder may share a thread's name.
    is_file = os.path.exists(sources[0]) and not os.path.isdir(sources[0])  # noqa: PTH110, PTH112
    if len(sources) == 1 and sources[0] != "-" and not is_file:
        if follow:
            return FollowedThread(open_journal(workers), sources[0], ADVICE)
        return saved_thread(open_journal(workers), sources[0])
    if sources.count("-") > 1:
        raise InputError("Standard input can be read only once. Give - once.")
    inputs = [_take_pipe() if source == "-" else Input(source) for source in sources]
    return FileDriver(inputs, follow=follow)


def saved_thread(journal: Journal, name: str) -> SavedThread:
    """A thread to look at, whose findings give the advice of its source."""
    from agent_cockpit.core.sources.catalog import ADVICE

    return SavedThread(journal, name, ADVICE)


def _take_pipe() -> Input:
    """Keep the pipe aside, and put the terminal in its place so that the keyboard works."""
    if sys.stdin.isatty():
        raise InputError("Nothing is piped in. Try: curl -N URL ... | cockpit replay -")
    pipe = os.dup(0)
    with suppress(OSError):  # With no terminal, the output is headless.
        terminal = os.open("/dev/tty", os.O_RDWR)
        os.dup2(terminal, 0)
        os.close(terminal)
    return Input("standard input", pipe)
