"""Forks of the threads and the export that 95cd1f0 wrote.

`forks-1/journal.sqlite3` has two turns, an edited approval, an answer and a message to a retained
agent. Only the thread's folder has been changed, to ".".
"""

import shutil

import pytest

from agent_cockpit.core.store.sqlite import SqliteJournal
from tests.compatibility.test_stored_data import HERE, files, install_journal  # noqa: F401
from tests.support import cockpit, reported, texts


def replies_paid_for(report):
    replies = {request["reply"] for request in report["requests"]}
    free = {*report["fork"]["reused"], *report["fork"]["edited"]}
    return [each["agent"] for each in report["requests"] if each["reply"] in replies - free]


@pytest.mark.usefixtures("files")
def test_an_old_thread_is_reused_as_far_as_it_went_and_an_edit_costs_only_what_it_reaches():
    install_journal(1)
    origin = reported("replay", "notice")
    same = reported("fork", "notice", status=3)
    assert replies_paid_for(same) == []
    assert same["fork"]["reused_tokens"] == origin["usage"]["total_tokens"]
    assert same["pending"][0]["args"] == origin["pending"][0]["args"]

    (archivist,) = [each for each in origin["children"] if each["name"] == "archivist"]
    brief = archivist["messages"][0]["id"]
    edited = reported("fork", "notice", "--edit", f"{brief}=Look again.", status=3)
    assert set(replies_paid_for(edited)) == {"archivist"}


@pytest.mark.parametrize("source", ["harbour", "harbour.jsonl"])
def test_every_kind_of_old_call_is_answered_from_the_record(folder, source):
    shutil.copytree(HERE / "forks-1", folder, dirs_exist_ok=True)
    journal = SqliteJournal()
    journal.home.mkdir()
    shutil.move(folder / "journal.sqlite3", journal.path)
    assert cockpit("export", "harbour", "harbour.jsonl").returncode == 0
    origin = reported("replay", "harbour")
    report = reported("fork", source, "--offline")
    assert texts(report["transcript"]) == texts(origin["transcript"])
    assert len(report["requests"]) == len(origin["requests"]) == 15

    (depth,) = [each["id"] for each in origin["transcript"] if each["text"].endswith("4.5")]
    edited = reported("fork", source, "--edit", f"{depth}=Too shallow.")
    assert set(replies_paid_for(edited)) == {"clerk"}


def test_an_export_without_steps_says_why_it_cannot_be_forked():
    done = cockpit("fork", HERE / "export-1.jsonl", "--offline")
    assert done.returncode == 2
    assert "format 1, which does not carry the steps" in done.stderr
