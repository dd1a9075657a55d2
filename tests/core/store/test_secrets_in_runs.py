"""A key stays out of all that is stored or shown, and the user's code still gets the real one."""

import json
import os

import pytest

from agent_cockpit import CockpitError, Python
from agent_cockpit.core.driver import Answer
from tests.support import Session, agent, cockpit, journal_bytes, resume, run, scripted, texts

KEY = 'sk-live-9f8e7d6c5b4a"3210'
TELLTALE = "9f8e7d6c5b4a"


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("MY_API_KEY2", KEY)


def load_config():
    return {"key": os.environ["MY_API_KEY2"]}


def assert_no_key_in(report):
    assert TELLTALE not in json.dumps(report)
    assert TELLTALE.encode() not in journal_bytes()
    assert TELLTALE not in cockpit("export", "t").stdout


def pausing_agent(used):
    """Takes the key from a step, passes it to another, and uses it after a question."""

    async def custom(ctx):
        config = await ctx.step(load_config)
        header = await ctx.step(lambda key: f"Bearer {key}", config["key"])
        await ctx.ask("Go on?")
        used.append(header)
        return "done"

    return Python("a", custom)


async def pause(root):
    async with Session(root, scripted(), "t") as session:
        await session.driver.send("go")
    (question,) = session.view.pending
    return {question: Answer(text="yes")}


async def test_a_key_that_a_function_node_returns_is_neither_shown_nor_stored():
    def fetch():
        return f"Fetched /tides?key={KEY}"

    report = await run(Python("a", fetch), scripted(), thread="t")
    assert texts(report["transcript"])[-1] == "Fetched /tides?key=[MY_API_KEY2]"
    assert_no_key_in(report)


async def test_a_key_in_a_prompt_or_a_reply_is_neither_shown_nor_stored():
    report = await run(agent("a"), scripted(a=f"You said {KEY} to me."), KEY, thread="t")
    assert texts(report["transcript"]) == ["[MY_API_KEY2]", "You said [MY_API_KEY2] to me."]
    assert_no_key_in(report)


async def test_a_resumed_run_gets_the_real_key_from_its_steps():
    used = []
    answers = await pause(pausing_agent(used))
    report = await resume(pausing_agent(used), scripted(), "t", answers)
    assert report["outcome"] == "success"
    assert used == [f"Bearer {KEY}"]
    assert_no_key_in(report)


async def test_a_resume_names_the_variable_that_it_lacks_and_works_once_that_is_set(monkeypatch):
    used = []
    answers = await pause(pausing_agent(used))
    monkeypatch.delenv("MY_API_KEY2")
    with pytest.raises(CockpitError, match="needs the value of MY_API_KEY2"):
        await resume(pausing_agent(used), scripted(), "t", answers)
    monkeypatch.setenv("MY_API_KEY2", KEY)
    await resume(pausing_agent(used), scripted(), "t", answers)
    assert used == [f"Bearer {KEY}"]


def keeper(used):
    async def custom(ctx):
        if ctx.input == "keep":
            ctx.set("key", KEY)
            ctx.storage["key"] = KEY
        elif ctx.input == "state":
            used.append(ctx.state["key"])
        elif ctx.input == "storage":
            used.append(ctx.storage["key"])
        return "done"

    return Python("a", custom)


@pytest.mark.parametrize("place", ["state", "storage"])
async def test_a_reopened_thread_has_the_real_key_in_its_state_and_storage(place):
    used = []
    await run(keeper(used), scripted(), "keep", thread="t")
    report = await run(keeper(used), scripted(), place, thread="t")
    assert used == [KEY]
    assert report["state"] == {"key": "[MY_API_KEY2]"}
    assert_no_key_in(report)


@pytest.mark.parametrize("place", ["state", "storage"])
async def test_a_lost_key_fails_only_the_code_that_reads_it(place, monkeypatch):
    used = []
    await run(keeper(used), scripted(), "keep", thread="t")
    monkeypatch.delenv("MY_API_KEY2")
    assert (await run(keeper(used), scripted(), "other", thread="t"))["outcome"] == "success"
    report = await run(keeper(used), scripted(), place, thread="t")
    assert "needs the value of MY_API_KEY2" in report["error"]
    assert used == []
