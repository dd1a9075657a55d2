"""Writes a graph's own stream to a file that `cockpit replay --follow` reads."""

import os
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, overload

from pydantic_core import to_json

from agent_cockpit.core.sources.decoding.loose_json import new_id

Part = TypeVar("Part")


@overload
def record(parts: AsyncIterable[Part], path: str | os.PathLike[str]) -> AsyncIterator[Part]: ...
@overload
def record(parts: Iterable[Part], path: str | os.PathLike[str]) -> Iterator[Part]: ...
def record(
    parts: AsyncIterable[Part] | Iterable[Part], path: str | os.PathLike[str]
) -> AsyncIterator[Part] | Iterator[Part]:
    """Pass on the parts of `graph.astream(...)` or `graph.stream(...)`, and add them to a file."""
    if isinstance(parts, AsyncIterable):
        return _record_async(parts, path)
    return _record_sync(parts, path)


async def _record_async(
    parts: AsyncIterable[Part], path: str | os.PathLike[str]
) -> AsyncIterator[Part]:
    with _recorded_run(path) as write:
        async for part in parts:
            write(part)
            yield part


def _record_sync(parts: Iterable[Part], path: str | os.PathLike[str]) -> Iterator[Part]:
    with _recorded_run(path) as write:
        for part in parts:
            write(part)
            yield part


@contextmanager
def _recorded_run(path: str | os.PathLike[str]) -> Iterator[Callable[[Any], None]]:
    """A graph in a process marks no start, end or failure, so these lines do."""
    with open(path, "ab", buffering=0, opener=_open_private) as file:

        def write(part: Any) -> None:
            file.write(_as_json(part) + b"\n")

        write(["metadata", {"run_id": new_id()}])
        try:
            yield write
        except BaseException as error:
            kind = type(error).__name__ if isinstance(error, Exception) else "CancelledError"
            write(["error", {"error": kind, "message": str(error)}])
            raise
        write(["end", None])


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _as_json(part: Any) -> bytes:
    try:
        return to_json(part, fallback=_class_name, bytes_mode="base64", inf_nan_mode="null")
    except ValueError as error:  # The user's run must not fail for its record.
        return to_json(["unwritable", str(error)])


def _class_name(value: object) -> str:
    """Not its repr, which for a client object may hold a key."""
    return f"<{type(value).__name__}>"
