"""The first release stored prompts that were no text, and NaN. It wrote this journal."""

import json
import shutil
from pathlib import Path

import pytest

from agent_cockpit.core.store.sqlite import SqliteJournal
from tests.support import agent, cockpit, reported, run, scripted, texts

RATIOS = {"ratios": {"mean": "NaN", "top": ["Infinity", "-Infinity"]}}


@pytest.fixture(autouse=True)
def spoiled_journal():
    journal = SqliteJournal()
    journal.home.mkdir()
    shutil.copy(Path(__file__).parent / "spoiled-1.sqlite3", journal.path)


def strictly(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.mark.parametrize(
    ("thread", "prompt"), [("parts", "What is this?"), ("number", "5"), ("nothing", "null")]
)
def test_a_prompt_that_was_no_text_replays_and_exports_as_its_json(thread, prompt, folder):
    cockpit("export", thread, "thread.jsonl")
    cockpit("export", thread, "thread.md")
    replayed = json.loads(cockpit("replay", thread, "--json").stdout)
    assert prompt in texts(replayed["transcript"], "user")[1]
    assert json.loads(cockpit("replay", "thread.jsonl", "--json").stdout) == replayed
    assert prompt in (folder / "thread.md").read_text("utf-8")


@pytest.mark.parametrize("thread", ["parts", "number", "nothing", "raw"])
async def test_a_thread_whose_prompt_was_no_text_goes_on(thread):
    report = await run(agent("a"), scripted(a="Fine."), "And now?", thread=thread)
    assert report["outcome"] == "success"
    assert texts(report["transcript"])[-2:] == ["And now?", "Fine."]


def test_stored_nan_is_reported_and_exported_as_strict_json(folder):
    assert strictly(cockpit("replay", "nan", "--json").stdout)["state"] == RATIOS
    exported = cockpit("export", "nan").stdout
    for line in exported.splitlines():
        strictly(line)
    (folder / "nan.jsonl").write_text(exported)
    assert reported("replay", "nan.jsonl")["state"] == RATIOS
