"""An HTTP client for the providers' SDKs, which would read a response of any size."""

import json
from collections.abc import AsyncIterator
from contextvars import ContextVar
from typing import Any

import httpx2

from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.models import caps
from agent_cockpit.core.models.settings import overridden
from agent_cockpit.core.text.urls import is_loopback

current_meter: ContextVar[caps.ReplyMeter] = ContextVar("current_meter")
"""That of the reply which this task waits for. One client serves many replies at once."""
extra_body: ContextVar[dict[str, Json] | None] = ContextVar("extra_body", default=None)
"""What to add to this task's request, where pydantic-ai has no way to."""

# Google's SDK tells its server this timeout, and allows a model twenty minutes.
_TIMEOUT = httpx2.Timeout(1200, connect=10)


def capped_client(base_url: str | None) -> httpx2.AsyncClient:
    """A request for this machine never goes to the environment's proxy."""
    is_local = base_url is not None and is_loopback(base_url)
    hooks = {"response": [_cap_body]}
    return _Client(timeout=_TIMEOUT, event_hooks=hooks, trust_env=not is_local)


class _Client(httpx2.AsyncClient):
    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        extra = extra_body.get()
        if extra:
            body = overridden(json.loads(request.content), extra)
            del request.headers["Content-Length"]
            request = httpx2.Request(
                request.method,
                request.url,
                headers=request.headers,
                json=body,
                extensions=request.extensions,
            )
        return await super().send(request, **options)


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
