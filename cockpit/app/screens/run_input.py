"""The dialog in which the user fills in a run's input as JSON."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Static

from agent_cockpit.app.screens.dialog import Dialog
from agent_cockpit.core.errors import CockpitError
from agent_cockpit.core.formats.given_json import parse_given
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.text.display import clean
from agent_cockpit.widgets.inputs.editor import Editor


@dataclass(frozen=True, slots=True)
class GivenInput:
    value: Json


class InputScreen(Dialog[GivenInput]):
    """It stays open, with the cause, until the input fits or the user leaves."""

    AUTO_FOCUS = "Editor"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "send"),
        Binding("escape", "dismiss"),
    ]

    def __init__(self, draft: str, check: Callable[[Json], Awaitable[None]]) -> None:
        super().__init__()
        self.editor = Editor()
        self.editor.text = draft
        self._check = check
        self._problem = Static(id="problem")
        self._problem.display = False

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog") as box:
            box.border_title = "Start a run with this input"
            box.border_subtitle = "ctrl+s start · esc close"
            yield self.editor
            yield self._problem

    async def action_send(self) -> None:
        try:
            value = parse_given(self.editor.text, "The input")
            await self._check(value)
        except CockpitError as error:
            self._problem.update(Text(clean(str(error))))
            self._problem.display = True
            return
        self.dismiss(GivenInput(value))
