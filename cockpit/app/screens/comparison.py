"""Two threads side by side, above the change in what each agent spent."""

from typing import ClassVar

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Static

from agent_cockpit.app.screens.dialog import Dialog
from agent_cockpit.core.analysis.diff.comparison import Comparison
from agent_cockpit.core.analysis.diff.wording import EXPENSE_HEADINGS, expense_cells
from agent_cockpit.core.text.display import one_line
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.transcript.side_by_side import SideBySide


class ComparisonScreen(Dialog[None]):
    AUTO_FOCUS = "SideBySide"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q", "dismiss")]

    def __init__(self, comparison: Comparison, name_a: str, name_b: str) -> None:
        super().__init__()
        self._comparison = comparison
        self._names = {"A": name_a, "B": name_b}

    def compose(self) -> ComposeResult:
        with Horizontal(id="sides"):
            for side, name in self._names.items():
                yield Static(
                    Text.assemble((f"{side}  ", look.MUTED), (one_line(name), look.STRONG))
                )
        rows = SideBySide(self._comparison, "rows")
        rows.border_subtitle = "n p next, previous · o unfold equal parts · esc close"
        yield rows
        if self._comparison.expenses:
            with VerticalScroll(id="expenses"):
                yield Static(self._expense_table())

    def _expense_table(self) -> Table:
        table = Table(box=None, header_style=look.MUTED, pad_edge=False)
        for heading in EXPENSE_HEADINGS:
            table.add_column(heading.capitalize(), no_wrap=True)
        for expenses in self._comparison.expenses:
            table.add_row(*(Text(cell) for cell in expense_cells(expenses)))
        return table
