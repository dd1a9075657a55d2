"""Asks where a message that was written in the past is to go."""

from enum import Enum, auto
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Static

from agent_cockpit.app.screens.dialog import Dialog
from agent_cockpit.core.text.display import one_line

_MOST_QUOTED = 200


class Where(Enum):
    FORK = auto()
    PRESENT = auto()


class ForkHereScreen(Dialog[Where]):
    """A fork spends money, so only a chord starts one."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+y", "fork"),
        Binding("ctrl+n", "send"),
        Binding("escape", "dismiss"),
        Binding("y,n,enter", "name_the_chords"),
    ]

    def __init__(self, turn: int, replaced: str) -> None:
        super().__init__()
        self._question = (
            f"Fork here? In a new thread, your message takes the place of turn {turn}, which "
            f"began with:\n\n{one_line(replaced[:_MOST_QUOTED])}\n\n"
            "Earlier turns are kept, later ones are left out, and this thread stays as it is."
        )
        self._problem = Static("Press ctrl+y to fork, or ctrl+n to send it now.", id="problem")
        self._problem.display = False

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog") as dialog:
            dialog.border_subtitle = "ctrl+y fork · ctrl+n send it in the present · esc close"
            yield Static(Text(self._question), id="question")
            yield self._problem

    def action_fork(self) -> None:
        self.dismiss(Where.FORK)

    def action_send(self) -> None:
        self.dismiss(Where.PRESENT)

    def action_name_the_chords(self) -> None:
        self._problem.display = True
