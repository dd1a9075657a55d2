"""A run that 95cd1f0 paused, after every kind of call and two typed answers.

That version wrote `calls-1/journal.sqlite3`. Only the thread's folder has been changed, to ".".
"""

import shutil
from pathlib import Path

import pytest

from agent_cockpit.core.store.sqlite import SqliteJournal
from tests.support import reported

FILES = Path(__file__).with_name("calls-1")
KEY = "sk-test-0a1b2c3d4e5f6a7b"


@pytest.fixture
def resumed(folder, monkeypatch):
    monkeypatch.setenv("RADIO_API_KEY", KEY)
    shutil.copytree(FILES, folder, dirs_exist_ok=True)
    (folder / "radio.txt").write_text(f"key: {KEY}")
    journal = SqliteJournal()
    journal.home.mkdir()
    shutil.move(folder / "journal.sqlite3", journal.path)
    return reported("resume", "calls", "--approve", "all")


def test_it_goes_on_from_the_answers_and_results_that_it_was_built_on(resumed):
    assert resumed["outcome"] == "success"
    assert resumed["state"]["draft"] == {"sail": True}
    assert resumed["state"]["mumble"] == {"sail": False}
    results = [message["text"] for message in resumed["transcript"] if message["role"] == "tool"]
    assert results[:4] == ["4.5", "Error: KeyError: 2", "Go early.", "Go early."]


def test_only_the_agents_that_go_on_get_a_visit(resumed):
    visited = [visit["name"] for visit in resumed["visits"]]
    assert visited == ["plan", "clerk"]


def test_the_marker_that_it_was_about_to_write_is_refused(resumed, folder):
    assert (folder / "radio.txt").read_text() == f"key: {KEY}"
    assert "A call of write_file was refused" in resumed["warnings"][-1]
    assert resumed["pending"] == []
