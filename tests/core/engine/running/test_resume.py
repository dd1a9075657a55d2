import asyncio

import pytest

from agent_cockpit import Agent, Answer, CockpitError, Limits, Parallel, Python, Sequence, Team
from agent_cockpit.core.events import Answered
from tests.support import (
    Session,
    agent,
    call,
    calling,
    child,
    failing,
    resume,
    run,
    scripted,
    statuses,
    stored,
    task,
    texts,
    until,
)

PAIR = Parallel("pair", [agent("a"), agent("b")])
BRIEF = Sequence("brief", [PAIR, agent("last")])


async def stopped_in(name, team, model, words=1):
    reached, release = model.hold(name, words)
    async with Session(team, model, "t") as session:
        turn = session.start()
        await reached.wait()
        await until(lambda: session.view.children.counts["running"] <= 1)
    await turn
    release.set()
    return session.report


async def test_a_half_streamed_reply_is_replaced_and_nothing_finished_is_repeated():
    model = scripted(a="one two three", b="done", last="end")
    assert texts(child(await stopped_in("a", BRIEF, model), "a")["messages"]) == ["one "]
    report = await resume(BRIEF, model, "t")
    assert [texts(each["messages"]) for each in report["children"]] == [["one two three"], ["done"]]
    assert (texts(report["transcript"]), report["outcome"]) == (["go", "end"], "success")
    assert [len(model.requests[name]) for name in ("a", "b", "last")] == [2, 1, 1]
    marks = [event.mark for event in stored("t")[0] if event.mark]
    assert len(marks) == len(set(marks))


async def test_after_an_outage_failed_calls_are_made_again_and_their_errors_forgotten():
    await run(BRIEF, scripted(a=failing("down", "ha"), b="B", last=failing("down")), thread="t")
    model = scripted(a="A", last="end")
    report = await resume(BRIEF, model, "t")
    assert (statuses(report), list(model.requests)) == (
        [("a", "complete"), ("b", "complete")],
        ["a", "last"],
    )
    await run(BRIEF, model, "two", thread="t")
    assert model.heard("last")[:4] == ["go", "[a] said:\nA", "[b] said:\nB", "end"]


async def test_a_delegate_that_failed_in_an_outage_gives_its_real_result():
    team = agent("lead", delegates=[agent("a")])
    await run(
        team, scripted(lead=[calling(task("a")), failing("down")], a=failing("down")), thread="t"
    )
    model = scripted(lead=["unused", "end"], a="A")
    report = await resume(team, model, "t")
    assert model.heard("lead") == ["go", "", "A"]
    assert texts(report["transcript"], "tool") == ["A"]


async def test_a_call_made_together_with_one_that_fails_is_not_built_on_its_failure():
    paid = []

    def pay() -> str:
        paid.append(1)
        return "paid"

    team = agent("lead", tools=[pay], confirm=["pay"], delegates=[agent("a")])
    broken = scripted(lead=[calling(task("a"), call("pay")), failing("down")], a=failing("down"))
    async with Session(team, broken, "t", attended=True) as session:
        turn = session.start()
        await until(lambda: session.has_tool_result)
        session.driver.answer((await session.questions(1))["lead"], Answer(approve=True))
        await turn
    model = scripted(lead=["unused", "end"], a="A")
    await resume(team, model, "t")
    assert (model.heard("lead"), paid) == (["go", "", "A", "paid"], [1])


async def test_a_step_begun_before_a_failure_is_not_built_on_it():
    begun = asyncio.Event()
    failed = asyncio.Event()
    runs = []

    async def slow():
        runs.append(1)
        begun.set()
        await failed.wait()

    async def lead(ctx):
        step = asyncio.ensure_future(ctx.step(slow))
        await begun.wait()
        await ctx.run("a")
        failed.set()
        await step
        await ctx.run("last")

    team = Python("lead", lead, agents=[agent("a"), agent("last")])
    await run(team, scripted(a=failing("down"), last=failing("down")), thread="t")
    model = scripted()
    await resume(team, model, "t")
    assert (list(model.requests), runs) == (["a", "last"], [1])


async def test_a_failure_that_finished_work_was_built_on_stands():
    team = Sequence("s", [BRIEF, agent("final")])
    await run(team, scripted(a=failing("down"), final=failing("down")), thread="t")
    model = scripted()
    report = await resume(team, model, "t")
    assert (list(model.requests), statuses(report)[0]) == (["final"], ("a", "failed"))


@pytest.mark.parametrize("then", ["approve", "deny", "edit", "repeatable"])
async def test_a_tool_that_was_cut_off_is_not_run_again_unasked(then):
    runs = []
    started = asyncio.Event()

    async def pay() -> str:
        runs.append(1)
        started.set()
        await asyncio.sleep(100 if len(runs) == 1 else 0)
        return "paid"

    team = agent("a", tools=[pay], repeatable=["pay"] if then == "repeatable" else [])
    model = scripted(a=[calling(call("pay")), "end"])
    async with Session(team, model, "t") as session:
        turn = session.start()
        await started.wait()
    await turn
    report = await resume(team, model, "t")
    if then != "repeatable":
        (question,) = report["pending"]
        assert (len(runs), "pay was cut off" in question["question"]) == (1, True)
        answer = Answer(approve=then != "deny", args={"sum": 2} if then == "edit" else None)
        report = await resume(team, model, "t", {question["id"]: answer})
    told = {"deny": "chose not to run it again", "edit": "asks for it with: {'sum': 2}"}
    assert (report["outcome"], len(runs)) == ("success", 1 if then in told else 2)
    assert told.get(then, "paid") in model.heard("a")[-1]
    said = [event.answer for event in stored("t")[0] if isinstance(event, Answered)]
    assert any(words.startswith("approved") for words in said) == (then == "approve")


async def test_a_custom_agent_gets_its_recorded_steps_back():
    dice = iter(range(100))

    async def gambler(ctx):
        ctx.say(f"rolled {await ctx.step(lambda: next(dice))}")
        await ctx.run("a")

    team = Python("gambler", gambler, agents=[agent("a")])
    model = scripted(a="one two")
    await stopped_in("a", team, model)
    assert texts((await resume(team, model, "t"))["transcript"]) == ["go", "rolled 0", "one two"]
    assert next(dice) == 1


@pytest.mark.parametrize(
    ("arms", "said"),
    [
        ([Agent("a", "Changed."), agent("b")], "brief › pair › a, step 1: its instruction changed"),
        ([agent("a", tools=["read_file"]), agent("b")], "a, step 1: its tools changed"),
        ([agent("a"), agent("renamed")], "brief › pair › b, step 1: the team never comes to it"),
        ([agent("a")], "b, step 1: the team never comes to it"),
    ],
)
async def test_a_team_that_no_longer_fits_says_where_and_changes_nothing(arms, said):
    await stopped_in("last", BRIEF, scripted(last="one two"))
    before = stored("t")
    model = scripted()
    with pytest.raises(CockpitError, match=said):
        await resume(Sequence("brief", [Parallel("pair", arms), agent("last")]), model, "t")
    assert (stored("t"), model.requests) == (before, {})


async def test_an_agent_that_has_not_finished_a_step_may_be_changed():
    await stopped_in("last", BRIEF, scripted(last="one two"))
    model = scripted()
    await resume(Sequence("brief", [PAIR, Agent("last", "Better.")]), model, "t")
    assert model.requests["last"][0].instruction == "Better."


async def test_a_run_stops_at_its_token_limit_and_goes_on_when_that_is_raised():
    team = Sequence("s", [agent("a"), agent("b")])
    model = scripted(a="word " * 50)
    report = await run(Team(team, limits=Limits(tokens=20)), model, thread="t")
    assert "'b' was stopped: the run has used 54 tokens" in report["error"]
    assert (await resume(Team(team, limits=Limits(tokens=30)), model, "t"))["outcome"] == "error"
    assert (await resume(team, model, "t"))["outcome"] == "success"
    assert len(model.requests["a"]) == 1
