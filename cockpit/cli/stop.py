"""`stop`: stops a run that another terminal, a program or the workers are driving."""

import time
from contextlib import closing

import click

from agent_cockpit.cli.options import require_workers, say, workers_option
from agent_cockpit.cli.thread_names import THREAD
from agent_cockpit.core.errors import CockpitError
from agent_cockpit.core.events import RunStarted
from agent_cockpit.core.store.journal import Thread
from agent_cockpit.core.store.sqlite import SqliteJournal
from agent_cockpit.process import run_to_end

_PATIENCE_SECONDS = 15
_POLL_SECONDS = 0.1


@click.command()
@click.argument("thread", type=THREAD)
@workers_option
def stop(thread: str, workers: str | None) -> None:
    """Stop THREAD's run, wherever it was started. cockpit resume goes on with it."""
    was_going = _stop_here(thread) if workers is None else run_to_end(_stop_on(workers, thread))
    if was_going:
        say(f"Stopped the run of {thread!r}.")
    else:
        say(f"{thread!r} has no run going.")


def _stop_here(name: str) -> bool:
    with closing(SqliteJournal()) as journal:
        thread = journal.get(name)
        if thread.settings.get("url"):
            raise CockpitError(
                f"{name!r} runs on the server at {thread.settings['url']}. "
                "Stop it there, or with ctrl+c in cockpit attach."
            )
        start = _start_of_run_going(journal, thread)
        if start is None:
            return False
        deadline = time.monotonic() + _PATIENCE_SECONDS
        journal.request_stop(thread)
        while _start_of_run_going(journal, thread) == start:
            if time.monotonic() > deadline:
                raise CockpitError(
                    f"The run of {name!r} has not stopped after {_PATIENCE_SECONDS} seconds. "
                    "A tool may be blocking its process. It stops once that returns."
                )
            time.sleep(_POLL_SECONDS)
        return True


def _start_of_run_going(journal: SqliteJournal, thread: Thread) -> RunStarted | None:
    last = journal.last_run_event(thread)
    if isinstance(last, RunStarted) and journal.is_driven(thread):
        return last
    return None


async def _stop_on(workers: str, name: str) -> bool:
    require_workers()
    from agent_cockpit.core.workers.driver import WorkersDriver

    driver = WorkersDriver(workers, None, name)
    try:
        await driver.open(lambda event: None)
        if not driver.is_running:
            return False
        await driver.stop_and_wait()
        return True
    finally:
        await driver.close()
