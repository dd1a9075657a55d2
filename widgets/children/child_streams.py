"""The sidebar: two lines for each child, its status and what it is doing."""

from rich.cells import cell_len
from textual.strip import Strip

from agent_cockpit.core.analysis.wording import activity, duration, speaking_tail, tokens
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.view.streams import Child, TreeNode
from agent_cockpit.widgets.base.node_list import NodeList
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.drawing.plain import without_bold_marks

_SHORTEST_NAME = 12


class ChildStreams(NodeList):
    """ChildStreams lists the children that pass the filter, in the order of the tree."""

    ROW_HEIGHT = 2
    EMPTY_TEXT = "Each child appears here as it starts, with what it is doing."

    def lists(self, node: TreeNode) -> bool:
        return node.child is not None and self.passes(node.child)

    def draw(self, node: TreeNode, line: int, width: int) -> Strip:
        child = node.child
        assert child is not None
        indent = " " * min(2 * (child.depth - 1), width // 6)
        if line == 0:
            return self._title(child, indent, width)
        aside = self._silence(child) + self._fullness(child) + _worker(child, width)
        return _doing(child, f"{indent}  ", width, aside)

    def _silence(self, child: Child) -> list[look.Piece]:
        seconds = child.silence(self.now)
        if seconds is None or seconds < 1:
            return []
        if child.is_quiet(self.now):
            return [(f"  quiet {duration(seconds)}", look.WARNING + look.STRONG)]
        return [(f" · {duration(seconds)} ago", look.MUTED)]

    def _fullness(self, child: Child) -> list[look.Piece]:
        context = self.names.context_of(child)
        return [(f" · {context}", look.MUTED)] if context else []

    def _title(self, child: Child, indent: str, width: int) -> Strip:
        glyph, style = look.status_mark(child, self.spin_time)
        name, name_style = self.names.of(child)
        mark = f"{indent}{glyph} "
        status = " — waiting" if child.detail == "waiting" else f" — {child.status}"
        room = width - len(mark) - len(status)
        figures = self._figures(child, cell_len(name), room)
        left = [(mark, style), (look.clip(name, room - len(figures)), name_style), (status, style)]
        return look.line(width, left, [(figures, look.MUTED)])

    def _figures(self, child: Child, name_width: int, room: int) -> str:
        """Its time and tokens. They give up their columns to the name, and then their place."""
        elapsed = duration(child.elapsed(self.now))
        spent = tokens(child)
        in_columns = f" {elapsed:>4} {spent:>5}"
        if name_width + len(in_columns) <= room:
            return in_columns
        tight = f" {elapsed} {spent}".rstrip()
        if min(name_width, _SHORTEST_NAME) + len(tight) <= room:
            return tight
        return ""


def _worker(child: Child, width: int) -> list[look.Piece]:
    if child.worker is None:
        return []
    return [(f" @{look.clip_start(one_line(child.worker), width // 3)}", look.ACCENT)]


def _doing(child: Child, indent: str, width: int, aside: list[look.Piece]) -> Strip:
    words = without_bold_marks(speaking_tail(child) or "")
    if words:
        room = width - len(indent) - look.width_of(aside)
        return look.line(width, [(indent + look.clip_start(words, room), look.PLAIN)], aside)
    pieces = [(indent, look.PLAIN)]
    if child.detail and child.detail != "waiting":
        pieces.append((f"{child.detail}: ", look.STATUS[child.detail].style))
    pieces.append((without_bold_marks(activity(child)), look.MUTED))
    return look.line(width, pieces, aside)
