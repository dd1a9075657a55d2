"""An HTTP client for the providers' SDKs, which would read a response of any size."""

from collections.abc import AsyncIterator
from contextvars import ContextVar

import httpx2

from agent_cockpit.core.models import caps
from agent_cockpit.core.text.urls import is_loopback

current_meter: ContextVar[caps.ReplyMeter] = ContextVar("current_meter")
"""That of the reply which this task waits for. One client serves many replies at once."""

# Google's SDK tells its server this timeout, and allows a model twenty minutes.
_TIMEOUT = httpx2.Timeout(1200, connect=10)


def capped_client(base_url: str | None) -> httpx2.AsyncClient:
    """A request for this machine never goes to the environment's proxy."""
    is_local = base_url is not None and is_loopback(base_url)
    hooks = {"response": [_cap_body]}
    return httpx2.AsyncClient(timeout=_TIMEOUT, event_hooks=hooks, trust_env=not is_local)


async def _cap_body(response: httpx2.Response) -> None:
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    response.stream = _CappedBody(response.stream, is_error=not response.is_success)


class _CappedBody(httpx2.AsyncByteStream):
    def __init__(self, body: httpx2.AsyncByteStream, *, is_error: bool) -> None:
        self._body = body
        self._is_error = is_error
        self._meter = current_meter.get()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        if self._is_error:
            yield await caps.start_of_error(aiter(self._body))
            return
        async for chunk in self._body:
            self._meter.count_bytes(len(chunk))
            yield chunk

    async def aclose(self) -> None:
        await self._body.aclose()
