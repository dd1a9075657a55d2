"""The real app, by keys and clicks."""

import re

from textual import events

from agent_cockpit import Parallel
from agent_cockpit.app.keys import KEYS
from tests.scenes import (
    SMALL,
    Idle,
    MidRun,
    Replay,
    Scene,
    Settled,
    drawn,
    lines,
    running,
    screen_text,
)
from tests.support import agent, calling, run, scripted, task, until


async def test_a_row_reads_running_and_then_complete_with_no_help_from_the_test():
    scene = MidRun()
    async with running(scene, SMALL) as pilot:
        app = pilot.app
        assert re.search(r"research — running +6s +\d+", screen_text(app))
        assert "task → archivist" in lines(app.panes.sidebar)[1]
        assert "Newton" not in "".join(lines(app.panes.reader.parent_pane))
        for _, release in scene.held:
            release.set()
        await until(lambda: "research — complete" in screen_text(app))
        await until(lambda: not app.view.running and app.frames.is_idle)


async def test_enter_opens_a_child_and_escape_returns():
    async with running(Settled()) as pilot:
        await pilot.press("down", "enter")
        shown = screen_text(pilot.app)
        assert "explore › research › archivist — complete" in shown
        assert "Who first explained the tides" in shown
        assert "State of archivist" in shown
        assert "Tides, in short" not in shown
        await pilot.press("escape")
        assert "Tides, in short" in screen_text(pilot.app)
        assert pilot.app.panes.sidebar.has_focus


async def test_a_child_can_be_seen_as_a_stream_and_by_what_it_handed_back_at_once():
    async with running(Replay("plain-private")) as pilot:
        reader = pilot.app.panes.reader
        await pilot.press("enter")
        assert "scratch  last written by gather" in lines(reader.state_pane)
        await pilot.press("s")
        state = lines(reader.state_pane)
        assert {"brief  last written by research", "research handed back"} <= set(state)
        assert not any(line.startswith("scratch") for line in state)
        assert "MK-plain-child-1 gathering tide tables" in lines(reader.child_pane)


async def test_selecting_in_the_tree_or_the_sidebar_selects_in_both():
    def selected(pane):
        return next(line for line in lines(pane) if line.startswith("▎"))

    async with running(Settled()) as pilot:
        app = pilot.app
        await pilot.press("down", "down")
        assert "numbers" in selected(app.panes.branches)
        await pilot.press("tab", "down")
        assert "skeptic" in selected(app.panes.sidebar)
        await pilot.click(app.panes.sidebar, offset=(5, 3))
        await pilot.pause()
        assert "archivist" in selected(app.panes.branches)


async def test_the_view_follows_the_tail_until_the_user_scrolls():
    model = scripted(a="\n\n".join(f"line{number}" for number in range(200)))
    reached, release = model.hold("a", words=100)
    scene = Scene(agent("a"), model, "go")
    scene.reach = reached.wait
    async with running(scene, SMALL) as pilot:
        pane = pilot.app.panes.reader.parent_pane
        assert lines(pane)[-1] == "line99"
        await pilot.press("up", "up")
        place = lines(pane)
        assert place[-1] == "line98"
        release.set()
        await until(lambda: pilot.app.view.outcome)
        await drawn(pilot)
        assert lines(pane) == place
        await pilot.press("end")
        assert lines(pane)[-1] == "line199"
        await pilot.press("home")
        assert lines(pane)[:2] == ["You", "go"]


async def test_tool_calls_fold_and_lead_to_their_child():
    async with running(Settled()) as pilot:
        pane = pilot.app.panes.reader.child_pane
        await pilot.press("enter")
        assert "24.84" not in "".join(lines(pane))
        await pilot.press("n", "n", "space")
        assert {"  │ topic: moon", "  ├ result"} <= set(lines(pane))
        await pilot.press("space")
        assert "  ├ result" not in lines(pane)
        await pilot.press("n", "enter")
        assert pilot.app.panes.reader.child.name == "archivist"


async def test_a_typed_message_starts_a_turn_which_can_be_stopped_and_resumed():
    scene = Idle()
    reached, release = scene.model.hold("assistant")
    async with running(scene) as pilot:
        app = pilot.app
        await pilot.press(*"qsa?", "enter")
        await reached.wait()
        assert scene.model.heard("assistant") == ["qsa?"]
        await pilot.press("ctrl+c")
        await until(lambda: scene.driver.refusal("resume") is None)
        release.set()
        await pilot.press("escape", "f5")
        await until(lambda: app.view.outcome == "success")
        await pilot.press("ctrl+c")
        await until(lambda: app.return_code == 0)


async def test_a_paste_keeps_every_line_and_no_escape():
    async with running(Idle()) as pilot:
        pilot.app.post_message(events.Paste("one\ntwo\x1b[2J"))
        await pilot.pause()
        assert pilot.app.prompt.text == "one\ntwo␛[2J"


async def test_a_reopened_thread_shows_its_earlier_turns():
    await run(agent("assistant"), scripted(assistant="earlier answer"), thread="tides")
    async with running(Idle()) as pilot:
        assert "earlier answer" in screen_text(pilot.app)


async def test_a_replay_says_why_nothing_can_be_sent():
    async with running(Replay("task-nested")) as pilot:
        await pilot.press("i")
        assert "This is a replay" in screen_text(pilot.app)
        assert not pilot.app.prompt.has_focus


async def test_rows_that_arrive_above_the_cursor_do_not_move_it():
    model = scripted(a0=[calling(task("helper")), "end"])
    reached, release = model.hold("a0")
    arms = [agent("a0", delegates=[agent("helper")]), *(agent(f"b{n}") for n in range(15))]
    scene = Scene(Parallel("p", arms), model, "go")
    scene.reach = reached.wait
    async with running(scene, SMALL) as pilot:
        sidebar = pilot.app.panes.sidebar
        await pilot.press("down", "down")
        release.set()
        await until(lambda: pilot.app.view.outcome)
        await drawn(pilot)
        assert lines(sidebar)[4].startswith("▎✓ b1 — complete")


def test_every_key_has_a_handler_and_every_handler_a_key():
    assert Idle().app.handlers.keys() == KEYS.keys()
