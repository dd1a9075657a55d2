import asyncio
import json
import signal
import subprocess
import sys

import pytest

from agent_cockpit.core.analysis.report import report
from tests.servers.attached import FINDING, ON_LANGGRAPH, a_run, attached, new_thread
from tests.support import reported, texts, until

pytestmark = [pytest.mark.real_server, ON_LANGGRAPH]


def outline(whole):
    return {
        "outcome": whole["outcome"],
        "transcript": texts(whole["transcript"]),
        "children": {each["name"]: texts(each["messages"]) for each in whole["children"]},
        "statuses": sorted(each["status"] for each in whole["children"]),
        "visits": sorted(visit["name"] for visit in whole["visits"]),
        "pending": [question["id"] for question in whole["pending"]],
        "tokens": whole["usage"]["input_tokens"],
    }


async def test_watching_shows_the_runs_that_another_client_starts(served, other_client):
    thread = new_thread(other_client)
    modes = {"stream_mode": ["messages-tuple", "values"], "stream_subgraphs": True}
    served.gate.touch()
    async with attached(served.url, thread=thread, watch=True) as (_, view):
        await asyncio.sleep(0.5)
        other_client.post(f"/threads/{thread}/runs", json=a_run("go", **modes))
        await until(view.is_held)
        served.gate.unlink()
        await until(lambda: view.outcome)
        other_client.post(f"/threads/{thread}/runs", json=a_run("go again", **modes))
        await until(lambda: len(view.said_by("research")) == 2 and view.outcome)
    assert (view.outcome, view.said_by("research")) == ("success", [FINDING, FINDING])


@pytest.mark.parametrize(
    "modes",
    [
        {},
        {"stream_mode": ["messages-tuple", "updates"]},
        {"stream_mode": ["messages-tuple", "values"], "stream_subgraphs": True},
    ],
    ids=["default", "parent only", "no tasks"],
)
async def test_a_watched_run_leaves_all_that_its_history_has(
    served, other_client, modes, monkeypatch, tmp_path
):
    thread = new_thread(other_client)
    async with attached(served.url, thread=thread, watch=True) as (driver, view):
        await asyncio.sleep(0.5)
        other_client.post(f"/threads/{thread}/runs", json=a_run("go and publish", **modes))
        await until(lambda: view.outcome)

    monkeypatch.setenv("COCKPIT_HOME", str(tmp_path / "elsewhere"))
    history = await asyncio.to_thread(reported, "attach", served.url, "--thread", thread, status=3)
    assert outline(report(view, driver.about)) == outline(history)


async def test_a_watched_resume_shows_what_the_paused_child_went_on_to_do(served, other_client):
    thread = new_thread(other_client)
    other_client.post(f"/threads/{thread}/runs/wait", json=a_run("go and publish"))
    resume = {"assistant_id": "lead", "command": {"resume": {"decisions": [{"type": "approve"}]}}}
    async with attached(served.url, thread=thread, watch=True) as (_, view):
        await until(lambda: view.outcome)
        other_client.post(f"/threads/{thread}/runs", json=resume)
        await until(lambda: view.outcome == "success")
    said = ["CHILD about to publish.", "CHILD the tool said: published Tides"]
    assert view.said_by("publisher") == said
    assert [child.status for child in view.children.all] == ["complete", "complete"]


@pytest.mark.parametrize("watch", [True, False])
async def test_a_second_question_of_one_node_replaces_the_first(served, other_client, watch):
    def questions(view):
        return [question.text for question in view.pending.values()]

    thread = new_thread(other_client)
    where = f"/threads/{thread}/runs/wait"
    other_client.post(where, json={"assistant_id": "form", "input": {"count": 0, "until": 0}})
    async with attached(served.url, "form", thread, watch=watch) as (_, view):
        await until(lambda: view.outcome and questions(view) == ["From?"])
        other_client.post(where, json={"assistant_id": "form", "command": {"resume": "3"}})
        if watch:
            await until(lambda: view.outcome and questions(view) == ["Until?"])
    async with attached(served.url, "form", thread) as (_, view):
        assert (view.outcome, questions(view)) == ("interrupted", ["Until?"])


def test_with_no_thread_the_new_runs_of_every_thread_are_followed(served, other_client):
    def run_on(thread, text):
        other_client.post(f"/threads/{thread}/runs/wait", json=a_run(text))

    old = new_thread(other_client)
    run_on(old, "long ago")
    command = [sys.executable, "-m", "agent_cockpit", "attach", served.url, "--watch", "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as watch:
        try:
            assert "Watching" in watch.stderr.readline()
            first = new_thread(other_client)
            second = new_thread(other_client)
            for thread, text in [(first, "one"), (second, "two"), (first, "three")]:
                run_on(thread, text)
                ending = f"[{thread[-8:]}] Run complete"
                next(line for line in watch.stderr if line.startswith(ending))
        finally:
            watch.send_signal(signal.SIGINT)
        reports = json.loads(watch.communicate()[0])["threads"]

    asked = {each["thread"]: texts(each["transcript"], "user") for each in reports}
    assert asked[first] == ["one", "three"]
    assert asked[second] == ["two"]
    assert old not in asked
    assert texts(reported("replay", first)["transcript"], "user") == ["one", "three"]
