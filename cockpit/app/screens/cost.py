"""What the thread has spent, by agent and by model."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from agent_cockpit.app.screens.dialog import Dialog
from agent_cockpit.core.analysis.wording import spending
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.widgets.transcript.cost_tables import CostTables


class CostScreen(Dialog[None]):
    AUTO_FOCUS = "CostTables"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,dollar_sign", "dismiss")]

    def __init__(self, view: RunView) -> None:
        super().__init__(classes="sheet")
        self._view = view

    def compose(self) -> ComposeResult:
        usage = self._view.usage
        tables = CostTables(self._view, "cost")
        tables.border_title = f"Cost — {spending(usage)}" if usage else "Cost"
        tables.border_subtitle = "≥ at least · ? unknown · esc close"
        yield tables
