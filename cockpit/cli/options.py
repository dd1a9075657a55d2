"""What several commands share."""

import re
import sys
from collections.abc import Callable
from functools import wraps
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from agent_cockpit.cli.present import Output
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.store.journal import Journal
from agent_cockpit.core.store.sqlite import SqliteJournal
from agent_cockpit.core.text.display import clean

Command = Callable[..., None]


requests_option = click.option(
    "--no-requests",
    "with_requests",
    flag_value=False,
    default=True,
    help="Neither ask a server for the models' requests, nor report them.",
)


def output_options(command: Command) -> Command:
    """Gives the command one `output` in place of these flags."""

    @click.option(
        "--headless",
        is_flag=True,
        help="Print plain text as it happens. The default without a terminal.",
    )
    @click.option("--json", "as_json", is_flag=True, help="Print only the JSON report, at the end.")
    @click.option("--screenshot", type=Path, metavar="FILE.svg", help="Headless, and draw the end.")
    @click.option("--size", default="120x36", metavar="COLSxROWS", help="Of the screenshot.")
    @requests_option
    @wraps(command)
    def with_output(
        headless: bool,
        as_json: bool,
        screenshot: Path | None,
        size: str,
        with_requests: bool,
        **others: Any,
    ) -> None:
        # Checked first, so that a run is not paid for in vain.
        if screenshot and (screenshot.suffix.lower() != ".svg" or not screenshot.parent.is_dir()):
            raise InputError(
                "--screenshot needs a name that ends in .svg, in a folder that exists."
            )
        output = Output(headless, as_json, screenshot, _size(size), with_requests)
        command(output=output, **others)

    return with_output


def _size(given: str) -> tuple[int, int]:
    match = re.fullmatch("([0-9]{2,3})x([0-9]{2,3})", given)
    if match is None:
        raise InputError("--size needs columns and rows, each from 10 to 999, as in 140x40.")
    return int(match[1]), int(match[2])


def model_options(command: Command) -> Command:
    model = "For every agent: openai:NAME, anthropic:NAME, script:FILE, ... or team."
    base_url = "The model's server; for an OpenAI-compatible one, up to its /v1. Or PROVIDER=URL."
    command = click.option("--base-url", metavar="URL", help=base_url)(command)
    return click.option("--model", metavar="SPEC", help=model)(command)


allow_option = click.option(
    "--allow", multiple=True, metavar="TOOL", help="Let this tool run without asking. Repeatable."
)
workers_option = click.option(
    "--workers",
    metavar="URL",
    is_eager=True,
    help="The workers' PostgreSQL, in place of the local journal.",
)


def require_workers() -> None:
    if not (find_spec("dbos") and find_spec("psycopg_pool")):
        raise InputError(
            "--workers needs an extra. In Cockpit's clone, run: pip install '.[workers]'"
        )


def open_journal(workers: str | None) -> Journal:
    if workers is None:
        return SqliteJournal()
    require_workers()
    from agent_cockpit.core.workers.database import Database
    from agent_cockpit.core.workers.journal import PostgresJournal

    return PostgresJournal(Database(workers), owns_database=True)


def say(text: str) -> None:
    click.echo(clean(text), err=True)


def piped_prompt(given: str | None) -> str | None:
    if given is None and not sys.stdin.isatty():
        return sys.stdin.buffer.read().decode("utf-8-sig", errors="replace").strip()
    return given
