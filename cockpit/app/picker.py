"""A list to pick from by typing: threads, or a server's agents."""

from collections.abc import Sequence
from typing import ClassVar, Generic, TypeVar

from rich.cells import cell_len, set_cell_size
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Input, OptionList

from agent_cockpit.app.base import ThemedApp
from agent_cockpit.core.text.display import one_line
from agent_cockpit.process import on_signals
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.inputs.field import Field

Value = TypeVar("Value")
_WIDEST_COLUMN = 36


class Choice(Generic[Value]):
    def __init__(self, value: Value, *cells: str) -> None:
        self.value = value
        self.cells = [look.clip(one_line(cell), _WIDEST_COLUMN) for cell in cells]


class Picker(ThemedApp[Value]):
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move('cursor_up')"),
        Binding("down", "move('cursor_down')"),
        Binding("pageup", "move('page_up')"),
        Binding("pagedown", "move('page_down')"),
        Binding("escape,ctrl+c", "quit", priority=True),
    ]

    def __init__(self, heading: str, choices: Sequence[Choice[Value]]) -> None:
        super().__init__()
        self._heading, self._choices, self._shown = heading, choices, list(choices)
        self._filter, self._list = Field("Type to narrow the list"), OptionList(markup=False)
        self._list.can_focus = False

    def compose(self) -> ComposeResult:
        with Vertical(id="picker", classes="chooser") as box:
            box.border_title = Text(f"cockpit · {one_line(self._heading)}")
            box.border_subtitle = "↑ ↓ choose · enter open · esc quit"
            yield from (self._filter, self._list)

    def on_mount(self) -> None:
        self._filter.focus()
        self._narrow("")

    def on_input_changed(self, message: Input.Changed) -> None:
        self._narrow(message.value)

    def on_input_submitted(self) -> None:
        self._list.action_select()

    def on_option_list_option_selected(self, message: OptionList.OptionSelected) -> None:
        self.exit(self._shown[message.option_index].value)

    async def action_move(self, how: str) -> None:
        await self._list.run_action(how)

    def _narrow(self, typed: str) -> None:
        words = typed.casefold().split()
        self._shown = [
            each
            for each in self._choices
            if all(w in " ".join(each.cells).casefold() for w in words)
        ]
        widths = [
            max(cell_len(each.cells[n]) for each in self._choices if n < len(each.cells))
            for n in range(max(len(each.cells) for each in self._choices))
        ]
        rows = []
        for choice in self._shown:
            first, *rest = map(set_cell_size, choice.cells, widths)
            rows.append(Text.assemble((first, look.STRONG), ("  " + "  ".join(rest), look.MUTED)))
        self._list.set_options(rows)
        self._list.highlighted = 0 if rows else None


async def pick(heading: str, choices: Sequence[Choice[Value]]) -> Value | None:
    picker = Picker(heading, choices)
    with on_signals(picker.exit):
        return await picker.run_alone()
