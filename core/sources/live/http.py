"""HTTP to an attached server. Keys go only to its origin, and never come back out."""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from urllib.parse import parse_qsl, quote, unquote, urlsplit

import httpx

from agent_cockpit.core.errors import InputError, ServerError
from agent_cockpit.core.formats.json import Json, as_text, parse_json
from agent_cockpit.core.formats.sse import Frame, SseParser
from agent_cockpit.core.sources.decoding.loose_json import mapping, mappings
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.text.secrets import keep_secret, without_given_secrets
from agent_cockpit.core.text.urls import is_http_url, is_loopback, without_credentials

_CONNECT_SECONDS = 10
_REPLY_SECONDS = 60
_MOST_REDIRECTS = 5
_FIXES = {
    401: "Give the server's key with --header NAME:VALUE, or for LangGraph in LANGGRAPH_API_KEY.",
    404: "Check the URL, --agent and --thread.",
    405: "Check the URL and --source.",
    409: "The thread is busy with another run. Wait for it, or use another thread.",
    422: "The server did not accept the request. Check --agent, --thread and --source.",
}


def path(*segments: str) -> str:
    """Names as a URL path. Whatever a name holds, it stays one segment."""
    quoted = (quote(each, safe="", errors="replace") for each in segments)
    return "".join(f"/{each if each.strip('.') else each.replace('.', '%2E')}" for each in quoted)


class Server:
    def __init__(self, url: str, headers: Mapping[str, str], patience: float | None = None) -> None:
        url = url if "://" in url else f"http://{url}"
        if not is_http_url(url):
            raise InputError("That is no http:// or https:// URL. Try http://127.0.0.1:2024.")
        self.shown = without_credentials(url).rstrip("/")
        self.patience = patience
        """Seconds of silence after which a stream is given up, if the user has chosen."""
        self._parts = parts = urlsplit(url)
        keep_secret(unquote(parts.password or ""), *(v for _, v in parse_qsl(parts.query)))
        self._http = httpx.AsyncClient(trust_env=not is_loopback(url))
        for name, value in headers.items():
            self.add_header(name, value)

    def add_header(self, name: str, value: str) -> None:
        """Unless the user has given that one."""
        if not (name and f"{name}{value}".isascii() and f"{name}{value}".isprintable()):
            raise InputError("A header or key holds characters that none can have. Give it again.")
        if name not in self._http.headers or name.lower() in ("accept", "user-agent"):
            self._http.headers[name] = value
            if name.lower() not in ("accept", "content-type", "origin", "user-agent"):
                keep_secret(value, value.rpartition(" ")[2])

    def drop_header(self, name: str) -> None:
        self._http.headers.pop(name, None)

    def has_header(self, name: str) -> bool:
        return name in self._http.headers

    async def close(self) -> None:
        await self._http.aclose()

    async def probe(self, method: str, where: str) -> httpx.Response:
        """The response, whatever its status. A stream's body is not waited for."""
        async with self._request(method, where, None, {}, _CONNECT_SECONDS) as response:
            if "event-stream" not in response.headers.get("content-type", ""):
                await response.aread()
            return response

    async def call(self, method: str, where: str, body: Json = None) -> Json:
        async with self._request(method, where, body, {}, self.patience or _REPLY_SECONDS) as reply:
            await reply.aread()
        self.check(reply)
        try:
            return parse_json(without_given_secrets(reply.text) or "null")
        except (ValueError, RecursionError):
            raise self._wrong_content(reply, "JSON") from None

    @asynccontextmanager
    async def stream(
        self, method: str, where: str, body: Json, patience: float, last_id: str = ""
    ) -> AsyncIterator["SseResponse"]:
        headers = {"Accept": "text/event-stream"} | ({"Last-Event-ID": last_id} if last_id else {})
        async with self._request(method, where, body, headers, self.patience or patience) as reply:
            if not reply.is_success:
                await reply.aread()
                self.check(reply)
            if "event-stream" not in reply.headers.get("content-type", ""):
                raise self._wrong_content(reply, "a stream of events")
            yield SseResponse(reply)

    def check(self, response: httpx.Response) -> None:
        if not response.is_success:
            status = response.status_code
            fix = _FIXES.get(401 if status == 403 else status, "See the server's log.")
            said = one_line(without_given_secrets(_reason(response)), 300).rstrip(".")
            raise ServerError(f"{self._named(response)} answered {status} ({said}). {fix}", status)

    @asynccontextmanager
    async def _request(
        self, method: str, where: str, body: Json, headers: dict[str, str], patience: float
    ) -> AsyncIterator[httpx.Response]:
        route, _, query = where.partition("?")
        url = self._parts._replace(
            path=self._parts.path.rstrip("/") + route if route else self._parts.path,
            query="&".join(filter(None, (self._parts.query, query))),
        ).geturl()
        if body is not None:
            headers = headers | {"Content-Type": "application/json"}
        try:
            request = self._http.build_request(
                method,
                url,
                content=None if body is None else json.dumps(body),
                headers=headers,
                timeout=httpx.Timeout(patience, connect=_CONNECT_SECONDS),
            )
            response = await self._send(request)
            try:
                yield response
            finally:
                await response.aclose()
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._unreachable(error, patience) from None

    async def _send(self, request: httpx.Request) -> httpx.Response:
        for _ in range(_MOST_REDIRECTS):
            response = await self._http.send(request, stream=True)
            if (onward := response.next_request) is None:
                return response
            await response.aclose()
            if (onward.url.scheme, onward.url.netloc) != (request.url.scheme, request.url.netloc):
                break
            request = onward
        target = one_line(without_credentials(str(onward.url))) if onward else ""
        raise ServerError(
            f"{self.shown} redirects to {target}. Cockpit follows no redirect to another origin, "
            "so that keys go only where you sent them. Attach to the right URL, or log in with "
            "--header.",
            response.status_code,
        )

    def _named(self, response: httpx.Response) -> str:
        return f"{response.request.method} {without_credentials(str(response.request.url))}"

    def _wrong_content(self, response: httpx.Response, wanted: str) -> ServerError:
        kind = response.headers.get("content-type", "").partition(";")[0]
        sent = "an HTML page" if "html" in kind else one_line(kind) or "something else"
        return ServerError(
            f"{self._named(response)} sent {sent} in place of {wanted}. Give the URL of the "
            "agent's API, not of a web app or a login page, and check --source.",
            response.status_code,
        )

    def _unreachable(self, error: Exception, patience: float) -> ServerError:
        if isinstance(error, httpx.ReadTimeout):
            return ServerError(
                f"{self.shown} sent nothing for {patience:g} s. Raise --timeout to wait longer."
            )
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.InvalidURL):
            cause = "connection refused" if "attempts failed" in str(error) else str(error)
            return ServerError(
                f"Cannot connect to {self.shown} ({without_given_secrets(cause) or 'timed out'}). "
                "Check that the server is running, and the URL."
            )
        return ServerError(
            f"The connection to {self.shown} broke. Check that the server is running."
        )


class SseResponse:
    def __init__(self, response: httpx.Response) -> None:
        self.headers = response.headers
        self._response = response

    async def frames(self) -> AsyncIterator[Frame]:
        """Whole frames only: one that the connection cut short is sent again on a rejoin."""
        parser = SseParser()
        async for chunk in self._response.aiter_bytes():
            for frame in parser.feed(chunk):
                # Servers may copy headers into a run's metadata.
                yield replace(frame, data=without_given_secrets(frame.data))
            await asyncio.sleep(0)  # A fast server must not keep the screen from drawing.


def _reason(response: httpx.Response) -> str:
    with suppress(ValueError, RecursionError, httpx.ResponseNotRead):
        body = mapping(response.json())
        detail = body.get("detail") or body.get("message") or body.get("error") or body
        problems = [f"{as_text(each.get('loc'))} {each.get('msg')}" for each in mappings(detail)]
        return "; ".join(problems) or as_text(detail)
    is_text = "text/plain" in response.headers.get("content-type", "")
    return response.text if is_text and response.text else response.reason_phrase
