"""Streaming, failure, limits and stopping."""

import pytest

from agent_cockpit import Limits, Parallel, Sequence, Team
from tests.support import (
    Session,
    agent,
    call,
    calling,
    child,
    failing,
    run,
    scripted,
    statuses,
    task,
    texts,
    until,
)

PAIR = Parallel("pair", [agent("a"), agent("b")])


async def test_every_child_streams_live_at_any_depth_and_none_into_the_transcript():
    model = scripted(lead=[calling(task("pair")), "end"], a="one two three", b="four five six")
    holds = [model.hold("a", words=2), model.hold("b", words=1)]
    async with Session(agent("lead", delegates=[PAIR]), model) as session:
        turn = session.start()
        for reached, _ in holds:
            await reached.wait()
        report = session.report
        assert texts(child(report, "a")["messages"]) == ["one two "]
        assert texts(child(report, "b")["messages"]) == ["four "]
        assert texts(report["transcript"]) == ["go", ""]
        holds[0][1].set()
        await until(lambda: ("a", "complete") in statuses(session.report))
        assert statuses(session.report) == [
            ("pair", "running"),
            ("a", "complete"),
            ("b", "running"),
        ]
        holds[1][1].set()
        await turn


async def test_kinds_nest_in_each_other_sixty_deep():
    team = agent("leaf")
    replies = {"leaf": "the bottom"}
    for level in range(20):
        inner = Sequence(f"s{level}", [Parallel(f"p{level}", [team])])
        team = agent(f"d{level}", delegates=[inner])
        replies[team.name] = [calling(task(inner.name)), "up"]
    report = await run(team, scripted(**replies))
    assert (report["outcome"], child(report, "leaf")["depth"]) == ("success", 40)


async def test_a_failed_arm_is_shown_and_reported_while_its_sibling_goes_on():
    model = scripted(a=failing("no quota", "half a"), b="finding b")
    model.delays["b"] = 300
    report = await run(Sequence("s", [PAIR, agent("last")]), model)
    assert (report["outcome"], statuses(report)) == (
        "success",
        [("a", "failed"), ("b", "complete")],
    )
    assert child(report, "a")["error"] == "no quota"
    assert texts(child(report, "a")["messages"]) == ["half a"]
    assert model.heard("last") == ["go", "[a] failed:\nno quota", "[b] said:\nfinding b"]


async def test_a_failed_delegate_is_an_error_result_and_results_keep_call_order():
    model = scripted(lead=[calling(task("b"), task("a")), "end"], a=failing("boom"), b="fine")
    model.delays["b"] = 300
    report = await run(agent("lead", delegates=[agent("a"), agent("b")]), model)
    assert model.heard("lead")[2:] == ["fine", "Error: a failed: boom"]
    assert sorted(statuses(report)) == [("a", "failed"), ("b", "complete")]
    calls = {
        each["args"]["subagent_type"]: each["id"] for each in report["transcript"][1]["tool_calls"]
    }
    assert {each["name"]: each["tool_call_id"] for each in report["children"]} == calls


async def test_a_sequence_stops_at_a_failed_step_and_the_run_names_it():
    model = scripted(first=failing("boom"))
    report = await run(Sequence("s", [agent("first"), agent("second")]), model)
    assert (report["outcome"], report["error"]) == ("error", "first: boom")
    assert "second" not in model.requests


async def test_calls_past_the_limit_are_queued():
    model = scripted()
    reached, release = model.hold("a")
    async with Session(Team(PAIR, limits=Limits(model_calls=1)), model) as session:
        turn = session.start()
        await reached.wait()
        assert statuses(session.report) == [("a", "running"), ("b", "queued")]
        release.set()
        await turn
    assert statuses(session.report) == [("a", "complete"), ("b", "complete")]


async def test_a_waiting_parent_holds_no_model_slot():
    team = Team(agent("lead", delegates=[PAIR]), limits=Limits(model_calls=1))
    report = await run(team, scripted(lead=[calling(task("pair")), "end"]))
    assert report["outcome"] == "success"


async def test_an_agent_that_never_answers_stops_at_the_step_limit():
    model = scripted(a=calling(call("missing")))
    report = await run(Team(agent("a"), limits=Limits(steps=3)), model)
    assert len(model.requests["a"]) == 3
    assert "'a' made 3 model calls without answering" in report["error"]


@pytest.mark.parametrize("limit", ["depth", "children"])
async def test_an_agent_that_delegates_to_itself_stops_at_a_limit_that_names_it(limit):
    team = Team(agent("a", delegates=["a"]), limits=Limits(**{limit: 3}))
    report = await run(team, scripted(a=[calling(task("a")), "end"]))
    assert len(report["children"]) == 3
    (refusal,) = texts(report["children"][-1]["messages"], "tool")
    assert "'a' was not started" in refusal
    assert f"limits.{limit}" in refusal


async def test_a_wrong_delegate_name_is_told_to_the_model():
    model = scripted(lead=[calling(task("helpr"), task("helper", " ")), "end"])
    report = await run(agent("lead", delegates=[agent("helper")]), model)
    assert "Did you mean 'helper'?" in model.heard("lead")[2]
    assert "description must be text" in model.heard("lead")[3]
    assert report["children"] == []


async def test_stopping_cancels_every_child_keeps_partial_work_and_lets_the_thread_go_on():
    model = scripted(lead=[calling(task("a")), "end"], a="one two three")
    reached, _ = model.hold("a", words=1)
    async with Session(agent("lead", delegates=[agent("a")]), model) as session:
        turn = session.start()
        await reached.wait()
        assert "still going" in session.driver.refusal("send")
        session.driver.stop()
        await turn
        report = session.report
        assert (report["outcome"], statuses(report)) == ("aborted", [("a", "cancelled")])
        assert texts(child(report, "a")["messages"], "assistant") == ["one "]
        await session.driver.send("again")
    assert model.heard("lead")[2:] == ["This call was cut off before it gave a result.", "again"]


async def test_a_hidden_agent_is_out_of_the_transcript_but_not_out_of_the_history():
    model = scripted(router="route: tides", answer="The Moon.")
    team = Sequence("s", [agent("router", hidden=True), Parallel("p", ["router"]), agent("answer")])
    report = await run(team, model)
    assert texts(report["transcript"]) == ["go", "The Moon."]
    assert texts(child(report, "router")["messages"]) == ["route: tides"]
    assert "[router] said:\nroute: tides" in model.heard("answer")
