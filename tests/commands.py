"""Runs the `cockpit` command without starting Python and importing everything each time.

A command takes over its process's streams, folder, signals and exit, and imports the user's
modules, so it cannot share the tests' own process. It gets a fork of one that has only imported.
"""

import atexit
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

COCKPIT = (sys.executable, "-m", "agent_cockpit")
_PATIENCE_SECONDS = 120
_STREAMS = ("stdin", "stdout", "stderr")

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        "agent_cockpit.api",
        "agent_cockpit.cli.main",
        "agent_cockpit.cli.pick",
        "agent_cockpit.cli.run",
        "agent_cockpit.core.batched_http",
        "agent_cockpit.core.engine.team.file",
        "agent_cockpit.core.models.openai_compatible",
        "agent_cockpit.core.sources.connect",
        "agent_cockpit.core.sources.files.driver",
        "agent_cockpit.demos",
        "httpcore",
        "pytest",
        __name__,
    ]
)


def cockpit(*arguments, input=""):
    """Run the command to its end, and give its status and output as `subprocess.run` does."""
    arguments = [str(argument) for argument in arguments]
    with tempfile.TemporaryDirectory() as name:
        streams = Path(name)
        for stream in _STREAMS:
            (streams / stream).touch()
        (streams / "stdin").write_text(input, "utf-8")
        process = _FORKS.Process(target=_be_command, args=(arguments, dict(os.environ), streams))
        process.start()
        try:
            process.join(_PATIENCE_SECONDS)
            assert process.exitcode is not None, f"cockpit {arguments} did not end"
        finally:
            process.kill()
        stdout = (streams / "stdout").read_text("utf-8")
        stderr = (streams / "stderr").read_text("utf-8")
    return subprocess.CompletedProcess(arguments, process.exitcode, stdout, stderr)


def fresh_cockpit(*arguments, input=""):
    """The same in a new interpreter, for a test of how it starts or ends."""
    command = [*COCKPIT, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", input=input, timeout=_PATIENCE_SECONDS
    )


def reported(*arguments, status=0, input=""):
    """The report of a command that ends with this status."""
    done = cockpit(*arguments, "--json", input=input)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def _be_command(arguments, environment, streams):
    from agent_cockpit import process
    from agent_cockpit.cli.main import main

    os.environ.clear()
    os.environ.update(environment)
    for descriptor, name in enumerate(_STREAMS):
        os.dup2(os.open(streams / name, os.O_RDWR), descriptor)
        mode = "r" if name == "stdin" else "w"
        setattr(sys, name, os.fdopen(descriptor, mode, encoding="utf-8", closefd=False))
    sys.argv = ["cockpit", *arguments]
    try:
        main()
    finally:
        # A fork ends without what an interpreter does at its exit.
        atexit._run_exitfuncs()
        process.stdout().flush()
