"""The list of keys."""

from typing import ClassVar

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Static

from agent_cockpit.widgets import look

KEYS = (
    ("tab", "Go to the next pane"),
    ("↑ ↓", "Select a child, or scroll a transcript"),
    ("enter", "Open the selected child's transcript and state"),
    ("esc", "Go back to the parent, or leave the prompt"),
    ("s  f2", "Show the parent's state and what came back"),
    ("n  p", "Go to the next or previous tool call"),
    ("space  o", "Unfold that call, or all of them"),
    ("end", "Follow the end of the transcript again"),
    ("i", "Type a message; @ speaks to one agent"),
    ("a  f3", "Answer an approval or a question"),
    ("x  r", "Stop or retry the selected child"),
    ("d", "Delete the selected retained agent"),
    ("c  f5", "Resume a run that was stopped or failed"),
    ("ctrl+c", "Stop the run; quit if none is going"),
    ("q  ctrl+q", "Quit"),
)


class HelpScreen(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,question_mark,f1", "dismiss")]

    def compose(self) -> ComposeResult:
        table = Table.grid(padding=(0, 2))
        for keys, effect in KEYS:
            table.add_row(Text(keys, look.STRONG + look.ACCENT), Text(effect))
        with VerticalScroll() as box:
            box.border_title, box.border_subtitle = "Keys", "esc closes"
            yield Static(table)
