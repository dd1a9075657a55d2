"""The bytes of a file, of a file that is still growing, or of a pipe."""

import asyncio
import os
import stat
from collections.abc import AsyncGenerator
from dataclasses import dataclass

from agent_cockpit.core.errors import InputError

_CHUNK_BYTES = 1 << 16
_POLL_SECONDS = 0.1
_FOR_READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)


@dataclass(frozen=True, slots=True)
class InputChunk:
    data: bytes
    is_fresh: bool
    """Whether it has only just been written, so that now is its time."""
    starts_anew: bool = False
    """The file was replaced or emptied, and is read again from its start."""


@dataclass(frozen=True, slots=True)
class Input:
    """An input is a file or a pipe that `replay` was given."""

    name: str
    descriptor: int | None = None
    """Given for standard input. Otherwise `name` is a path."""

    async def chunks(self, follow: bool = False) -> AsyncGenerator[InputChunk]:
        """With `follow`, a file has no end: what is added to it is waited for."""
        descriptor = self.descriptor
        try:
            if descriptor is None:
                descriptor = os.open(self.name, _FOR_READING)
            is_file = stat.S_ISREG(os.fstat(descriptor).st_mode)
            is_fresh = not is_file
            while True:
                if is_file:
                    await asyncio.sleep(0)  # A large file must not keep the screen from drawing.
                else:
                    await _until_readable(descriptor)
                if data := os.read(descriptor, _CHUNK_BYTES):
                    yield InputChunk(data, is_fresh)
                elif not (follow and is_file):
                    return
                elif self.descriptor is None and _was_replaced(descriptor, self.name):
                    replacement = os.open(self.name, _FOR_READING)
                    os.close(descriptor)
                    descriptor = replacement
                    yield InputChunk(b"", is_fresh, starts_anew=True)
                else:
                    is_fresh = True
                    await asyncio.sleep(_POLL_SECONDS)
        except OSError as error:
            message = f"It cannot be read: {error.strerror}. Give a saved stream."
            raise InputError(message) from error
        finally:
            if descriptor is not None:
                os.close(descriptor)


def _was_replaced(descriptor: int, path: str) -> bool:
    try:
        at_path = os.stat(path)  # noqa: PTH116
    except FileNotFoundError:
        return False
    is_another_file = not os.path.samestat(at_path, os.fstat(descriptor))
    has_shrunk = at_path.st_size < os.lseek(descriptor, 0, os.SEEK_CUR)
    return is_another_file or has_shrunk


async def _until_readable(descriptor: int) -> None:
    """Wait on the loop, as a thread stuck in a read would keep the process from ending."""
    loop = asyncio.get_running_loop()
    ready = asyncio.Event()
    try:
        loop.add_reader(descriptor, ready.set)
    except (OSError, NotImplementedError):  # It cannot be polled, as /dev/null cannot.
        await asyncio.sleep(0)
        return
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor)
