"""`replay`, `threads`, `export` and `delete`: the commands that run no code."""

import json
import os
import sys
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

import click

from agent_cockpit.commands.options import output_options, say
from agent_cockpit.core.driver import Driver
from agent_cockpit.core.errors import InputError, suggest
from agent_cockpit.core.events import RunEnded
from agent_cockpit.core.sources.saved_stream import SavedStreams
from agent_cockpit.core.store.journal import Journal, Thread
from agent_cockpit.core.store.saved_thread import SavedThread
from agent_cockpit.core.store.writer import ThreadWriter
from agent_cockpit.core.text import encoding_of, one_line
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.present import Output, present


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="FILE... | THREAD")
@click.option(
    "--transcript-node",
    "nodes",
    multiple=True,
    metavar="NAME",
    help="Keep only this top-level node's replies in the transcript. Repeatable.",
)
@output_options
def replay(sources: tuple[str, ...], nodes: tuple[str, ...], headless: bool, as_json: bool) -> None:
    """Show a thread, an export, or saved LangGraph run streams."""
    view = RunView(nodes)
    present(_recording(sources), view, Output(headless, as_json))
    for node in nodes:
        if node not in view.top_level_nodes:
            hint = suggest(node, view.top_level_nodes)
            say(f"warning: no top-level node named {node!r} replied. {hint}")


def _recording(sources: tuple[str, ...]) -> Driver:
    # Unlike Path's, these never raise. A folder may share a thread's name.
    is_file = os.path.exists(sources[0]) and not os.path.isdir(sources[0])  # noqa: PTH110, PTH112
    if not is_file and len(sources) == 1:
        return SavedThread(Journal(), sources[0])
    paths = [Path(source) for source in sources]
    if len(paths) == 1 and (encoding := _export_encoding(paths[0])):
        from agent_cockpit.core.store.export import Exported

        return Exported(paths[0], encoding)
    return SavedStreams(paths)


def _export_encoding(path: Path) -> str | None:
    """How to read the file, if it is an export. Looking at a pipe would use it up."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(256)
            encoding = encoding_of(start)
            if start.decode(encoding, "replace").lstrip().startswith('{"cockpit_export"'):
                return encoding
    return None


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
def threads(as_json: bool) -> None:
    """List the threads in the journal, the latest first."""
    with closing(Journal()) as journal:
        rows = [_describe(journal, thread) for thread in journal.threads()]
    if as_json:
        click.echo(json.dumps(rows, indent=2))
    elif not rows:
        say("There are no threads yet. cockpit demo or cockpit run starts one.")
    else:
        table = [[key.upper() for key in rows[0]]]
        table += [[one_line(cell or "") for cell in row.values()] for row in rows]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        for cells in table:
            click.echo("  ".join(map(str.ljust, cells, widths)).rstrip())


def _describe(journal: Journal, thread: Thread) -> dict[str, str | None]:
    last = journal.last_run_event(thread)
    return {
        "name": thread.name,
        "outcome": last.outcome if isinstance(last, RunEnded) else "unfinished" if last else None,
        "used": datetime.fromtimestamp(thread.used, UTC).astimezone().isoformat(" ", "minutes"),
        "root": thread.root,
        "team": thread.settings.get("team"),
    }


@click.command()
@click.argument("thread")
@click.argument("file", required=False, type=Path)
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
def export(thread: str, file: Path | None, force: bool) -> None:
    """Write a thread as JSON lines that replay reads, to FILE or standard output."""
    from agent_cockpit.core.store.export import export_lines

    with closing(Journal()) as journal:
        lines = (f"{line}\n" for line in export_lines(journal, journal.get(thread)))
        if file is None:
            sys.stdout.writelines(lines)
            return
        try:
            with file.open("w" if force else "x", encoding="ascii") as out:
                out.writelines(lines)
        except OSError as error:
            fix = (
                "Add --force to replace it."
                if isinstance(error, FileExistsError)
                else "Check the path."
            )
            raise InputError(f"Cannot write {file}: {error.strerror}. {fix}") from error


@click.command()
@click.argument("thread")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
def delete(thread: str, yes: bool) -> None:
    """Delete a thread from the journal, for good."""
    with closing(Journal()) as journal:
        found = journal.get(thread)
        if sys.stdin.isatty() and not yes:
            click.confirm(f"Delete the thread {thread!r} for good?", abort=True, err=True)
        ThreadWriter(journal, found).delete()
    say(f"Deleted {thread!r}.")
