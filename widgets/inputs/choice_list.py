"""A list of rows to choose from, each of which stands for a value."""

from collections.abc import Sequence
from typing import Generic, TypeVar

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from agent_cockpit.widgets.drawing import look

Value = TypeVar("Value")

MOVE_BINDINGS: list[BindingType] = [
    Binding("up", "move('cursor_up')"),
    Binding("down", "move('cursor_down')"),
    Binding("pageup", "move('page_up')"),
    Binding("pagedown", "move('page_down')"),
]
"""For the owner of a list whose cursor must move while a field has the focus."""


class Row(Option, Generic[Value]):
    def __init__(self, value: Value, label: Text | Content) -> None:
        super().__init__(label)
        self.value = value


class ChoiceList(OptionList):
    """An option list that takes any key or click, even with no room or just after it changed."""

    def __init__(self) -> None:
        super().__init__(markup=False)

    def offer(self, rows: Sequence[Row[Value]], *, empty: str = "", ruled: bool = False) -> None:
        """Show these rows with the cursor on the first, or with no rows the `empty` text."""
        self.clear_options()
        if not rows:
            self.add_option(Text(empty, look.MUTED))
            return
        options: list[Option | None] = []
        for row in rows:
            options.append(row)
            if ruled:
                options.append(None)
        self.add_options(options)
        self.highlighted = 0

    def action_page_up(self) -> None:
        if self._has_room:
            super().action_page_up()  # type: ignore[no-untyped-call]

    def action_page_down(self) -> None:
        if self._has_room:
            super().action_page_down()  # type: ignore[no-untyped-call]

    def on_click(self, event: events.Click) -> None:
        # Typing may have shortened the list while the click was on its way.
        if event.style.meta.get("option", 0) >= self.option_count:
            event.prevent_default()

    @property
    def _has_room(self) -> bool:
        """Without room OptionList lays out no lines, and paging looks one up all the same."""
        return bool(self.scrollable_content_region)
