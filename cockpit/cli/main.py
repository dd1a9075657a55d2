"""The `cockpit` command."""

import atexit
import errno
import io
import json
import os
import sys
from contextlib import suppress
from typing import NoReturn

import click

from agent_cockpit.cli.attach import attach
from agent_cockpit.cli.check import check
from agent_cockpit.cli.options import say
from agent_cockpit.cli.pick import pick_and_open
from agent_cockpit.cli.present import AnotherThread
from agent_cockpit.cli.replay import replay
from agent_cockpit.cli.run import demo, resume, run
from agent_cockpit.cli.stored import agents, delete, export, threads
from agent_cockpit.cli.worker import worker
from agent_cockpit.core.errors import CockpitError, crash_report, describe
from agent_cockpit.process import release_stdout, tune_process


@click.group(
    commands=[demo, run, resume, attach, replay, check, threads, agents, export, delete, worker],
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="agent-cockpit", prog_name="cockpit")
@click.pass_context
def cockpit(context: click.Context) -> None:
    """A terminal cockpit for multi-agent runs. With no command: your threads, or the demo."""
    if context.invoked_subcommand is None:
        pick_and_open(context)


@cockpit.command()
def schema() -> None:
    """Print the JSON Schema of team files, for editors."""
    from agent_cockpit.core.engine.team.schema import json_schema

    click.echo(json.dumps(json_schema(), indent=2))


def main() -> None:
    tune_process()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        cockpit(prog_name="cockpit")
    except AnotherThread:
        # A fresh process, as the last team's modules may share names with the next one's.
        atexit._run_exitfuncs()
        release_stdout()
        os.execv(sys.executable, [sys.executable, "-P", "-m", "agent_cockpit"])
    except CockpitError as error:
        _fail(describe(error).strip(), 2)
    except MemoryError:
        _fail("Cockpit has run out of memory. Allow it more, or give it a smaller input.", 2)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EFBIG, errno.EIO):
            _fail(f"The output cannot be written: {error.strerror}. Send it elsewhere.", 2)
        _fail(
            f"{crash_report(error)}\nThis is a bug in Cockpit. Finished steps are in the journal.",
            70,
        )


def _fail(message: str, status: int) -> NoReturn:
    with suppress(OSError):
        say(message)
    sys.exit(status)
