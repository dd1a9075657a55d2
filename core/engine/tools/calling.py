"""Calls any kind of function without blocking the event loop, and gives its result as JSON."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, fields, is_dataclass
from functools import partial
from typing import Any

from pydantic_core import to_jsonable_python

from agent_cockpit.core.engine.tools.processes import kill_all, started_by_thread
from agent_cockpit.core.engine.tools.running_call import running_call
from agent_cockpit.core.errors import AgentError
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Attachment
from agent_cockpit.core.models.attachments import attachment_of

_PLAIN = str | int | float | None
_FILES = bytes | bytearray | Attachment


def as_json(value: Any) -> Json:
    if isinstance(value, str):
        return value
    return to_jsonable_python(value, fallback=str)


async def call_function(call: Callable[[], Any]) -> Json:
    """Call a sync or async function. What a generator of either kind yields becomes a list."""
    reader = _GeneratorReader()
    try:
        if inspect.iscoroutinefunction(call):
            result = call()
        else:
            result = await _in_thread(partial(_call_and_read, call, reader))
        if inspect.isawaitable(result):
            return await reader.read(await result)
        if isinstance(result, AsyncIterator):
            return await reader.read(result)
        return result
    finally:
        reader.stop()


def _call_and_read(call: Callable[[], Any], reader: "_GeneratorReader") -> Any:
    """In one thread, since a generator may hold what only that thread can use."""
    result = call()
    if inspect.isawaitable(result) or isinstance(result, AsyncIterator):
        return result
    return reader.read_blocking(result)


class _GeneratorReader:
    """Reads the generators in one call's result, until they end or have yielded too much."""

    def __init__(self) -> None:
        self._call = running_call()
        self._characters = 0
        self._is_stopped = False

    def stop(self) -> None:
        """Let a thread that is still reading end at the next item."""
        self._is_stopped = True

    async def read(self, value: Any) -> Json:
        """The value as JSON, with a list in the place of each generator, and text for each file."""
        if isinstance(value, AsyncIterator):
            return await self._list_of_async(value)
        if _needs_reading(value):
            return await _in_thread(partial(self.read_blocking, value))
        return as_json(value)

    def read_blocking(self, value: Any) -> Json:
        """As `read`, in a thread that may block."""
        if not _needs_reading(value):
            return as_json(value)
        if isinstance(value, _FILES):
            return self._read_file(value)
        if isinstance(value, dict):
            return as_json({key: self.read_blocking(item) for key, item in value.items()})
        if isinstance(value, list | tuple):
            return [self.read_blocking(item) for item in value]
        if _is_record(value):
            return self.read_blocking(_fields_of(value))
        return self._list_of(value)

    def _read_file(self, file: bytes | bytearray | Attachment) -> Json:
        if self._call.attachments is None:
            return as_json(file)
        if not isinstance(file, Attachment):
            file = attachment_of(bytes(file))
        return self._call.attach(file)

    async def _list_of_async(self, generator: AsyncIterator[Any]) -> list[Json]:
        items = self._start_list()
        try:
            async for item in generator:
                self._add(await self.read(item), items)
                if self._has_enough():
                    break
                await asyncio.sleep(0)  # The generator itself may never wait.
        finally:
            if inspect.isasyncgen(generator):
                await generator.aclose()
        return items

    def _list_of(self, generator: Iterator[Any]) -> list[Json]:
        items = self._start_list()
        try:
            for item in generator:
                self._add(self.read_blocking(item), items)
                if self._has_enough():
                    break
        finally:
            if inspect.isgenerator(generator):
                generator.close()
        return items

    def _start_list(self) -> list[Json]:
        items: list[Json] = []
        if self._call.output_so_far is None:
            self._call.output_so_far = items.copy
        return items

    def _add(self, item: Json, items: list[Json]) -> None:
        items.append(item)
        self._characters += len(as_text(item)) + len(", ")

    def _has_enough(self) -> bool:
        most = self._call.most_yielded
        if self._characters <= most:
            return self._is_stopped
        if not self._call.may_be_cut:
            raise AgentError(
                f"A generator yielded more than {most:,} characters. "
                "Make it end sooner, or raise limits.tool_output above that."
            )
        self._call.was_cut = True
        return True


def _needs_reading(value: Any) -> bool:
    """Whether there is a generator or a file in it."""
    if isinstance(value, _PLAIN):
        return False
    if isinstance(value, _FILES):
        return True
    if isinstance(value, dict):
        return any(map(_needs_reading, value.values()))
    if isinstance(value, list | tuple):
        return any(map(_needs_reading, value))
    if _is_record(value):
        return _needs_reading(_fields_of(value))
    return isinstance(value, Iterator)


def _is_record(value: Any) -> bool:
    return is_dataclass(value) and not isinstance(value, type)


def _fields_of(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}


@dataclass(frozen=True, slots=True)
class _Raised:
    """Carries an exception out of a thread. A future would refuse some kinds, and remake others."""

    error: BaseException


async def _in_thread(call: Callable[[], Any]) -> Any:
    """A daemon thread each: a pool would queue parallel calls, and a stuck one would block exit."""
    ended: Future[Any] = Future()

    def work() -> None:
        if not ended.set_running_or_notify_cancel():
            return
        try:
            ended.set_result(call())
        except BaseException as error:
            ended.set_result(_Raised(error))

    thread = threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True)
    thread.start()
    try:
        result = await asyncio.wrap_future(ended)
    except asyncio.CancelledError:
        # A thread cannot be stopped, but what it is waiting for can.
        kill_all(started_by_thread(thread.native_id))
        raise
    if not isinstance(result, _Raised):
        return result
    if isinstance(result.error, StopIteration):  # No coroutine can raise it.
        raise RuntimeError("the tool raised StopIteration") from result.error
    raise result.error
