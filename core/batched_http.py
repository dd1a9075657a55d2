"""An httpx transport that makes a slow stream of small chunks cheap to read.

httpx's own transport wakes a task, and parses HTTP in Python, for every chunk. Here aiohttp gathers
the chunks as they come, and the reader is woken once a frame, or as soon as the body ends.
"""

import asyncio
import errno
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from urllib.request import getproxies

import aiohttp
import httpx
from yarl import URL

BATCH_SECONDS = 0.05
"""One frame of the screen."""
_BUFFER_BYTES = 1 << 20
_LARGE_BATCH_BYTES = 16 << 10
"""The most that is read at once. When so much has come, more is read without waiting."""
_LONGEST_HEADER_BYTES = 64 << 10
_MOST_CONNECTIONS = 0
"""No limit: the engine caps calls."""


def batched_transport(*, is_local: bool) -> httpx.AsyncBaseTransport | None:
    """None where a proxy may apply, which httpx's own transport then sees to."""
    if not is_local and getproxies().keys() & {"http", "https", "all"}:
        return None
    return BatchedTransport(is_local=is_local)


class BatchedTransport(httpx.AsyncBaseTransport):
    """A BatchedTransport sends httpx's requests through aiohttp, and raises httpx's errors."""

    def __init__(self, *, is_local: bool) -> None:
        self._is_local = is_local
        self._session: aiohttp.ClientSession | None = None

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        seconds = request.extensions.get("timeout", {})
        timeout = aiohttp.ClientTimeout(
            total=None, connect=seconds.get("connect"), sock_read=seconds.get("read")
        )
        with _as_httpx_errors():
            response = await self._open_session(request.url).request(
                request.method,
                URL(str(request.url.copy_with(userinfo=b"")), encoded=True),
                headers=request.headers.multi_items(),
                data=await request.aread() or None,
                allow_redirects=False,
                timeout=timeout,
            )
        return httpx.Response(
            response.status,
            headers=response.raw_headers,
            stream=_Body(response),
            extensions={"reason_phrase": (response.reason or "").encode(errors="replace")},
        )

    async def aclose(self) -> None:
        if self._session is not None:
            await self._session.close()

    def _open_session(self, url: httpx.URL) -> aiohttp.ClientSession:
        if self._session is None:
            connector = aiohttp.TCPConnector(
                # Loading the certificates is slow, so a plain http server goes without.
                ssl=httpx.create_ssl_context() if url.scheme == "https" else True,
                limit=_MOST_CONNECTIONS,
                # llama-server drops a stream now and then on a reused connection, and a new
                # local one costs nothing.
                force_close=self._is_local,
            )
            self._session = aiohttp.ClientSession(
                connector=connector,
                # httpx sees to cookies and to compression.
                cookie_jar=aiohttp.DummyCookieJar(),
                auto_decompress=False,
                read_bufsize=_BUFFER_BYTES,
                max_line_size=_LONGEST_HEADER_BYTES,
                max_field_size=_LONGEST_HEADER_BYTES,
            )
        return self._session


class _Body(httpx.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response
        self._content = response.content
        self._wake = asyncio.Event()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        self._content.on_eof(self._wake.set)
        with _as_httpx_errors():
            while batch := await self._next_batch():
                yield batch
                if len(batch) < _LARGE_BATCH_BYTES:
                    await self._until_frame_or_end()

    async def aclose(self) -> None:
        self._response.release()

    async def _next_batch(self) -> bytes:
        if self._content.exception() is not None:
            # aiohttp's public reads would raise at once, and lose what came before the break.
            before_break = self._content._read_nowait(_LARGE_BATCH_BYTES)
            if before_break:
                return before_break
        return await self._content.read(_LARGE_BATCH_BYTES)

    async def _until_frame_or_end(self) -> None:
        if self._content.is_eof() or self._content.exception() is not None:
            return
        # All bodies wait for the same moments, so that one wake-up serves them all.
        loop = asyncio.get_running_loop()
        next_frame = (loop.time() // BATCH_SECONDS + 1) * BATCH_SECONDS
        self._wake.clear()
        loop.call_at(next_frame, self._wake.set)
        await self._wake.wait()


@contextmanager
def _as_httpx_errors() -> Iterator[None]:
    try:
        yield
    except aiohttp.ConnectionTimeoutError as error:
        raise httpx.ConnectTimeout("the connection timed out") from error
    except aiohttp.ClientConnectorError as error:
        is_refused = error.errno == errno.ECONNREFUSED
        cause = "connection refused" if is_refused else str(error.os_error)
        raise httpx.ConnectError(cause) from error
    except aiohttp.InvalidURL as error:
        raise httpx.ConnectError("the address is malformed") from error
    except TimeoutError as error:
        raise httpx.ReadTimeout("the server fell silent") from error
    except OSError as error:
        raise httpx.ReadError(str(error)) from error
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError) as error:
        raise httpx.RemoteProtocolError("the server broke off, or does not speak HTTP") from error
