"""The user sees where their code raised. A model is told only the error."""

import asyncio
from contextlib import suppress

import pytest
from pydantic import BaseModel, field_validator

from agent_cockpit import Answer, CockpitError, Parallel, Python
from agent_cockpit.core.engine.tools.outcome import LONGEST_TRACEBACK
from tests.support import agent, call, calling, journal_bytes, resume, run, scripted

KEY = "sk-live-9f8e7d6c5b4a3210"


class Panic(BaseException):
    pass


def price_of(row):
    return row["price"]


def quote():
    a_local = "-".join(["only", "in", "memory"])
    return price_of({"other": a_local})


async def quote_async():
    return price_of({})


def quote_lazily():
    yield price_of({})


async def custom(ctx):
    return price_of({})


async def steps(ctx):
    return await ctx.step(quote)


def results_in(report):
    return [message for message in report["transcript"] if message["role"] == "tool"]


def assert_leads_to_the_bug(traceback):
    files = [line for line in traceback.splitlines() if line.startswith("  File ")]
    assert all(__file__ in line for line in files)
    assert files[-1].endswith("in price_of")
    assert traceback.rstrip().endswith("KeyError: 'price'")
    assert "only-in-memory" not in traceback


@pytest.mark.parametrize("tool", [quote, quote_async, quote_lazily])
async def test_a_tools_traceback_has_the_users_frames_and_is_not_told_to_the_model(tool):
    model = scripted(a=[calling(call(tool.__name__)), "end"])
    (result,) = results_in(await run(agent("a", tools=[tool]), model))
    assert_leads_to_the_bug(result["traceback"])
    assert model.heard("a")[-1] == "Error: KeyError: 'price'"


async def test_a_tools_traceback_is_still_there_after_a_resume():
    team = agent("a", tools=[quote, "ask_user"])
    model = scripted(a=[calling(call("quote")), calling(call("ask_user", question="?")), "end"])
    (question,) = (await run(team, model, thread="t"))["pending"]
    report = await resume(team, model, "t", {question["id"]: Answer(text="Yes.")})
    failed, _ = results_in(report)
    assert_leads_to_the_bug(failed["traceback"])


async def test_a_refusal_of_our_own_has_no_traceback_and_a_validators_bug_has_one(folder):
    class Order(BaseModel):
        item: str

        @field_validator("item")
        @classmethod
        def priced(cls, item):
            return price_of({})

    def buy(order: Order): ...

    calls = calling(call("read_file", path="missing"), call("buy", order={"item": "x"}))
    report = await run(agent("a", tools=["read_file", buy]), scripted(a=[calls, "end"]))
    tracebacks = {result["author"]: result["traceback"] for result in results_in(report)}
    assert tracebacks["read_file"] == ""
    assert "in price_of" in tracebacks["buy"]


@pytest.mark.parametrize("function", [quote, custom, steps])
async def test_a_python_agents_traceback_is_a_warning(function):
    report = await run(Python("seller", function), scripted())
    (warning,) = report["warnings"]
    assert_leads_to_the_bug(warning)
    assert report["outcome"] == "error"
    assert "Traceback" not in report["error"]


async def test_a_step_whose_failure_was_handled_warns_once_across_a_resume():
    async def careful(ctx):
        with suppress(CockpitError):
            await ctx.step(quote)
        await ctx.step(lambda: "fallback")
        return await ctx.ask("Go on?")

    team = Python("careful", careful)
    (question,) = (await run(team, scripted(), thread="t"))["pending"]
    report = await resume(team, scripted(), "t", {question["id"]: Answer(text="Yes.")})
    (warning,) = report["warnings"]
    assert_leads_to_the_bug(warning)


RAISED = [Panic, GeneratorExit, KeyboardInterrupt, SystemExit, TimeoutError, StopIteration]


@pytest.mark.parametrize("kind", [*RAISED, lambda text: BaseExceptionGroup("all", [Panic(text)])])
async def test_any_exception_of_a_tool_is_an_error_result_with_no_key(kind, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", KEY)

    def breaks():
        raise kind(f"refused {KEY}")

    async def breaks_async():
        breaks()

    model = scripted(a=[calling(call("breaks"), call("breaks_async")), "end"])
    report = await run(agent("a", tools=[breaks, breaks_async]), model)
    assert report["outcome"] == "success"
    assert len(results_in(report)) == 2
    for result in results_in(report):
        assert result["failed"]
        assert "in breaks" in result["traceback"]
    assert KEY not in f"{report} {model.heard('a')} {journal_bytes()}"


@pytest.mark.parametrize("kind", [Panic, KeyboardInterrupt, asyncio.CancelledError])
async def test_any_exception_of_a_custom_agent_fails_only_its_arm(kind):
    async def breaks(ctx):
        raise kind

    report = await run(Parallel("both", [Python("bad", breaks), agent("good")]), scripted())
    assert [child["status"] for child in report["children"]] == ["error", "complete"]
    assert any("in breaks" in warning for warning in report["warnings"])


async def test_a_huge_traceback_keeps_its_frames_and_loses_its_middle():
    def shouts():
        raise ValueError("x" * 100_000)

    model = scripted(a=[calling(call("shouts")), "end"])
    (result,) = results_in(await run(agent("a", tools=[shouts]), model))
    assert "in shouts" in result["traceback"]
    assert len(result["traceback"]) < LONGEST_TRACEBACK + 100
