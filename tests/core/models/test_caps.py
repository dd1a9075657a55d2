"""Servers that never stop, against our own client and the providers' SDKs."""

import asyncio
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from agent_cockpit.core.errors import AgentError
from agent_cockpit.core.models import caps
from tests.model_server import delta, stream
from tests.support import agent, run

WORDS = "word " * 200


def frame(body):
    event = f"event: {body['type']}\n" if "type" in body else ""
    return f"{event}data: {json.dumps(body)}\n\n"


def google(**part):
    return frame({"candidates": [{"content": {"role": "model", "parts": [part]}}]})


def anthropic_start(**block):
    usage = {"input_tokens": 1, "output_tokens": 0}
    message = {"id": "m", "role": "assistant", "model": "m", "content": [], "usage": usage}
    start = frame({"type": "message_start", "message": message})
    return start + frame({"type": "content_block_start", "index": 0, "content_block": block})


def anthropic_more(**piece):
    return frame({"type": "content_block_delta", "index": 0, "delta": piece})


TEXT_BEGINS = anthropic_start(type="text", text="")
CALL_BEGINS = anthropic_start(type="tool_use", id="c", name="f", input={})
ARGUMENTS = delta(tool_calls=[{"index": 0, "function": {"arguments": WORDS}}])
TOO_LONG = "passed 20,000 characters"
NO_PROGRESS = "added nothing"


@pytest.fixture(autouse=True)
def small_caps(monkeypatch):
    monkeypatch.setattr(caps, "LONGEST_REPLY", 20_000)
    monkeypatch.setattr(caps, "MOST_FILLER", 200_000)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "anthropic-secret")
    monkeypatch.setenv("GOOGLE_API_KEY", "google-secret")


async def error_from_endless(spec, start, repeated, status=200):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(status)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            with suppress(OSError):
                self.wfile.write(start.encode())
                while True:
                    self.wfile.write(repeated.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            report = await run(agent("a"), spec, base_url=f"http://127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()
    return report["error"]


@pytest.mark.parametrize(
    ("spec", "start", "repeated", "said"),
    [
        ("openai:m", "", frame(delta(content=WORDS)), TOO_LONG),
        ("openai:m", "", frame(delta(reasoning=WORDS)), TOO_LONG),
        ("openai:m", "", frame(ARGUMENTS), TOO_LONG),
        ("openai:m", "", frame(delta(content="")), NO_PROGRESS),
        ("openai:m", "", ": keep-alive\n\n", NO_PROGRESS),
        ("openai:m", "data: ", WORDS, NO_PROGRESS),
        ("anthropic:m", TEXT_BEGINS, anthropic_more(type="text_delta", text=WORDS), TOO_LONG),
        (
            "anthropic:m",
            CALL_BEGINS,
            anthropic_more(type="input_json_delta", partial_json=WORDS),
            TOO_LONG,
        ),
        ("anthropic:m", TEXT_BEGINS, frame({"type": "ping"}), NO_PROGRESS),
        ("anthropic:m", "data: ", WORDS, NO_PROGRESS),
        ("google:m", "", google(text=WORDS, thought=True), TOO_LONG),
        ("google:m", "data: ", WORDS, NO_PROGRESS),
    ],
    ids=lambda value: value[:24],
)
async def test_an_endless_reply_fails_at_a_cap(spec, start, repeated, said):
    assert said in await error_from_endless(spec, start, repeated)


@pytest.mark.parametrize("spec", ["openai:m", "anthropic:m", "google:m"])
async def test_an_endless_error_is_quoted_by_its_start(spec):
    error = await error_from_endless(spec, "Too long. ", WORDS, status=400)
    assert "Too long. word" in error
    assert len(error) < 600


async def test_a_reply_at_the_cap_is_whole_however_much_wire_it_takes(server):
    padded = delta(content=WORDS) | {"padding": "x" * 20_000}
    server.answers = [stream(*[padded] * 20, delta("stop"))]
    report = await run(agent("a"), "openai:m", base_url=server.url)
    assert report["transcript"][-1]["text"] == WORDS * 20
    assert report["outcome"] == "success"


def test_keep_alives_do_not_hold_a_reply_open_for_ever():
    now = 0
    meter = caps.ReplyMeter(lambda: now)
    meter.count_bytes(10)
    now += caps.LONGEST_FILLER_SECONDS
    meter.count_bytes(10)
    now += 1
    with pytest.raises(AgentError, match="30 minutes"):
        meter.count_bytes(10)


async def test_an_error_body_that_stalls_is_not_waited_for(monkeypatch):
    async def stalling():
        yield b"Overloaded"
        await asyncio.Future()

    monkeypatch.setattr(caps, "LONGEST_ERROR_SECONDS", 0.01)
    assert await caps.start_of_error(stalling()) == b"Overloaded"
