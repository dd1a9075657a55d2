"""Custom agents: relaying, re-stamping, and what moves a node."""

import asyncio

from agent_cockpit import Graph, Limits, Loop, Python, Sequence, Team
from agent_cockpit.core.events import MessageDone
from tests.support import (
    Session,
    agent,
    call,
    calling,
    child,
    run,
    scripted,
    stored,
    texts,
    transfer,
)


def seats() -> int:
    return 3


def custom(function, *agents):
    return Python(function.__name__, function, agents=agents)


def branches_of(thread):
    done = [event for event in stored(thread)[0] if isinstance(event, MessageDone)]
    return {e.message.text: ".".join(segment.name for segment in e.branch) for e in done}


async def test_a_restamped_answer_is_the_parents_and_the_tool_call_stays_on_the_sub_branch():
    async def dispatcher(ctx):
        ctx.restamp(await ctx.run("bookings", branch=True))

    node = custom(dispatcher, agent("bookings", tools=[seats]))
    model = scripted(bookings=[calling(call("seats"), text="looking"), "three seats"], next="bye")
    report = await run(Graph("flow", [["START", node, agent("next")]]), model, thread="t")
    bookings = child(report, "bookings")
    assert texts(report["transcript"]) == ["go", "three seats", "bye"]
    assert (bookings["branch"], texts(bookings["messages"])) == (
        ["dispatcher", "bookings"],
        ["looking", "3"],
    )
    assert model.heard("next") == ["go", "[bookings] said:\nthree seats"]

    await run(Graph("flow", [["START", node, agent("next")]]), model, "again", thread="t")
    assert model.heard("bookings").count("three seats") == 1


async def test_an_own_event_on_another_branch_moves_the_node_and_its_successors_not_its_parent():
    async def mover(ctx):
        ctx.say("moved", branch="side")
        ctx.say("still there")

    inner = Graph(
        "inner", [["START", custom(mover), agent("next"), [agent("a"), agent("b")], agent("join")]]
    )
    model = scripted(next="next", a="a", join="join", last="last")
    await run(Sequence("s", [inner, agent("last")]), model, thread="t")
    branches = branches_of("t")
    assert [branches[text] for text in ("moved", "still there", "next", "join")] == ["side"] * 4
    assert (branches["a"], branches["last"]) == ("side.inner.a", "")


async def test_a_relayed_events_branch_route_and_transfer_do_not_act_on_the_node():
    async def inner(ctx):
        ctx.say("aside", branch="side")
        ctx.route("wrong")

    async def outer(ctx):
        assert (await ctx.run("inner")).route == "wrong"
        await ctx.run("hands_over")
        ctx.say("right")

    node = custom(outer, custom(inner), agent("hands_over", transfers=[agent("target")]))
    model = scripted(hands_over=transfer("target"), good="good")
    team = Graph("flow", [["START", node, {"wrong": agent("bad"), "right": agent("good")}]])
    report = await run(team, model, thread="t")
    assert texts(report["transcript"])[-2:] == ["right", "good"]
    assert branches_of("t")["aside"] == "side"
    assert len(model.requests["target"]) == 1


async def test_a_node_that_runs_itself_is_not_moved_by_its_namesake():
    async def node(ctx):
        if ctx.state.get("inner"):
            return ctx.say("inner", branch="side")
        ctx.set("inner", True)
        await ctx.run("node")
        return "outer"

    await run(custom(node, "node"), scripted(), thread="t")
    assert branches_of("t")["outer"] == ""


async def test_a_nodes_own_route_and_transfer_do_act():
    async def router(ctx):
        ctx.route("left")
        ctx.transfer("helper")

    team = Graph("flow", [["START", custom(router, agent("helper")), {"left": agent("left")}]])
    assert texts((await run(team, scripted(helper="h", left="l")))["transcript"]) == [
        "go",
        "h",
        "l",
    ]


async def test_nodes_are_started_at_run_time_with_briefs_or_as_a_fan_out():
    async def planner(ctx):
        briefs = await ctx.step(str.split, ctx.input)
        replies = await asyncio.gather(*(ctx.run("worker", brief=brief) for brief in briefs))
        ctx.set("count", len(replies))
        await ctx.parallel(["a", "b"])
        return await ctx.run("last")

    model = scripted(a="A", b="B", last="end")
    team = custom(planner, *map(agent, ("worker", "a", "b", "last")))
    report = await run(team, model, "x y z")
    assert sorted(model.heard("worker", n) for n in range(3)) == [["x"], ["y"], ["z"]]
    assert model.heard("last") == ["x y z", "[a] said:\nA", "[b] said:\nB"]
    assert (report["state"], texts(report["transcript"])) == ({"count": 3}, ["x y z", "end"])


async def test_mistakes_in_a_custom_agent_fail_it_with_the_cause():
    async def lost(ctx):
        await ctx.run("helpr")

    async def endless(ctx):
        return await ctx.run("endless")

    assert (
        "Did you mean 'helper'?" in (await run(custom(lost, agent("helper")), scripted()))["error"]
    )
    team = Team(custom(endless, "endless"), limits=Limits(depth=5))
    assert "'endless' was not started" in (await run(team, scripted()))["error"]


async def test_a_custom_agent_receives_what_the_user_says_and_can_end_its_loop():
    model = scripted()
    reached, release = model.hold("worker")

    async def judge(ctx):
        await ctx.run("worker", brief="Work.")
        if "enough" in await ctx.receive():
            ctx.exit_loop()

    async with Session(Loop("l", [custom(judge, agent("worker"))]), model) as session:
        turn = session.start()
        await reached.wait()
        await session.order(session.driver.steer, "enough")
        release.set()
        await turn
    assert len(model.requests["worker"]) == 1
