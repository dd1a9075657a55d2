"""A pane is repainted when it would look different, and only then."""

from unittest.mock import patch

import pytest
from textual._compositor import Compositor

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


async def test_a_childs_words_repaint_the_sidebar_alone():
    repainted, update = set(), Compositor.update_widgets

    def noting(compositor, widgets):
        repainted.update(widgets)
        update(compositor, widgets)

    async with running(Speaking(), LARGE) as pilot:
        await drawn(pilot)
        with patch.object(Compositor, "update_widgets", noting):
            pilot.app.take_event(words("second"))
            await drawn(pilot)
        assert repainted == {pilot.app.panes.sidebar}
        assert "first second" in screen_text(pilot.app)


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
        await until(lambda: pilot.app._frame is None)
        await drawn(pilot)
        await pilot.press(*back)
        await pilot.pause()
        shown = screen_text(pilot.app)
    assert "✓ scout — complete" in shown
    assert "└─ ✓ scout" in shown
    assert "1 complete" in shown.splitlines()[0]
