"""A bar for each child of the last run, with what it and its subtree have spent."""

from math import ceil

from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from agent_cockpit.core.analysis.timeline import Axis, Doing
from agent_cockpit.core.analysis.wording import compact, dollars, duration
from agent_cockpit.core.messages import Usage
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Stream, TreeNode
from agent_cockpit.widgets.base.node_list import NodeList
from agent_cockpit.widgets.drawing import look

_MARKS: dict[Doing, tuple[str, Style | None, str]] = {
    "running": ("━", None, "working"),
    "tool": ("■", look.SUCCESS, "tool"),
    "children": ("─", look.MUTED, "children"),
    "queued": ("·", look.MUTED, "queued"),
    "waiting": ("◆", look.WARNING, "waits for you"),
}


class Timeline(NodeList):
    HEADER_HEIGHT = 1
    root_name = ""

    def __init__(self, view: RunView, id: str) -> None:
        super().__init__(view, id)
        self._axis = Axis(view, 0)
        self.border_subtitle = Text("  ").join(
            Text.assemble((glyph, style or look.ACCENT), f" {word}")
            for glyph, style, word in _MARKS.values()
        )

    def take_in(self, changes: Changes, now: float) -> None:
        self._axis = Axis(self.view, now)
        super().take_in(changes, now)

    def lists(self, node: TreeNode) -> bool:
        return node.above is None or (node.child is not None and self.passes(node.child))

    def draw_header(self, width: int) -> Strip:
        axis, figures = self._axis, self._columns("time", "tokens", "cost", "subtree", "cost")
        end = _seconds(axis.length) if axis.is_timed else f"{axis.length:,.0f} events"
        scale = "0 ".ljust(width - _label_width(width) - len(figures) - len(end) - 1, "┄")
        return look.line(
            width,
            [(" " * _label_width(width), look.PLAIN), (scale, look.GUIDE), (f" {end}", look.MUTED)],
            [(figures, look.MUTED)],
        )

    def draw(self, node: TreeNode, line: int, width: int) -> Strip:
        child, room = node.child, _label_width(width)
        stream = child or self.view.parent
        name = look.named(node.name if node.above else self.root_name, self.view.cast)
        label, took = [name], self._axis.length if self._axis.is_timed else None
        if child:
            glyph, style = look.status_mark(child, self.spin_time)
            label = [(" " * min(child.depth - 1, room // 3) + f"{glyph} ", style), name]
            label.append((f"  {one_line(child.brief, room)}", look.MUTED))
            took = child.elapsed(self.now)
        figures = self._columns(
            _seconds(took), *_spent(stream.usage), *_spent(stream.subtree_usage)
        )
        bar = self._bar(stream, name[1], width - room - len(figures))
        rest = look.line(width - room + 1, [(" ", look.PLAIN), *bar], [(figures, look.MUTED)])
        return Strip.join([look.line(room - 1, label), rest])

    def _columns(self, time: str, tokens: str, cost: str, all_tokens: str, all_cost: str) -> str:
        usage = self.view.usage
        if usage is None or usage.cost is None:
            return f" {time:>5} {tokens:>6} {all_tokens:>7}"
        return f" {time:>5} {tokens:>6} {cost:>7} {all_tokens:>7} {all_cost:>7}"

    def _bar(self, stream: Stream, colour: Style, width: int) -> list[look.Piece]:
        cells: list[look.Piece] = [(" ", look.PLAIN)] * max(width, 0)
        scale = width / (self._axis.length or 1)
        for start, end, doing in self._axis.spans(stream) if cells else ():
            glyph, style, _ = _MARKS[doing]
            first = min(int(start * scale), width - 1)
            last = min(max(ceil(end * scale), first + 1), width)
            cells[first:last] = [(glyph, style or colour)] * (last - first)
        return cells


def _label_width(width: int) -> int:
    return min(max(width // 4, 16), 40)


def _seconds(seconds: float | None) -> str:
    return f"{seconds:.1f}s" if seconds is not None and seconds < 10 else duration(seconds)


def _spent(usage: Usage | None) -> tuple[str, str]:
    """What is unknown is left blank."""
    if usage is None:
        return "", ""
    return compact(usage.total_tokens), "" if usage.cost is None else dollars(usage.cost)
