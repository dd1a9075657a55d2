"""Two tables of tokens and cost: one by agent, and one by model."""

from dataclasses import dataclass

from textual.strip import Strip

from agent_cockpit.core.messages import Usage
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.widgets.base.block_list import BlockList
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.drawing.figures import cost_figure, token_figure

_HEADINGS = ["calls", "input", "cached", "output", "thinking", "cost"]
_COLUMN_WIDTH = 9
_WIDEST_TABLE = 100


@dataclass(frozen=True, slots=True)
class _Line:
    label: list[look.Piece]
    figures: list[look.Piece]


class CostTables(BlockList):
    """CostTables lists who spent what, the dearest first, as of when it was opened."""

    def __init__(self, view: RunView, id: str) -> None:
        super().__init__(id)
        self.empty_text = "No model call is on record yet."
        self._lines: list[_Line] = []
        by_agent = view.spending.by_agent()
        if not by_agent:
            return
        self._add_heading("By agent")
        for agent, usage in _dearest_first(by_agent):
            self._add_row(look.named(agent or "unknown", view.cast), usage)
        self._lines.append(_Line([], []))
        self._add_heading("By model")
        for model, usage in _dearest_first(view.spending.by_model()):
            self._add_row((one_line(model or "unknown"), look.PLAIN), usage)

    def block_count(self) -> int:
        return len(self._lines)

    def block_lines(self, index: int, width: int) -> list[Strip]:
        line = self._lines[index]
        return [look.line(min(width, _WIDEST_TABLE), line.label, line.figures)]

    def _add_heading(self, title: str) -> None:
        self._lines.append(_Line([(title, look.STRONG)], [(_columns(_HEADINGS), look.MUTED)]))

    def _add_row(self, name: look.Piece, usage: Usage) -> None:
        self._lines.append(_Line([name], [(_columns(_figures(usage)), look.PLAIN)]))


def _dearest_first(totals: dict[str | None, Usage]) -> list[tuple[str | None, Usage]]:
    def expense(name: str | None) -> tuple[float, int]:
        return totals[name].cost or 0, totals[name].total_tokens

    return [(name, totals[name]) for name in sorted(totals, key=expense, reverse=True)]


def _figures(usage: Usage) -> list[str]:
    counts = usage.input_tokens, usage.cached_tokens, usage.output_tokens, usage.thinking_tokens
    tokens = [token_figure(usage, count) for count in counts]
    return [f"{usage.calls:,}", *tokens, cost_figure(usage)]


def _columns(cells: list[str]) -> str:
    return "".join(cell.rjust(_COLUMN_WIDTH) for cell in cells)
