"""`worker`: does a team's work for any cockpit that uses the same database."""

import asyncio
import logging
import os
import socket
from typing import TYPE_CHECKING

import click

from agent_cockpit.cli.options import model_options, require_workers
from agent_cockpit.cli.teams import load
from agent_cockpit.core.errors import CockpitError
from agent_cockpit.core.tasks import spawn
from agent_cockpit.core.text.display import clean
from agent_cockpit.core.text.secrets import without_any_credentials
from agent_cockpit.process import exit_within, on_signals, run_to_end, stdout

if TYPE_CHECKING:
    from agent_cockpit.core.workers.worker import Worker

_LEAVING_SECONDS = 10


@click.command()
@click.argument("team")
@click.option("--workers", "url", required=True, metavar="URL", help="The PostgreSQL to work from.")
@click.option("--name", help="What the sidebar calls it. The default is HOST-PID.")
@model_options
def worker(team: str, url: str, name: str | None, model: str | None, base_url: str | None) -> None:
    """Do TEAM's work for any cockpit that uses the same database. Prints `ready` once it does."""
    require_workers()
    from agent_cockpit.core.engine.launch import open_models
    from agent_cockpit.core.workers.worker import Worker

    loaded = load(team)
    models = open_models(loaded, model, base_url)
    host = socket.gethostname().partition(".")[0]
    name = clean(name or f"{host}-{os.getpid()}")
    run_to_end(_work(Worker(url, name, loaded, models)))


async def _work(worker: "Worker") -> None:
    """The first signal lets running tools finish, and a second does not wait for them."""
    ending = asyncio.Event()
    hurrying = asyncio.Event()

    def take_signal() -> None:
        if ending.is_set():
            hurrying.set()
        ending.set()

    async with worker.working():
        _log_without_keys()
        print("ready", file=stdout(), flush=True)
        dismissed = spawn(worker.dismissed.wait())
        with on_signals(take_signal):
            await _first_of(spawn(ending.wait()), dismissed)
            if ending.is_set():
                finishing = spawn(worker.finish_tools())
                await _first_of(finishing, spawn(hurrying.wait()), dismissed)
                finishing.cancel()
        status = 0 if ending.is_set() else 2
        # While the database is away DBOS's threads retry for ever, and Python would wait for them.
        exit_within(_LEAVING_SECONDS, status, _log_slow_exit)
    if not ending.is_set():
        raise CockpitError(
            "This worker was silent too long, and others have its work. Start it again."
        )


async def _first_of(*tasks: "asyncio.Task[object]") -> None:
    await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)


def _log_slow_exit() -> None:
    logging.getLogger("cockpit.worker").error(
        "Leaving took too long: is the database away? Other workers will recover its work."
    )


def _log_without_keys() -> None:
    class Redacting(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return clean(without_any_credentials(super().format(record)))

    handler = logging.StreamHandler()
    handler.setFormatter(Redacting("%(asctime)s %(name)s: %(message)s"))
    for name in ("dbos", "cockpit.worker"):
        logger = logging.getLogger(name)
        logger.handlers = [handler]
        logger.propagate = False
