import asyncio
from pathlib import Path
from unittest.mock import AsyncMock

import psutil
import pytest

from agent_cockpit import Agent, Answer, CockpitError, McpServer, Runner, Team, run
from agent_cockpit.core.store.sqlite import SqliteJournal
from tests.core.engine.tools.test_mcp import COMMAND
from tests.support import agent, call, calling, reported, scripted, task, texts


async def test_one_mcp_server_outlasts_an_approval_a_stop_and_a_change_of_thread():
    team = Team(agent("a", mcp=["h"], confirm=["about"]), mcp={"h": McpServer(COMMAND)})
    model = scripted(a=[calling(call("about")), "the end"])

    async def pid_in(thread):
        (question,) = (await runner.run("go", thread=thread))["pending"]
        report = await runner.resume(thread, {question["id"]: Answer()})
        return int(texts(report["transcript"], "tool")[0].split()[0])

    async with Runner(team, model=model) as runner:
        first = await pid_in("one")
        model.hold("a", words=1, reply=2)
        events = runner.stream("more", thread="one")
        await anext(events)
        await events.aclose()
        assert await pid_in("two") == first
    assert not psutil.pid_exists(first)


async def test_a_model_is_closed_once_when_its_runner_is():
    model = scripted()
    model.close = AsyncMock()
    async with Runner(agent("a"), model=model) as runner:
        await asyncio.gather(runner.run("go"), runner.run("go"))
        model.close.assert_not_awaited()
    model.close.assert_awaited_once()


async def test_a_running_thread_refuses_a_second_call_and_stops_with_its_runner():
    model = scripted(a="one two")
    reached, _ = model.hold("a", words=1)
    async with Runner(agent("a"), model=model) as runner:
        running = asyncio.create_task(runner.run("go", thread="t"))
        await reached.wait()
        with pytest.raises(CockpitError, match="is driving the thread"):
            await runner.run("too", thread="t")
    assert (await running)["outcome"] == reported("threads")[0]["outcome"] == "aborted"


async def test_one_more_turn_reads_no_events_and_reports_what_a_replay_does(monkeypatch):
    team = agent("lead", delegates=[agent("scout")], output="last")
    model = scripted(lead=[calling(task("scout")), "One.", calling(task("scout")), "Two."])
    await run(team, "go", model=model, thread="t")
    with monkeypatch.context() as patch:
        patch.setattr(SqliteJournal, "page", None)
        report = await run(team, "on", model=model, thread="t")
    assert report == reported("replay", "t")


async def test_a_turn_or_a_deletion_by_another_process_is_noticed(folder):
    Path("team.yaml").write_text("root: a\nagents: {a: {instruction: Hi.}}")
    Path("script.yaml").write_text("pace: 0\nreplies: {a: [Elsewhere.]}")
    model = scripted(a="Here.")
    await run(agent("a"), "one", model=model, thread="t")
    reported("run", "team.yaml", "two", "--thread", "t", "--model", "script:script.yaml")
    await run(agent("a"), "three", model=model, thread="t")
    assert model.heard("a") == ["one", "Here.", "two", "Elsewhere.", "three"]
    journal = SqliteJournal()
    journal.delete(journal.get("t"))
    journal.close()
    await run(agent("a"), "four", model=model, thread="t")
    assert model.heard("a") == ["four"]


async def test_changing_a_report_or_the_state_that_was_given_changes_no_later_turn():
    team = Agent("a", "Visit {ports}.")
    model = scripted()
    state = {"ports": ["Fundy"]}
    report = await run(team, "go", model=model, thread="t", state=state)
    state["ports"].append("given")
    report["state"]["ports"].append("reported")
    report = await run(team, "on", model=model, thread="t")
    assert report["state"] == {"ports": ["Fundy"]}
    assert model.requests["a"][1].instruction == model.requests["a"][0].instruction
