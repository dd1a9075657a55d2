"""The built-in tools that change things, and so always ask first."""

import asyncio
import os
import signal
import subprocess
from contextlib import suppress

from agent_cockpit.core.engine.tools.files import MOST_CHARACTERS, confined
from agent_cockpit.core.engine.tools.function import ToolError
from agent_cockpit.core.engine.tools.processes import family, kill_all
from agent_cockpit.core.text.display import counted
from agent_cockpit.core.text.secrets import without_secrets


def write_file(path: str, content: str) -> str:
    """Create a text file, or replace all that it holds."""
    target, data = confined(path, must_exist=False), content.encode()
    if target.exists() and not target.is_file():
        raise ToolError(f"{path} is not a file.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(data)
    except OSError as error:
        raise ToolError(f"Cannot write {path}: {error.strerror}.") from None
    return f"Wrote {counted(len(data), 'byte')} to {path}."


async def shell(command: str) -> str:
    """Run a shell command in the working folder, and give its output and exit status."""
    process = await asyncio.create_subprocess_shell(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    assert process.stdout is not None
    kept, size = b"", 0
    try:
        while chunk := await process.stdout.read(1 << 16):
            kept, size = (kept + chunk)[-2 * MOST_CHARACTERS :], size + len(chunk)
        status = await process.wait()
    except asyncio.CancelledError:
        kill_all(family(process.pid))
        # Its session holds the background jobs whose parent has already exited.
        with suppress(OSError, AttributeError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()
        raise
    # A command such as `env` must not put keys into the request or the journal.
    output = without_secrets(kept.decode(errors="replace"))[-MOST_CHARACTERS:]
    cut = f"[The end of {size:,} bytes of output.]\n" if size > MOST_CHARACTERS else ""
    return f"{cut}{output.rstrip()}\n[Exit status {status}.]".lstrip("\n")


# These two are run by the agent itself. The functions give their schemas.


def ask_user(question: str) -> None:
    """Ask the user a question, and wait for the answer."""


def exit_loop() -> None:
    """End the loop that you are in, because the work is done."""
