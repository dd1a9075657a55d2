"""The first minute of the demo, told by following its guide in the real app."""

import asyncio
from functools import partial

from agent_cockpit.app.app import CockpitApp
from agent_cockpit.cli.app_forks import AppForks
from agent_cockpit.cli.teams import DEMO
from agent_cockpit.core.engine.launch import launch
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.demos import GUIDES, load_demo
from tests.scenes import Scene, drawn, running
from tests.support import Script, until

GUIDE = GUIDES["crossing"]
WORDS_SO_FAR = {"tides": 22, "weather": 12, "lock": 7, "fuel": 11}


class Crossing(Scene):
    """Each child is held in the middle of its answer."""

    def __init__(self):
        demo = load_demo("crossing")
        model = Script(demo.model.replies)
        self.held = [model.hold(name, words, reply=1) for name, words in WORDS_SO_FAR.items()]
        self.driver = launch(demo.team, reference=DEMO + "crossing", model=model, thread="saturday")
        opening = partial(self.driver.send, demo.prompts[0])
        forks = AppForks(self.driver)
        self.app = CockpitApp(self.driver, RunView(), opening, forks=forks, guide=GUIDE)

    async def reach(self):
        await asyncio.gather(*(reached.wait() for reached, _ in self.held))

    async def finish(self):
        for _, release in self.held:
            release.set()
        await self.app.workers.wait_for_complete()


class Mended(Scene):
    def __init__(self, fork):
        self.driver = fork.driver
        forks = AppForks(fork.driver)
        self.app = CockpitApp(fork.driver, RunView(), fork.opening, forks=forks, guide=GUIDE)

    async def reach(self):
        await self.app.workers.wait_for_complete()


async def tell(size, look):
    """Calls `look` with the name of each moment and the app that shows it."""

    async def moment(name, pilot, *keys):
        await pilot.press(*keys)
        await drawn(pilot)
        look(name, pilot.app)

    crossing = Crossing()
    async with running(crossing, size) as pilot:
        await moment("wall", pilot)
        await crossing.finish()
        await moment("answer", pilot)
        await moment("finding", pilot, "!")
        await moment("evidence", pilot, "enter")
        await moment("edit", pilot, "E", *" on Saturdays.")
        await pilot.press("ctrl+s")
        await until(lambda: crossing.app.fork)

    async with running(Mended(crossing.app.fork), size) as pilot:
        await moment("fork", pilot)
        await pilot.press("D")
        await until(lambda: len(pilot.app.screen_stack) > 1)
        await moment("diff", pilot)
