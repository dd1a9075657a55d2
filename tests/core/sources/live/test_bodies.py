"""No reply from an attached server is read without end."""

import asyncio
from contextlib import aclosing

import pytest

from agent_cockpit.core.errors import ServerError
from agent_cockpit.core.sources.live.bodies import BodyLimit, ReadBody, read_body
from agent_cockpit.core.sources.live.http import Server
from tests.fake_server import FakeServer
from tests.support import cockpit


@pytest.fixture
def fake():
    with FakeServer("ag-ui") as server:
        yield server


def test_an_endless_error_gives_its_start_and_the_limit(fake):
    fake.reply(500, b"out of memory " * 100, "text/plain", then="repeat")
    done = cockpit("attach", fake.url, "hi")
    assert done.returncode == 2
    assert "answered 500 (out of memory out of" in done.stderr
    assert "longer than 64 KiB" in done.stderr


async def test_an_endless_json_reply_is_refused_at_the_limit(fake):
    fake.reply(200, b"[1]," * (1 << 18), "application/json", then="repeat")
    server = Server(fake.url, {})
    with pytest.raises(ServerError, match="longer than 256 MiB"):
        await server.call("POST", "/threads/search", {})
    await server.close()


async def test_an_endless_answer_to_a_probe_is_no_json(fake):
    fake.reply(200, b"1" * (1 << 16), "application/json", then="repeat")
    server = Server(fake.url, {})
    reply = await server.probe("POST", "/info")
    await server.close()
    assert reply.body.excess == "was longer than 16 MiB"
    assert reply.json_if_success() is None


async def test_a_body_that_trickles_for_ever_is_given_up_with_what_had_come():
    async def trickle():
        yield b"slow"
        await asyncio.Event().wait()

    async with aclosing(trickle()) as chunks:
        body = await read_body(chunks, BodyLimit(size=1024, seconds=0.01))
    assert body == ReadBody(b"slow", "had not ended after 0.01 s")


async def test_a_body_of_just_the_limit_is_whole():
    async def whole():
        yield b"x" * 1024

    assert await read_body(whole(), BodyLimit(size=1024, seconds=60)) == ReadBody(b"x" * 1024)
