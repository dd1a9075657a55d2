"""Asks before something that cannot be undone."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Static

from agent_cockpit.app.screens.dialog import Dialog
from agent_cockpit.core.text.display import clean


class ConfirmScreen(Dialog[bool]):
    """A question to which only a chord says yes, so that typing cannot."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+y", "dismiss(True)"),
        Binding("n,ctrl+n,escape", "dismiss(False)"),
        Binding("y,enter", "name_the_chord"),
    ]

    def __init__(self, question: str) -> None:
        super().__init__()
        self._question = question
        self._problem = Static("Press ctrl+y for yes.", id="problem")
        self._problem.display = False

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog") as dialog:
            dialog.border_subtitle = "ctrl+y yes · esc no"
            yield Static(Text(clean(self._question)), id="question")
            yield self._problem

    def action_name_the_chord(self) -> None:
        self._problem.display = True
