"""Teams on a real model, which llama.cpp serves. Run by `make test-model`."""

import json
from typing import Literal

import pytest
from pydantic import BaseModel

from agent_cockpit import Agent, Answer, Graph, Team, resume, run
from tests.support import child, cockpit, statuses, texts

pytestmark = pytest.mark.real_model

TEAM = """\
root: brief
agents:
  brief: {sequence: [research, summarizer]}
  research: {parallel: [astronomer, sailor]}
  astronomer: {instruction: You are an astronomer. Answer in one sentence about the Moon.}
  sailor: {instruction: You are a sailor. Answer in one sentence about harbours.}
  summarizer: {instruction: Summarize what the others said in one sentence.}
"""


def tide_range(port: str) -> str:
    """The spring tidal range at a port."""
    return {"bristol": "12.3 metres", "dover": "5.9 metres"}.get(port.strip().lower(), "unknown")


def log_of(sea):
    return "".join(f"Day {day}: {sea} sea.\n" for day in range(100, 155))


def test_the_summarizers_real_request_holds_both_findings(relay, tmp_path):
    (tmp_path / "team.yaml").write_text(TEAM)
    flags = "--model", "openai:smol", "--base-url", relay.url, "--json"
    done = cockpit("run", tmp_path / "team.yaml", "What causes the tides?", *flags)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert statuses(report) == [("astronomer", "complete"), ("sailor", "complete")]

    system, _, *heard = relay.requests[-1]["messages"]
    findings = {
        name: texts(child(report, name)["messages"])[0] for name in ("astronomer", "sailor")
    }
    assert system["content"].startswith("Summarize")
    assert all(finding.strip() for finding in findings.values())
    assert [m["content"] for m in heard] == [f"[{n}] said:\n{f}" for n, f in findings.items()]
    assert [m["author"] for m in report["transcript"]] == ["user", "summarizer"]
    assert report["transcript"][-1]["text"].strip()
    assert report["usage"]["output_tokens"] > 0


async def test_a_typed_answer_from_a_real_model_picks_a_route(smol):
    class Triage(BaseModel):
        route: Literal["sea", "sky"]

    triage = Agent("triage", "Choose a subject.", output="choice", output_type=Triage)
    routes = {name: Agent(name, "Answer in one sentence.") for name in ("sea", "sky")}
    team = Graph("flow", [["START", triage, routes]])
    report = await run(Team(team, model=smol), "What causes the tides?")
    assert report["outcome"] == "success", report["error"]
    assert report["transcript"][-1]["author"] == report["state"]["choice"]["route"]


async def test_a_delegate_calls_its_tool_and_the_lead_gives_the_result(smol):
    tides = Agent(
        "tides", "Call a function.", description="Knows tidal ranges.", tools=[tide_range]
    )
    lead = Agent("lead", "Call a function.", delegates=[tides])
    report = await run(Team(lead, model=smol), "What is the tidal range at Dover?")
    assert report["outcome"] == "success", report["error"]
    assert "5.9 metres" in texts(child(report, "tides")["messages"])
    assert "5.9" in report["transcript"][-1]["text"]


async def test_a_real_call_waits_for_its_approval_and_then_runs_once(smol):
    booked = []

    def book_berth(port: str) -> str:
        """Book a berth at a port."""
        booked.append(port.strip())
        return "Booked berth 17"

    clerk = Agent("clerk", "Call a function.", tools=[book_berth], confirm=["book_berth"])
    team = Team(clerk, model=smol)
    paused = await run(team, "Book a berth at Dover.", thread="berth")
    assert paused["outcome"] == "interrupted", paused["error"]
    assert booked == []

    report = await resume(team, "berth", {paused["pending"][0]["id"]: Answer()})
    assert report["outcome"] == "success", report["error"]
    assert booked == ["Dover"]
    assert "17" in report["transcript"][-1]["text"]


async def test_a_typed_answer_holds_the_number_that_the_model_was_told(smol):
    class Tide(BaseModel):
        metres: float

    extract = Agent("extract", "Give the range.", output="tide", output_type=Tide)
    report = await run(Team(extract, model=smol), "The tidal range at Bristol is 12.3 metres.")
    assert report["state"] == {"tide": {"metres": 12.3}}, report["error"]


async def test_a_thread_outlives_a_real_overflow_of_the_context(smol, relay):
    # Each log fills over half of the context, and the team does not say how large that is.
    logs = [log_of("calm"), log_of("rough")]
    team = Team(Agent("keeper", "Say in one sentence how the sea was."), model=smol)
    for log in logs:
        report = await run(team, log, thread="logs")
        assert report["outcome"] == "success", report["error"]
    assert relay.statuses[:2] == [200, 400]
    assert "Summary of the earlier conversation" in str(relay.requests[-1])
    assert relay.requests[-1]["messages"][-1]["content"].endswith(logs[1])
    assert report["transcript"][-1]["author"] == "keeper"
    assert set(logs) <= set(texts(report["transcript"]))


def test_a_model_without_sight_says_that_it_cannot_take_an_image(relay, tmp_path):
    (tmp_path / "team.yaml").write_text("root: a\nagents: {a: {instruction: Describe it.}}")
    (tmp_path / "chart.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(32))
    flags = "--model", "llamacpp:smol", "--base-url", relay.url, "--json"
    done = cockpit("run", tmp_path / "team.yaml", "Look.", "--file", tmp_path / "chart.png", *flags)
    assert "smol cannot take the attached chart.png" in json.loads(done.stdout)["error"]
    assert len(relay.requests) == 1
