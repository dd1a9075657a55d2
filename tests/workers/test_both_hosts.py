"""The tests of branches, approvals and sub-agents, as they are written, on a worker.

The worker is in this process, so that it can use each test's own model and tools.
"""

import inspect
import random
from contextlib import AsyncExitStack

import pytest

from agent_cockpit import CockpitError
from agent_cockpit.cli.options import open_journal
from agent_cockpit.core.engine.launch import open_models
from agent_cockpit.core.workers.driver import WorkersDriver
from agent_cockpit.core.workers.worker import Worker
from tests.core.engine.agents import test_approvals, test_graph, test_python, test_workflows
from tests.core.engine.retained import test_retained
from tests.core.engine.running import (
    test_blocks,
    test_branches,
    test_control,
    test_custom_agents,
    test_same_requests,
    test_visits,
)
from tests.support import HOST, until

pytestmark = pytest.mark.workers
ONLY_IN_ONE_PROCESS = {
    # These call the Python API, which has no workers, or rewind the journal's file.
    "test_the_python_api_answers_a_custom_agents_question",
    "test_cut_off_after_every_write_with_racing_callers_nothing_is_redone",
    # It asks the driver why a child cannot be stopped. A worker says that only once it is tried.
    "test_stopping_a_subtree_spares_its_siblings_and_holds_after_a_resume",
}
published = test_approvals.published
team = test_approvals.team


class OnAWorker:
    """A driver with a worker of its own, which leaves as a dead one would."""

    def __init__(self, url, team, model, thread):
        self._url = url
        self._team = team
        self._thread = thread
        self._worker = Worker(url, "worker", team, open_models(team, model, None))
        self._undo = AsyncExitStack()
        self._driver = None

    async def open(self, sink, attended):
        await self._undo.enter_async_context(self._worker.working())
        try:
            self._driver = WorkersDriver(self._url, self._team, self._thread)
        except CockpitError:
            await self.close()
            raise
        self._undo.push_async_callback(self._driver.close)
        await self._driver.open(sink, attended=attended)

    async def close(self):
        """As in one process, a run that is going stops, and a paused one stays so."""
        try:
            if self._driver and not self._driver._is_at_rest:
                self._driver.stop()
                await until(lambda: not self._driver.is_running)
        finally:
            await self._undo.aclose()

    def __getattr__(self, name):
        return getattr(self._driver, name)


@pytest.fixture
def use_a_worker(url, postgres, monkeypatch):
    def launch(team, model, thread):
        return OnAWorker(url, team, model, thread)

    def switch():
        monkeypatch.setattr(HOST, "launch", launch)
        monkeypatch.setattr(HOST, "journal", lambda: open_journal(url))
        # Events and steps only: a test's worker may leave before it has emptied the queues.
        monkeypatch.setattr(
            HOST, "stored_bytes", lambda: postgres.dump(url, "cockpit.[es]*").encode()
        )

    return switch


@pytest.fixture
def on_a_worker(use_a_worker, request):
    if "[careless" in request.node.name:
        pytest.skip("A worker cannot tell which run an async tool's stray subprocess is from.")
    use_a_worker()


@pytest.mark.usefixtures("on_a_worker")
class TestOnAWorker:
    pass


for module in (
    test_approvals,
    test_blocks,
    test_branches,
    test_control,
    test_custom_agents,
    test_graph,
    test_python,
    test_retained,
    test_visits,
    test_workflows,
):
    for name, test in inspect.getmembers(module, inspect.iscoroutinefunction):
        if name.startswith("test_") and name not in ONLY_IN_ONE_PROCESS:
            setattr(TestOnAWorker, name, staticmethod(test))


@pytest.mark.parametrize("seed", range(8))
async def test_a_random_team_sends_the_same_requests_with_the_same_ids(seed, use_a_worker):
    two_turns = test_same_requests.two_turns
    outline = test_same_requests.outline
    here, local = await two_turns(seed, "root", random.Random(seed), attended=True)
    use_a_worker()
    there, remote = await two_turns(seed, "root", random.Random(seed), attended=True)
    assert there.requests_seen() == here.requests_seen()
    assert outline(remote.report) == outline(local.report)
