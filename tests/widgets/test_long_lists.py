"""Only what is in sight is drawn, however much there is."""

from agent_cockpit.app.app import CockpitApp
from agent_cockpit.core import events as ev
from agent_cockpit.core.driver import About, Recording
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.widgets.transcript import pane as transcript_pane
from tests.scenes import SMALL, Scene, drawn, lines, running
from tests.support import says, subgraph


class Crowd(Recording, Scene):
    about = About("langgraph", "crowd", "graph")

    def __init__(self, events):
        self.events = events
        self.driver = self
        self.app = CockpitApp(self, RunView())

    async def open(self, sink, attended):
        for event in (ev.RunStarted(), *self.events, ev.RunEnded(outcome="success")):
            sink(event)


async def test_a_long_transcript_draws_a_screenful_and_scrolls_without_skipping(monkeypatch):
    draws = []
    draw_item = transcript_pane.ItemLines
    monkeypatch.setattr(transcript_pane, "ItemLines", lambda *a: draws.append(a) or draw_item(*a))
    messages = [says("\n".join(f"m{n}.{k}" for k in range(1 + n % 7))) for n in range(5000)]
    async with running(Crowd(messages), SMALL) as pilot:
        pane = pilot.app.panes.reader.parent_pane
        assert lines(pane)[-1] == "m4999.1"
        assert len(draws) < 20
        await pilot.press("shift+tab", "pageup")
        for _ in range(12):
            before = lines(pane)
            await pilot.press("up")
            assert lines(pane)[1:] == before[:-1]
        top = lines(pane)[:5]
        await pilot.resize_terminal(120, 30)
        await drawn(pilot)
        assert lines(pane)[:5] == top


async def test_a_thousand_children_add_no_widgets_and_the_last_can_be_opened():
    children = [says(f"finding {n}", subgraph(f"worker{n}")) for n in range(1000)]
    async with running(Crowd(children), (120, 24)) as pilot:
        await pilot.press("end", "enter")
        assert "finding 999" in lines(pilot.app.panes.reader.child_pane)
        assert "worker999" in lines(pilot.app.panes.branches)[-1]
        assert len(pilot.app.screen.query("*")) < 40
