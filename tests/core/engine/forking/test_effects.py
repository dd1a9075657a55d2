"""A fork asks again for what needs approval, and repeats no side effect in silence."""

import asyncio

import pytest

from agent_cockpit import Answer, Python, Sequence, idempotency_key
from agent_cockpit.core.store.fork import Edit, Redo
from tests.core.engine.forking.forks import calls_made, forked, id_of
from tests.support import Session, agent, call, calling, resume, run, scripted, texts

keys = []


def publish(text: str) -> str:
    keys.append(idempotency_key())
    return "Published."


def mended():
    def publish(text: str) -> str:
        keys.append(idempotency_key())
        return "Published twice."

    return publish


@pytest.fixture
def model():
    keys.clear()
    return scripted(clerk=[calling(call("publish", text="tide")), "Done.", "Bye."])


async def answered(team, model, paused, answer):
    return await resume(team, model, paused["thread"], {paused["pending"][0]["id"]: answer})


async def test_an_approved_call_is_reused_unasked_and_asks_again_before_it_is_redone(model):
    team = agent("clerk", tools=[publish], confirm=["publish"])
    edit = Answer(args={"text": "ebb"})
    origin = await answered(team, model, await run(team, model), edit)
    origin = await run(team, model, "thanks", thread=origin["thread"])
    assert (await forked(team, model, origin))["transcript"] == origin["transcript"]

    paused = await forked(team, model, origin, Redo(origin["transcript"][2]["id"]))
    assert (paused["outcome"], len(keys)) == ("interrupted", 1)
    done = await answered(team, model, paused, edit)
    assert len(set(keys)) == 2
    assert texts(done["transcript"], "user") == ["go", "thanks"]
    assert calls_made(model) == {}


@pytest.mark.parametrize("offline", [False, True])
async def test_a_denial_stands(model, offline):
    team = agent("clerk", tools=[publish], confirm=["publish"])
    origin = await answered(team, model, await run(team, model), Answer(approve=False))
    report = await forked(team, model, origin, offline=offline)
    assert (report["transcript"], keys) == (origin["transcript"], [])
    assert report["findings"] == []


async def test_a_declined_question_is_no_failure_in_a_fork():
    model = scripted(clerk=[calling(call("ask_user", question="When?")), "Done."])
    team = agent("clerk", tools=["ask_user"])
    origin = await answered(team, model, await run(team, model), Answer(approve=False))
    report = await forked(team, model, origin)
    assert report["outcome"] == "success"
    assert report["findings"] == []


async def test_a_call_that_the_user_names_is_made_with_a_new_key_and_a_warning(model):
    team = agent("clerk", tools=[publish])
    origin = await run(team, model)
    report = await forked(team, model, origin, Redo(id_of(origin, "Published.")))
    assert len(set(keys)) == 2
    assert "runs publish for real" in report["warnings"][0]


async def test_a_tool_whose_code_has_changed_asks_before_it_repeats_a_call(model):
    origin = await run(agent("clerk", tools=[publish]), model)
    team = agent("clerk", tools=[mended()])
    paused = await forked(team, model, origin)
    assert "Run it again?" in paused["pending"][0]["question"]
    assert len(keys) == 1
    assert id_of(await answered(team, model, paused, Answer()), "Published twice.")

    harmless = agent("clerk", tools=[mended()], repeatable=["publish"])
    report = await forked(harmless, model, origin)
    assert (report["outcome"], report["warnings"]) == ("success", [])


async def test_a_function_whose_code_has_changed_asks_too(model):
    def team_of(function):
        async def write(ctx):
            return await ctx.step(function, "tide")

        return Sequence("all", [Python("write", write), agent("last")])

    origin = await run(team_of(publish), model)
    paused = await forked(team_of(mended()), model, origin)
    assert (paused["outcome"], len(keys)) == ("interrupted", 1)
    done = await answered(team_of(mended()), model, paused, Answer())
    assert (done["outcome"], len(keys)) == ("success", 2)


async def test_a_call_that_was_cut_off_in_the_origin_asks_before_it_is_made(model):
    began = asyncio.Event()

    async def publish(text: str) -> str:
        began.set()
        await asyncio.Future()

    team = agent("clerk", tools=[publish])
    async with Session(team, model) as session:
        running = session.start()
        await began.wait()
        session.driver.stop()
        await running
    paused = await forked(team, model, session.report)
    assert "may have had its effect" in paused["pending"][0]["question"]


async def test_offline_no_tool_runs_even_if_an_agent_swallows_the_refusal(model):
    async def write(ctx):
        try:
            return await ctx.step(publish, ctx.input)
        except Exception:
            return "Never mind."

    team = Python("write", write)
    origin = await run(team, model)
    report = await forked(team, model, origin, Edit(id_of(origin, "go"), "stay"), offline=True)
    assert (report["outcome"], len(keys)) == ("error", 1)
    assert "a call of publish by write" in report["error"]
    assert "stay" in report["error"]
