"""The tests of branches, approvals and sub-agents, as they are written, on a worker.

The worker is in this process, so that it can use each test's own model and tools.
"""

import inspect
import random
from contextlib import AsyncExitStack

import pytest

from agent_cockpit.core.engine.launch import open_models
from agent_cockpit.core.workers.driver import WorkersDriver
from agent_cockpit.core.workers.worker import Worker
from tests.core.engine import (
    test_approvals,
    test_branches,
    test_control,
    test_graph,
    test_python_agents,
    test_retained,
    test_same_requests,
    test_workflows,
)
from tests.support import Session

pytestmark = pytest.mark.workers
ONLY_IN_ONE_PROCESS = set()
published, team = test_approvals.published, test_approvals.team


class OnAWorker:
    """A driver with a worker of its own, which leaves as a dead one would."""

    def __init__(self, url, team, model, thread):
        self._url, self._team, self._thread = url, team, thread
        self._worker = Worker(url, "worker", team, open_models(team, model, None, None))
        self._undo = AsyncExitStack()

    async def open(self, sink, attended):
        await self._undo.enter_async_context(self._worker.working())
        self._driver = WorkersDriver(self._url, self._team, self._thread)
        self._undo.push_async_callback(self._driver.close)
        await self._driver.open(sink, attended=attended)

    async def close(self):
        await self._undo.aclose()

    def __getattr__(self, name):
        return getattr(self._driver, name)


def use_a_worker(url, monkeypatch):
    def launch(team, model, thread):
        return OnAWorker(url, team, model, thread)

    monkeypatch.setattr(Session, "launch", staticmethod(launch))


@pytest.fixture
def on_a_worker(url, monkeypatch):
    use_a_worker(url, monkeypatch)


@pytest.mark.usefixtures("on_a_worker")
class TestOnAWorker:
    pass


for module in (
    *(test_approvals, test_branches, test_control, test_graph),
    *(test_python_agents, test_retained, test_workflows),
):
    for name, test in inspect.getmembers(module, inspect.iscoroutinefunction):
        if name.startswith("test_") and name not in ONLY_IN_ONE_PROCESS:
            setattr(TestOnAWorker, name, staticmethod(test))


@pytest.mark.parametrize("seed", range(8))
async def test_a_random_team_sends_the_same_requests_with_the_same_ids(seed, url, monkeypatch):
    two_turns, outline = test_same_requests.two_turns, test_same_requests.outline
    here, local = await two_turns(seed, "root", random.Random(seed), attended=True)
    use_a_worker(url, monkeypatch)
    there, remote = await two_turns(seed, "root", random.Random(seed), attended=True)
    assert there.requests_seen() == here.requests_seen()
    assert outline(remote.report) == outline(local.report)
