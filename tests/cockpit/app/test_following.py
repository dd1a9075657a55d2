import asyncio

import pytest

from agent_cockpit.app import following
from agent_cockpit.app.base import ThemedApp
from agent_cockpit.app.following import FollowedApp, Follower
from agent_cockpit.core.driver import About, Recording
from agent_cockpit.core.events import RunEnded, RunStarted
from tests.support import until


class OneRun(Recording):
    def __init__(self, thread):
        self.about = About("langgraph", thread, "lead")

    async def open(self, sink, *, attended=False):
        sink(RunStarted())
        sink(RunEnded(outcome="success"))


class Server:
    def __init__(self):
        self.news = asyncio.Queue()
        self.opened = []
        self.follower = Follower("server", self.new_runs(), self.choices, self.open_thread, ())

    async def new_runs(self):
        while True:
            yield await self.news.get()

    async def choices(self):
        return []

    async def open_thread(self, id):
        self.opened.append(id)
        return OneRun(id)

    def shows(self, thread):
        app = self.follower.app
        is_up = isinstance(app, FollowedApp) and app.is_running and app.view.outcome
        return is_up and app.run_driver.about.thread == thread


@pytest.fixture
async def server(monkeypatch):
    monkeypatch.setattr(following, "LINGER_SECONDS", 0.2)
    monkeypatch.setattr(ThemedApp, "run_alone", lambda app: app.run_async(headless=True))
    server = Server()
    running = asyncio.create_task(server.follower.run())
    server.news.put_nowait("first")
    await until(lambda: server.shows("first"))
    yield server
    server.follower.app.exit()
    await running


async def test_each_thread_with_a_new_run_opens_in_turn(server):
    server.news.put_nowait("second")
    await until(lambda: server.shows("second"))
    assert server.opened == ["first", "second"]


async def test_a_user_who_has_pressed_a_key_is_not_moved_on(server):
    app = server.follower.app
    app.simulate_key("down")
    await until(lambda: app.was_used)
    server.news.put_nowait("second")
    await asyncio.sleep(following.LINGER_SECONDS * 3)
    assert server.shows("first")
