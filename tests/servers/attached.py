"""Attaches to a server as the command does, and checks the transcript after every event."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from agent_cockpit.core.events import Delta
from agent_cockpit.core.sources.connect import connect
from agent_cockpit.core.sources.live.http import Server
from agent_cockpit.core.view.run_view import RunView

FINDING = "CHILD the moon pulls the sea twice a day."
ON_LANGGRAPH = pytest.mark.parametrize("served", ["langgraph", "langgraph_js"], indirect=True)


def a_run(text, **options):
    """The request with which another client starts a run on a LangGraph server."""
    message = {"role": "user", "content": text}
    return {"assistant_id": "lead", "input": {"messages": [message]}, **options}


def new_thread(client):
    return client.post("/threads", json={}).json()["thread_id"]


class GuardedView(RunView):
    def __init__(self):
        super().__init__()
        self.leaks = []
        self.after_delta = lambda: None

    def apply(self, event):
        super().apply(event)
        if isinstance(event, Delta):
            self.after_delta()
        spoken = [str(e.text) for e in self.parent.transcript.entries if e.role != "tool"]
        self.leaks += [text for text in spoken if "CHILD" in text]

    def said_by(self, name):
        streams = [child for child in self.children.all if child.name == name]
        entries = [entry for stream in streams for entry in stream.transcript.entries]
        return [str(entry.text) for entry in entries if entry.role == "assistant"]

    def is_held(self):
        return "CHILD the moon pulls " in self.said_by("research")


async def driver_for(url, agent="lead", thread=None, watch=False):
    offer = await connect(Server(url, {}), None, agent, "user")
    return await offer.open(thread, watch=watch)


@asynccontextmanager
async def attached(*arguments, **options):
    driver = await driver_for(*arguments, **options)
    view = GuardedView()
    try:
        await driver.open(view.apply, attended=True)
        yield driver, view
    finally:
        await driver.close()
    assert not view.leaks


class Proxy:
    """Passes connections on to a port, until they are cut."""

    def __init__(self, url):
        self._port = int(url.rpartition(":")[2])
        self._writers = []

    async def __aenter__(self):
        self._listener = await asyncio.start_server(self._relay, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._listener.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._listener.close()
        self.cut()

    def cut(self):
        while self._writers:
            self._writers.pop().transport.abort()

    async def _relay(self, reader, writer):
        async def pump(source, sink):
            while chunk := await source.read(1 << 16):
                sink.write(chunk)
            sink.close()

        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._port)
        self._writers += [writer, far_writer]
        pumps = pump(reader, far_writer), pump(far_reader, writer)
        await asyncio.gather(*pumps, return_exceptions=True)
