"""The list of keys."""

from collections.abc import Mapping
from typing import ClassVar

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from agent_cockpit.app.screens.dialog import Dialog
from agent_cockpit.widgets.drawing import look


class HelpScreen(Dialog[None]):
    """Groups of keys with their effects, each under its heading."""

    AUTO_FOCUS = "VerticalScroll"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,question_mark,f1", "dismiss")]

    def __init__(self, groups: Mapping[str, Mapping[str, str]]) -> None:
        super().__init__()
        self._groups = groups

    def compose(self) -> ComposeResult:
        with VerticalScroll() as box:
            box.border_title = "Keys"
            box.border_subtitle = "↑ ↓ scroll · esc close"
            for title, rows in self._groups.items():
                table = Table.grid(padding=(0, 2))
                table.add_column(width=10)
                for keys, effect in rows.items():
                    table.add_row(Text(keys, look.STRONG + look.ACCENT), Text(effect))
                yield Static(Text(title, look.STRONG), classes="group")
                yield Static(table)
