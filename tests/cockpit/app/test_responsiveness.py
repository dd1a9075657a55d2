"""That the screen goes on while other things take long. benchmarks/ has the timings."""

import threading
from unittest.mock import patch

from agent_cockpit.app.app import CockpitApp
from agent_cockpit.core.driver import About, Recording
from agent_cockpit.core.store.playback import play
from agent_cockpit.core.store.sqlite import SqliteJournal
from agent_cockpit.core.view.run_view import RunView
from tests.scenes import Idle, running, screen_text
from tests.support import reported, says, until


async def test_keys_are_answered_while_the_journal_is_stuck():
    stuck = threading.Event()
    freed = threading.Event()
    append = SqliteJournal.append

    def slow(*arguments):
        stuck.set()
        freed.wait()
        append(*arguments)

    with patch.object(SqliteJournal, "append", slow):
        async with running(Idle()) as pilot:
            await pilot.press("a", "enter")
            await until(stuck.is_set)
            await pilot.press(*"typed")
            shown = screen_text(pilot.app)
            freed.set()
    assert "typed" in shown


async def test_a_long_thread_shows_progress_and_takes_keys_while_it_is_read():
    class Endless(Recording):
        about = About("cockpit", "long", "root")

        async def open(self, sink, attended):
            await play(iter(lambda: [says("hi")], None), sink, "")

    async with CockpitApp(Endless(), RunView()).run_test(size=(120, 30)) as pilot:
        await until(lambda: "reading event" in screen_text(pilot.app))
        pilot.app.simulate_key("t")
        await until(lambda: "Timeline" in screen_text(pilot.app))


def test_the_swarm_has_a_thousand_children_and_its_summarizer_sees_every_report():
    report = reported("demo", "swarm", "--fast")
    assert [each["status"] for each in report["children"]] == ["complete"] * 1000
    assert (len(report["requests"][-1]["saw"]), report["findings"]) == (2 + 996, [])
