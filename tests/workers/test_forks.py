"""Forks on workers, which are in this process so that they can use the test's model and tool."""

from contextlib import closing

import pytest

from agent_cockpit import Answer, Parallel, Sequence, Team, idempotency_key
from agent_cockpit.cli.options import open_journal
from agent_cockpit.core.analysis.report import report
from agent_cockpit.core.engine.forking.launch import ForkOptions
from agent_cockpit.core.engine.launch import open_models
from agent_cockpit.core.store.fork import Edit, Origin, Redo
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.workers.driver import WorkersDriver
from agent_cockpit.core.workers.forks import fork_on_workers
from agent_cockpit.core.workers.worker import Worker
from tests.core.engine.forking.forks import calls_made, id_of
from tests.support import agent, call, calling, scripted, texts

pytestmark = pytest.mark.workers


async def followed(driver, *openings):
    """The report, once each opening has been seen out and all that it asked has been approved."""
    view = RunView()
    try:
        await driver.open(view.apply)
        for opening in openings:
            await opening()
            while view.pending:
                await driver.resume(dict.fromkeys(view.pending, Answer()))
    finally:
        await driver.close()
    return report(view, driver.about)


async def test_a_fork_on_workers_makes_only_the_calls_that_its_change_reaches(url):
    keys = []

    def lookup() -> str:
        keys.append(idempotency_key())
        return "5 m"

    arms = Parallel("arms", [agent("a", tools=[lookup], confirm=["lookup"]), agent("b")])
    team = Team(Sequence("all", [arms, agent("last")]))
    model = scripted(a=[calling(call("lookup")), "Found.", "Still so."])

    async def forked(*changes, **options):
        model.requests.clear()
        with closing(open_journal(url)) as journal:
            recorded = Origin.of_thread(journal, journal.get("first"))
        fork = fork_on_workers(url, None, recorded, changes, ForkOptions(**options))
        return await followed(fork.driver, fork.opening)

    async with Worker(url, "worker", team, open_models(team, model, None)).working():
        driver = WorkersDriver(url, team, "first")
        origin = await followed(driver, lambda: driver.send("one"), lambda: driver.send("two"))
        result = id_of(origin, "5 m")

        edited = await forked(Edit(result, "16 m"), name="second")
        assert (calls_made(model), len(keys)) == ({"a": 2}, 1)
        assert texts(edited["transcript"], "user") == ["one", "two"]
        assert edited["fork"]["origin"] == "first"

        redone = await forked(Redo(result))
        assert (calls_made(model), len(set(keys)), redone["outcome"]) == ({}, 2, "success")

        offline = await forked(Edit(result, "16 m"), offline=True)
        assert calls_made(model) == {}
        assert "now:      tool: 16 m" in offline["error"]

    with closing(open_journal(url)) as journal:
        assert journal.get("second").settings["origin"]["thread"] == "first"
