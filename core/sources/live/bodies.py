"""Reads the body of a response up to a limit, as a server may never end one."""

import asyncio
from collections.abc import AsyncIterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class BodyLimit:
    size: int
    """In bytes, once unpacked."""
    seconds: float


@dataclass(frozen=True, slots=True)
class ReadBody:
    """This is a body, or as much of its start as the limit allowed."""

    data: bytes
    excess: str = ""
    """Which limit it passed, in words. Empty if it is whole."""


async def read_body(chunks: AsyncIterable[bytes], limit: BodyLimit) -> ReadBody:
    data = bytearray()
    try:
        async with asyncio.timeout(limit.seconds):
            async for chunk in chunks:
                data += chunk
                if len(data) > limit.size:
                    del data[limit.size :]
                    return ReadBody(bytes(data), f"was longer than {_in_units(limit.size)}")
    except TimeoutError:
        return ReadBody(bytes(data), f"had not ended after {limit.seconds:g} s")
    return ReadBody(bytes(data))


def _in_units(size: int) -> str:
    if size >= 1 << 20:
        return f"{size >> 20} MiB"
    return f"{size >> 10} KiB"
