"""What the cockpit and the picker share: their look."""

from typing import TypeVar

from textual.app import App

from agent_cockpit.widgets import look

Result = TypeVar("Result")


class ThemedApp(App[Result]):
    TITLE = "cockpit"
    CSS_PATH = "app.tcss"
    AUTO_FOCUS = None

    def __init__(self) -> None:
        super().__init__()
        self.register_theme(look.THEME)
        self.theme, self.animation_level = look.THEME.name, "none"
