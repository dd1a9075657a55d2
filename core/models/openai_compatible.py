"""Any server that speaks OpenAI's chat completions."""

import time
from collections.abc import AsyncIterator
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx

from agent_cockpit.core.errors import AgentError, InputError, describe
from agent_cockpit.core.formats.encoding import decode
from agent_cockpit.core.formats.json import Json, as_text, parse_json
from agent_cockpit.core.formats.sse import SseParser
from agent_cockpit.core.messages import Usage
from agent_cockpit.core.models.base import Listener, ModelReply, ModelRequest, NoAnswerError
from agent_cockpit.core.models.caps import ReplyMeter, start_of_error
from agent_cockpit.core.models.endings import as_answer
from agent_cockpit.core.models.endpoint import Endpoint, quote_server
from agent_cockpit.core.models.failures import (
    Advice,
    PassingError,
    Refusal,
    error_for,
    is_overflow,
    status_meant_by,
)
from agent_cockpit.core.models.openai_reply import ReplyReader, error_text
from agent_cockpit.core.models.openai_request import Quirk, encode_request, quirks_in

# A local model may read a long prompt for minutes before its first token.
_TIMEOUT = httpx.Timeout(600, connect=10)


class _RefusedError(Exception):
    def __init__(self, refusal: Refusal) -> None:
        self.refusal = refusal


class OpenAICompatibleModel:
    """An OpenAICompatibleModel streams replies from one server, and learns that server's quirks."""

    def __init__(self, name: str, endpoint: Endpoint) -> None:
        try:
            host = httpx.URL(endpoint.chat_url).host
        except (httpx.InvalidURL, ValueError):
            raise InputError(f"The base URL is malformed. Check {endpoint.url_settings}.") from None
        self.name = name
        self.server = endpoint.shown
        self.price_list = endpoint.price_list
        self._endpoint = endpoint
        self._advice = Advice(name, endpoint.shown, endpoint.key_advice, endpoint.url_settings)
        self._client: httpx.AsyncClient | None = None
        self._has_answered = False
        self._quirks: frozenset[Quirk] = frozenset()
        if self.price_list == "openrouter":
            self._quirks |= {"openrouter"}
        if host == "api.openai.com":
            self._quirks |= {"max completion tokens"}

    async def reply(self, request: ModelRequest, listener: Listener) -> ModelReply:
        reader = ReplyReader(self.name, listener)
        try:
            await self._receive(request, reader)
        except NoAnswerError as error:
            error.usage = reader.usage if reader.meter.has_begun else Usage()
            raise
        except AgentError as error:
            raise NoAnswerError(str(error), reader.usage) from None
        return as_answer(reader.finish_reason, reader.reply(), request.agent, listener)

    async def close(self) -> None:
        client = self._client
        self._client = None
        if client is not None:
            await client.aclose()

    def _connect(self) -> httpx.AsyncClient:
        if self._client is None:
            # aiohttp is slow to import, and a run on scripted models does without it.
            from agent_cockpit.core.batched_http import batched_transport

            is_local = self._endpoint.is_local
            headers = httpx.Headers({"Content-Type": "application/json"})
            if self._endpoint.key:
                headers["Authorization"] = f"Bearer {self._endpoint.key}"
            headers.update(self._endpoint.access.headers)
            self._client = httpx.AsyncClient(
                headers=headers,
                timeout=_TIMEOUT,
                transport=batched_transport(is_local=is_local),
                limits=httpx.Limits(max_keepalive_connections=32),  # The engine caps calls.
                trust_env=not is_local,
            )
        return self._client

    async def _receive(self, request: ModelRequest, reader: ReplyReader) -> None:
        """A request that is refused for a quirk is mended and sent again, which is no retry."""
        quirks = self._quirks
        try:
            await self._exchange(encode_request(self.name, request, quirks), reader)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise self._unreachable(error) from None
        except httpx.RequestError as error:
            if reader.finish_reason is None:
                raise PassingError(f"the connection dropped ({type(error).__name__})") from None
        except _RefusedError as refused:
            refusal = refused.refusal
            learned = quirks_in(refusal.body) - quirks
            if reader.meter.has_begun or is_overflow(refusal) or not learned:
                raise error_for(refusal, request, self._advice) from None
            self._quirks |= learned
            await self._receive(request, reader)

    async def _exchange(self, body: bytes, reader: ReplyReader) -> None:
        url = self._endpoint.chat_url
        async with self._connect().stream("POST", url, content=body) as response:
            self._has_answered = True
            if not response.is_success:
                said = await start_of_error(response.aiter_bytes())
                raise _RefusedError(self._refusal(response, decode(said, errors="replace")))
            reader.meter.has_begun = True
            await self._read(response, reader)

    async def _read(self, response: httpx.Response, reader: ReplyReader) -> None:
        kind = response.headers.get("content-type", "").partition(";")[0]
        if kind in ("text/html", "application/json"):
            raise AgentError(
                f"{self.server} answered with {kind}, not a stream. Set "
                f"{self._endpoint.url_settings} to an OpenAI-compatible API; most end in /v1."
            )
        async for data in _payloads(response, reader.meter):
            if data == "[DONE]":
                return
            try:
                chunk = parse_json(data)
                if chunk.get("error"):
                    raise _RefusedError(self._refusal_in_stream(chunk["error"]))
                reader.read(chunk)
            except (ValueError, TypeError, AttributeError, KeyError, OverflowError):
                raise PassingError("the server sent a chunk that is not a completion") from None
        if reader.finish_reason is None:
            raise PassingError("the reply ended without a finish reason")

    def _unreachable(self, error: Exception) -> Exception:
        if self._has_answered:
            return PassingError("the server could not be reached")
        cause = self._quote(describe(error))
        return NoAnswerError(
            f"Cannot reach the model server at {self.server} ({cause}). "
            f"Start it, or set {self._endpoint.url_settings} to where it listens.",
            Usage(),
        )

    def _refusal_in_stream(self, error: Json) -> Refusal:
        body = as_text(error)
        code = as_text(error.get("code")) if isinstance(error, dict) else ""
        is_status = len(code) == 3 and code.isdecimal()
        status = int(code) if is_status else status_meant_by(body)
        return Refusal(
            status, body, f"with an error in mid-reply: {self._quote(error_text(error))}"
        )

    def _refusal(self, response: httpx.Response, body: str) -> Refusal:
        status = response.status_code
        said = body
        with suppress(ValueError):
            said = error_text(parse_json(body))
        answer = f"HTTP {status}: {self._quote(said or response.reason_phrase)}"
        return Refusal(status, body, answer, _retry_after(response.headers))

    def _quote(self, said: str) -> str:
        return quote_server(said, self._endpoint.url, self._endpoint.key).rstrip(".")


async def _payloads(response: httpx.Response, meter: ReplyMeter) -> AsyncIterator[str]:
    parser = SseParser()
    async for chunk in response.aiter_bytes():
        meter.count_bytes(len(chunk))
        for frame in parser.feed(chunk):
            if frame.data:
                yield frame.data
    last = parser.finish()
    if last and last.data:
        yield last.data


def _retry_after(headers: httpx.Headers) -> float | None:
    """Retry-After holds seconds or a date."""
    with suppress(ValueError):
        return max(0.0, float(headers.get("retry-after-ms", "")) / 1000)
    header = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    return None
