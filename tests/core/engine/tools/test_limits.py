"""No tool can hold up a run, whatever it does."""

import asyncio
import itertools
import sqlite3
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import psutil
import pytest

from agent_cockpit import Limits, Python, Team
from agent_cockpit.core.engine.agents import perform as performing
from agent_cockpit.core.engine.host import Effect
from agent_cockpit.core.engine.tools import time_limit
from agent_cockpit.core.engine.tools.function import Tool
from agent_cockpit.core.engine.tools.outcome import Failed, Returned
from agent_cockpit.core.engine.tools.shell import shell
from tests.support import agent, call, calling, run, scripted, until


@pytest.fixture
async def release():
    """An event that stuck threads wait for, until the test is over."""
    event = threading.Event()
    yield event
    event.set()


async def heard_from(tool, **limits):
    model = scripted(a=[calling(call(tool.__name__)), "end"])
    report = await run(Team(agent("a", tools=[tool]), limits=Limits(**limits)), model)
    assert report["outcome"] == "success"
    return model.heard("a")[-1]


async def outcome_of(function, args=None, **limits):
    effect = Effect("tool", function.__name__, {}, False, "key")
    return await performing.perform(
        effect, lambda: Tool(function).call(args or {}), Limits(**limits)
    )


async def test_a_run_goes_on_past_a_tool_that_is_stuck_in_another_thread(release):
    async def borrows_a_thread():
        await asyncio.to_thread(release.wait)

    def has_its_own_pool():
        with ThreadPoolExecutor() as pool:
            pool.submit(release.wait).result()

    for tool in (borrows_a_thread, has_its_own_pool):
        assert "was stopped after 0.05 seconds" in await heard_from(tool, tool_seconds=0.05)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("swallowed", [asyncio.CancelledError, BaseException])
async def test_a_tool_that_swallows_cancellation_is_ended_all_the_same(swallowed, monkeypatch):
    monkeypatch.setattr(time_limit, "CLEAN_UP_SECONDS", 0.01)
    tasks = []

    async def stubborn():
        tasks.append(asyncio.current_task())
        for _ in range(5):
            try:
                await asyncio.Event().wait()
            except swallowed:
                continue

    assert "was stopped after" in await heard_from(stubborn, tool_seconds=0.05)
    await until(tasks[0].done)


async def test_a_tool_that_is_out_of_time_may_clean_up_but_its_late_result_is_no_success():
    cleaned = []

    async def tidy():
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            await asyncio.sleep(0)
            cleaned.append(True)
            return "fine"

    assert (await heard_from(tidy, tool_seconds=0.05)).startswith("Error: tidy was stopped")
    assert cleaned


async def test_what_a_generator_yields_is_a_list_read_in_the_tools_own_thread():
    def rows():
        return sqlite3.connect(":memory:").execute("SELECT 1 UNION SELECT 2")

    async def lines():
        yield "a"
        yield {"b": (number for number in (1, 2))}

    assert await heard_from(rows) == "[[1], [2]]"
    assert await heard_from(lines) == '["a", {"b": [1, 2]}]'


async def test_a_slow_generator_is_stopped_with_what_it_had_yielded(release):
    def follow():
        yield "first"
        release.wait()

    async def follow_async():
        yield "first"
        await asyncio.Event().wait()

    for tool in (follow, follow_async):
        heard = await heard_from(tool, tool_seconds=0.5)
        assert heard.endswith('(limits.tool_seconds). Its output until then:\n["first"]')


async def test_a_generator_that_is_out_of_time_is_read_no_further():
    closed = threading.Event()

    def poll():
        try:
            while True:
                time.sleep(0.005)
                yield 1
        finally:
            closed.set()

    assert isinstance(await outcome_of(poll, tool_seconds=0.5), Failed)
    await until(closed.is_set)


def endless():
    yield from itertools.count()


def endless_inside():
    return {"rows": itertools.count()}


@dataclass
class Page:
    rows: object


async def endless_field():
    return Page(itertools.count())


async def endless_async():
    while True:
        yield ""


async def returns_endless():
    return itertools.count()


@pytest.mark.parametrize(
    "tool", [endless, endless_inside, endless_field, endless_async, returns_endless]
)
async def test_an_endless_generator_is_cut_at_the_output_limit(tool):
    kept, notice = (await heard_from(tool, tool_output=100)).split("\n")
    assert len(kept) == 100
    assert notice == "[Cut at 100 characters, and the tool was stopped: limits.tool_output.]"


async def test_an_async_generator_that_never_waits_still_obeys_the_time_limit():
    outcome = await outcome_of(endless_async, tool_seconds=0.05, tool_output=10**12)
    assert "was stopped after" in outcome.error


async def test_a_function_nodes_endless_generator_fails_rather_than_being_cut(monkeypatch):
    monkeypatch.setattr(performing, "MOST_YIELDED", 100)
    team = Team(Python("numbers", endless), limits=Limits(tool_output=60))
    assert "yielded more than 100 characters" in (await run(team, scripted()))["error"]


async def test_the_shell_returns_at_once_and_a_background_job_can_go_on_writing(folder):
    job = "while [ ! -e go ]; do sleep 0.01; done; head -c 500000 /dev/zero && touch wrote"
    outcome = await outcome_of(shell, {"command": f"echo started; ({job}) &"}, tool_seconds=20)
    (folder / "go").touch()
    assert outcome == Returned("started\n[Exit status 0.]")
    await until((folder / "wrote").exists)


async def test_the_shell_keeps_its_output_at_the_time_limit_and_ends_the_command(folder):
    outcome = await outcome_of(shell, {"command": "echo $$; exec sleep 60"}, tool_seconds=1)
    said, pid = outcome.error.split("\n")
    assert said.endswith("Its output until then:")
    assert not psutil.pid_exists(int(pid))


async def test_the_shell_gives_the_very_end_of_a_long_output(folder):
    command = f"{sys.executable} -c \"print('x' * 999_996 + 'end')\""
    notice, end, status = (await shell(command)).split("\n")
    assert notice == "[The end of 1,000,000 bytes of output.]"
    assert end == "x" * 39_996 + "end"
    assert status == "[Exit status 0.]"
