"""The app of `cockpit diff`, which is one dialog."""

from typing import ClassVar

from textual.binding import Binding, BindingType

from agent_cockpit.app.base import ThemedApp
from agent_cockpit.app.screens.comparison import ComparisonScreen
from agent_cockpit.core.analysis.diff.comparison import Comparison
from agent_cockpit.process import on_signals


class ComparisonApp(ThemedApp[None]):
    """It shows two threads side by side, and ends when that is closed."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", priority=True)]

    def __init__(self, comparison: Comparison, name_a: str, name_b: str) -> None:
        super().__init__()
        self._dialog = ComparisonScreen(comparison, name_a, name_b)

    def on_mount(self) -> None:
        self.push_screen(self._dialog, self.exit)


async def show_comparison(comparison: Comparison, name_a: str, name_b: str) -> None:
    app = ComparisonApp(comparison, name_a, name_b)
    with on_signals(app.exit):
        await app.run_alone()
