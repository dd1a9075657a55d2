"""The built-in tool that runs a shell command."""

import asyncio
import os
import signal
import subprocess
import threading
from contextlib import suppress

from agent_cockpit.core.engine.tools.files import MOST_CHARACTERS
from agent_cockpit.core.engine.tools.processes import family, kill_all
from agent_cockpit.core.engine.tools.running_call import running_call

_KEPT_BYTES = 8 * MOST_CHARACTERS
"""Far more than is shown, so that a key at the edge of what is shown is still found whole."""
_FULL_PIPE = 1 << 20
"""One read of this many bytes empties a pipe."""


async def shell(command: str) -> str:
    """Run a shell command in the working folder, and give its output and exit status."""
    output = _Output()
    running_call().output_so_far = output.text
    try:
        process = await asyncio.create_subprocess_shell(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output.write_end,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        status = await _wait_or_kill(process)
    finally:
        output.close()
    return f"{output.text()}\n[Exit status {status}.]".lstrip("\n")


async def _wait_or_kill(process: asyncio.subprocess.Process) -> int:
    try:
        return await process.wait()
    except asyncio.CancelledError:
        kill_all(family(process.pid))
        # Its session holds the background jobs whose parent has already exited.
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()
        raise


class _Output:
    """Keeps the end of what a command writes.

    The pipe is our own, because asyncio would wait for a background job to close one of its pipes.
    """

    def __init__(self) -> None:
        self._read_end, self.write_end = os.pipe()
        self._kept = bytearray()
        self._size = 0
        self._call = running_call()
        self._loop = asyncio.get_running_loop()
        os.set_blocking(self._read_end, False)
        self._loop.add_reader(self._read_end, self._read)

    def text(self) -> str:
        whole = self._call.hide(self._kept.decode(errors="replace"))
        end = whole[-MOST_CHARACTERS:].rstrip()
        if len(whole) > MOST_CHARACTERS or self._size > _KEPT_BYTES:
            return f"[The end of {self._size:,} bytes of output.]\n{end}"
        return end

    def close(self) -> None:
        """Take what has been written so far, and throw away what background jobs write later."""
        self._loop.remove_reader(self._read_end)
        self._read()
        os.close(self.write_end)
        threading.Thread(target=_discard, args=(self._read_end,), daemon=True).start()

    def _read(self) -> None:
        with suppress(BlockingIOError):
            written = os.read(self._read_end, _FULL_PIPE)
            self._size += len(written)
            self._kept += written
            del self._kept[:-_KEPT_BYTES]


def _discard(read_end: int) -> None:
    """A job would die on writing to a closed pipe, and block on a full one."""
    os.set_blocking(read_end, True)
    while os.read(read_end, _FULL_PIPE):
        pass
    os.close(read_end)
