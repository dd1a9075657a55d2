"""What the user did in the origin happens in the fork too, and races end as they did."""

import asyncio

import pytest

from agent_cockpit import Answer, Parallel, Python, Sequence
from agent_cockpit.core.address import parse_address
from agent_cockpit.core.store.fork import Edit, Redo
from tests.core.engine.forking.forks import ForkSession, calls_made, forked, id_of
from tests.support import (
    Session,
    agent,
    ask,
    call,
    calling,
    child,
    noting_writes,
    resume,
    rewound,
    run,
    scripted,
    statuses,
    texts,
    until,
)

ARMS = Sequence("all", [Parallel("arms", [agent("a"), agent("b")]), agent("last")])


async def interfered_with(team, model, held, interfere, *later):
    """The report of a run in which the user acts while this agent is in mid-reply."""
    reached, release = model.hold(held)
    async with Session(team, model, attended=True) as session:
        running = session.start()
        await reached.wait()
        await interfere(session)
        release.set()
        await running
        for prompt in later:
            await session.driver.send(prompt)
    return session.report


async def test_steering_is_delivered_at_the_same_step_and_can_be_edited():
    async def steer(session):
        session.driver.steer("Shorter.", session.branch("a"))

    model = scripted(a=["Long.", "Short."])
    origin = await interfered_with(ARMS, model, "a", steer)
    report = await forked(ARMS, model, origin)
    assert texts(child(report, "a")["messages"]) == ["Long.", "Shorter.", "Short."]
    assert calls_made(model) == {}
    await forked(ARMS, model, origin, Edit(id_of(origin, "Shorter."), "Longer."))
    assert model.heard("a")[-1] == "Longer."


async def test_a_stopped_child_is_stopped_again():
    async def stop(session):
        session.driver.stop(session.branch("a"))
        await until(lambda: ("a", "cancelled") in statuses(session.report))

    model = scripted()
    origin = await interfered_with(ARMS, model, "a", stop)
    report = await forked(ARMS, model, origin)
    assert sorted(statuses(report)) == sorted(statuses(origin))
    assert calls_made(model) == {}


async def test_only_the_last_attempt_of_a_retried_child_counts():
    async def retry(session):
        await until(lambda: session.driver.refusal("stop", session.branch("a")))
        session.driver.retry(session.branch("a"))

    model = scripted(a="From a.")
    origin = await interfered_with(ARMS, model, "b", retry)
    dead, living = child(origin, "a")["messages"]
    report = await forked(ARMS, model, origin)
    assert [message["id"] for message in child(report, "a")["messages"]] == [living["id"]]
    assert calls_made(model) == {}
    with pytest.raises(Exception, match="attempt that was retried"):
        await forked(ARMS, model, origin, Redo(dead["id"]))


@pytest.mark.parametrize("offline", [False, True])
async def test_a_run_that_was_stopped_for_a_new_message_stops_at_the_same_place(offline):
    async def stop(session):
        await until(lambda: ("a", "complete") in statuses(session.report))
        session.driver.stop()
        await until(lambda: not session.view.running)

    model = scripted(a=["First.", "Second."])
    origin = await interfered_with(ARMS, model, "b", stop, "again")
    report = await forked(ARMS, model, origin, offline=offline)
    assert texts(child(report, "a")["messages"]) == ["First.", "Second."]
    assert report["outcome"] == "success"
    assert calls_made(model) == {}


async def test_a_question_that_was_left_for_a_new_message_is_not_asked_and_an_answer_is_reused():
    team = agent("boss", tools=["ask_user"])
    asking = calling(call("ask_user", question="Which?"))
    model = scripted(boss=[asking, asking, "Done."])
    paused = await run(team, model, "one", "two")
    answer = {paused["pending"][0]["id"]: Answer(text="That.")}
    origin = await resume(team, model, paused["thread"], answer)
    report = await forked(team, model, origin)
    assert texts(report["transcript"]) == texts(origin["transcript"])
    assert calls_made(model) == {}
    asked = await forked(team, model, origin, Redo(id_of(origin, "That.")))
    assert asked["outcome"] == "interrupted"


async def test_messages_to_a_retained_agent_are_sent_again():
    team = agent("boss", retains=[agent("chat")])
    model = scripted(boss=[calling(ask("chat", "x")), "Done."], chat=["One.", "Two.", "Three."])

    async def cut_in(session):
        await session.driver.send("Meanwhile.", parse_address("chat:x"))

    name = (await interfered_with(team, model, "chat", cut_in))["thread"]
    async with Session(team, model, name) as session:
        await session.driver.send("Later.", parse_address("chat:x"))
    origin = session.report
    report = await forked(team, model, origin)
    assert report["children"][0]["messages"] == origin["children"][0]["messages"]
    assert calls_made(model) == {}
    await forked(team, model, origin, Edit(id_of(origin, "Later."), "Sooner."))
    assert [model.heard("chat")[-1], calls_made(model)] == ["Sooner.", {"chat": 1}]


@pytest.mark.parametrize("held", ["a", "b"])
async def test_agents_that_raced_on_one_branch_end_in_the_same_order(held):
    async def both(ctx):
        await asyncio.gather(ctx.run("a"), ctx.run("b"))
        return await ctx.run("last")

    async def let_the_other_win(session):
        await until(lambda: any(each["text"][:1] == "F" for each in session.report["transcript"]))
        await until(lambda: sum(visit.status == "complete" for visit in session.view.visits.all))

    team = Python("both", both, agents=[agent("a"), agent("b"), agent("last")])
    model = scripted(a="From a.", b="From b.")
    origin = await interfered_with(team, model, held, let_the_other_win)
    assert (await forked(team, model, origin))["outcome"] == "success"
    assert calls_made(model) == {}


async def test_a_fork_that_is_cut_off_after_any_write_resumes_to_the_same_end():
    model = scripted(a=["A one.", "A two."], last=["Last one.", "Last two."])
    origin = await run(ARMS, model, "one", "two")
    edit = Edit(id_of(origin, "two"), "three")
    with noting_writes() as writes:
        async with ForkSession(ARMS, model, origin["thread"], edit) as unbroken:
            await unbroken.opening()
    for cut in range(1, len(writes)):
        rewound(writes[:cut], f"cut{cut}", "all")
        model.requests.clear()
        report = await resume(ARMS, model, f"cut{cut}")
        assert texts(report["transcript"]) == ["one", "Last one.", "three", "Last two."]
        assert all("three" in model.heard(name) for name in calls_made(model))
        assert report["fork"] == unbroken.report["fork"]
