"""A list to pick from by typing: threads, or a server's agents."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import ClassVar, Generic, TypeVar

from rich.cells import cell_len, set_cell_size
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Input

from agent_cockpit.app.base import ThemedApp
from agent_cockpit.core.text.display import one_line
from agent_cockpit.process import on_signals
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.inputs.choice_list import MOVE_BINDINGS, ChoiceList, Row
from agent_cockpit.widgets.inputs.field import Field

Value = TypeVar("Value")
_WIDEST_COLUMN = 36


class Choice(Generic[Value]):
    """A value to pick, and the cells of the row that stands for it."""

    def __init__(self, value: Value, *cells: str, also_found_by: str = "") -> None:
        self.value = value
        self.cells = [look.clip(one_line(cell), _WIDEST_COLUMN) for cell in cells[:-1]]
        self.cells.append(one_line(cells[-1]))  # The last has the rest of the line.
        self._text = " ".join([*cells, also_found_by]).casefold()

    def matches(self, typed: str) -> bool:
        return all(word in self._text for word in typed.casefold().split())


class Picker(ThemedApp[Value]):
    """An app that ends with the value that the user picks, or with None if they leave."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *MOVE_BINDINGS,
        Binding("escape,ctrl+c", "quit", priority=True),
    ]

    def __init__(self, heading: str, choices: Sequence[Choice[Value]]) -> None:
        super().__init__()
        self._heading = heading
        self._choices = choices
        self._widths = _column_widths(choices)
        self._field = Field("Type to search")
        self._list = ChoiceList()
        self._list.can_focus = False

    def compose(self) -> ComposeResult:
        with Vertical(id="picker", classes="chooser") as box:
            box.border_title = Text(f"cockpit · {one_line(self._heading)}")
            box.border_subtitle = "↑ ↓ choose · enter open · esc quit"
            yield self._field
            yield self._list

    def on_mount(self) -> None:
        self._field.focus()
        self._narrow("")

    def on_input_changed(self, message: Input.Changed) -> None:
        self._narrow(message.value)

    def on_input_submitted(self) -> None:
        self._list.action_select()

    def on_option_list_option_selected(self, message: ChoiceList.OptionSelected) -> None:
        if isinstance(message.option, Row):
            self.exit(message.option.value)

    async def action_move(self, how: str) -> None:
        await self._list.run_action(how)

    def _narrow(self, typed: str) -> None:
        rows = [self._row(choice) for choice in self._choices if choice.matches(typed)]
        self._list.offer(rows, empty="Nothing matches.")

    def _row(self, choice: Choice[Value]) -> Row[Value]:
        first, *rest = map(set_cell_size, choice.cells, self._widths)
        label = Text.assemble((first, look.STRONG), ("  " + "  ".join(rest).rstrip(), look.MUTED))
        return Row(choice.value, label)


def _column_widths(choices: Sequence[Choice[Value]]) -> list[int]:
    rows = [choice.cells for choice in choices]
    return [max(map(cell_len, column)) for column in zip_longest(*rows, fillvalue="")]


async def pick(heading: str, choices: Sequence[Choice[Value]]) -> Value | None:
    picker = Picker(heading, choices)
    with on_signals(picker.exit):
        return await picker.run_alone()
