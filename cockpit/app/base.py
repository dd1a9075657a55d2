"""What the cockpit and the picker share: their look, and their hold on terminal and loop."""

import asyncio
import os
import sys
import time
from collections.abc import Sequence
from typing import TypeVar

from textual.app import App
from textual.filter import LineFilter, Monochrome

from agent_cockpit.app.preferences import read_preferences, save_preference
from agent_cockpit.core.text.display import clean
from agent_cockpit.process import private_terminal
from agent_cockpit.widgets.drawing.themes import THEMES, Lighten, Uncolour

Result = TypeVar("Result")
_LONGEST_WARNING = 1000
_LIGHTEN = Lighten()
_UNCOLOUR = Uncolour()


class ThemedApp(App[Result]):
    """An app in the user's theme, which reports a crash only after it has left the terminal."""

    TITLE = "cockpit"
    CSS_PATH = "app.tcss"
    AUTO_FOCUS = None
    ENABLE_COMMAND_PALETTE = False

    def __init__(self) -> None:
        super().__init__()
        self.crash: BaseException | None = None
        self.no_color = bool(os.environ.get("NO_COLOR"))
        for theme in THEMES.values():
            self.register_theme(theme)
        self._is_light = read_preferences().get("theme") == "light"
        self.theme = THEMES[self._theme_choice].name
        self.animation_level = "none"
        self._warned_at: dict[str, float] = {}

    @property
    def _theme_choice(self) -> str:
        return "light" if self._is_light else "dark"

    def on_load(self) -> None:
        """From Python 3.12 Textual starts workers eagerly, but not under its own test pilot."""
        asyncio.get_running_loop().set_task_factory(None)

    def _fatal_error(self) -> None:
        """Textual's own report would print every local variable, keys and all."""
        self.crash = sys.exception()
        self.panic()

    async def run_alone(self) -> Result | None:
        """With the terminal to itself. A crash is raised once that is restored."""
        with private_terminal():
            result = await self.run_async()
        if self.crash:
            raise self.crash
        return result

    def get_line_filters(self) -> Sequence[LineFilter]:
        filters = [each for each in super().get_line_filters() if not isinstance(each, Monochrome)]
        if self.no_color:
            filters.append(_UNCOLOUR)
        elif self._is_light:
            filters.append(_LIGHTEN)
        return filters

    def switch_theme(self) -> None:
        self._is_light = not self._is_light
        self.theme = THEMES[self._theme_choice].name
        self.remember("theme", self._theme_choice)

    def remember(self, preference: str, choice: str | bool) -> None:
        try:
            save_preference(preference, choice)
        except OSError as error:
            problem = f"The {preference} cannot be remembered: {error.strerror}."
            self.warn(f"{problem} Check COCKPIT_HOME.")

    def warn(self, warning: str, title: str = "") -> None:
        """Show a warning unless it is still in sight, or stray prose would fill the screen."""
        now = time.monotonic()
        oldest_in_sight = now - self.NOTIFICATION_TIMEOUT
        self._warned_at = {text: at for text, at in self._warned_at.items() if at > oldest_in_sight}
        text = clean(warning[:_LONGEST_WARNING])
        if text not in self._warned_at:
            self._warned_at[text] = now
            self.notify(text, title=title, severity="warning", markup=False)
