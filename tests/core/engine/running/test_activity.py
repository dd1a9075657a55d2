"""A run pauses, or is refused, when no agent can move, and not because it has been quiet."""

import asyncio

import pytest

from agent_cockpit import Answer, CockpitError, Parallel, Python, Sequence
from agent_cockpit.core.engine import run_loop
from tests.support import agent, failing, resume, run, scripted, stored, texts

NAP = 0.35


@pytest.fixture(autouse=True)
def endless_patience(monkeypatch):
    """So that no test passes by waiting."""
    monkeypatch.setattr(run_loop, "PATIENCE_BEFORE_PAUSING", 3600)
    monkeypatch.setattr(run_loop, "PATIENCE_BEFORE_REFUSING", 3600)


@pytest.fixture
def no_patience(endless_patience, monkeypatch):
    monkeypatch.setattr(run_loop, "PATIENCE_BEFORE_PAUSING", 0.05)
    monkeypatch.setattr(run_loop, "PATIENCE_BEFORE_REFUSING", 0.05)


def custom(function):
    return Python("custom", function, agents=[agent("a"), agent("b"), agent("c")])


async def between_steps(ctx):
    await ctx.run("a")
    await asyncio.sleep(NAP)
    await ctx.run("b")


async def in_a_helper_task(ctx):
    async def later():
        await asyncio.sleep(NAP)
        await ctx.run("b", brief="Later.")

    await asyncio.gather(ctx.run("a", brief="Now."), later())


async def on_a_signal(ctx):
    signal = asyncio.Event()
    asyncio.get_running_loop().call_later(NAP, signal.set)
    await signal.wait()
    await ctx.run("b")


async def asks(ctx):
    return await ctx.ask("Go on?")


@pytest.mark.parametrize("sleeps", [between_steps, in_a_helper_task, on_a_signal])
async def test_a_run_pauses_only_after_an_arm_that_sleeps_and_resumes_through_that_sleep(sleeps):
    team = Parallel("p", [custom(sleeps), Python("asks", asks)])
    model = scripted()
    report = await run(team, model, thread="t")
    assert report["outcome"] == "interrupted"
    assert "b" in model.requests

    later = scripted()
    answers = {report["pending"][0]["id"]: Answer(text="yes")}
    assert (await resume(team, later, "t", answers))["outcome"] == "success"
    assert later.requests == {}


async def by_gather(*work):
    await asyncio.gather(asyncio.gather(*work))


async def by_task_group(*work):
    async with asyncio.TaskGroup() as group:
        for each in work:
            group.create_task(each)


async def by_wait(*work):
    await asyncio.wait([asyncio.create_task(each) for each in work])


async def by_wait_for(*work):
    await asyncio.wait_for(asyncio.gather(*work), 3600)


async def by_semaphore(*work):
    semaphore = asyncio.Semaphore(1)

    async def in_turn(each):
        try:
            async with semaphore:
                await each
        finally:
            each.close()

    await asyncio.gather(*map(in_turn, work))


@pytest.mark.parametrize("joined", [by_gather, by_task_group, by_wait, by_wait_for, by_semaphore])
async def test_an_agent_that_only_waits_for_its_own_questions_pauses_the_run(joined):
    async def asks_twice(ctx):
        await joined(ctx.ask("One?"), ctx.ask("Two?"))

    assert (await run(custom(asks_twice), scripted()))["outcome"] == "interrupted"


async def ends_early(ctx):
    await ctx.run("a")
    await asyncio.sleep(0.01)


async def runs_another(ctx):
    await ends_early(ctx)
    await asyncio.gather(ctx.run("c"), ctx.run("c", brief="New."))


async def polls(ctx):
    await ctx.run("a")
    while True:
        await asyncio.sleep(0)


async def chatters(ctx):
    await ctx.run("a")
    while True:
        ctx.say("Still here.")
        await asyncio.sleep(0.005)


async def waits_for_ever(ctx):
    await ctx.run("a")
    await asyncio.Event().wait()


async def require_refusal_of(changed):
    async def original(ctx):
        await ctx.run("a")
        await ctx.run("b")

    last = agent("last")
    await run(Sequence("s", [custom(original), last]), scripted(last=failing("down")), thread="t")
    before = stored("t")
    model = scripted()
    with pytest.raises(CockpitError, match="custom › b, step 1: the team never comes to it"):
        await resume(Sequence("s", [custom(changed), last]), model, "t")
    assert stored("t") == before
    assert model.requests == {}


@pytest.mark.parametrize("changed", [ends_early, runs_another])
async def test_a_changed_team_that_sleeps_is_refused_and_changes_nothing(changed):
    await require_refusal_of(changed)


@pytest.mark.parametrize("changed", [polls, chatters, waits_for_ever])
async def test_a_changed_team_that_would_wait_for_ever_is_refused_too(changed, no_patience):
    await require_refusal_of(changed)


async def test_an_unchanged_team_is_given_the_time_that_it_first_took(no_patience):
    team = Sequence("s", [custom(between_steps), agent("last")])
    await run(team, scripted(last=failing("down")), thread="t")
    assert (await resume(team, scripted(), "t"))["outcome"] == "success"


async def test_a_heartbeat_does_not_keep_a_run_from_pausing_and_ends_with_it(no_patience):
    beats = []

    async def beat():
        while True:
            await asyncio.sleep(0.005)

    async def asks_while_beating(ctx):
        beats.append(asyncio.create_task(beat()))
        await ctx.ask("Go on?")

    assert (await run(custom(asks_while_beating), scripted()))["outcome"] == "interrupted"
    assert beats[0].cancelled()


async def test_an_arm_that_polls_in_steps_does_not_keep_a_run_from_pausing(no_patience):
    async def listens(ctx):
        while not await ctx.receive():
            await asyncio.sleep(0.01)

    team = Parallel("p", [custom(listens), Python("asks", asks)])
    assert (await run(team, scripted()))["outcome"] == "interrupted"


async def test_a_task_that_a_step_leaves_behind_is_no_agent():
    left = []

    async def keep_alive():
        left.append(asyncio.create_task(asyncio.sleep(3600)))

    async def connects(ctx):
        await ctx.step(keep_alive)
        ctx.say("connected")
        await ctx.ask("Go on?")

    report = await run(custom(connects), scripted())
    assert report["outcome"] == "interrupted"
    assert texts(report["transcript"])[-1] == "connected"
    assert left[0].cancel()
