import asyncio
from functools import partial

import pytest

from agent_cockpit.app.app import CockpitApp
from agent_cockpit.core.analysis.report import report
from tests.scenes import LARGE, drawn, screen_text
from tests.servers.attached import FINDING, GuardedView, attached, driver_for
from tests.support import child, reported, texts, until

pytestmark = pytest.mark.real_server


async def test_the_app_shows_a_child_running_then_complete_and_answers_its_approval(served):
    served.gate.touch()
    driver = await driver_for(served.url, served.agent)
    view = GuardedView()
    app = CockpitApp(driver, view, partial(driver.send, "go and publish"))
    async with app.run_test(size=LARGE) as pilot:
        await until(view.is_held)
        await drawn(pilot)
        assert "research — running" in screen_text(app)

        served.gate.unlink()
        await until(lambda: view.outcome)
        assert view.outcome == "interrupted"
        assert [question.child.name for question in view.pending.values()] == ["publisher"]
        await drawn(pilot)
        await pilot.press("a")
        assert "Tides" in screen_text(app)
        await pilot.press("ctrl+y")
        await until(lambda: view.outcome == "success")
        await drawn(pilot)
        assert "research — complete" in screen_text(app)
        assert "publisher — complete" in screen_text(app)
    await driver.close()

    assert not view.leaks
    assert view.said_by("research") == [FINDING]
    assert view.said_by("publisher")[-1] == "CHILD the tool said: published Tides"
    assert reported("replay", driver.about.thread) == report(view, driver.about)


def test_headless_commands_pause_deny_and_go_on_in_separate_processes(served):
    attach = "attach", served.url, "--agent", served.agent
    paused = reported(*attach, "go and publish", status=3)
    again = *attach, "--thread", paused["thread"]
    (question,) = paused["pending"]
    assert question["args"] == {"title": "Tides"}

    denied = reported(*again, "--deny", question["id"])
    assert "published Tides" not in str(child(denied, "publisher")["messages"])

    second = reported(*again, "go again")
    assert texts(second["transcript"], "user") == ["go and publish", "go again"]
    replies = [text for text in texts(second["transcript"], "assistant") if "turn" in text]
    assert replies == ["Finished turn 1.", "Finished turn 2."]


async def test_a_stopped_run_is_aborted_and_keeps_what_had_arrived(served):
    served.gate.touch()
    async with attached(served.url, served.agent) as (driver, view):
        turn = asyncio.create_task(driver.send("go"))
        await until(view.is_held)
        driver.stop()
        await turn
    assert view.outcome == "aborted"
    assert view.is_held()
    assert view.children.counts["cancelled"]
    assert view.children.counts["running"] == view.children.counts["lost"] == 0


@pytest.mark.parametrize("name", ["langgraph", "langgraph_js", "adk"])
def test_a_thread_that_the_journal_lacks_is_listed_and_opened_whole(
    name, request, monkeypatch, tmp_path
):
    url = request.getfixturevalue(name).url
    live = reported("attach", url, "--agent", "lead", "go and publish", status=3)
    monkeypatch.setenv("COCKPIT_HOME", str(tmp_path / "elsewhere"))
    listed = reported("attach", url, "--agent", "lead")
    assert (listed["source"], listed["agents"]) == (name.removesuffix("_js"), ["lead"])
    assert listed["threads"][0]["id"] == live["thread"]

    opened = reported("attach", url, "--thread", live["thread"], status=3)
    assert texts(opened["transcript"], "assistant") == texts(live["transcript"], "assistant")
    assert texts(child(opened, "research")["messages"], "assistant") == [FINDING]
    assert opened["pending"] == live["pending"]
    done = reported("attach", url, "--thread", live["thread"], "--approve", "all")
    assert texts(done["transcript"])[-1] == "Finished turn 1."
