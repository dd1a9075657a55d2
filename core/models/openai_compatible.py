"""Any server that speaks OpenAI's chat completions."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, stop_after_attempt

from agent_cockpit.core.errors import AgentError, InputError, describe
from agent_cockpit.core.formats.encoding import decode
from agent_cockpit.core.formats.json import Json, parse_json
from agent_cockpit.core.formats.sse import SseParser
from agent_cockpit.core.messages import Usage
from agent_cockpit.core.models.base import Listener, ModelReply, ModelRequest, NoAnswerError
from agent_cockpit.core.models.caps import ReplyMeter, start_of_error
from agent_cockpit.core.models.endings import as_answer
from agent_cockpit.core.models.endpoint import Endpoint, quote_server
from agent_cockpit.core.models.openai_wire import (
    Quirk,
    ReplyReader,
    encode_request,
    error_text,
    quirk_in,
)
from agent_cockpit.core.models.prices import priced

ATTEMPTS = 4
FIRST_BACKOFF = 0.5
LONGEST_RETRY_AFTER = 120
# A local model may read a long prompt for minutes before its first token.
_TIMEOUT = httpx.Timeout(600, connect=10)


class _Transient(Exception):
    """A failure that another attempt may not meet."""

    def __init__(self, reason: str, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.retry_after = retry_after
        self.usage: Usage | None = None
        self.had_begun = False


class OpenAICompatibleModel:
    """An OpenAICompatibleModel streams replies from one server, and retries passing failures."""

    def __init__(
        self,
        name: str,
        endpoint: Endpoint,
        sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
    ) -> None:
        try:
            httpx.URL(endpoint.chat_url)
        except (httpx.InvalidURL, ValueError):
            raise InputError(f"The base URL is malformed. Check {endpoint.url_settings}.") from None
        self.name = name
        self._endpoint = endpoint
        self._sleep = sleep
        self._client: httpx.AsyncClient | None = None
        self._has_answered = False
        self._quirks: frozenset[Quirk] = frozenset()

    async def reply(self, request: ModelRequest, listener: Listener) -> ModelReply:
        def announce(state: RetryCallState) -> None:
            failure = _failure(state)
            used = failure.usage if failure.had_begun else Usage()
            listener.retry(f"retrying in {state.upcoming_sleep:.3g}s: {failure}", used)

        retrying = AsyncRetrying(
            retry=retry_if_exception_type(_Transient),
            stop=stop_after_attempt(ATTEMPTS),
            wait=_wait,
            before_sleep=announce,
            sleep=self._sleep,
            reraise=True,
        )
        try:
            return await retrying(self._attempt, request, listener)
        except _Transient as error:
            raise NoAnswerError(
                f"{self._endpoint.shown} failed {ATTEMPTS} times; the last time, {error}. "
                "Check the server, then resume.",
                error.usage,
            ) from None

    async def close(self) -> None:
        client = self._client
        self._client = None
        if client is not None:
            await client.aclose()

    def _connect(self) -> httpx.AsyncClient:
        if self._client is None:
            is_local = self._endpoint.is_local
            headers = {"Content-Type": "application/json"}
            if self._endpoint.key:
                headers["Authorization"] = f"Bearer {self._endpoint.key}"
            self._client = httpx.AsyncClient(
                headers=headers,
                timeout=_TIMEOUT,
                # The engine caps calls. llama-server drops a stream now and then on a reused
                # connection, and a new local one costs nothing.
                limits=httpx.Limits(max_keepalive_connections=0 if is_local else 32),
                trust_env=not is_local,
            )
        return self._client

    async def _attempt(self, request: ModelRequest, listener: Listener) -> ModelReply:
        reader = ReplyReader(listener)
        try:
            await self._receive(request, reader)
        except _Transient as failure:
            failure.usage = (await self._priced(reader)).usage
            failure.had_begun = reader.has_begun
            raise
        except AgentError as failure:
            raise NoAnswerError(str(failure), (await self._priced(reader)).usage) from None
        return as_answer(reader.finish_reason, await self._priced(reader), request.agent, listener)

    async def _priced(self, reader: ReplyReader) -> ModelReply:
        return await priced(reader.reply(), self._endpoint.preset.prices, self.name)

    async def _receive(self, request: ModelRequest, reader: ReplyReader) -> None:
        try:
            await self._exchange(request, reader)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise self._unreachable(error) from None
        except httpx.RequestError as error:
            if reader.finish_reason is None:
                raise _Transient(f"the connection dropped ({type(error).__name__})") from None

    async def _exchange(self, request: ModelRequest, reader: ReplyReader) -> None:
        quirks = self._quirks
        body = encode_request(self.name, request, quirks)
        url = self._endpoint.chat_url
        async with self._connect().stream("POST", url, content=body) as response:
            self._has_answered = True
            if not response.is_success:
                said = await start_of_error(response.aiter_bytes())
                raise self._refusal(response, decode(said, errors="replace"), quirks)
            reader.has_begun = True
            await self._read(response, reader)

    async def _read(self, response: httpx.Response, reader: ReplyReader) -> None:
        kind = response.headers.get("content-type", "").partition(";")[0]
        if kind in ("text/html", "application/json"):
            raise AgentError(
                f"{self._endpoint.shown} answered with {kind}, not a stream. Set "
                f"{self._endpoint.url_settings} to an OpenAI-compatible API; most end in /v1."
            )
        async for data in _payloads(response, reader.meter):
            if data == "[DONE]":
                return
            try:
                chunk = parse_json(data)
                if chunk.get("error"):
                    raise self._failure_in_stream(chunk)
                reader.read(chunk)
            except (ValueError, TypeError, AttributeError, KeyError):
                raise _Transient("the server sent a chunk that is not a completion") from None
        if reader.finish_reason is None:
            raise _Transient("the reply ended without a finish reason")

    def _unreachable(self, error: Exception) -> Exception:
        if self._has_answered:
            return _Transient("the server could not be reached")
        cause = self._quote(describe(error))
        return AgentError(
            f"Cannot reach the model server at {self._endpoint.shown} ({cause}). "
            f"Start it, or set {self._endpoint.url_settings} to where it listens."
        )

    def _failure_in_stream(self, chunk: Json) -> Exception:
        code = chunk["error"].get("code") if isinstance(chunk["error"], dict) else None
        said = self._quote(error_text(chunk))
        if isinstance(code, int) and _is_transient(code):
            return _Transient(f"the server failed in mid-reply: {said}")
        return AgentError(f"{self._endpoint.shown} failed in mid-reply: {said}")

    def _refusal(self, response: httpx.Response, body: str, quirks: frozenset[Quirk]) -> Exception:
        """`quirks` are those that the refused request already allowed for."""
        status = response.status_code
        endpoint = self._endpoint
        said = body
        with suppress(ValueError):
            said = error_text(parse_json(body))
        quoted = self._quote(said or response.reason_phrase).rstrip(".")
        answer = f"HTTP {status}: {quoted}"
        quirk = quirk_in(body)
        if quirk and quirk not in quirks:
            self._quirks |= {quirk}
            return _Transient(answer, retry_after=0)
        wait = _retry_after(response.headers.get("retry-after", ""))
        if status in (401, 403):
            fix = f"Set {endpoint.preset.key_variable} to a key that this server accepts."
        elif status == 404 or response.is_redirect:
            fix = f"Check the model's name ({self.name}) and {endpoint.url_settings}."
        elif not _is_transient(status):
            fix = "Check that the model supports this request's tools and length."
        elif "insufficient_quota" in body:
            fix = "Add credit to the account, or choose another model."
        elif wait is not None and wait > LONGEST_RETRY_AFTER:
            fix = f"It asks for a wait of {wait:.0f} seconds; resume after that."
        else:
            return _Transient(answer, wait)
        return AgentError(f"{endpoint.shown} answered {answer}. {fix}")

    def _quote(self, said: str) -> str:
        return quote_server(said, self._endpoint.url, self._endpoint.key)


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


def _is_transient(status: int) -> bool:
    return status in (408, 429) or status >= 500


def _retry_after(header: str) -> float | None:
    """Retry-After holds seconds or a date."""
    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    return None


def _failure(state: RetryCallState) -> _Transient:
    """The one that is about to be retried."""
    failure = state.outcome.exception() if state.outcome else None
    assert isinstance(failure, _Transient)
    return failure


def _wait(state: RetryCallState) -> float:
    failure = _failure(state)
    if failure.retry_after is not None:
        return failure.retry_after
    return FIRST_BACKOFF * 2.0 ** (state.attempt_number - 1)
