"""No order of keys, clicks and resizes crashes the app.

COCKPIT_TEST_MONKEY=40 runs forty seeds of each monkey in place of one.
"""

import os
import random
from functools import partial

import pytest
from textual.app import App

from agent_cockpit.app.keys import KEYS
from agent_cockpit.app.picker import Choice, Picker
from tests.cockpit.app.piloting import QuickPilot, click, pasted
from tests.cockpit.app.willing import Willing
from tests.scenes import SMALL, Approvals, Inbox, MidRun, Replay, running
from tests.support import DRIFT_EXAMPLE

SEEDS = range(int(os.environ.get("COCKPIT_TEST_MONKEY", "1")))
BURSTS = 40
LEAVING = ("quit", "threads", "interrupt")
APP_KEYS = [name for key in KEYS.values() if key.action not in LEAVING for name in key.names]
ARROWS = ["up", "down", "left", "right"]
MOVES = [*ARROWS, "pageup", "pagedown", "home", "end", "tab", "shift+tab", "backspace", "space"]
PANE_KEYS = [*"jknpoy", "ctrl+y", "ctrl+n", "ctrl+e", "ctrl+s", *["enter", "escape"] * 5]
SIZES = [(1, 1), (20, 3), (20, 5), (8, 40), (200, 2), (50, 12), (80, 24), (100, 30)]
SCENES = {
    "willing": partial(Willing, "approval", "question"),
    "mid_run": MidRun,
    "approvals": Approvals,
    "retained": Inbox,
    "drifted": partial(Replay, DRIFT_EXAMPLE),
}
DIALOGS = ["ctrl+p", "?", "v", "w", "!", "/", "a", "ctrl+d"]


def fidget(pilot, chance, keys):
    """Do one thing, perhaps twice, without waiting for the app. Gives what was done."""
    kind = chance.choices(["key", "mouse", "resize", "paste"], weights=[14, 4, 1, 1])[0]
    times = chance.choice([1, 1, 2])
    if kind == "key":
        pressed = [chance.choice(keys)] * times
        pilot.post(*pressed)
        return pressed
    if kind == "resize":
        size = chance.choice(SIZES)
        pilot.post_resize(*size)
        return size
    if kind == "paste":
        sent = pasted(chance.choice(["e", "@", "moon\rtide", "潮\x07"]))
    else:
        sent = mouse_gesture(chance, pilot.app.size) * times
    pilot.feed(sent)
    return sent


def mouse_gesture(chance, size):
    x = chance.randrange(size.width)
    y = chance.randrange(size.height)
    start = f"{x + 1};{y + 1}"
    end = f"{chance.randrange(size.width) + 1};{chance.randrange(size.height) + 1}"
    drag = f"\x1b[<0;{start}M\x1b[<32;{end}M\x1b[<0;{end}m"
    wheel = f"\x1b[<{chance.choice([64, 65])};{start}M"
    return chance.choice([click(x, y), click(x, y), drag, wheel])


async def monkey(pilot, seed, keys):
    chance = random.Random(seed)
    for _ in range(BURSTS):
        print([fidget(pilot, chance, keys) for _ in range(chance.randint(1, 4))])
        await pilot.pause()
        assert not pilot.has_ended, pilot.app.crash


@pytest.fixture
def no_exit(monkeypatch):
    """A click on `quit`, or a picked row, would end the monkey's turn early."""
    monkeypatch.setattr(App, "exit", lambda *_: None)


def picker():
    return Picker("threads", [Choice(number, f"thread {number}") for number in range(30)])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("scene", SCENES)
async def test_a_monkey_cannot_crash_the_app(scene, seed, no_exit):
    async with running(SCENES[scene](), SMALL) as pilot:
        await monkey(pilot, f"{scene} {seed}", APP_KEYS + MOVES + PANE_KEYS)


@pytest.mark.parametrize("seed", SEEDS)
async def test_a_monkey_cannot_crash_the_picker(seed, no_exit):
    async with picker().run_test() as pilot:
        await monkey(QuickPilot(pilot.app), seed, [*MOVES, "enter", "1", "z"])


async def test_a_dialog_that_is_dismissed_twice_closes_only_itself():
    async with running(Willing("approval"), SMALL) as pilot:
        for key in DIALOGS:
            await pilot.press(key)
            dialog = pilot.app.screen
            assert len(pilot.app.screen_stack) == 2, key
            dialog.dismiss()
            dialog.dismiss()
            await pilot.pause()
            assert len(pilot.app.screen_stack) == 1, key


@pytest.mark.parametrize("twice", [click(0, 23) * 2, "\r\r"], ids=["clicks", "enters"])
async def test_the_palette_closes_on_two_clicks_or_enters_that_arrive_together(twice):
    async with running(Willing(), SMALL) as pilot:
        await pilot.press("ctrl+p", *"timeline")
        pilot.feed(twice)
        await pilot.pause()
        assert not pilot.has_ended
        assert len(pilot.app.screen_stack) == 1


@pytest.mark.parametrize("keys", ["/ e", "!", "ctrl+p"])
async def test_paging_does_nothing_in_a_list_with_no_room(keys):
    async with running(Replay(DRIFT_EXAMPLE), (20, 3)) as pilot:
        await pilot.press(*keys.split(), "pageup", "pagedown")
        assert not pilot.has_ended
        assert pilot.app.screen.choices.highlighted == 0


async def test_paging_does_nothing_in_a_picker_with_no_room():
    app = picker()
    async with app.run_test(size=(20, 3)):
        await QuickPilot(app).press("pageup", "pagedown", "enter")
    assert app.return_value == 0
