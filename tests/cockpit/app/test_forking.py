"""Forks that are made with keys, through the command's own service, on a real journal."""

from contextlib import nullcontext

import pytest

from agent_cockpit.app.app import CockpitApp
from agent_cockpit.cli.app_forks import AppForks
from agent_cockpit.cli.replay import recording
from agent_cockpit.core.engine.launch import launch
from agent_cockpit.core.engine.team.file import load_team
from agent_cockpit.core.view.run_view import RunView
from tests.scenes import Scene, drawn, running, screen_text
from tests.support import RECORDINGS, until

TEAM = """\
version: 1
model: script:replies.yaml
root: trip
agents:
  trip: {sequence: [look_up, writer]}
  look_up: {parallel: [ferry, tide]}
  ferry: {instruction: Find the ferry.}
  tide: {instruction: Find the tide.}
  writer: {instruction: Plan the day.}
"""
REPLIES = """\
version: 1
pace: 0
replies: {ferry: [At nine.], tide: [At noon.], writer: [Go early.]}
"""


class Shown(Scene):
    def __init__(self, driver, opening=None):
        self.driver = driver
        self.app = CockpitApp(driver, RunView(), opening, forks=AppForks(driver))

    async def reach(self):
        await self.app.workers.wait_for_complete()


@pytest.fixture
def trip(tmp_path, monkeypatch):
    """A thread of two turns."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("agent_cockpit.cli.teams.claim_stdout", lambda: None)
    monkeypatch.setattr("agent_cockpit.core.engine.tools.processes.leave_none_behind", lambda: None)
    (tmp_path / "trip.yaml").write_text(TEAM)
    (tmp_path / "replies.yaml").write_text(REPLIES)
    driver = launch(load_team("trip.yaml"), reference="trip.yaml", thread="trip")

    async def converse():
        await driver.send("Monday?")
        await driver.send("Tuesday?")

    return Shown(driver, converse)


async def fork_by(scene, *keys):
    async with running(scene) as pilot:
        await pilot.press(*keys)
        await until(lambda: scene.app.fork)
    return Shown(scene.app.fork.driver, scene.app.fork.opening)


def said_by_user(view):
    return [str(entry.text) for entry in view.parent.transcript.entries if entry.is_from_user]


async def test_an_edit_forks_shows_what_was_reused_and_is_compared_with_its_origin(trip):
    fork = await fork_by(trip, "down", "E", "!", "ctrl+s")
    async with running(fork) as pilot:
        view = fork.app.view
        assert view.outcome == "success"
        assert len(view.fork.ids_of("edited")) == 1
        assert view.fork.reused_calls
        assert "reused" in screen_text(fork.app)
        await pilot.press("D")
        await until(lambda: len(fork.app.screen_stack) > 1)
        await pilot.pause()
        assert "A  trip" in screen_text(fork.app)
        assert ".!" in screen_text(fork.app)


async def test_a_message_sent_while_rewound_takes_the_place_of_that_turn(trip):
    fork = await fork_by(trip, ",", ",", "i", *"Friday?", "enter", "ctrl+y")
    async with running(fork):
        assert said_by_user(fork.app.view) == ["Monday?", "Friday?"]
    assert said_by_user(trip.app.view) == ["Monday?", "Tuesday?"]


async def test_a_fork_from_the_first_turn_leaves_out_the_later_ones(trip):
    fork = await fork_by(trip, *"<" * 16, "i", *"Friday?", "enter", "ctrl+y")
    async with running(fork):
        assert said_by_user(fork.app.view) == ["Friday?"]


async def test_a_message_written_in_the_past_can_be_kept_or_sent_in_the_present(trip):
    async with running(trip) as pilot:
        await pilot.press(",", ",", "i", *"Hi", "enter", "escape")
        assert trip.app.prompt.text == "Hi"
        await pilot.press("enter", "ctrl+n")
        await until(lambda: said_by_user(trip.app.view)[-1] == "Hi")
    assert trip.app.fork is None


async def test_a_refused_fork_keeps_the_text_and_says_why():
    scene = Shown(recording((str(RECORDINGS / "task-nested.sse"),), None))
    async with running(scene) as pilot:
        await pilot.press("E", "!", "ctrl+s")
        assert "A recording cannot be run again." in screen_text(scene.app)
        assert scene.app.screen.editor.text.endswith("!")


@pytest.mark.parametrize(
    ("editor", "text", "problem"),
    [("echo Never. >", "Never.", ""), ("false", "At nine.", "ended with status 1")],
)
async def test_the_users_editor_gives_the_text_unless_it_fails(
    trip, monkeypatch, editor, text, problem
):
    monkeypatch.setenv("VISUAL", editor)
    monkeypatch.setattr(trip.app, "suspend", nullcontext)
    async with running(trip) as pilot:
        trip.app.panes.select(trip.app.view.children.all[0].node)
        await pilot.press("E", "ctrl+e")
        await drawn(pilot)
        assert trip.app.screen.editor.text == text
        assert problem in screen_text(trip.app)
    assert trip.app.fork is None
