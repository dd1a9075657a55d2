"""`replay`, `threads`, `agents`, `export` and `delete`: the commands that run no code."""

import json
import os
import sys
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

import click
from rich.cells import cell_len, set_cell_size

from agent_cockpit.commands.options import output_options, say
from agent_cockpit.core.branch import ROOT
from agent_cockpit.core.driver import Driver
from agent_cockpit.core.errors import InputError, suggest
from agent_cockpit.core.events import RunEnded
from agent_cockpit.core.registry import Registry
from agent_cockpit.core.sources.saved_stream import SavedStreams
from agent_cockpit.core.store.journal import Journal, Thread
from agent_cockpit.core.store.saved_thread import SavedThread
from agent_cockpit.core.store.writer import ThreadWriter, is_driven
from agent_cockpit.core.text import clean, encoding_of, one_line
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.summaries import spending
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
        _print_table(list(rows[0]), [[one_line(c or "") for c in row.values()] for row in rows])


def _print_table(headings: list[str], rows: list[list[str]]) -> None:
    table = [[heading.upper() for heading in headings], *rows]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        click.echo("  ".join(map(set_cell_size, cells, widths)).rstrip())


def _when(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).astimezone().isoformat(" ", "minutes")


@click.command()
@click.argument("thread")
@click.option("--json", "as_json", is_flag=True, help="Print a flat JSON list.")
def agents(thread: str, as_json: bool) -> None:
    """Show a thread's retained agents as a tree."""
    with closing(Journal()) as journal:
        found = journal.get(thread)
        registry = Registry(found.uuid, found.root)
        for page in journal.pages(found):
            for event in page:
                registry.apply(event)
        if not is_driven(journal, found) and not isinstance(
            journal.last_run_event(found), RunEnded
        ):
            registry.apply(RunEnded(outcome="aborted"))
    rows = {branch: registry.describe(branch) for branch in registry.below(ROOT)}
    if as_json:
        click.echo(json.dumps(list(rows.values()), indent=2))
    elif not rows:
        say(f"{thread!r} has no retained agents. A team makes them with 'retains'.")
    else:
        cells = [
            [
                clean("  " * len(branch) + str(branch[-1])),
                row["status"],
                _when(row["last_activity"]),
                spending(usage) if (usage := registry.usage(branch)) else "",
            ]
            for branch, row in rows.items()
        ]
        _print_table(
            ["agent", "status", "last activity", "usage"], [[found.root, "", "", ""], *cells]
        )


def _describe(journal: Journal, thread: Thread) -> dict[str, str | None]:
    last = journal.last_run_event(thread)
    return {
        "name": thread.name,
        "outcome": last.outcome if isinstance(last, RunEnded) else "unfinished" if last else None,
        "used": _when(thread.used),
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
