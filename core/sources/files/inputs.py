"""The bytes of a file, of a file that is still growing, or of a pipe."""

import asyncio
import os
import stat
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass

from agent_cockpit.core.errors import InputError

_CHUNK_BYTES = 1 << 16
_POLL_SECONDS = 0.1


@dataclass(frozen=True, slots=True)
class Input:
    name: str
    descriptor: int | None = None
    """Given for standard input. Otherwise `name` is a path."""

    async def chunks(self, follow: bool = False) -> AsyncGenerator[tuple[bytes, bool]]:
        """Each chunk, and whether it is fresh. An empty one says that the file was started anew."""
        descriptor = self.descriptor
        try:
            if descriptor is None:
                descriptor = os.open(self.name, os.O_RDONLY | getattr(os, "O_BINARY", 0))
            is_file, fresh = stat.S_ISREG(os.fstat(descriptor).st_mode), False
            while True:
                await (asyncio.sleep(0) if is_file else _readable(descriptor))
                if chunk := os.read(descriptor, _CHUNK_BYTES):
                    yield chunk, fresh or not is_file
                elif not (follow and is_file):
                    return
                elif self.descriptor is None and _was_replaced(descriptor, self.name):
                    replacement = os.open(self.name, os.O_RDONLY)
                    os.close(descriptor)
                    descriptor = replacement
                    yield b"", True
                else:
                    fresh = True
                    await asyncio.sleep(_POLL_SECONDS)
        except OSError as error:
            raise InputError(
                f"It cannot be read: {error.strerror}. Give a saved stream."
            ) from error
        finally:
            if descriptor is not None:
                os.close(descriptor)


def _was_replaced(descriptor: int, path: str) -> bool:
    with suppress(FileNotFoundError):
        now = os.stat(path)  # noqa: PTH116
        position = os.lseek(descriptor, 0, os.SEEK_CUR)
        return not os.path.samestat(now, os.fstat(descriptor)) or now.st_size < position
    return False


async def _readable(descriptor: int) -> None:
    """Wait on the loop, as a thread stuck in a read would keep the process from ending."""
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    try:
        loop.add_reader(descriptor, ready.set)
    except (OSError, NotImplementedError):  # It cannot be polled, as /dev/null cannot.
        await asyncio.sleep(0)
        return
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor)
