"""What several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from agent_cockpit.core.text import clean

Command = TypeVar("Command", bound=Callable[..., Any])


def output_options(command: Command) -> Command:
    headless = "Print plain text as it happens. The default without a terminal."
    as_json = "Print only the JSON report, at the end."
    command = click.option("--json", "as_json", is_flag=True, help=as_json)(command)
    return click.option("--headless", is_flag=True, help=headless)(command)


def model_options(command: Command) -> Command:
    model = "For every agent: openai:NAME, anthropic:NAME, script:FILE, ..."
    base_url = "The model's server; for an OpenAI-compatible one, up to its /v1."
    command = click.option("--base-url", metavar="URL", help=base_url)(command)
    return click.option("--model", metavar="SPEC", help=model)(command)


def say(text: str) -> None:
    click.echo(clean(text), err=True)
