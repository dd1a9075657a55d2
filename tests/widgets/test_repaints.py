"""A pane is repainted when it would look different, and only then."""

from unittest.mock import patch

import pytest
from textual._compositor import Compositor

from agent_cockpit.app import frames
from agent_cockpit.core import events as ev
from tests.scenes import LARGE, drawn, running, screen_text
from tests.support import subgraph, until
from tests.widgets.test_long_lists import Crowd

SCOUT = subgraph("scout")


class Speaking(Crowd):
    def __init__(self):
        super().__init__([ev.RunStarted(), words("first ")])

    async def open(self, sink, attended):
        for event in self.events:
            sink(event)

    async def reach(self):
        await self.app.workers.wait_for_complete()


def words(text):
    return ev.Delta(branch=SCOUT, message_id="m", text=text)


async def test_a_childs_words_repaint_only_the_sidebar_and_the_wall():
    repainted = set()
    update = Compositor.update_widgets

    def noting(compositor, widgets):
        repainted.update(widgets)
        update(compositor, widgets)

    async with running(Speaking(), LARGE) as pilot:
        await drawn(pilot)
        with patch.object(Compositor, "update_widgets", noting):
            pilot.app.take_event(words("second"))
            await drawn(pilot)
        assert repainted == {pilot.app.panes.sidebar, pilot.app.panes.wall}
        assert "first second" in screen_text(pilot.app)


async def start_typing(pilot):
    await drawn(pilot)
    pilot.app.prompt.disabled = False
    pilot.app.prompt.focus()
    await pilot.press("a")
    assert pilot.app.prompt.text == "a"


async def hold_a_frame(pilot, monkeypatch):
    monkeypatch.setattr(frames, "_TYPING_PAUSE_SECONDS", 3600)
    await start_typing(pilot)
    await until(lambda: pilot.app.frames.awaits_key)
    pilot.app.take_event(words("second"))
    await pilot.pause()
    assert "first second" not in screen_text(pilot.app)


async def test_while_the_user_types_a_childs_words_follow_the_next_key(monkeypatch):
    async with running(Speaking(), LARGE) as pilot:
        await hold_a_frame(pilot, monkeypatch)
        await pilot.press("b")
        await until(lambda: "first second" in screen_text(pilot.app))


async def test_a_change_of_status_does_not_wait_for_a_key(monkeypatch):
    async with running(Speaking(), LARGE) as pilot:
        await hold_a_frame(pilot, monkeypatch)
        pilot.app.take_event(ev.ChildEnded(branch=SCOUT, ending="complete", result="found"))
        await until(lambda: "scout — complete" in screen_text(pilot.app))


async def test_a_childs_words_appear_when_the_user_stops_typing():
    async with running(Speaking(), LARGE) as pilot:
        await start_typing(pilot)
        pilot.app.prompt.insert("b")
        pilot.app.take_event(words("second"))
        await until(lambda: "first second" in screen_text(pilot.app))


@pytest.mark.parametrize(
    ("away", "back"), [([], []), (["t"], ["t"]), (["z"], ["z"]), (["?"], ["escape"])]
)
async def test_panes_show_what_happened_while_they_were_out_of_sight(away, back):
    async with running(Speaking(), LARGE) as pilot:
        await drawn(pilot)
        assert "● scout" in screen_text(pilot.app)
        await pilot.press(*away)
        await pilot.pause()
        pilot.app.take_event(ev.ChildEnded(branch=SCOUT, ending="complete", result="found"))
        pilot.app.take_event(ev.RunEnded(outcome="success"))
        await until(lambda: not pilot.app.frames.is_planned)
        await drawn(pilot)
        await pilot.press(*back)
        await pilot.pause()
        shown = screen_text(pilot.app)
    assert "✓ scout — complete" in shown
    assert "└─ ✓ scout" in shown
    assert "1 complete" in shown.splitlines()[0]
