import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from agent_cockpit import CockpitError
from agent_cockpit.core.engine.team.schema import VERSION as TEAM_VERSION
from agent_cockpit.core.store import schema
from agent_cockpit.core.store.codec import EXPORT_VERSION
from agent_cockpit.core.store.sqlite import SqliteJournal
from tests.support import reported, stored, texts

HERE = Path(__file__).parent


def versions(newest):
    return pytest.mark.parametrize("version", range(1, newest + 1))


def install_journal(version):
    journal = SqliteJournal()
    journal.home.mkdir()
    return Path(shutil.copy(HERE / f"journal-{version}.sqlite3", journal.path))


def holds(now, then):
    """A later report may add keys, and nothing else."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


@pytest.fixture
def files(folder):
    for path in HERE.glob("*.yaml"):
        shutil.copy(path, folder)
    return folder


@versions(schema.VERSION)
def test_a_journal_opens_whole_and_its_paused_run_goes_on(version, files):
    install_journal(version)
    expected = json.loads((HERE / f"report-{version}.json").read_text())
    assert holds(reported("replay", "notice"), expected)
    done = reported("resume", "notice", "--approve", "all")
    assert len(done["requests"]) == len(expected["requests"]) + 1
    assert (files / "notice.txt").read_text("utf-8") == "Spring tide 🌊"


@versions(EXPORT_VERSION)
def test_an_export_opens_whole(version):
    expected = json.loads((HERE / f"report-{version}.json").read_text())
    assert holds(reported("replay", HERE / f"export-{version}.jsonl"), expected)


@versions(TEAM_VERSION)
def test_a_team_file_and_its_script_run_as_they_did(version, files):
    expected = json.loads((HERE / f"report-{version}.json").read_text())
    now = reported("run", f"team-{version}.yaml", "Plan the notice.", status=3)
    assert (texts(now["transcript"]), now["state"]) == (
        texts(expected["transcript"]),
        expected["state"],
    )


def format_of(path):
    with closing(sqlite3.connect(path)) as db:
        return schema.version_of(db), db.execute("SELECT name FROM threads").fetchall()


def next_format(monkeypatch, migration):
    monkeypatch.setattr(schema, "MIGRATIONS", {**schema.MIGRATIONS, schema.VERSION: migration})
    monkeypatch.setattr(schema, "VERSION", schema.VERSION + 1)


def test_a_migration_first_makes_a_private_backup(monkeypatch):
    path = install_journal(1)
    before = stored("notice")
    next_format(monkeypatch, lambda db: db.execute("UPDATE threads SET name = 'renamed'"))
    assert stored("renamed") == before
    (backup,) = path.parent.glob(f"journal.format-{schema.VERSION - 1}.sqlite3")
    assert format_of(backup) == (schema.VERSION - 1, [("notice",)])
    assert format_of(path) == (schema.VERSION, [("renamed",)])
    assert backup.stat().st_mode & 0o077 == 0


def test_a_migration_that_fails_changes_nothing(monkeypatch):
    def half(db):
        db.execute("UPDATE threads SET name = 'renamed'")
        db.execute("DROP TABLE missing")

    path = install_journal(schema.VERSION)
    next_format(monkeypatch, half)
    with pytest.raises(CockpitError, match="Cannot use the journal"):
        stored("notice")
    assert format_of(path) == (schema.VERSION - 1, [("notice",)])
