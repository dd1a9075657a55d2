"""Worker processes that are killed, and a database that restarts."""

import asyncio
import json
import os
import signal
import subprocess
from collections import Counter
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from agent_cockpit import Answer, load_team
from agent_cockpit.app.app import CockpitApp
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.workers.driver import WorkersDriver
from tests.scenes import LARGE, screen_text
from tests.support import COCKPIT, cockpit, free_port, reported, texts, until
from tests.workers.cluster import PASSWORD, conductor, workers

pytestmark = [pytest.mark.workers, pytest.mark.usefixtures("folder")]

CODE = """
import os, time
from pathlib import Path
from agent_cockpit import idempotency_key

def log(what):
    with Path("effects").open("a") as file:
        file.write(f"{what} {idempotency_key()} {os.environ['WORKER']}\\n")

def hold():
    while Path("gate").exists():
        time.sleep(0.02)

def items() -> list[int]:
    return list(range(int(Path("count").read_text())))

def measure() -> str:
    log("measure")
    return "measured"

def slow() -> str:
    log("slow")
    hold()
    return "waited"

def publish() -> str:
    log("publish")
    return "published"
"""
TEAM = """
version: 1
model: script:script.yaml
root: survey
limits: {model_calls: 8, tool_calls: 4}
agents:
  survey: {sequence: [plan, work, summarizer]}
  plan: {python: "code.py:items", output: items}
  work: {parallel: [each, publisher]}
  each: {map: scout, over: items}
  scout: {instruction: Measure., tools: ["code.py:measure", "code.py:slow"], repeatable: [measure]}
  publisher: {instruction: Publish., tools: ["code.py:publish"], confirm: [publish]}
  summarizer: {instruction: Merge.}
"""
FINDING = " ".join(f"word{number}" for number in range(30))


def write_team(count, tool="measure", publishes=True):
    replies = {
        "scout": [{"call": tool}, FINDING],
        "publisher": [{"call": "publish"}, "Done."] if publishes else ["Done."],
        "summarizer": ["Merged."],
    }
    Path("script.yaml").write_text(json.dumps({"pace": 0.04, "replies": replies}))
    for name, text in {
        "code.py": CODE,
        "team.yaml": TEAM,
        "count": str(count),
        "effects": "",
    }.items():
        Path(name).write_text(text)


def effects(what):
    lines = [line.split() for line in Path("effects").read_text().splitlines()]
    return [(key, worker) for kind, key, worker in lines if kind == what]


class Doubling(RunView):
    """Notes any moment at which a reply holds anything but the start of the finding."""

    def __init__(self):
        super().__init__()
        self.wrong = []
        self.events = []

    def apply(self, event):
        super().apply(event)
        self.events.append(event)
        child = self.children.find(event.branch)
        if child:
            said = [
                str(entry.text) for entry in child.transcript.streaming if child.name == "scout"
            ]
            self.wrong += [text for text in said if not FINDING.startswith(text)]

    def scouts(self):
        return [child for child in self.children.all if child.name == "scout"]

    def speaking_on(self, worker):
        return [
            each for each in self.scouts() if each.transcript.streaming and each.worker == worker
        ]


@asynccontextmanager
async def watching(url, thread="t"):
    driver = WorkersDriver(url, load_team("team.yaml"), thread)
    view = Doubling()
    await driver.open(view.apply, attended=True)
    try:
        yield driver, view
    finally:
        await driver.close()
    assert not view.wrong


@pytest.mark.parametrize("victim_conducts", [True, False], ids=["conductor", "other"])
async def test_a_worker_is_killed_among_fifty_children_while_an_approval_is_open(
    url, postgres, victim_conducts
):
    write_team(50)
    with workers(url, "a", "b") as processes:
        async with watching(url) as (driver, view):
            turn = asyncio.create_task(driver.send("go"))
            await until(lambda: view.pending and view.children.counts["complete"] >= 10)
            victim = conductor(url)
            if not victim_conducts:
                (victim,) = processes.keys() - {victim}
            await until(lambda: view.speaking_on(victim))
            processes[victim].kill()
            finished = {
                each.key: len(each.transcript.items) for each in view.scouts() if each.result
            }
            measured = [each for each in view.scouts() if each.transcript.entries[2:]]
            before = len(view.events)
            await until(
                lambda: all(each.status == "complete" for each in view.scouts()), seconds=60
            )
            (question,) = view.pending
            driver.answer(question, Answer())
            await turn
    assert view.outcome == "success"
    assert [each.result for each in view.scouts()] == [FINDING] * 50
    assert {each.worker for each in view.scouts()} == {"a", "b"}
    assert len(view.requests.all[-1].saw()) == len(["prompt", "plan", *range(50), "publisher"])
    for event in view.events[before:]:
        child = view.children.find(event.branch)
        assert child is None or child.key not in finished
    # Only a call that was under way on the victim may have been made twice.
    keys = Counter(key for key, _ in effects("measure"))
    assert len(keys) == 50
    assert sum(number == 1 for number in keys.values()) >= max(len(measured), 50 - 4)
    assert all((key, victim) in effects("measure") for key, number in keys.items() if number > 1)
    assert len(effects("publish")) == 1
    replayed = reported("replay", "t", "--workers", url)
    assert (replayed["outcome"], replayed["findings"]) == ("success", [])
    assert (
        PASSWORD not in postgres.dump(url) + Path("a.log").read_text() + Path("b.log").read_text()
    )


async def test_only_the_tools_of_the_dead_are_asked_about_and_they_keep_their_keys(url):
    write_team(12, "slow", publishes=False)
    Path("gate").touch()
    with workers(url, "a", "b") as processes:
        async with watching(url) as (driver, view):
            turn = asyncio.create_task(driver.send("go"))
            await until(lambda: view.children.counts["queued"] == 4 and len(effects("slow")) == 8)
            assert Counter(worker for _, worker in effects("slow")) == {"a": 4, "b": 4}
            victim = conductor(url)
            processes[victim].kill()
            cut_off = {key for key, worker in effects("slow") if worker == victim}
            Path("gate").unlink()
            await until(
                lambda: len(view.pending) == 4 and view.children.counts["complete"] == 9, 60
            )
            assert all("was cut off" in question.text for question in view.pending.values())
            for id in list(view.pending):
                driver.answer(id, Answer())
            await turn
    assert view.outcome == "success"
    assert {
        key for key, n in Counter(key for key, _ in effects("slow")).items() if n > 1
    } == cut_off


async def test_a_worker_that_was_only_frozen_does_no_harm_and_ends(url):
    write_team(4)
    with workers(url, "a", "b") as processes:
        async with watching(url) as (driver, view):
            turn = asyncio.create_task(driver.send("go"))
            await until(lambda: view.pending)
            frozen = processes[conductor(url)]
            frozen.send_signal(signal.SIGSTOP)
            await until(lambda: any(getattr(e, "taken_over_by", None) for e in view.events), 60)
            frozen.send_signal(signal.SIGCONT)
            driver.answer(next(iter(view.pending)), Answer())
            await turn
            await until(frozen.poll)
    assert (view.outcome, len(effects("publish")), frozen.returncode) == ("success", 1, 2)


async def test_a_run_survives_a_restart_of_the_database(url, postgres):
    write_team(20, publishes=False)
    with workers(url, "a", "b") as processes:
        async with watching(url) as (driver, view):
            turn = asyncio.create_task(driver.send("go"))
            await until(lambda: view.speaking_on("a"))
            postgres.stop()
            await asyncio.sleep(9)
            postgres.start()
            await turn
        assert [process.poll() for process in processes.values()] == [None, None]
    assert (view.outcome, len(effects("measure"))) == ("success", 20)
    assert [each.result for each in view.scouts()] == [FINDING] * 20


async def test_workers_told_to_leave_during_an_outage_end_and_another_goes_on(url, postgres):
    write_team(20, publishes=False)
    with workers(url, "a", "b") as processes:
        async with watching(url) as (driver, view):
            turn = asyncio.create_task(driver.send("go"))
            await until(lambda: view.speaking_on("a"))
            postgres.stop()
            try:
                await asyncio.sleep(1)
                for process in processes.values():
                    process.terminate()
                await until(lambda: all(each.poll() == 0 for each in processes.values()), 30)
            finally:
                postgres.start()
            with workers(url, "c"):
                await turn
    assert [each.result for each in view.scouts()] == [FINDING] * 20


async def test_a_run_goes_on_without_its_cockpit_and_two_others_watch_it(url):
    write_team(2, "slow")
    Path("gate").touch()
    with workers(url, "a"):
        command = [*COCKPIT, "run", "team.yaml", "go", "--thread", "t", "--workers", url]
        first = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )
        await until(lambda: len(effects("slow")) == 2)
        first.terminate()
        said = first.communicate()[1]
        again = f"cockpit resume t --workers {url.replace(f':{PASSWORD}', '')}"
        assert (again in said, PASSWORD in said) == (True, False)
        driver = WorkersDriver(url, None, "t")
        async with (
            watching(url) as (_, view),
            CockpitApp(driver, RunView()).run_test(size=LARGE) as pilot,
        ):
            await until(lambda: "@a" in screen_text(pilot.app) and pilot.app.view.pending)
            await until(lambda: pilot.app.prompt.has_focus)
            await pilot.press("f3", "ctrl+y")
            Path("gate").unlink()
            await until(lambda: view.outcome and pilot.app.view.outcome)
        await driver.close()
    assert view.outcome == pilot.app.view.outcome == "success"


async def test_a_cockpit_closes_even_just_as_news_arrives(url):
    write_team(1, "slow", publishes=False)
    Path("gate").touch()
    with workers(url, "a"):
        async with watching(url) as (driver, _):
            turn = asyncio.create_task(driver.send("go"))
            await until(lambda: effects("slow"))
        await turn
    for turns_of_the_loop in range(5):
        async with asyncio.timeout(10), watching(url) as (driver, _):
            await asyncio.sleep(0.3)
            driver.database._wake(*driver.database._wakers)
            for _ in range(turns_of_the_loop):
                await asyncio.sleep(0)
        assert driver._watcher.cancelled()


def test_headless_commands_pause_answer_list_export_and_delete(url, postgres):
    write_team(2)
    with workers(url, "a") as processes:
        on = "--workers", url
        paused = reported("run", "team.yaml", "go", "--thread", "t", *on, status=3)
        Path("elsewhere").mkdir()
        os.chdir("elsewhere")
        assert reported("resume", "t", *on, status=3)["pending"] == paused["pending"]
        assert "has a run going" in cockpit("delete", "t", *on).stderr
        done = reported("resume", "t", "--approve", "all", *on)
        assert texts(done["transcript"])[-1] == "Merged."
        assert [(each["name"], each["outcome"]) for each in reported("threads", *on)] == [
            ("t", "success")
        ]
        assert cockpit("export", "t", "t.jsonl", *on).returncode == 0
        assert reported("replay", "t.jsonl") == done
        assert cockpit("delete", "t", *on).returncode == 0
        assert "word29" not in postgres.dump(url)
        processes["a"].terminate()
        assert processes["a"].wait() == 0
        assert "No worker is running" in cockpit("run", "../team.yaml", "go", *on).stderr


def test_what_is_missing_is_said_plainly_and_without_the_password(url):
    def refusal(url, *command):
        done = cockpit(*command or ("run", "team.yaml", "go"), "--workers", url)
        assert done.returncode == 2
        assert PASSWORD not in done.stderr
        assert "Traceback" not in done.stderr
        return done.stderr

    write_team(1)
    nowhere = f"postgresql://me:{PASSWORD}@127.0.0.1:{free_port()}/x"
    assert "Check that PostgreSQL is running" in refusal(nowhere)
    assert "Check that PostgreSQL is running" in refusal(nowhere, "worker", "team.yaml")
    assert "password authentication failed" in refusal(url.replace(PASSWORD, f"{PASSWORD}x"))
    assert "percent-encoded" in refusal(f"postgresql://me:a/{PASSWORD}@127.0.0.1/x")
    assert "No worker has ever" in refusal(url)
    Path("other.yaml").write_text(TEAM.replace("Merge.", "Sum up."))
    with workers(url, "a", team="other.yaml"):
        assert "a has a different team, which differs in: agent 'summarizer'" in refusal(url)
        assert "no thread named 'nothing'" in refusal(url, "resume", "nothing")
