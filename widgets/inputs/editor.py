"""Several lines to type in."""

import json

from textual import events
from textual.widgets import TextArea

from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.text.display import clean, revealed


class Editor(TextArea):
    """A text area that never draws a pasted escape raw."""

    def __init__(self, *, disabled: bool = False, highlight_cursor_line: bool = True) -> None:
        super().__init__(disabled=disabled, highlight_cursor_line=highlight_cursor_line)
        self.cursor_blink = False

    def write(self, text: str) -> None:
        """Put text at the cursor, in place of any selection. Terminals paste a line break as CR."""
        lines = text.replace("\r\n", "\n").replace("\r", "\n")
        self.replace(clean(lines), *self.selection, maintain_selection_offset=False)

    def on_paste(self, event: events.Paste) -> None:
        event.prevent_default().stop()
        self.write(event.text)


def editable_json(value: Json) -> str:
    """The value as JSON, escaped if it holds anything that a terminal would hide or act on."""
    text = json.dumps(value, indent=2, ensure_ascii=False)
    if revealed(text) == text:
        return text
    return json.dumps(value, indent=2)
