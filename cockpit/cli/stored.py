"""`threads`, `agents`, `export` and `delete`: the commands that look after the journal."""

import asyncio
import errno
import json
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import click

from agent_cockpit.cli.options import open_journal, say, workers_option
from agent_cockpit.cli.tables import print_table, when
from agent_cockpit.core.analysis.markdown import markdown_blocks
from agent_cockpit.core.analysis.wording import spending
from agent_cockpit.core.branch import ROOT
from agent_cockpit.core.engine.registry import Registry
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.events import UNFINISHED, RunEnded
from agent_cockpit.core.store.journal import Journal, Thread
from agent_cockpit.core.store.playback import about_thread, play
from agent_cockpit.core.store.sqlite import default_home
from agent_cockpit.core.text.display import clean, one_line
from agent_cockpit.core.view.run_view import RunView


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
@workers_option
def threads(as_json: bool, workers: str | None) -> None:
    """List the threads in the journal, the latest first."""
    with closing(open_journal(workers)) as journal:
        rows = [describe_thread(journal, thread) for thread in journal.threads()]
    if as_json:
        click.echo(json.dumps(rows, indent=2))
    elif not rows:
        say("There are no threads yet. cockpit demo or cockpit run starts one.")
    else:
        print_table(list(rows[0]), [[one_line(c or "") for c in row.values()] for row in rows])


@click.command()
@click.argument("thread")
@click.option("--json", "as_json", is_flag=True, help="Print a flat JSON list.")
@workers_option
def agents(thread: str, as_json: bool, workers: str | None) -> None:
    """Show a thread's retained agents as a tree."""
    with closing(open_journal(workers)) as journal:
        found = journal.get(thread)
        registry = Registry(found.uuid, found.root)
        for page in journal.pages(found):
            for event in page:
                registry.apply(event)
        if not journal.is_driven(found) and not isinstance(journal.last_run_event(found), RunEnded):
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
                when(row["last_activity"]),
                spending(usage) if (usage := registry.usage(branch)) else "",
            ]
            for branch, row in rows.items()
        ]
        print_table(
            ["agent", "status", "last activity", "usage"], [[found.root, "", "", ""], *cells]
        )


def describe_thread(journal: Journal, thread: Thread) -> dict[str, str | None]:
    last = journal.last_run_event(thread)
    return {
        "name": thread.name,
        "outcome": last.outcome if isinstance(last, RunEnded) else "unfinished" if last else None,
        "used": when(thread.used),
        "root": thread.root,
        "team": thread.settings.get("team") or thread.settings.get("url"),
    }


@click.command()
@click.argument("thread")
@click.argument("file", required=False, type=Path)
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@click.option(
    "--format",
    "kind",
    type=click.Choice(["jsonl", "markdown"]),
    help="The default is jsonl, unless FILE ends in .md.",
)
@workers_option
def export(
    thread: str, file: Path | None, force: bool, kind: str | None, workers: str | None
) -> None:
    """Write a thread to FILE or standard output, as JSON lines for replay or as Markdown."""
    from agent_cockpit.core.store.export import export_lines

    as_markdown = kind == "markdown" or (not kind and file and file.suffix.lower() == ".md")
    with closing(open_journal(workers)) as journal:
        write = _markdown if as_markdown else export_lines
        lines = (f"{line}\n" for line in write(journal, journal.get(thread)))
        if file is None:
            sys.stdout.writelines(lines)
            return
        if file.resolve().parent == default_home().resolve() and file.name.startswith("journal."):
            raise InputError(f"{file} is part of the journal. Export to another file.")
        try:
            _save(file, lines, force)
        except OSError as error:
            fix = (
                "Add --force to replace it."
                if isinstance(error, FileExistsError)
                else "Check the path."
            )
            raise InputError(f"Cannot write {file}: {error.strerror}. {fix}") from error


def _save(file: Path, lines: Iterable[str], force: bool) -> None:
    """A file is private, as the journal is, and an earlier one stays until the new one is whole."""
    if file.exists() and not file.is_file():
        with file.open("w", encoding="utf-8") as device:
            device.writelines(lines)
        return
    if file.exists() and not force:
        raise FileExistsError(errno.EEXIST, "it exists")
    descriptor, draft = tempfile.mkstemp(dir=file.resolve().parent)
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as out:
            out.writelines(lines)
        Path(draft).replace(file.resolve())
    finally:
        Path(draft).unlink(missing_ok=True)


def _markdown(journal: Journal, thread: Thread) -> Iterator[str]:
    view = RunView()
    asyncio.run(play(journal.pages(thread), view.apply, UNFINISHED))
    return (f"{block}\n" for block in markdown_blocks(view, about_thread(thread)))


@click.command()
@click.argument("thread")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@workers_option
def delete(thread: str, yes: bool, workers: str | None) -> None:
    """Delete a thread from the journal, for good."""
    with closing(open_journal(workers)) as journal:
        found = journal.get(thread)
        if sys.stdin.isatty() and not yes:
            click.confirm(f"Delete the thread {thread!r} for good?", abort=True, err=True)
        journal.delete(found)
    say(f"Deleted {thread!r}.")
