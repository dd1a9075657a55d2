"""The wall, the use of room, and the shape of a run."""

from unittest.mock import patch

import pytest

from agent_cockpit.app.preferences import read_preferences
from agent_cockpit.core import events as ev
from agent_cockpit.core.messages import Message, Usage
from agent_cockpit.widgets.children.tile import Tile
from tests.scenes import (
    LARGE,
    SMALL,
    WIDE,
    MidRun,
    PingPong,
    Settled,
    drawn,
    lines,
    running,
    screen_text,
)
from tests.support import call, says, subgraph
from tests.widgets.test_repaints import Speaking


class Fed(Speaking):
    def __init__(self, *events):
        super().__init__()
        self.events = [ev.RunStarted(), says("Go.", role="user"), *events]


def talking(name, text="Working"):
    return ev.Delta(branch=subgraph(name), message_id=name, text=text)


def crowd(count):
    return Fed(*(talking(f"child{number}") for number in range(count)))


def seated(app):
    return [child.name for child in app.panes.wall.seating.seats]


async def tell(pilot, *events):
    for event in events:
        pilot.app.take_event(event)
    await drawn(pilot)


async def test_four_children_each_show_several_lines_and_none_enters_the_transcript():
    names = ["north", "east", "south", "west"]
    speech = [talking(name, "\n".join(f"{name} line {n}" for n in range(8))) for name in names]
    async with running(Fed(*speech), (160, 48)) as pilot:
        wall = "\n".join(lines(pilot.app.panes.wall))
        assert all(f"{name} line {n}" in wall for name in names for n in range(8))
        assert " line " not in "\n".join(lines(pilot.app.panes.reader.parent_pane))


async def test_an_urgent_child_takes_one_seat_and_the_other_tiles_stay_where_they_are():
    async with running(crowd(30)) as pilot:
        before = seated(pilot.app)
        assert f"also {30 - len(before)} running" in screen_text(pilot.app)
        asked = ev.Asked(branch=subgraph("child29"), question_id="q", question="May I?")
        await tell(pilot, asked)
        assert seated(pilot.app) == [*before[:-1], "child29"]
        await tell(pilot, ev.ChildEnded(branch=subgraph("child1"), ending="complete"))
        assert seated(pilot.app) == ["child0", before[-1], *before[2:-1], "child29"]


async def test_a_pinned_child_keeps_its_tile_after_it_has_ended():
    async with running(crowd(30)) as pilot:
        await pilot.press("P")
        await tell(pilot, ev.ChildEnded(branch=subgraph("child0"), ending="complete"))
        assert seated(pilot.app)[0] == "child0"
        await pilot.press("P")
        await drawn(pilot)
        assert "child0" not in seated(pilot.app)


async def test_a_frame_draws_as_many_tiles_for_a_thousand_children_as_for_a_hundred():
    drawn_tiles = []
    for count in (100, 1000):
        async with running(crowd(count)) as pilot:
            with patch.object(Tile, "lines", autospec=True, side_effect=Tile.lines) as noted:
                pilot.app.paint()
            drawn_tiles.append(noted.call_count)
    assert 0 < drawn_tiles[0] == drawn_tiles[1] <= 12


async def test_a_click_selects_a_tile_and_enter_opens_it():
    async with running(crowd(4)) as pilot:
        wall = pilot.app.panes.wall
        await pilot.click(wall, offset=(wall.size.width - 5, 3))
        await drawn(pilot)
        await pilot.press("enter")
        await drawn(pilot)
        assert pilot.app.panes.reader.child.name == "child1"
        assert not wall.display


async def test_the_wall_stays_off_once_it_is_turned_off():
    async with running(crowd(2)) as pilot:
        assert pilot.app.panes.wall.display
        await pilot.press("W")
    assert read_preferences()["wall"] is False
    async with running(crowd(2)) as pilot:
        assert not pilot.app.panes.wall.display


@pytest.mark.parametrize(("size", "stays"), [(WIDE, True), (SMALL, False)])
async def test_tiles_stay_after_the_run_only_where_the_transcript_leaves_room(size, stays):
    async with running(Settled(), size) as pilot:
        assert pilot.app.panes.wall.display == stays


async def test_a_narrow_terminal_gives_the_transcript_the_room_of_empty_panes():
    async with running(Fed(), SMALL) as pilot:
        panes = pilot.app.panes
        assert panes.reader.size.width == 80
        await tell(pilot, talking("scout"))
        assert (panes.sidebar.display, panes.branches.display) == (True, False)
        assert panes.sidebar.has_focus


async def test_a_call_that_waits_for_approval_shows_every_argument_whole():
    command = "rm -r " + " ".join(f"build/part{number}" for number in range(12))
    reply = says("", id="reply", calls=[call("shell", "c", command=command)])
    asked = ev.Asked(question_id="q", question="Run shell?", kind="approval", call_id="c")
    async with running(Fed(reply, asked), SMALL) as pilot:
        shown = "\n".join(lines(pilot.app.panes.reader.parent_pane))
    assert all(word in shown for word in command.split())


async def test_the_last_column_follows_the_selection_through_its_pages():
    async with running(MidRun(), WIDE) as pilot:
        assert "Request of research" in screen_text(pilot.app)
        await pilot.press("down")
        await drawn(pilot)
        assert "Request of archivist" in screen_text(pilot.app)
        for title in ("Visit of archivist", "State of archivist", "Timeline"):
            await pilot.press("]")
            await drawn(pilot)
            assert title in screen_text(pilot.app)


async def test_a_ping_pong_is_counted_above_the_tree():
    async with running(PingPong(), WIDE) as pilot:
        shown = lines(pilot.app.panes.branches)[0]
    assert shown.strip() == "path  triage → (billing → shipping) ×3 → billing"


async def test_namesakes_are_numbered_and_a_known_context_shows_how_full_it_is():
    first = subgraph("scout", "1")
    second = subgraph("scout", "2")
    reply = Message("r", "assistant", "scout", "Done.", usage=Usage(350, 50))
    scene = Fed(
        ev.Delta(branch=first, message_id="m", text="Looking"),
        ev.ModelCalled(branch=second, kept=0, added=(), message_id="r", context_window=1000),
        ev.MessageDone(branch=second, message=reply),
    )
    async with running(scene, LARGE) as pilot:
        panes = pilot.app.panes
        for pane in (panes.wall, panes.sidebar, panes.branches):
            assert "scout #2" in "\n".join(lines(pane))
        assert "\n".join(lines(panes.wall)).count("context 40%") == 1
        assert "\n".join(lines(panes.sidebar)).count("context") == 1
