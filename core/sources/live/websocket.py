"""A WebSocket to an attached server. Keys go only to its origin, and no error repeats one."""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.frames import CloseCode

from agent_cockpit.core.errors import ServerError
from agent_cockpit.core.formats.encoding import decode
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.formats.sse import LARGEST_FRAME, Frame
from agent_cockpit.core.text.urls import is_loopback, without_credentials

_OPEN_SECONDS = 30
_CLOSE_SECONDS = 1
_TOO_LARGE = 413


class _ConnectWithoutRedirects(connect):
    def process_redirect(self, exc: Exception) -> Exception | str:
        return exc


class Socket:
    """This is an open socket of JSON frames. It raises ServerError once it has closed."""

    def __init__(self, connection: ClientConnection, shown: str) -> None:
        self._connection = connection
        self._shown = shown
        self._count = 0

    async def send(self, frame: Json) -> None:
        try:
            await self._connection.send(json.dumps(frame))
        except ConnectionClosed as closed:
            raise self._broken(closed) from None

    async def receive(self) -> Frame:
        await asyncio.sleep(0)  # A fast server must not keep the screen from drawing.
        try:
            data = await self._connection.recv(decode=False)
        except ConnectionClosed as closed:
            raise self._broken(closed) from None
        self._count += 1
        return Frame("", decode(data, errors="replace"), self._count)

    def _broken(self, closed: ConnectionClosed) -> ServerError:
        if closed.sent and closed.sent.code == CloseCode.MESSAGE_TOO_BIG:
            return ServerError(
                f"{self._shown} sent a frame of over {LARGEST_FRAME >> 20} MiB, the most that "
                "Cockpit reads. Keep large files out of the messages.",
                _TOO_LARGE,
            )
        return ServerError(
            f"The connection to {self._shown} broke. Check that the server is running."
        )


@asynccontextmanager
async def open_socket(http_url: str, headers: Mapping[str, str]) -> AsyncIterator[Socket]:
    shown = without_credentials(http_url)
    try:
        connection = await _ConnectWithoutRedirects(
            "ws" + http_url.removeprefix("http").partition("#")[0],
            additional_headers=headers,
            user_agent_header=None,
            proxy=None if is_loopback(http_url) else True,
            open_timeout=_OPEN_SECONDS,
            close_timeout=_CLOSE_SECONDS,
            max_size=LARGEST_FRAME,
        )
    except InvalidStatus as refusal:
        status = refusal.response.status_code
        raise ServerError(
            f"{shown} answered {status} in place of opening a WebSocket. Check the URL, and give "
            "any key with --header NAME:VALUE. Cockpit follows no redirect of a socket.",
            status,
        ) from None
    except (OSError, WebSocketException):
        raise ServerError(
            f"Cannot open a WebSocket to {shown}. Check that the server is running, and the URL."
        ) from None
    try:
        yield Socket(connection, shown)
    finally:
        await connection.close()
