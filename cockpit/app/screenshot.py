"""Draws a view as the app would, into an SVG, with no terminal."""

from agent_cockpit.app.app import CockpitApp
from agent_cockpit.core.driver import About, Recording, Sink
from agent_cockpit.core.view.run_view import RunView


class _Still(Recording):
    def __init__(self, about: About) -> None:
        self.about = about

    async def open(self, sink: Sink, *, attended: bool = False) -> None:
        """The view is whole already."""


async def screenshot(view: RunView, about: About, size: tuple[int, int]) -> str:
    app = CockpitApp(_Still(about), view)
    app.prompt.display = False
    async with app.run_test(size=size) as pilot:
        await app.workers.wait_for_complete()
        await pilot.pause()
        return app.export_screenshot(simplify=True)
