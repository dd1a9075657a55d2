import asyncio
import subprocess
from pathlib import Path

import httpx
import pytest

import agent_cockpit
from tests.servers.attached import FINDING, Proxy, attached
from tests.servers.conftest import ENVS, HERE, SCRIPTED, environment
from tests.support import child, cockpit, reported, texts, until

pytestmark = [pytest.mark.real_server, pytest.mark.parametrize("served", ["langgraph"], True)]


@pytest.fixture
def other_client(served):
    with httpx.Client(base_url=served.url, trust_env=False, timeout=60) as client:
        yield client


def a_run(text, **options):
    return {"assistant_id": "lead", "input": {"messages": [["user", text]]}, **options}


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


async def test_watching_shows_the_runs_that_another_client_starts(served, other_client):
    thread = other_client.post("/threads", json={}).json()["thread_id"]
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


def test_a_fork_in_the_checkpoints_is_a_branch_of_the_tree(served, other_client):
    thread = f"/threads/{other_client.post('/threads', json={}).json()['thread_id']}"
    other_client.post(f"{thread}/runs/wait", json=a_run("go"))
    fork_at = other_client.get(f"{thread}/state").json()["checkpoint_id"]
    other_client.post(f"{thread}/runs/wait", json=a_run("go left"))
    other_client.post(f"{thread}/runs/wait", json=a_run("go right", checkpoint_id=fork_at))

    opened = reported("attach", served.url, "--thread", thread.removeprefix("/threads/"))
    assert texts(opened["transcript"], "user") == ["go", "go right"]
    assert texts(child(opened, "earlier fork")["messages"], "user") == ["go left"]


def test_an_unknown_thread_or_agent_is_named(served):
    missing = cockpit("attach", served.url, "--thread", "00000000-0000-4000-8000-000000000000")
    assert (missing.returncode, "404" in missing.stderr) == (2, True)
    assert "Did you mean 'lead'?" in cockpit("attach", served.url, "go", "--agent", "leed").stderr


def test_a_graph_in_the_users_process_is_recorded_with_one_line(served, tmp_path):
    package = Path(agent_cockpit.__file__).parent.parent
    settings = environment(tmp_path) | {"PYTHONPATH": f"{SCRIPTED}:{package}"}
    command = [ENVS / "langgraph/bin/python", HERE / "langgraph/in_process.py", tmp_path / "run"]
    subprocess.run(command, env=settings, check=True)

    replayed = reported("replay", tmp_path / "run")
    assert replayed["outcome"] == "success"
    assert child(replayed, "research")["attribution"] == "exact"
    assert texts(child(replayed, "research")["messages"], "assistant") == [FINDING]
