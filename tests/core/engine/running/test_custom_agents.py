"""Custom agents that raise what they should not, or that run several agents on one branch."""

import asyncio

import pytest

from agent_cockpit import Answer, Parallel, Python, Sequence
from agent_cockpit.core.address import parse_address
from tests.support import (
    Session,
    agent,
    ask,
    call,
    calling,
    journal_bytes,
    resume,
    run,
    scripted,
    statuses,
    task,
)

KEY = "sk-live-4f9a8b7c6d5e4f3a2b1c"


class Fatal(BaseException):
    pass


def raises(kind):
    async def bad(ctx):
        raise kind(f"bad key {KEY}")

    return bad


async def cancels_itself(ctx):
    asyncio.current_task().cancel()
    await asyncio.sleep(0)


async def exits_in_a_task(ctx):
    await asyncio.gather(raises(SystemExit)(ctx))


KINDS = (asyncio.CancelledError, Fatal, KeyboardInterrupt, SystemExit, GeneratorExit)
FAULTS = {kind.__name__: raises(kind) for kind in KINDS}
FAULTS |= {"cancels itself": cancels_itself, "exits in a task": exits_in_a_task}


@pytest.mark.parametrize("fault", FAULTS)
async def test_whatever_an_agent_lets_out_is_its_failure_wherever_it_runs(fault, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", KEY)
    bad = Python("bad", FAULTS[fault])
    assert (await run(bad, scripted()))["outcome"] == "error"

    lead = agent("lead", delegates=[bad], retains=[bad])
    model = scripted(lead=[calling(task("bad"), ask("bad", "x")), "end"])
    report = await run(Sequence("s", [Parallel("p", [bad, agent("fine")]), lead]), model)
    assert report["outcome"] == "success"
    assert statuses(report) == [("bad", "failed"), ("fine", "complete"), ("bad", "failed")]
    delegated, asked = model.heard("lead")[-2:]
    assert delegated.startswith("Error: bad failed")
    assert asked.startswith("Error: bad:x failed")
    assert KEY not in repr((report, model.requests))
    assert KEY.encode() not in journal_bytes()


async def test_a_retained_agent_that_fails_at_once_reports_its_own_error():
    team = agent("inbox", retains=[Python("bad", raises(ValueError))])
    async with Session(team, scripted()) as session:
        await session.driver.send("hi", parse_address("bad:x"), create=True)
    assert session.report["error"].startswith("ValueError: bad key")


async def both(ctx):
    await asyncio.gather(ctx.run("a"), ctx.run("b"))


async def test_a_model_gets_its_tools_result_although_another_agent_spoke_meanwhile():
    model = scripted(a=[calling(call("seats")), "end"], b="meanwhile")
    called, release = model.hold("b")
    b_has_spoken = asyncio.Event()

    async def seats() -> int:
        await called.wait()
        release.set()
        await b_has_spoken.wait()
        return 3

    async def a_and_b(ctx):
        a = asyncio.ensure_future(ctx.run("a"))
        await ctx.run("b")
        b_has_spoken.set()
        await a

    await run(Python("both", a_and_b, agents=[agent("a", tools=[seats]), agent("b")]), model)
    assert model.heard("a") == ["go", "", "3", "[b] said:\nmeanwhile"]


async def test_agents_that_ran_at_once_on_one_branch_resume():
    def book() -> str:
        return "booked"

    a = agent("a", tools=[book], confirm=["book"])
    team = Python("both", both, agents=[a, agent("b")])
    model = scripted(a=[calling(call("book"), text="Booking."), "end"])
    (question,) = (await run(team, model, thread="t"))["pending"]
    report = await resume(team, model, "t", {question["id"]: Answer()})
    assert report["outcome"] == "success"
    assert "booked" in model.heard("a")
    assert len(model.requests["b"]) == 1
