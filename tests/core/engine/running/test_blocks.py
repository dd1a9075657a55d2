"""A limit, or a fan-out with no arm left, fails the run, and resuming runs what was stopped."""

import asyncio
from contextlib import suppress

import pytest

from agent_cockpit import Graph, Limits, Map, Parallel, Python, Sequence, Team
from tests.support import (
    agent,
    ask,
    call,
    calling,
    failing,
    resume,
    run,
    scripted,
    statuses,
    task,
    texts,
)

A = agent("a")
B = agent("b")
PAIR = Parallel("pair", [A, B])


def two_items() -> list[str]:
    return ["x", "y"]


async def fans_out(ctx):
    await ctx.parallel(["a", "b"])
    return "All is well."


def then_last(*agents, **limits):
    return Team(Sequence("s", [*agents, agent("last")]), limits=Limits(**limits))


FAN_OUTS = {
    "parallel": [PAIR],
    "map": [Python("items", two_items, output="items"), Map("each", A, over="items")],
    "graph": [Graph("flow", [["START", [A, B], agent("join")]])],
    "ctx": [Python("fans_out", fans_out, agents=[A, B])],
    "in an arm": [Parallel("outer", [PAIR, agent("fine")])],
    "in a delegate": [agent("lead", delegates=[PAIR])],
    "in a retained agent": [agent("owner", retains=[PAIR])],
}


def leaders(**replies):
    lead = [calling(task("pair")), "end"]
    owner = [calling(ask("pair", "x")), "end"]
    return scripted(**{"lead": lead, "owner": owner} | replies)


@pytest.mark.parametrize("kind", FAN_OUTS)
async def test_when_every_arm_fails_nothing_is_built_on_it_and_resuming_runs_the_arms(kind):
    team = then_last(*FAN_OUTS[kind])
    broken = leaders(a=failing("no quota"), b=failing("no quota"))
    report = await run(team, broken, thread="t")
    assert report["outcome"] == "error"
    assert "Every arm of" in report["error"]
    assert "no quota" in report["error"]
    assert not {"join", "last"} & set(broken.requests)

    mended = leaders(a="found")
    report = await resume(team, mended, "t")
    assert report["outcome"] == "success"
    assert {status for _, status in statuses(report)} == {"complete"}
    assert {"a", "last"} <= set(mended.requests)
    assert "fine" not in mended.requests
    assert "no quota" not in repr(mended.requests)


async def starts_three(ctx):
    await asyncio.gather(*(ctx.run("a", brief=brief) for brief in "xyz"))


async def makes_three(ctx):
    for name in "xyz":
        await ctx.me.child("a", name)


async def dives(ctx):
    level = int(ctx.input) if ctx.input.isdigit() else 0
    if level < 4:
        await ctx.run("dives", brief=str(level + 1))


SLOW = agent("slow")
LIMITS = {
    "tokens in an arm": ("tokens", 40, Parallel("p", [agent("wordy"), B])),
    "steps in an arm": ("steps", 2, Parallel("p", [SLOW, B])),
    "steps in a delegate": ("steps", 2, agent("boss", delegates=[SLOW])),
    "steps in a retained agent": ("steps", 2, agent("keeper", retains=[SLOW])),
    "delegates": ("children", 1, agent("twice", delegates=[A])),
    "children from Python": ("children", 1, Python("starts_three", starts_three, agents=[A])),
    "arms from Python": ("children", 1, Python("fans_out", fans_out, agents=[A, B])),
    "retained agents": ("children", 2, Python("makes_three", makes_three, retains=[A])),
    "depth": ("depth", 2, Python("dives", dives, agents=["dives"])),
}


def limited_script():
    return scripted(
        wordy="word " * 50,
        slow=[calling(call("missing")), calling(call("missing")), "at last"],
        boss=[calling(task("slow")), "end"],
        keeper=[calling(ask("slow", "x")), "end"],
        twice=[calling(task("a"), task("a")), "end"],
    )


@pytest.mark.parametrize("case", LIMITS)
async def test_a_limit_fails_the_run_until_it_is_raised_and_no_call_is_made_twice(case):
    limit, low, subject = LIMITS[case]
    model = limited_script()
    tight = then_last(subject, model_calls=1, **{limit: low})
    report = await run(tight, model, thread="t")
    assert report["outcome"] == "error"
    assert limit in report["error"]
    assert "last" not in model.requests

    assert (await resume(tight, model, "t"))["outcome"] == "error"
    report = await resume(then_last(subject), model, "t")
    assert report["outcome"] == "success"

    unlimited = limited_script()
    expected = await run(then_last(subject), unlimited)
    assert texts(report["transcript"]) == texts(expected["transcript"])
    assert sorted(statuses(report)) == sorted(statuses(expected))
    for name, requests in unlimited.requests.items():
        assert len(model.requests[name]) == len(requests)


async def test_no_call_starts_once_the_cap_is_spent_even_after_waiting_for_a_slot():
    arms = Parallel("p", [agent(name) for name in "abcd"])
    model = scripted()
    await run(Team(arms, limits=Limits(tokens=1, model_calls=1)), model)
    assert len(model.requests) == 1


async def test_a_custom_agent_cannot_retry_its_way_past_a_limit():
    async def stubborn(ctx):
        while True:
            with suppress(Exception):
                await ctx.run("a", brief="Again.")

    team = Team(Python("stubborn", stubborn, agents=[A]), limits=Limits(children=2))
    report = await run(team, scripted())
    assert "limits.children" in report["error"]
    assert statuses(report) == [("a", "complete")] * 2


async def test_children_that_began_before_a_block_finish():
    async def crowd(ctx):
        async def late():
            await asyncio.sleep(0.01)
            try:
                await ctx.run("a", brief="Blocked.")
            finally:
                release.set()

        await asyncio.gather(ctx.run("b", brief="One."), ctx.run("a", brief="Two."), late())

    model = scripted()
    _, release = model.hold("b")
    report = await run(
        Team(Python("crowd", crowd, agents=[A, B]), limits=Limits(children=1)), model
    )
    assert report["outcome"] == "error"
    assert statuses(report) == [("b", "complete")]
