"""HTTP to an attached server. Keys go only to its origin, and no error repeats one.

It imports httpx, which replaying does without. So the clients import it only for its types.
"""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

import httpx

from agent_cockpit.core.errors import InputError, ServerError
from agent_cockpit.core.formats.encoding import decode
from agent_cockpit.core.formats.json import Json, as_text, parse_json
from agent_cockpit.core.formats.sse import Frame, SseParser
from agent_cockpit.core.sources.decoding.loose_json import mapping, mappings
from agent_cockpit.core.sources.live.bodies import BodyLimit, ReadBody, read_body
from agent_cockpit.core.sources.live.websocket import Socket, open_socket
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.text.secrets import keep_header_secret, keep_url_secrets, without_secrets
from agent_cockpit.core.text.urls import is_http_url, is_loopback, without_credentials

_CONNECT_SECONDS = 10
_REPLY_SECONDS = 60
_ERROR_LIMIT = BodyLimit(size=64 << 10, seconds=10)
_PROBE_LIMIT = BodyLimit(size=16 << 20, seconds=10)
_JSON_LIMIT = BodyLimit(size=256 << 20, seconds=300)
"""A page of a thread's history holds a hundred whole states."""
_MOST_REDIRECTS = 5
_LONGEST_REASON = 300
_KEY_FIX = "Give the server's key with --header NAME:VALUE, or for LangGraph in LANGGRAPH_API_KEY."
_FIXES = {
    401: _KEY_FIX,
    403: _KEY_FIX,
    404: "Check the URL, --agent and --thread.",
    405: "Check the URL and --source.",
    409: "The thread is busy with another run. Wait for it, or use another thread.",
    422: "The server did not accept the request. Check --agent, --thread and --source.",
}


@dataclass(frozen=True, slots=True)
class HttpReply:
    """This is a response with as much of its body as was read."""

    request: str
    """Its method and URL, as they may be shown."""
    status: int
    phrase: str
    headers: Mapping[str, str]
    body: ReadBody

    @classmethod
    def of(cls, response: httpx.Response, body: ReadBody) -> "HttpReply":
        url = without_credentials(str(response.request.url))
        return cls(
            request=f"{response.request.method} {url}",
            status=response.status_code,
            phrase=response.reason_phrase,
            headers=response.headers,
            body=body,
        )

    @property
    def text(self) -> str:
        return decode(self.body.data, errors="replace")

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    @property
    def wants_key(self) -> bool:
        return self.status in (401, 403)

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0]

    def json_if_success(self) -> Json:
        """None for a refusal, and for a body that is no JSON."""
        if not self.is_success or self.body.excess:
            return None
        try:
            return parse_json(self.text)
        except ValueError:
            return None

    def refusal(self) -> ServerError:
        reason = one_line(without_secrets(self._reason()), _LONGEST_REASON).rstrip(".")
        fix = _FIXES.get(self.status, "See the server's log.")
        said = f"{self.request} answered {self.status} ({reason})."
        if self.body.excess:
            said += f" Its reply {self.body.excess}, the most that Cockpit reads of an error."
        return ServerError(f"{said} {fix}", self.status)

    def past_limit(self) -> ServerError:
        return ServerError(
            f"The reply to {self.request} {self.body.excess}, the most that Cockpit reads of "
            "one. Check the URL and --source, and keep large files out of the state.",
            self.status,
        )

    def wrong_content(self, wanted: str) -> ServerError:
        if "html" in self.content_type:
            sent = "an HTML page"
        else:
            sent = one_line(self.content_type) or "something else"
        return ServerError(
            f"{self.request} sent {sent} in place of {wanted}. Give the URL of the "
            "agent's API, not of a web app or a login page, and check --source.",
            self.status,
        )

    def _reason(self) -> str:
        try:
            body = mapping(parse_json(self.text))
        except ValueError:
            is_plain_text = "text/plain" in self.content_type
            return self.text if is_plain_text and self.text else self.phrase
        detail = body.get("detail") or body.get("message") or body.get("error") or body
        # FastAPI lists each field that it did not accept.
        problems = [f"{as_text(each.get('loc'))} {each.get('msg')}" for each in mappings(detail)]
        return "; ".join(problems) or as_text(detail)


class SseResponse:
    """This is a response whose body is a stream of server-sent events."""

    def __init__(self, response: httpx.Response) -> None:
        self.headers = response.headers
        self._response = response

    async def frames(self) -> AsyncIterator[Frame]:
        """Whole frames only: one that the connection cut short is sent again on a rejoin."""
        parser = SseParser()
        async for chunk in self._response.aiter_bytes():
            for frame in parser.feed(chunk):
                yield frame
            await asyncio.sleep(0)  # A fast server must not keep the screen from drawing.


class Server:
    """A server is reached through this. It raises ServerError with the cause and the fix.

    Each `where` is a path below the server's URL, and may have a query.
    """

    def __init__(self, url: str, headers: Mapping[str, str], patience: float | None = None) -> None:
        if "://" not in url:
            url = f"http://{url}"
        if not is_http_url(url):
            raise InputError("That is no http:// or https:// URL. Try http://127.0.0.1:2024.")
        self.shown = without_credentials(url).rstrip("/")
        self._patience = patience
        """Seconds of silence after which a response is given up, if the user has chosen."""
        self._url = urlsplit(url)
        keep_url_secrets(url)
        self._http = httpx.AsyncClient(trust_env=not is_loopback(url))
        for name, value in headers.items():
            self.add_header(name, value)

    def add_header(self, name: str, value: str) -> None:
        """Unless the user has given that one."""
        line = name + value
        if not (name and line.isascii() and line.isprintable()):
            raise InputError("A header or key holds characters that none can have. Give it again.")
        is_a_default = name.lower() in ("accept", "user-agent")
        if is_a_default or not self.has_header(name):
            self._http.headers[name] = value
            keep_header_secret(name, value)

    def drop_header(self, name: str) -> None:
        self._http.headers.pop(name, None)

    def has_header(self, name: str) -> bool:
        return name in self._http.headers

    async def close(self) -> None:
        await self._http.aclose()

    async def probe(self, method: str, where: str) -> HttpReply:
        """The response, whatever its status. A stream's body is not waited for."""
        async with self._request(method, where, None, {}, _CONNECT_SECONDS) as response:
            if _is_event_stream(response):
                return HttpReply.of(response, ReadBody(b""))
            limit = _PROBE_LIMIT if response.is_success else _ERROR_LIMIT
            return await _read(response, limit)

    async def call(self, method: str, where: str, body: Json = None) -> Json:
        patience = self._patience or _REPLY_SECONDS
        limit = replace(_JSON_LIMIT, seconds=max(_JSON_LIMIT.seconds, patience))
        async with self._request(method, where, body, {}, patience) as response:
            await _check_status(response)
            reply = await _read(response, limit)
        if reply.body.excess:
            raise reply.past_limit()
        try:
            return parse_json(reply.text or "null")
        except ValueError:
            raise reply.wrong_content("JSON") from None

    @asynccontextmanager
    async def stream(
        self, method: str, where: str, body: Json, patience: float, last_id: str = ""
    ) -> AsyncIterator[SseResponse]:
        headers = {"Accept": "text/event-stream"}
        if last_id:
            headers["Last-Event-ID"] = last_id
        patience = self._patience or patience
        async with self._request(method, where, body, headers, patience) as response:
            await _check_status(response)
            if not _is_event_stream(response):
                raise HttpReply.of(response, ReadBody(b"")).wrong_content("a stream of events")
            yield SseResponse(response)

    def socket(self, where: str) -> AbstractAsyncContextManager[Socket]:
        headers = dict(self._http.headers)
        del headers["connection"]  # The handshake has its own.
        return open_socket(self._url_of(where), headers)

    @asynccontextmanager
    async def _request(
        self, method: str, where: str, body: Json, headers: dict[str, str], patience: float
    ) -> AsyncIterator[httpx.Response]:
        content = None
        if body is not None:
            content = json.dumps(body)
            headers = headers | {"Content-Type": "application/json"}
        timeout = httpx.Timeout(patience, connect=_CONNECT_SECONDS)
        try:
            request = self._http.build_request(
                method, self._url_of(where), content=content, headers=headers, timeout=timeout
            )
            response = await self._send(request)
            try:
                yield response
            finally:
                await _close(response)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._unreachable(error, patience) from None

    def _url_of(self, where: str) -> str:
        route, _, query = where.partition("?")
        path = self._url.path
        if route:
            path = path.rstrip("/") + route
        queries = [each for each in (self._url.query, query) if each]
        return self._url._replace(path=path, query="&".join(queries)).geturl()

    async def _send(self, request: httpx.Request) -> httpx.Response:
        """Follows redirects within the origin."""
        for _ in range(_MOST_REDIRECTS):
            response = await self._http.send(request, stream=True)
            # httpx sends a URL's user and password encoded, which is how a server would echo them.
            keep_header_secret("Authorization", request.headers.get("Authorization", ""))
            if response.next_request is None:
                return response
            await response.aclose()
            target = response.next_request.url
            if target.scheme != request.url.scheme or target.netloc != request.url.netloc:
                break
            request = response.next_request
        raise ServerError(
            f"{self.shown} redirects to {one_line(without_credentials(str(target)))}. "
            "Cockpit follows no redirect to another origin, so that keys go only where you sent "
            "them. Attach to the right URL, or log in with --header.",
            response.status_code,
        )

    def _unreachable(self, error: Exception, patience: float) -> ServerError:
        if isinstance(error, httpx.ReadTimeout):
            return ServerError(
                f"{self.shown} sent nothing for {patience:g} s. Raise --timeout to wait longer."
            )
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.InvalidURL):
            cause = without_secrets(str(error)) or "timed out"
            if "attempts failed" in cause:
                cause = "connection refused"
            return ServerError(
                f"Cannot connect to {self.shown} ({cause}). "
                "Check that the server is running, and the URL."
            )
        return ServerError(
            f"The connection to {self.shown} broke. Check that the server is running."
        )


async def _close(response: httpx.Response) -> None:
    """After a crash uvicorn drops the connection unannounced, which would fail the next request."""
    await response.aclose()
    connection = response.extensions.get("network_stream")
    if response.status_code == 500 and connection:
        await connection.aclose()


def _is_event_stream(response: httpx.Response) -> bool:
    return "event-stream" in response.headers.get("content-type", "")


async def _check_status(response: httpx.Response) -> None:
    if not response.is_success:
        reply = await _read(response, _ERROR_LIMIT)
        raise reply.refusal()


async def _read(response: httpx.Response, limit: BodyLimit) -> HttpReply:
    return HttpReply.of(response, await read_body(response.aiter_bytes(), limit))
