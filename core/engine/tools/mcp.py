"""Tools from MCP servers, through the official SDK (the `mcp` extra)."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import IO, Any

from agent_cockpit.core.engine.tools.function import ToolError
from agent_cockpit.core.engine.tools.mcp_results import value_of
from agent_cockpit.core.engine.tools.mcp_server import (
    McpServer,
    command_line_of,
    environment_of,
    headers_of,
    offers,
    url_of,
)
from agent_cockpit.core.errors import AgentError, InputError, describe, suggest
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.models.attachments import LARGEST_ATTACHMENT
from agent_cockpit.core.models.base import ToolSpec
from agent_cockpit.core.tasks import in_thread, spawn
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.text.secrets import without_secrets

_START_SECONDS = 120
_CONNECT_SECONDS = 30
_LARGEST_EVENT = 2 * LARGEST_ATTACHMENT
"""In bytes: room for the largest attachment in base64."""


@dataclass(frozen=True, slots=True)
class McpTool:
    """An McpTool is one tool of a server, which an agent uses as it does a function."""

    connections: "McpConnections"
    server: str
    spec: ToolSpec
    own_name: str
    """What its server calls it. The model may know it by another name."""

    def check(self, args: dict[str, Json]) -> None:
        """The server checks its own arguments."""

    async def call(self, args: dict[str, Json]) -> Json:
        client = await self.connections.client(self.server)
        try:
            result = await client.call_tool(self.own_name, args)
        except import_module("mcp").ConnectionClosedError:
            await self.connections.close(self.server)
            raise ToolError(f"The MCP server {self.server!r} died during the call.") from None
        value = value_of(result)
        if result.is_error:
            raise ToolError(as_text(value))
        return value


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
        self.servers = servers
        self._open: dict[str, _Connection] = {}

    async def list_tools(self, name: str) -> list[ToolSpec]:
        """Those that the server's filter lets through."""
        specs = await self._all_tools(name)
        server = self.servers[name]
        for pattern in server.tools or ():
            if not any(fnmatchcase(tool, pattern) for tool in specs):
                hint = suggest(pattern, specs) or "It has none."
                raise AgentError(f"The MCP server {name!r} has no tool {pattern!r}. {hint}")
        return [spec for spec in specs.values() if offers(server, spec.name)]

    async def _all_tools(self, name: str) -> dict[str, ToolSpec]:
        client = await self.client(name)
        specs = {}
        cursor = None
        followed: set[str | None] = set()
        # Only a missing cursor ends the list, or one that leads round in a circle.
        while cursor not in followed:
            followed.add(cursor)
            try:
                page = await client.list_tools(cursor=cursor)
            except Exception as error:
                problem = f"The MCP server {name!r} did not list its tools ({describe(error)})."
                raise AgentError(f"{problem} Check that server.") from error
            for tool in page.tools:
                specs[tool.name] = ToolSpec(tool.name, tool.description or "", tool.input_schema)
            cursor = page.next_cursor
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
        server = self.servers[name]
        # Its standard error would draw over the screen.
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                mcp = await in_thread(import_module, "mcp")
                async with (
                    asyncio.timeout(_START_SECONDS) as deadline,
                    _client_of(mcp, server, log) as client,
                ):
                    deadline.reschedule(None)
                    ready.set_result(client)
                    await asyncio.Event().wait()
            except Exception as error:
                if not ready.done():
                    ready.set_result(_NotStarted(_start_failure(name, server, error, log)))
            finally:
                if not ready.done():
                    reason = f"The MCP server {name!r} was stopped while it started."
                    ready.set_result(_NotStarted(reason))


@asynccontextmanager
async def _client_of(mcp: Any, server: McpServer, log: IO[str]) -> AsyncIterator[Any]:
    async with AsyncExitStack() as stack:
        if server.url:
            httpx2 = import_module("httpx2")
            # A call has its own time limit, and the server may be silent until it ends.
            timeout = httpx2.Timeout(_CONNECT_SECONDS, read=None)
            http = httpx2.AsyncClient(headers=headers_of(server), timeout=timeout)
            http.event_hooks["response"].append(partial(_note_refusal, log))
            await stack.enter_async_context(http)
            transport = import_module("mcp.client.streamable_http").streamable_http_client(
                url_of(server), http_client=http, max_sse_event_size=_LARGEST_EVENT
            )
        else:
            program, *args = command_line_of(server)
            parameters = mcp.StdioServerParameters(
                command=program, args=args, env=environment_of(server), cwd=server.folder
            )
            transport = mcp.stdio_client(parameters, errlog=log)
        yield await stack.enter_async_context(mcp.Client(transport))


async def _note_refusal(log: IO[str], response: Any) -> None:
    """The SDK's own error does not give the status."""
    if response.is_error:
        log.seek(0)
        log.truncate()
        log.write(f"HTTP {response.status_code} {response.reason_phrase}")


def _start_failure(name: str, server: McpServer, error: BaseException, log: IO[str]) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    log.seek(0)
    said = one_line(without_secrets(log.read())[-300:])
    if server.url:
        problem = f"Cannot connect to the MCP server {name!r} ({said or describe(error)})."
        return f"{problem} Check its url and headers."
    sentences = [f"The MCP server {name!r} did not start ({describe(error)})."]
    if said:
        sentences.append(f"It ended with: {said}")
    sentences.append("Check its command.")
    return " ".join(sentences)
