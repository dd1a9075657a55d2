"""The Python API, `cockpit stop` and SIGTERM, on real workers."""

import asyncio
from pathlib import Path

import pytest

from agent_cockpit import Answer, Runner, load_team
from agent_cockpit.core.formats.json import parse_json
from agent_cockpit.core.store.codec import to_json
from agent_cockpit.core.workers.news import (
    NoAnswer,
    Overflow,
    job_outcome_from_json,
    job_outcome_to_json,
)
from tests.support import cockpit, reported, texts, until
from tests.workers.cluster import workers
from tests.workers.test_processes import FINDING, effects, write_team

pytestmark = [pytest.mark.workers, pytest.mark.usefixtures("folder")]


async def test_python_streams_answers_allows_and_stops_runs_on_workers(url):
    write_team(1)
    Path("notes.txt").write_text("High water at six.")
    on = ("--workers", url)
    with workers(url, "a"):
        async with Runner(load_team("team.yaml"), workers=url) as runner:
            first = runner.stream("go", thread="t", state={"port": "Fundy"}, files=["notes.txt"])
            events = [event async for event in first]
            assert FINDING in "".join(each.text for each in events if each.kind == "text")
            (question,) = [each for each in events if each.kind == "question"]
            assert events[-1].outcome == "interrupted"
            assert reported("threads", *on)[0]["outcome"] == "waiting"
            report = await runner.resume("t", {question.id: Answer()})
            assert (report["output"], report["state"]["port"]) == ("Merged.", "Fundy")
            assert report["transcript"][0]["attachments"][0]["name"] == "notes.txt"

            assert (await runner.run("go", allow=["publish"]))["outcome"] == "success"
            assert (await runner.run("go", thread="later"))["outcome"] == "interrupted"
            assert (await runner.resume("later", allow=["publish"]))["outcome"] == "success"
            assert len(effects("publish")) == 3

            events = runner.stream("go", thread="left")
            await anext(events)
            await events.aclose()
            assert reported("replay", "left", *on)["error"] == "The run was stopped."


async def test_stop_ends_a_run_from_another_terminal(url):
    write_team(1, "slow", publishes=False)
    Path("gate").touch()
    with workers(url, "a"):
        running = asyncio.create_task(
            Runner(load_team("team.yaml"), workers=url).run("go", thread="t")
        )
        await until(lambda: effects("slow"))
        done = await asyncio.to_thread(cockpit, "stop", "t", "--workers", url)
        assert (done.returncode, (await running)["outcome"]) == (0, "aborted")
        assert "has no run going" in cockpit("stop", "t", "--workers", url).stderr


async def test_on_sigterm_a_worker_finishes_its_tool_and_another_does_the_rest(url):
    write_team(1, "slow", publishes=False)
    Path("gate").touch()
    with workers(url, "a") as leaving:
        running = asyncio.create_task(Runner(load_team("team.yaml"), workers=url).run("go"))
        await until(lambda: effects("slow"))
        leaving["a"].terminate()
        with workers(url, "b"):
            assert leaving["a"].poll() is None
            Path("gate").unlink()
            report = await running
            assert leaving["a"].wait() == 0
    (scout,) = [child for child in report["children"] if child["name"] == "scout"]
    assert (report["outcome"], texts(scout["messages"], "tool")) == ("success", ["waited"])
    assert (len(effects("slow")), scout["worker"]) == (1, "b")


@pytest.mark.parametrize(
    "outcome", [Overflow("long", 8192), Overflow("long", None), NoAnswer("gone", None)]
)
def test_a_model_call_s_failure_keeps_its_kind_between_workers(outcome):
    assert job_outcome_from_json(parse_json(to_json(job_outcome_to_json(outcome)))) == outcome
