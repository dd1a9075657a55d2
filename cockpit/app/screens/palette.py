"""The command palette, which finds any key by its effect."""

from collections.abc import Mapping, Sequence

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.fuzzy import Matcher
from textual.widgets import Input

from agent_cockpit.app.keys import Key
from agent_cockpit.app.screens.list_dialog import ListDialog
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.inputs.choice_list import Row
from agent_cockpit.widgets.inputs.field import Field


class PaletteScreen(ListDialog[Key]):
    """A list of commands that narrows as the user types.

    Textual's own palette fills its list from workers and timers, which crash the app if it closes
    at the wrong moment. This one has none.
    """

    AUTO_FOCUS = "Field"

    def __init__(self, groups: Mapping[str, Sequence[Key]]) -> None:
        super().__init__(enter_does="run")
        self.box.border_title = "Commands"
        self.choices.can_focus = False
        self._groups = groups

    def compose(self) -> ComposeResult:
        with self.box:
            yield Field("Search for commands…")
            yield self.choices

    def on_mount(self) -> None:
        self._narrow("")

    def on_input_changed(self, message: Input.Changed) -> None:
        self._narrow(message.value.strip())

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.dismiss()

    def _narrow(self, typed: str) -> None:
        rows = []
        for title, keys in self._groups.items():
            rows += [_row(key, title) for key in keys if key.in_palette]
        if typed:
            score = Matcher(typed).match
            rows = [row for row in rows if score(row.value.effect) > 0]
            rows.sort(key=lambda row: score(row.value.effect), reverse=True)
        self.choices.offer(rows, empty="No command matches.")


def _row(key: Key, group: str) -> Row[Key]:
    where = f"{group} · {' or '.join(key.shown)}"
    return Row(key, Text.assemble((key.effect, look.STRONG), "\n", (where, look.MUTED)))
