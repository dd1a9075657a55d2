"""Tools from MCP servers, through the official SDK (the `mcp` extra)."""

import asyncio
import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

from agent_cockpit.core.engine.tools.function import ToolError
from agent_cockpit.core.errors import AgentError, InputError, describe
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.models.base import ToolSpec
from agent_cockpit.core.tasks import in_thread, spawn
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.text.secrets import without_secrets

_START_SECONDS = 120


@dataclass(frozen=True)
class McpServer:
    """An McpServer is started with `command`, and spoken to over its standard streams."""

    command: Sequence[str]
    _: KW_ONLY
    env: Sequence[str] = ()
    """The variables of Cockpit's environment that it gets, besides basics such as PATH."""
    folder: str | Path | None = None


@dataclass(frozen=True, slots=True)
class McpTool:
    """An McpTool is one tool of a server, which an agent uses as it does a function."""

    connections: "McpConnections"
    server: str
    spec: ToolSpec

    def check(self, args: dict[str, Json]) -> None:
        """The server checks its own arguments."""

    async def call(self, args: dict[str, Json]) -> Json:
        client = await self.connections.client(self.server)
        try:
            result = await client.call_tool(self.spec.name, args)
        except import_module("mcp").ConnectionClosedError:
            await self.connections.close(self.server)
            raise ToolError(f"The MCP server {self.server!r} died during the call.") from None
        texts = [_text_of(block) for block in result.content]
        value = "\n".join(texts) or result.structured_content or ""
        if result.is_error:
            raise ToolError(as_text(value))
        return value


def _text_of(block: Any) -> str:
    content = getattr(block, "resource", block)
    text = getattr(content, "text", None)
    if text is None:
        return f"[{block.type}]"
    return str(text)


def require_mcp() -> None:
    if find_spec("mcp") is None:
        raise InputError("MCP servers need an extra. In Cockpit's clone, run: pip install '.[mcp]'")


@dataclass(frozen=True, slots=True)
class _NotStarted:
    reason: str


@dataclass(frozen=True, slots=True)
class _Connection:
    task: "asyncio.Task[None]"
    """Keeps the server open until it is cancelled."""
    ready: "asyncio.Future[Any]"
    """Gets the SDK's client, or `_NotStarted`."""


class McpConnections:
    """McpConnections starts each server when it is first needed, and shares it between agents."""

    def __init__(self, servers: Mapping[str, McpServer]) -> None:
        self._servers = servers
        self._open: dict[str, _Connection] = {}

    async def list_tools(self, name: str) -> list[ToolSpec]:
        client = await self.client(name)
        specs = []
        cursor = None
        while True:
            try:
                page = await client.list_tools(cursor=cursor)
            except Exception as error:
                problem = f"The MCP server {name!r} did not list its tools ({describe(error)})."
                raise AgentError(f"{problem} Check that server.") from error
            for tool in page.tools:
                specs.append(ToolSpec(tool.name, tool.description or "", tool.input_schema))
            cursor = page.next_cursor
            if not cursor:
                return specs

    async def client(self, name: str) -> Any:
        if name not in self._open or self._open[name].task.done():
            ready: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
            self._open[name] = _Connection(spawn(self._keep_open(name, ready)), ready)
        client = await asyncio.shield(self._open[name].ready)
        if isinstance(client, _NotStarted):
            raise AgentError(client.reason)
        return client

    async def close(self, *names: str) -> None:
        """Close these servers, or all of them if none is named."""
        closing = [name for name in self._open if not names or name in names]
        tasks = [self._open.pop(name).task for name in closing]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _keep_open(self, name: str, ready: "asyncio.Future[Any]") -> None:
        """The SDK must be entered and left by one task."""
        server = self._servers[name]
        # Its standard error would draw over the screen.
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                mcp = await in_thread(import_module, "mcp")
                parameters = mcp.StdioServerParameters(
                    command=server.command[0],
                    args=list(server.command[1:]),
                    env={key: os.environ[key] for key in server.env if key in os.environ},
                    cwd=server.folder,
                )
                async with (
                    asyncio.timeout(_START_SECONDS) as deadline,
                    mcp.Client(mcp.stdio_client(parameters, errlog=log)) as client,
                ):
                    deadline.reschedule(None)
                    ready.set_result(client)
                    await asyncio.Event().wait()
            except Exception as error:
                if not ready.done():
                    ready.set_result(_NotStarted(_start_failure(name, error, log)))
            finally:
                if not ready.done():
                    reason = f"The MCP server {name!r} was stopped while it started."
                    ready.set_result(_NotStarted(reason))


def _start_failure(name: str, error: BaseException, log: IO[str]) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    log.seek(0)
    said = one_line(without_secrets(log.read())[-300:])
    sentences = [f"The MCP server {name!r} did not start ({describe(error)})."]
    if said:
        sentences.append(f"It ended with: {said}")
    sentences.append("Check its command.")
    return " ".join(sentences)
