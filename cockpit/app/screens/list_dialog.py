"""What the findings, the search and the command palette share."""

from typing import ClassVar, TypeVar

from textual.binding import Binding, BindingType
from textual.containers import Vertical

from agent_cockpit.app.screens.dialog import Dialog
from agent_cockpit.widgets.inputs.choice_list import MOVE_BINDINGS, ChoiceList, Row

Value = TypeVar("Value")


class ListDialog(Dialog[Value]):
    """A dialog around a list. It closes with the value of the row that the user chooses."""

    BINDINGS: ClassVar[list[BindingType]] = [*MOVE_BINDINGS, Binding("escape", "dismiss")]

    def __init__(self, *, enter_does: str, classes: str | None = None) -> None:
        super().__init__(classes=classes)
        self.choices = ChoiceList()
        self.box = Vertical(classes="chooser")
        self.box.border_subtitle = f"↑ ↓ choose · enter {enter_does} · esc close"

    async def action_move(self, how: str) -> None:
        await self.choices.run_action(how)

    def on_input_submitted(self) -> None:
        self.choices.action_select()

    def on_option_list_option_selected(self, message: ChoiceList.OptionSelected) -> None:
        if isinstance(message.option, Row):
            self.dismiss(message.option.value)
