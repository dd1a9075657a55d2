"""The first release kept no AG-UI history but what it showed. It wrote this journal."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

from agent_cockpit.core.store.sqlite import SqliteJournal
from tests.core.sources.ag_ui.wire import call, message, run_of, says
from tests.fake_server import FakeServer
from tests.support import reported


@pytest.fixture
def fake():
    with FakeServer("ag-ui") as server, closing(SqliteJournal()) as journal:
        journal.home.mkdir()
        shutil.copy(Path(__file__).parent / "ag-ui-1.sqlite3", journal.path)
        for thread in journal.threads():
            journal.remember(thread, thread.settings | {"url": server.url})
        server.reply(200, run_of())
        yield server


def test_its_history_goes_back_without_what_a_snapshot_had_dropped(fake):
    fake.reply(200, run_of(*says("new", "Yes.")))
    reported("attach", fake.url, "Two", "--thread", "checked")
    *history, two = fake.bodies[-1]["messages"]
    assert fake.bodies[-1]["state"] == {"n": 1}
    assert history == [
        message("u", "user", "One"),
        message("r", "reasoning", "Hm."),
        message("c", "assistant", "", toolCalls=[call("c", "look", at="sea")]),
        message("t", "tool", "Calm.", toolCallId="c"),
        message("b", "assistant", "Checked."),
    ]
    reported("attach", fake.url, "Three", "--thread", "checked")
    assert fake.bodies[-1]["state"] == {"n": 1}
    assert fake.bodies[-1]["messages"][:-1] == [*history, two, message("new", "assistant", "Yes.")]


def test_a_batch_that_it_left_waiting_is_answered(fake):
    reported("attach", fake.url, "--thread", "paused", "--approve", "Run pay, pay?")
    resume = {"decisions": [{"type": "approve"}, {"type": "approve"}]}
    assert fake.bodies[-1]["forwardedProps"] == {"command": {"resume": resume}}
