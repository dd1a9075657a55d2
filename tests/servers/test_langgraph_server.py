import asyncio
from contextlib import suppress

import httpx
import pytest

from tests.servers.attached import FINDING, ON_LANGGRAPH, Proxy, a_run, attached, new_thread
from tests.support import child, cockpit, reported, texts, until

pytestmark = [pytest.mark.real_server, ON_LANGGRAPH]


async def test_a_connection_cut_in_a_child_is_rejoined_with_no_gap_or_repeat(served):
    served.gate.touch()
    async with Proxy(served.url) as proxy, attached(proxy.url) as (driver, view):
        turn = asyncio.create_task(driver.send("go"))
        await until(view.is_held)
        (reply,) = view.children.all[0].transcript.streaming
        streamed = []
        view.after_delta = lambda: streamed.append(str(reply.text))
        proxy.cut()
        served.gate.unlink()
        await turn
    assert view.outcome == "success"
    assert FINDING in streamed
    assert all(FINDING.startswith(text) for text in streamed)


async def test_a_run_that_cockpit_left_is_taken_up_again(served):
    served.gate.touch()
    async with attached(served.url) as (driver, view):
        turn = asyncio.create_task(driver.send("go"))
        await until(view.is_held)
    await asyncio.wait([turn])
    async with attached(served.url, thread=driver.about.thread) as (driver, view):
        served.gate.unlink()
        await driver.wait()
    assert (view.outcome, view.said_by("research")) == ("success", [FINDING])
    assert [child.status for child in view.children.all] == ["complete"]


def test_a_fork_in_the_checkpoints_is_a_branch_of_the_tree(served, other_client):
    thread = f"/threads/{other_client.post('/threads', json={}).json()['thread_id']}"
    other_client.post(f"{thread}/runs/wait", json=a_run("go"))
    fork_at = other_client.get(f"{thread}/state").json()["checkpoint"]["checkpoint_id"]
    other_client.post(f"{thread}/runs/wait", json=a_run("go left"))
    other_client.post(f"{thread}/runs/wait", json=a_run("go right", checkpoint_id=fork_at))

    opened = reported("attach", served.url, "--thread", thread.removeprefix("/threads/"))
    assert texts(opened["transcript"], "user") == ["go", "go right"]
    assert texts(child(opened, "earlier fork")["messages"], "user") == ["go left"]


def test_an_unknown_thread_or_agent_is_named(served):
    missing = cockpit("attach", served.url, "--thread", "00000000-0000-4000-8000-000000000000")
    assert (missing.returncode, "404" in missing.stderr) == (2, True)
    assert "Did you mean 'lead'?" in cockpit("attach", served.url, "go", "--agent", "leed").stderr


def test_a_thread_with_more_than_a_page_of_checkpoints_opens_whole(served, other_client):
    thread = new_thread(other_client)
    run = {
        "assistant_id": "counter",
        "input": {"count": 0, "until": 110},
        "config": {"recursion_limit": 200},
    }
    other_client.post(f"/threads/{thread}/runs/wait", json=run)

    opened = reported("attach", served.url, "--thread", thread)
    assert opened["state"]["count"] == 110
    assert len(opened["visits"]) == 110


def test_threads_are_listed_past_the_first_page(served, other_client):
    about = {"metadata": {"graph_id": "counter"}}
    made = {other_client.post("/threads", json=about).json()["thread_id"] for _ in range(105)}
    assert made <= {thread["id"] for thread in reported("attach", served.url)["threads"]}


def test_exact_requests_are_asked_for_unless_the_user_says_no(served, other_client):
    attach = "attach", served.url, "--agent", "lead", "go"
    requests = reported(*attach)["requests"]
    assert any("Research." in request["instruction"] for request in requests)

    without = reported(*attach, "--no-requests")
    assert without["requests"] == []
    (run,) = other_client.get(f"/threads/{without['thread']}/runs").json()
    assert "events" not in run["kwargs"]["stream_mode"]


def test_a_reply_of_the_v2_protocol_is_read_whole(served, other_client, tmp_path):
    thread = new_thread(other_client)
    start = {"id": 1, "method": "run.start", "params": a_run("go")}
    run_id = other_client.post(f"/threads/{thread}/commands", json=start).json()["result"]["run_id"]
    other_client.get(f"/threads/{thread}/runs/{run_id}/join")
    channels = {"channels": ["values", "messages", "tools", "lifecycle"]}
    where = f"/threads/{thread}/stream/events"
    with (
        (tmp_path / "v2.sse").open("wb") as saved,
        suppress(httpx.ReadTimeout),  # The stream stays open after the run.
        other_client.stream("POST", where, json=channels, timeout=2) as stream,
    ):
        saved.writelines(stream.iter_bytes())

    replayed = reported("replay", tmp_path / "v2.sse")
    assert replayed["outcome"] == "success"
    assert texts(replayed["transcript"], "assistant") == ["Delegating.", "Finished turn 1."]
    (research,) = replayed["children"]
    assert texts(research["messages"], "assistant") == [FINDING]
