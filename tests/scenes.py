"""The real app, held at fixed moments of real runs. Snapshots and screenshots share these."""

import asyncio
from contextlib import asynccontextmanager
from functools import partial

from agent_cockpit import Parallel, Sequence, Team
from agent_cockpit.app.app import CockpitApp
from agent_cockpit.core.engine.launch import launch
from agent_cockpit.core.sources.files.driver import FileDriver
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.demos import load_demo
from tests.cockpit.app.piloting import QuickPilot
from tests.support import (
    RECORDINGS,
    Script,
    agent,
    calling,
    failing,
    scripted,
    task,
    transfer,
    until,
)

SMALL = (80, 24)
LARGE = (140, 40)
WIDE = (220, 60)


class Scene:
    """An app whose clock stands still until it is moved."""

    def __init__(self, team, model, message=None, thread="tides"):
        self.now = 1000.0
        self.model = model
        team = team if isinstance(team, Team) else Team(team)
        self.driver = launch(team, model=model, thread=thread, clock=lambda: self.now)
        opening = message and partial(self.driver.send, message)
        self.app = CockpitApp(self.driver, RunView(), opening, clock=lambda: self.now)

    async def reach(self):
        await until(lambda: self.app.view.outcome)

    async def play(self, pilot):
        await self.reach()
        await drawn(pilot)


class Replay(Scene):
    def __init__(self, name, suffix=".sse"):
        self.driver = FileDriver([RECORDINGS / f"{name}{suffix}"])
        self.app = CockpitApp(self.driver, RunView())

    async def reach(self):
        await self.app.workers.wait_for_complete()


class Idle(Scene):
    def __init__(self):
        super().__init__(agent("assistant"), scripted())

    async def reach(self):
        await until(lambda: self.app.prompt.has_focus)


class MidRun(Scene):
    def __init__(self):
        demo = load_demo("tides")
        super().__init__(demo.team, Script(demo.model.replies), demo.prompts[0])
        self.skeptic = self.model.hold("skeptic")
        self.research = self.model.hold("research", reply=1)
        self.held = [self.model.hold("archivist", 12, reply=1), self.model.hold("numbers", 14, 1)]

    async def reach(self):
        await asyncio.gather(
            self.skeptic[0].wait(), self.research[0].wait(), self.held[1][0].wait()
        )
        self.now += 3
        self.skeptic[1].set()
        self.research[1].set()
        await asyncio.gather(*(reached.wait() for reached, _ in self.held))
        await until(lambda: self.app.view.children.counts["complete"] == 1)
        self.now += 3.25


class Settled(MidRun):
    async def reach(self):
        await super().reach()
        for _, release in self.held:
            release.set()
        await Scene.reach(self)


class Approvals(Scene):
    def __init__(self):
        demo = load_demo("approval")
        super().__init__(demo.team, Script(demo.model.replies), demo.prompts[0], "notices")

    async def reach(self):
        view = self.app.view
        await until(lambda: len(view.pending) == 2 and view.children.counts["complete"])


class Inbox(Scene):
    def __init__(self):
        demo = load_demo("inbox")
        super().__init__(demo.team, Script(demo.model.replies), demo.prompts[0], "inbox")
        self.second = demo.prompts[1]

    async def reach(self):
        await until(lambda: self.app.view.outcome and self.driver.refusal("send") is None)
        await self.driver.send(self.second)


class Failure(Scene):
    def __init__(self):
        team = Sequence(
            "review", [Parallel("reviewers", [agent("logic"), agent("security")]), agent("editor")]
        )
        model = scripted(
            logic="The loop reads `list[int]` past its end.",
            security=failing("HTTP 400: cannot read [/etc/hosts] \x1b[31m", "Reading the"),
            editor="One bug in the loop. **Security went unreviewed.**",
        )
        super().__init__(team, model, "Review this project", "review")


class PingPong(Scene):
    """Two desks pass a customer to and fro."""

    def __init__(self):
        desks = [agent("billing", transfers=["shipping"]), agent("shipping", transfers=["billing"])]
        model = scripted(
            triage=transfer("billing"),
            billing=[*[transfer("shipping")] * 3, "Please write to us again."],
            shipping=transfer("billing"),
        )
        team = Team(agent("triage", transfers=["billing"]), desks)
        super().__init__(team, model, "Where is my refund?", "refund")


class Stuck(Scene):
    """Twelve twins, of which one has gone quiet and one has failed."""

    def __init__(self):
        ports = "Bergen Brest Cadiz Dakar Genoa Halifax Hobart Lagos Osaka Perth Riga Valparaiso"
        tasks = [task("scout", f"Check the tides at {port}.") for port in ports.split()]
        model = scripted(
            lead=[calling(*tasks, task("archivist"), task("surveyor")), "Done."],
            scout="High water is at noon.",
            archivist="Opening the old tables now",
            surveyor=failing("HTTP 503: the model is overloaded"),
        )
        self.held = model.hold("archivist", 3)
        team = agent("lead", delegates=[*map(agent, ("scout", "archivist", "surveyor"))])
        super().__init__(team, model, "Survey the ports.", "ports")

    async def reach(self):
        await self.held[0].wait()
        await until(lambda: self.app.view.children.counts["complete"] == 12)
        self.now += 47


async def drawn(pilot):
    await pilot.pause()
    await until(lambda: not pilot.app.time_travel.is_seeking)
    # The wall's height follows from the transcript's, which is known once that is laid out.
    for _ in range(2):
        pilot.app.paint()
        await pilot.pause()


@asynccontextmanager
async def running(scene, size=LARGE):
    try:
        async with scene.app.run_test(size=size, notifications=True):
            pilot = QuickPilot(scene.app)
            await scene.play(pilot)
            yield pilot
    finally:
        await scene.driver.close()


def lines(widget):
    """What the widget shows, as text."""
    return [widget.render_line(y).text.rstrip() for y in range(widget.size.height)]


def screen_text(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())
