import asyncio
import gzip
from contextlib import asynccontextmanager

import httpx
import pytest

from agent_cockpit.core import batched_http
from agent_cockpit.core.batched_http import BatchedTransport, batched_transport

HEAD = b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n"


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


@pytest.fixture
def endless_frame(monkeypatch):
    """Whatever waits for the next frame never ends."""
    monkeypatch.setattr(batched_http, "BATCH_SECONDS", 10**9)


@asynccontextmanager
async def exchange(start, timeout=10):
    """The pieces of a response that starts so, and the server's end of the connection."""
    writers = []

    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writers.append(writer)
        writer.write(start)

    async with (
        await asyncio.start_server(answer, "127.0.0.1", 0) as server,
        httpx.AsyncClient(transport=BatchedTransport(is_local=True), timeout=timeout) as client,
    ):
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
        try:
            async with client.stream("GET", url) as response:
                yield response.aiter_bytes(), writers[0]
        finally:
            for writer in writers:
                writer.close()


async def test_chunks_wait_together_but_the_first_and_the_end_do_not_wait(endless_frame):
    async with exchange(HEAD + chunk(b"one")) as (pieces, server):
        assert await anext(pieces) == b"one"
        rest = asyncio.ensure_future(anext(pieces))
        for data in (b" two", b" three", b""):
            await asyncio.sleep(0.01)
            server.write(chunk(data))
        assert await rest == b" two three"


async def test_text_arrives_while_the_server_says_no_more():
    async with exchange(HEAD + chunk(b"one")) as (pieces, server):
        await anext(pieces)
        server.write(chunk(b"two"))
        assert await anext(pieces) == b"two"


async def test_a_body_larger_than_the_buffer_arrives_whole():
    flood = b"x" * (8 << 20)
    async with exchange(HEAD + chunk(flood) + chunk(b"")) as (pieces, _):
        assert b"".join([piece async for piece in pieces]) == flood


async def test_what_came_before_a_break_is_read_before_the_error():
    async with exchange(HEAD + chunk(b"one")) as (pieces, server):
        await anext(pieces)
        server.write(chunk(b"last words"))
        server.close()
        await asyncio.sleep(0.05)
        assert await anext(pieces) == b"last words"
        with pytest.raises(httpx.RemoteProtocolError):
            await anext(pieces)


async def test_a_silent_server_is_a_read_timeout():
    with pytest.raises(httpx.ReadTimeout):
        async with exchange(HEAD, timeout=0.2) as (pieces, _):
            await anext(pieces)


async def test_a_server_that_does_not_speak_http_is_a_protocol_error():
    with pytest.raises(httpx.RemoteProtocolError):
        async with exchange(b"SSH-2.0-OpenSSH\r\n\r\n"):
            pass


async def test_a_compressed_body_is_unpacked_once():
    head = HEAD.replace(b"OK\r\n", b"OK\r\ncontent-encoding: gzip\r\n")
    async with exchange(head + chunk(gzip.compress(b"words")) + chunk(b"")) as (pieces, _):
        assert await anext(pieces) == b"words"


def test_a_proxy_is_left_to_httpx_unless_the_server_is_local(monkeypatch):
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:1")
    assert batched_transport(is_local=False) is None
    assert batched_transport(is_local=True) is not None
