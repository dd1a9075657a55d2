"""`export`: writes a thread as JSON lines or Markdown."""

import asyncio
import errno
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import click

from agent_cockpit.cli.options import open_journal, workers_option
from agent_cockpit.cli.replay import saved_thread
from agent_cockpit.cli.thread_names import THREAD
from agent_cockpit.core.analysis.markdown import markdown_blocks
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.store.journal import Journal, Thread
from agent_cockpit.core.store.sqlite import default_home
from agent_cockpit.core.view.run_view import RunView


@click.command()
@click.argument("thread", type=THREAD)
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

    if kind is None and file and file.suffix.lower() == ".md":
        kind = "markdown"
    with closing(open_journal(workers)) as journal:
        write = _markdown if kind == "markdown" else export_lines
        lines = (f"{line}\n" for line in write(journal, journal.get(thread)))
        if file is None:
            sys.stdout.writelines(lines)
            return
        if file.resolve().parent == default_home().resolve() and file.name.startswith("journal."):
            raise InputError(f"{file} is part of the journal. Export to another file.")
        try:
            _save(file, lines, force)
        except OSError as error:
            fix = "Check the path."
            if isinstance(error, FileExistsError):
                fix = "Add --force to replace it."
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
    saved = saved_thread(journal, thread.name)
    asyncio.run(saved.open(view.apply))
    return (f"{block}\n" for block in markdown_blocks(view, saved.about))
