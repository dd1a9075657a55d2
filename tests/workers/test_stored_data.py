"""What earlier versions left in PostgreSQL. The files are `pg_dump --inserts -n cockpit`."""

import json
import shutil

import psycopg
import pytest

from agent_cockpit.core.workers import tables
from tests.compatibility.test_stored_data import HERE, holds, versions
from tests.support import cockpit, reported
from tests.workers.cluster import workers

pytestmark = pytest.mark.workers


def restore(url, version, then=""):
    with psycopg.connect(url) as db:
        db.execute((HERE / f"workers-{version}.sql").read_text() + then)


@versions(tables.VERSION)
def test_a_database_opens_whole_and_its_paused_run_goes_on(version, url, folder):
    restore(url, version)
    expected = json.loads((HERE / f"workers-report-{version}.json").read_text())
    for path in HERE.glob("*.yaml"):
        shutil.copy(path, folder)
    with workers(url, "new", team="team-1.yaml"):
        assert holds(reported("replay", "notice", "--workers", url), expected)
        done = reported("resume", "notice", "--workers", url, "--approve", "all")
    with psycopg.connect(url) as db:
        assert tables.version_of(db) == tables.VERSION
        assert tables.only_value(db, "SELECT to_regclass('cockpit.run_events')")
    assert len(done["requests"]) == len(expected["requests"]) + 1
    assert (folder / "notice.txt").read_text("utf-8") == "Spring tide 🌊"


def test_a_run_that_waits_for_an_answer_is_replayed_and_exported_as_paused(url, folder):
    restore(url, 1)
    cockpit("export", "notice", "notice.jsonl", "--workers", url)
    for report in (
        reported("replay", "notice", "--workers", url),
        reported("replay", "notice.jsonl"),
    ):
        assert (report["outcome"], len(report["pending"])) == ("interrupted", 1)


def test_a_migration_that_fails_leaves_the_database_as_it_was(url, monkeypatch):
    restore(url, 1)
    monkeypatch.setattr(tables, "_MIGRATIONS", [*tables._MIGRATIONS, "SELECT 1 / 0"])
    with psycopg.connect(url, autocommit=True) as db:
        with pytest.raises(psycopg.errors.DivisionByZero):
            tables.bring_up_to_date(db)
        assert tables.version_of(db) == 1
    assert reported("threads", "--workers", url)[0]["outcome"] == "waiting"


def test_a_newer_format_is_refused(url):
    restore(url, 1, then=f"UPDATE cockpit.format SET version = {tables.VERSION + 1};")
    done = cockpit("replay", "notice", "--workers", url)
    assert (done.returncode, "Upgrade Cockpit" in done.stderr) == (2, True)
