"""A run that the first release took past what now blocks a run, and then paused."""

import shutil
from pathlib import Path

import pytest

from agent_cockpit import Answer
from agent_cockpit.core.store.sqlite import SqliteJournal
from tests.compatibility.blocked_teams import TEAMS
from tests.support import failing, resume, run, scripted, texts


@pytest.fixture(autouse=True)
def old_journal():
    journal = SqliteJournal()
    journal.home.mkdir()
    shutil.copy(Path(__file__).with_name("blocked-1.sqlite3"), journal.path)


@pytest.mark.parametrize("name", TEAMS)
async def test_it_goes_on_from_its_approval_and_repeats_nothing(name, folder):
    model = scripted(publisher="Published.")
    (question,) = (await resume(TEAMS[name], model, name))["pending"]
    report = await resume(TEAMS[name], model, name, {question["id"]: Answer()})
    assert report["outcome"] == "success"
    assert texts(report["transcript"])[-1] == "Published."
    assert list(model.requests) == ["publisher"]
    assert (folder / "notice.txt").read_text() == "Spring tide"


async def test_the_user_is_warned_once_of_the_failure_that_stands():
    await resume(TEAMS["parallel"], scripted(), "parallel")
    report = await resume(TEAMS["parallel"], scripted(), "parallel")
    assert str(report["warnings"]).count("Every arm of 'arms' failed") == 1


async def test_the_next_run_of_its_thread_is_blocked_like_any_other():
    model = scripted(down=failing("down"), also_down=failing("down"))
    report = await run(TEAMS["parallel"], model, thread="parallel")
    assert report["outcome"] == "error"
    assert "publisher" not in model.requests
