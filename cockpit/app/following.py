"""Shows the new runs of a whole server, one thread at a time."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence

from textual import events

from agent_cockpit.app.app import CockpitApp
from agent_cockpit.app.picker import Choice, Picker
from agent_cockpit.core.driver import Driver
from agent_cockpit.core.errors import CockpitError
from agent_cockpit.core.tasks import spawn
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.process import on_signals

LINGER_SECONDS = 3.0
"""How long a thread stays on screen after its run, when another is waiting."""
_TICK_SECONDS = 0.1


class FollowedApp(CockpitApp):
    """This is the cockpit, which also notes whether the user has begun to look into the thread."""

    was_used = False

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.MouseDown | events.MouseScrollUp):
            self.was_used = True
        await super().on_event(event)


class Follower:
    """A Follower opens each thread that has a new run, unless the user is busy with another."""

    def __init__(
        self,
        heading: str,
        new_runs: AsyncIterator[str],
        choices: Callable[[], Awaitable[Sequence[Choice[str]]]],
        open_thread: Callable[[str], Awaitable[Driver]],
        nodes: tuple[str, ...],
    ) -> None:
        """`new_runs` gives the id of a thread whenever something happens on it."""
        self.app: FollowedApp | Picker[str] | None = None
        self._heading = heading
        self._new_runs = new_runs
        self._choices = choices
        self._open_thread = open_thread
        self._nodes = nodes
        self._shown = ""
        self._waiting: dict[str, None] = {}
        """The threads with runs that have not been shown, the oldest first."""

    async def run(self) -> None:
        listening = spawn(self._listen())
        try:
            thread = await self._pick()
            while thread:
                thread = await self._show(thread)
        finally:
            listening.cancel()
        if listening.done() and not listening.cancelled():
            listening.result()

    async def _listen(self) -> None:
        try:
            async for thread in self._new_runs:
                if thread != self._shown and thread not in self._waiting:
                    self._waiting[thread] = None
                    if isinstance(self.app, FollowedApp):
                        self.app.warn(f"A run has begun on the thread {thread}.")
        finally:
            if self.app and self.app.is_running:
                self.app.exit()

    async def _pick(self, note: str = "the next run will open") -> str | None:
        """The next thread to have a run, or the one that the user picks before that."""
        self._shown = ""
        picker = Picker(f"{self._heading} · {note}", await self._choices())
        known = set(self._waiting)

        async def open_next_run() -> None:
            while not (picker.is_running and self._waiting.keys() - known):
                await asyncio.sleep(_TICK_SECONDS)
            picker.exit(next(each for each in self._waiting if each not in known))

        return await self._run_app(picker, open_next_run)

    async def _show(self, thread: str) -> str | None:
        """Gives the thread to show next, or None if the user has quit."""
        self._shown = thread
        self._waiting.pop(thread, None)
        try:
            driver = await self._open_thread(thread)
        except CockpitError as error:
            return await self._pick(str(error))
        view = RunView(self._nodes)
        app = FollowedApp(driver, view, invitation="Message")
        following: list[str] = []

        async def move_on() -> None:
            loop = asyncio.get_running_loop()
            busy_at = loop.time()
            while not self._waiting or loop.time() < busy_at + LINGER_SECONDS:
                await asyncio.sleep(_TICK_SECONDS)
                if view.running or app.was_used or not app.is_running:
                    busy_at = loop.time()
            following.append(next(iter(self._waiting)))
            app.exit()

        try:
            await self._run_app(app, move_on)
        finally:
            await driver.close()
        if app.failure:
            raise app.failure
        if app.wants_another_thread:
            return await self._pick()
        return following[0] if following else None

    async def _run_app(
        self, app: FollowedApp | Picker[str], beside: Callable[[], Coroutine[None, None, None]]
    ) -> str | None:
        self.app = app
        task = spawn(beside())
        try:
            with on_signals(app.exit):
                return await app.run_alone()
        finally:
            task.cancel()
