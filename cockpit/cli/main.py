"""The `cockpit` command."""

import atexit
import errno
import io
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

import click

from agent_cockpit.cli.options import say
from agent_cockpit.cli.present import AnotherThread
from agent_cockpit.core.errors import CockpitError, crash_report, describe
from agent_cockpit.process import exit_process, release_stdout, tune_process

_BAD_INPUT = 2
_BUG = 70
_DISK_ERRORS = (errno.ENOSPC, errno.EFBIG, errno.EIO)


_COMMANDS = [
    "agents",
    "attach",
    "check",
    "delete",
    "demo",
    "diff",
    "export",
    "fork",
    "replay",
    "resume",
    "run",
    "schema",
    "stop",
    "threads",
    "trace",
    "worker",
]
"""Each is defined in the file of its name."""


class _LazyCommands(Mapping[str, click.Command]):
    """Imports a command when it is asked for, so that none waits for the others' imports."""

    def __getitem__(self, name: str) -> click.Command:
        if name not in _COMMANDS:
            raise KeyError(name)
        command: click.Command = getattr(import_module(f"agent_cockpit.cli.{name}"), name)
        return command

    def __iter__(self) -> Iterator[str]:
        return iter(_COMMANDS)

    def __len__(self) -> int:
        return len(_COMMANDS)


@click.group(
    commands=_LazyCommands(),
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="agent-cockpit", prog_name="cockpit")
@click.pass_context
def cockpit(context: click.Context) -> None:
    """A terminal cockpit for multi-agent runs. With no command: your threads, or the demo."""
    if context.invoked_subcommand is None:
        from agent_cockpit.cli.pick import pick_and_open

        pick_and_open(context)


def main() -> NoReturn:
    tune_process()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    exit_process(_run_command())


def _run_command() -> int:
    """Run the command that the arguments name, and give its exit status."""
    try:
        cockpit(prog_name="cockpit")
    except SystemExit as ending:
        if isinstance(ending.code, str):
            return _fail(ending.code, 1)
        return ending.code or 0
    except AnotherThread:
        _restart_at_picker()
    except CockpitError as error:
        return _fail(describe(error).strip(), _BAD_INPUT)
    except MemoryError:
        problem = "Cockpit has run out of memory. Allow it more, or give it a smaller input."
        return _fail(problem, _BAD_INPUT)
    except BaseException as error:
        if isinstance(error, OSError) and error.errno in _DISK_ERRORS:
            problem = f"The output cannot be written: {error.strerror}. Send it elsewhere."
            return _fail(problem, _BAD_INPUT)
        blame = "This is a bug in Cockpit. Finished steps are in the journal."
        return _fail(f"{crash_report(error)}\n{blame}", _BUG)
    return 0


def _restart_at_picker() -> NoReturn:
    """In a fresh process, as the last team's modules may share names with the next one's."""
    atexit._run_exitfuncs()
    release_stdout()
    os.execv(sys.executable, [sys.executable, "-P", "-m", "agent_cockpit"])


def _fail(message: str, status: int) -> int:
    with suppress(OSError):
        say(message)
    return status
