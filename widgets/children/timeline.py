"""A bar for each child of the last run, with what it and its subtree have spent."""

from math import ceil
from typing import NamedTuple

from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from agent_cockpit.core.analysis.timeline import Axis, Doing
from agent_cockpit.core.messages import Usage
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.streams import Child, Stream, TreeNode
from agent_cockpit.widgets.base.nameplates import Nameplates
from agent_cockpit.widgets.base.node_list import NodeList
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.drawing.figures import cost_figure, precise_duration, token_figure


class _Mark(NamedTuple):
    glyph: str
    style: Style | None
    """None for the agent's own colour."""
    legend: str


_MARKS: dict[Doing, _Mark] = {
    "running": _Mark("━", None, "working"),
    "tool": _Mark("■", look.SUCCESS, "tool"),
    "children": _Mark("─", look.MUTED, "children"),
    "queued": _Mark("·", look.MUTED, "queued"),
    "waiting": _Mark("◆", look.WARNING, "waits for you"),
}


class _Spent(NamedTuple):
    tokens: str = ""
    cost: str = ""


class Timeline(NodeList):
    """A Timeline has a row for the parent and for each child: its name, its bar and its figures."""

    root_name = ""

    def __init__(self, names: Nameplates, id: str) -> None:
        super().__init__(names, id)
        self.header_height = 1
        self._axis = Axis(names.view, 0)
        self.border_subtitle = _legend()

    def take_in(self, changes: Changes, now: float) -> None:
        self._axis = Axis(self.view, now)
        super().take_in(changes, now)

    def lists(self, node: TreeNode) -> bool:
        if node.child:
            return self.passes(node.child)
        return not node.is_group

    def draw_header(self, y: int, width: int) -> Strip:
        axis = self._axis
        label_width = _label_width(width)
        figures = self._columns("time", _Spent("tokens", "cost"), _Spent("subtree", "cost"))
        length = precise_duration(axis.length) if axis.is_timed else f"{axis.length:,.0f} events"
        end = f" {length}"
        scale = "0 ".ljust(width - label_width - len(figures) - len(end), "┄")
        left = [(" " * label_width, look.PLAIN), (scale, look.GUIDE), (end, look.MUTED)]
        return look.line(width, left, [(figures, look.MUTED)])

    def draw(self, node: TreeNode, line: int, width: int) -> Strip:
        stream = node.child or self.view.parent
        name = node.child.name if node.child else self.root_name
        label_width = _label_width(width)
        label = look.line(label_width - 1, self._label(stream, name, label_width))
        took = precise_duration(self._time_taken(stream))
        figures = self._columns(took, _spent(stream.usage), _spent(stream.subtree_usage))
        colour = look.agent_style(name, self.view.cast)
        bar = self._bar(stream, colour, width - label_width - len(figures))
        rest = look.line(
            width - label_width + 1, [(" ", look.PLAIN), *bar], [(figures, look.MUTED)]
        )
        return Strip.join([label, rest])

    def _label(self, stream: Stream, name: str, width: int) -> list[look.Piece]:
        if not isinstance(stream, Child):
            return [look.named(name, self.view.cast)]
        named = self.names.of(stream)
        glyph, style = look.status_mark(stream, self.spin_time)
        indent = " " * min(stream.depth - 1, width // 3)
        brief = f"  {one_line(stream.brief, width)}"
        return [(f"{indent}{glyph} ", style), named, (brief, look.MUTED)]

    def _time_taken(self, stream: Stream) -> float | None:
        if isinstance(stream, Child):
            return stream.elapsed(self.now)
        return self._axis.length if self._axis.is_timed else None

    def _columns(self, time: str, own: _Spent, subtree: _Spent) -> str:
        usage = self.view.usage
        if usage is None or usage.cost is None:
            return f" {time:>5} {own.tokens:>6} {subtree.tokens:>7}"
        return f" {time:>5} {own.tokens:>6} {own.cost:>7} {subtree.tokens:>7} {subtree.cost:>7}"

    def _bar(self, stream: Stream, colour: Style, width: int) -> list[look.Piece]:
        if width <= 0:
            return []
        cells: list[look.Piece] = [(" ", look.PLAIN)] * width
        scale = width / (self._axis.length or 1)
        for span in self._axis.spans(stream):
            mark = _MARKS[span.doing]
            first = min(int(span.start * scale), width - 1)
            end = max(ceil(span.end * scale), first + 1)  # Even the shortest gets a cell.
            end = min(end, width)
            cells[first:end] = [(mark.glyph, mark.style or colour)] * (end - first)
        return cells


def _legend() -> Text:
    keys = []
    for mark in _MARKS.values():
        keys.append(Text.assemble((mark.glyph, mark.style or look.ACCENT), f" {mark.legend}"))
    return Text("  ").join(keys)


def _label_width(width: int) -> int:
    return min(max(width // 4, 16), 40)


def _spent(usage: Usage | None) -> _Spent:
    """What is unknown is left blank."""
    if usage is None:
        return _Spent()
    if usage.cost is None:
        return _Spent(token_figure(usage, usage.total_tokens))
    return _Spent(token_figure(usage, usage.total_tokens), cost_figure(usage))
