"""Runs the user's program with its exporter pointed at Cockpit."""

import asyncio
import os
import shlex
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.store.hiding import hidden

_DEFAULTS = {
    "OTEL_BSP_SCHEDULE_DELAY": "150",
    "OTEL_BLRP_SCHEDULE_DELAY": "150",
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "SPAN_ONLY",
    "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT": "10000",
    "OTEL_SPAN_EVENT_COUNT_LIMIT": "10000",
    "PYTHONUNBUFFERED": "1",
}
_KEPT_BYTES = 1 << 18
_SIGNALLED = 128


def environment_for(url: str) -> dict[str, str]:
    """The user's own settings stand, except for where and how spans are sent."""
    # Another backend's address for one signal would win, and its headers would hold its key.
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("OTEL_EXPORTER_OTLP_", "OTEL_TRACES_EXPORTER"))
    }
    exporter = {"OTEL_EXPORTER_OTLP_ENDPOINT": url, "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf"}
    bypassed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if bypassed != "*":
        exporter["no_proxy"] = ",".join(filter(None, [bypassed, "127.0.0.1"]))
    return _DEFAULTS | inherited | exporter


class Program(asyncio.SubprocessProtocol):
    """A Program is the traced command. Its process group is its own, so each signal comes once."""

    def __init__(self, command: Sequence[str], log: Path | None) -> None:
        """With a `log`, Cockpit has the terminal, and holds the program's input and output."""
        self.title = shlex.join(command)
        self.log = log
        self.status: int | None = None
        """As a shell gives it. None while it runs."""
        self._command = command
        self._transport: asyncio.SubprocessTransport | None = None
        self._ended = asyncio.Event()
        self._output = b""
        self._unlogged = b""
        self._interruptions = 0

    @property
    def output(self) -> str:
        """The latest part of what it has printed."""
        return hidden(self._output.decode(errors="replace"))

    async def start(self, url: str) -> None:
        pipe = asyncio.subprocess.PIPE
        try:
            await asyncio.get_running_loop().subprocess_exec(
                lambda: self,
                *self._command,
                env=environment_for(url),
                stdin=pipe if self.log else None,
                stdout=pipe if self.log else sys.__stderr__,
                stderr=asyncio.subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            raise InputError(
                f"Cannot run {self._command[0]!r}: {error.strerror}. "
                "Give the command as you would type it, as in: cockpit trace -- python app.py"
            ) from error

    async def wait(self) -> None:
        await self._ended.wait()

    def type_line(self, text: str) -> None:
        line = f"{text}\n".encode(errors="replace")
        keys = self._transport.get_pipe_transport(0) if self._transport else None
        if isinstance(keys, asyncio.WriteTransport) and not keys.is_closing():
            keys.write(line)
            self.pipe_data_received(0, line)

    def interrupt(self) -> None:
        """Ctrl+C at first, and harder each time that is not enough."""
        if self._transport is None or self.status is not None:
            return
        signals = (signal.SIGINT, signal.SIGTERM, signal.SIGKILL)
        number = signals[min(self._interruptions, len(signals) - 1)]
        self._interruptions += 1
        with suppress(ProcessLookupError):
            os.killpg(self._transport.get_pid(), number)

    async def stop(self, patience: float) -> None:
        while self._transport and self.status is None:
            self.interrupt()
            with suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    await self.wait()
        if self._transport:
            self._transport.close()
        self._write_log(self._unlogged)
        self._unlogged = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._transport = transport

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._output = (self._output + data)[-_KEPT_BYTES:]
        self._unlogged += data
        # Only a whole line shows whether it holds a key.
        end = self._unlogged.rfind(b"\n") + 1
        if len(self._unlogged) > _KEPT_BYTES:
            end = end or len(self._unlogged)
        self._write_log(self._unlogged[:end])
        self._unlogged = self._unlogged[end:]

    def process_exited(self) -> None:
        assert self._transport is not None
        code = self._transport.get_returncode() or 0
        self.status = code if code >= 0 else _SIGNALLED - code
        self._ended.set()

    def _write_log(self, data: bytes) -> None:
        if self.log is None or not data:
            return
        try:
            self.log.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with self.log.open("a", encoding="utf-8") as file:
                file.write(hidden(data.decode(errors="replace")))
        except OSError as error:
            self._output += f"\n(Cannot write {self.log}: {error.strerror}.)\n".encode()
            self.log = None
