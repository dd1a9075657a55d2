"""Speaking to a run, and stopping or retrying part of it."""

import asyncio
import subprocess
from pathlib import Path

import psutil
import pytest

from agent_cockpit import Answer, Limits, Parallel, Sequence, Team
from agent_cockpit.core import events as ev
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
    task,
    texts,
    until,
)

PAIR = Parallel("pair", [agent("a", delegates=[agent("deep")]), agent("b")])
BRIEF = Sequence("brief", [PAIR, agent("last")])
SLEEPER = "sleep 300 & echo $! > pid.tmp; mv pid.tmp pid; wait"


async def test_a_child_hears_the_user_at_its_next_step_and_nobody_else_does():
    model = scripted(a=[calling(task("deep")), "end"])
    reached, release = model.hold("deep")
    async with Session(BRIEF, model) as session:
        turn = session.start()
        await reached.wait()
        await session.order(session.driver.steer, "be brief", session.branch("a"))
        await session.order(session.driver.steer, "for the root")
        release.set()
        await turn
    assert model.heard("a") == ["go", "", "ok", "be brief"]
    assert model.heard("deep") == ["Do it."]
    assert model.heard("last")[-1] == "for the root"
    assert texts(session.report["transcript"]) == ["go", "for the root", "ok"]


async def test_what_comes_too_late_for_any_step_begins_the_next_turn():
    model = scripted()
    reached, release = model.hold("b")
    async with Session(PAIR, model) as session:
        turn = session.start()
        await reached.wait()
        await session.order(session.driver.steer, "one more thing")
        release.set()
        await turn
    assert model.heard("b") == ["go", "ok", "one more thing"]


async def test_steering_survives_a_stop_whether_or_not_it_was_delivered():
    model = scripted(a=["first", "second one", "third"])
    holds = model.hold("a"), model.hold("a", 1, reply=1)
    async with Session(agent("a"), model, "t") as session:
        turn = session.start()
        await holds[0][0].wait()
        await session.order(session.driver.steer, "delivered")
        holds[0][1].set()
        await holds[1][0].wait()
        await session.order(session.driver.steer, "still queued")
    await turn
    holds[1][1].set()
    report = await resume(agent("a"), model, "t")
    assert texts(report["transcript"]) == [
        "go",
        "first",
        "delivered",
        "second one",
        "still queued",
        "third",
    ]


async def test_stopping_a_subtree_spares_its_siblings_and_holds_after_a_resume():
    model = scripted(a=[calling(task("deep")), "end"], deep="one two", last=failing("down"))
    reached, _ = model.hold("deep", 1)
    _, release = model.hold("b")
    async with Session(BRIEF, model, "t") as session:
        turn = session.start()
        await reached.wait()
        await session.order(session.driver.stop, session.branch("a"))
        await until(lambda: ("a", "cancelled") in statuses(session.report))
        assert statuses(session.report)[1:] == [("b", "running"), ("deep", "cancelled")]
        assert "handed on" in session.driver.refusal("retry", session.branch("deep"))
        assert "already ended" in session.driver.refusal("stop", session.branch("a"))
        release.set()
        await turn
    later = scripted()
    report = await resume(BRIEF, later, "t")
    assert later.heard("last") == ["go", "[a] failed:\nThe user stopped it.", "[b] said:\nok"]
    assert list(later.requests) == ["last"]
    assert statuses(report)[0] == ("a", "cancelled")
    assert texts(child(report, "deep")["messages"], "assistant") == ["one "]


@pytest.mark.parametrize("team", [BRIEF, agent("last", delegates=[agent("a"), agent("b")])])
async def test_a_failed_child_can_be_retried_while_its_sibling_runs(team):
    first = [] if team is BRIEF else [calling(task("a"), task("b"))]
    model = scripted(a=failing("boom", "half"), last=[*first, failing("down")])
    _, release = model.hold("b")
    async with Session(team, model, "t") as session:
        turn = session.start()
        await until(lambda: ("a", "failed") in statuses(session.report))
        model.replies |= scripted(a="mended").replies
        await session.order(session.driver.retry, session.branch("a"))
        await until(lambda: ("a", "complete") in statuses(session.report))
        release.set()
        await turn
    assert "mended" in model.heard("last")[-2]
    assert texts(child(session.report, "a")["messages"], "assistant") == ["half", "mended"]
    later = scripted()
    await resume(team, later, "t")
    assert later.requests == {"last": model.requests["last"][-1:]}


async def test_a_retried_child_starts_from_what_it_first_saw():
    model = scripted(a=[calling(task("deep")), "end"])
    reached, release = model.hold("a", reply=1)
    async with Session(BRIEF, model) as session:
        turn = session.start()
        await reached.wait()
        await session.order(session.driver.retry, session.branch("a"))
        await until(lambda: len(model.requests["a"]) == 4)
        release.set()
        await turn
    assert model.requests["a"][2] == model.requests["a"][0]


def blocking() -> str:
    return str(subprocess.run(SLEEPER, shell=True, check=False).returncode)


async def careless() -> str:
    return str(await (await asyncio.create_subprocess_shell(SLEEPER)).wait())


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("tool", "whole_run"),
    [
        ("shell", False),
        ("blocking", False),
        ("shell", True),
        ("blocking", True),
        ("careless", True),
    ],
)
async def test_stopping_ends_a_tools_subprocesses(folder, tool, whole_run):
    args = {"command": SLEEPER} if tool == "shell" else {}
    model = scripted(a=calling(call(tool, **args)))
    team = Parallel("p", [agent("a", tools=["shell", blocking, careless])])
    async with Session(team, model, attended=True) as session:
        session.driver.owns_process = True
        turn = session.start()
        if tool == "shell":
            session.driver.answer((await session.questions(1))["a"], Answer())
        await until(Path("pid").exists)
        pid = int(Path("pid").read_text())
        assert not is_gone(pid)
        await session.order(session.driver.stop, () if whole_run else session.branch("a"))
        await turn
        await until(lambda: is_gone(pid))


async def test_a_tool_that_takes_too_long_is_stopped_and_the_agent_goes_on():
    async def slow() -> None:
        await asyncio.sleep(300)

    model = scripted(a=[calling(call("slow")), "end"])
    await run(Team(agent("a", tools=[slow]), limits=Limits(tool_seconds=0.01)), model)
    assert "slow was stopped after 0.01 seconds" in model.heard("a")[-1]


async def test_a_stopped_delegate_can_be_retried_and_each_attempt_has_its_own_path():
    model = scripted(lead=[calling(task("helper"), task("slow")), "end"])
    reached, release = model.hold("helper")
    _, release_slow = model.hold("slow")
    lead = agent("lead", delegates=[agent("helper"), agent("slow")])
    async with Session(Parallel("p", [lead]), model, "t") as session:
        turn = session.start()
        await reached.wait()
        await until(lambda: len(session.view.children.all) == 3)
        branch = session.branch("helper")
        await session.order(session.driver.stop, branch)
        await until(lambda: session.view.children.counts["cancelled"])
        await until(lambda: session.driver.refusal("retry", branch) is None)
        assert "The user stopped it." in child(session.report, "helper")["error"]
        release.set()
        await session.order(session.driver.retry, branch)
        await until(lambda: session.view.children.counts["complete"])
        release_slow.set()
        await turn
    own = [event for event in session.events if event.branch == branch]
    assert [event.retried for event in own if isinstance(event, ev.ChildDiscarded)] == [False, True]
    assert [(event.name, event.step) for event in own if isinstance(event, ev.ChildStarted)] == [
        ("helper", "1/p/1:lead/2:helper"),
        ("helper", "1/p/1:lead/2:helper~1"),
    ]


async def test_the_last_order_to_a_child_is_the_one_on_record():
    model = scripted()
    pair = Parallel("p", [agent("a"), agent("b")])
    reached, release = model.hold("a")
    _ = model.hold("b")
    async with Session(pair, model, "t") as session:
        turn = session.start()
        await reached.wait()
        branch = session.branch("a")
        session.driver.stop(branch)
        await until(lambda: session.view.children.counts["cancelled"])
        session.driver.stop()
        await turn
    release.set()
    b_is_back, release_b = model.hold("b")
    async with Session(pair, model, "t") as session:
        turn = asyncio.create_task(session.driver.resume({}))
        await b_is_back.wait()
        await until(lambda: session.driver.refusal("retry", branch) is None)
        session.driver.retry(branch)
        await until(lambda: session.view.children.counts["complete"])
        session.driver.stop()
        await turn
    release_b.set()
    assert statuses(await resume(pair, model, "t")) == [("a", "complete"), ("b", "complete")]


async def test_a_parent_is_told_by_name_which_delegate_was_stopped():
    model = scripted(lead=[calling(task("helper")), "end"])
    reached, _ = model.hold("helper")
    async with Session(agent("lead", delegates=[agent("helper")]), model) as session:
        turn = session.start()
        await reached.wait()
        await until(lambda: session.view.children.all)
        await session.order(session.driver.stop, session.branch("helper"))
        await turn
    assert model.heard("lead")[-1] == "Error: helper failed: The user stopped it."
