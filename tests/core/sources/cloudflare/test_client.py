"""Attaches to a fake Worker, for what a real one cannot be made to do on demand."""

import asyncio
import json
from contextlib import asynccontextmanager

from websockets.asyncio.server import serve

from agent_cockpit.core import events as ev
from agent_cockpit.core.driver import Answer
from agent_cockpit.core.sources.cloudflare import client
from agent_cockpit.core.sources.cloudflare.decoder import IDLE, SNAPSHOT
from agent_cockpit.core.sources.connect import connect
from agent_cockpit.core.sources.live.http import Server
from tests.core.sources.cloudflare.test_decoder import response, text
from tests.support import until

APPROVAL = "cf_agent_tool_approval"
APPROVE = Answer(approve=True)


def paused_turn(name):
    part = {
        "type": "tool-refund",
        "toolCallId": f"call-{name}",
        "state": "approval-requested",
        "input": {},
        "approval": {"id": name},
    }
    return [
        {"id": f"prompt-{name}", "role": "user", "parts": [{"type": "text", "text": "Refund."}]},
        {"id": f"reply-{name}", "role": "assistant", "parts": [{"type": "step-start"}, part]},
    ]


class Worker:
    """It holds a paused thread, and sends the given frames when it gets an approval."""

    def __init__(self, history, continuation=()):
        self.history = history
        self.continuation = continuation
        self.heard = []

    def serve_history(self, connection, request):
        if request.path.endswith("/get-messages"):
            return connection.respond(200, json.dumps(self.history))
        return None

    async def talk(self, connection):
        async for frame in connection:
            kind = json.loads(frame)["type"]
            if kind == "cf_agent_stream_resume_request":
                await connection.send(json.dumps({"type": IDLE}))
                continue
            self.heard.append(kind)
            if kind == APPROVAL:
                for each in self.continuation:
                    await connection.send(json.dumps(each))


@asynccontextmanager
async def attached(worker):
    listening = serve(worker.talk, "127.0.0.1", 0, process_request=worker.serve_history)
    async with asyncio.timeout(20), listening as listener:
        port = listener.sockets[0].getsockname()[1]
        server = Server(f"http://127.0.0.1:{port}/agents/desk/thread", {})
        offer = await connect(server, "cloudflare", None, "user")
        driver = await offer.open(offer.thread_meant(None), watch=False)
        events = []
        try:
            await driver.open(events.append, attended=True)
            yield driver, events
        finally:
            await driver.close()


def ends(events):
    return [event for event in events if isinstance(event, ev.RunEnded)]


async def test_an_approval_that_starts_no_continuation_aborts_the_run_and_says_why(monkeypatch):
    monkeypatch.setattr(client, "_CONTINUE_SECONDS", 0.05)
    worker = Worker(paused_turn("a"))
    async with attached(worker) as (driver, events):
        await driver.resume({"a": APPROVE})
        assert driver.refusal("send") is None
    assert worker.heard == [APPROVAL]
    assert [end.outcome for end in ends(events)] == ["interrupted", "aborted"]
    assert "did not go on within 0.05 s" in ends(events)[-1].error


async def test_a_turn_that_the_server_never_names_does_not_read_as_cancelled(monkeypatch):
    monkeypatch.setattr(client, "_CANCEL_SECONDS", 0.05)
    worker = Worker(paused_turn("a"))
    async with attached(worker) as (driver, events):
        driver.answer("a", APPROVE)
        await until(lambda: worker.heard)
        driver.stop()
        await driver.wait()
        assert driver.refusal("send") is None
    assert worker.heard == [APPROVAL]
    assert [end.outcome for end in ends(events)] == ["interrupted", "aborted"]
    assert "Cockpit left" in ends(events)[-1].error
    warnings = [event.warning for event in events if isinstance(event, ev.Warned)]
    assert len(warnings) == 1
    assert "Nothing was cancelled" in warnings[0]


async def test_an_approval_that_an_earlier_turn_left_open_does_not_pause_a_later_one():
    history = [*paused_turn("passed-over"), *paused_turn("a")]
    output = {"type": "tool-output-available", "toolCallId": "call-a", "output": "Refunded."}
    *chunks, done = [
        frame | {"continuation": True}
        for frame in response(output, {"type": "start-step"}, text("Done."))
    ]
    stored = [*paused_turn("passed-over"), *paused_turn("a")]
    stored[-1]["parts"][-1] |= {"state": "output-available", "output": "Refunded."}
    worker = Worker(history, [*chunks, {"type": SNAPSHOT, "messages": stored}, done])
    async with attached(worker) as (driver, events):
        before = len(events)
        await driver.resume({"a": APPROVE})
    later = events[before:]
    assert [end.outcome for end in ends(later)] == ["success"]
    assert not [event for event in later if isinstance(event, ev.Asked | ev.CallLeftToClient)]
