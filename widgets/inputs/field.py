"""One line to type in."""

from textual import events
from textual.widgets import Input

from agent_cockpit.core.text.display import clean


class Field(Input):
    def __init__(self, placeholder: str = "") -> None:
        super().__init__(placeholder=placeholder, select_on_focus=False)
        self.cursor_blink = False

    def on_paste(self, event: events.Paste) -> None:
        # Input would keep only the first line, and draw any escape in it raw.
        event.prevent_default().stop()
        lines = clean(event.text).expandtabs(1).splitlines()
        self.replace(" ".join(lines), *self.selection)
