"""Following and stopping a run that a program drives."""

import asyncio

from agent_cockpit import resume, run
from agent_cockpit.cli.replay import recording
from agent_cockpit.core.events import CUT_OFF, RunStarted
from agent_cockpit.core.store.sqlite import SqliteJournal
from agent_cockpit.core.view.run_view import RunView
from tests.support import agent, cockpit, report_of, scripted, texts, until


async def started(model):
    reached, release = model.hold("a", words=2)
    running = asyncio.create_task(run(agent("a"), "go", model=model, thread="t"))
    await reached.wait()
    return running, release


async def test_stop_ends_another_process_s_run_which_can_then_be_resumed():
    running, _ = await started(scripted(a="one two three"))
    done = await asyncio.to_thread(cockpit, "stop", "t")
    assert (done.returncode, done.stderr) == (0, "Stopped the run of 't'.\n")
    assert (await running)["outcome"] == "aborted"
    assert "has no run going" in cockpit("stop", "t").stderr
    assert (await resume(agent("a"), "t", model=scripted()))["outcome"] == "success"


def test_stop_names_a_thread_that_does_not_exist():
    done = cockpit("stop", "nothing")
    assert (done.returncode, "no thread named 'nothing'" in done.stderr) == (2, True)


async def test_a_followed_thread_shows_a_reply_as_it_grows_and_then_the_next_turn():
    running, release = await started(scripted(a="one two three"))
    view = RunView()
    driver = recording(("t",), None, follow=True)
    following = asyncio.create_task(driver.open(view.apply))
    await until(lambda: view.parent.transcript.streaming)
    assert view.running
    release.set()
    await running
    await run(agent("a"), "on", model=scripted(), thread="t")
    await until(lambda: len(view.runs) == 2 and view.outcome == "success")
    following.cancel()
    await driver.close()
    assert texts(report_of(view)["transcript"]) == ["go", "one two three", "on", "ok"]


async def test_a_followed_run_whose_process_has_died_ends_as_cut_off():
    journal = SqliteJournal()
    journal.append(journal.create("t", "a"), [RunStarted(seq=1)], {})
    journal.close()
    view = RunView()
    driver = recording(("t",), None, follow=True)
    following = asyncio.create_task(driver.open(view.apply))
    await until(lambda: view.outcome)
    following.cancel()
    await driver.close()
    assert (view.outcome, view.error) == ("aborted", CUT_OFF)
