"""`trace`: watches any program that sends OpenTelemetry."""

import click

from agent_cockpit.cli.options import output_options
from agent_cockpit.cli.present import Output
from agent_cockpit.process import run_to_end

_USUAL_PORT = 4318


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, metavar="[-- COMMAND...]")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="PORT",
    help=f"By default {_USUAL_PORT}, or with a command any free one.",
)
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="By default only loopback.")
@output_options
def trace(command: tuple[str, ...], port: int | None, host: str, output: Output) -> None:
    """Run COMMAND and watch its OpenTelemetry traces. With none, listen for other programs'."""
    from agent_cockpit.cli.tracing import watch_traces

    if port is None:
        port = 0 if command else _USUAL_PORT
    raise SystemExit(run_to_end(watch_traces(command, host or "127.0.0.1", port, output)))
