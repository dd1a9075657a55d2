"""What several commands share."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from agent_cockpit.core.text import clean
from agent_cockpit.present import Output

Command = Callable[..., None]


def output_options(command: Command) -> Command:
    """Gives the command one `output` in place of these flags."""

    @click.option(
        "--headless",
        is_flag=True,
        help="Print plain text as it happens. The default without a terminal.",
    )
    @click.option("--json", "as_json", is_flag=True, help="Print only the JSON report, at the end.")
    @wraps(command)
    def with_output(headless: bool, as_json: bool, **others: Any) -> None:
        command(output=Output(headless, as_json), **others)

    return with_output


def model_options(command: Command) -> Command:
    model = "For every agent: openai:NAME, anthropic:NAME, script:FILE, ..."
    base_url = "The model's server; for an OpenAI-compatible one, up to its /v1."
    command = click.option("--base-url", metavar="URL", help=base_url)(command)
    return click.option("--model", metavar="SPEC", help=model)(command)


def say(text: str) -> None:
    click.echo(clean(text), err=True)


def piped_prompt(given: str | None) -> str | None:
    if given is None and not sys.stdin.isatty():
        return sys.stdin.buffer.read().decode("utf-8-sig", errors="replace").strip()
    return given
