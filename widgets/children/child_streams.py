"""The sidebar: two lines for each child, its status and what it is doing."""

import re

from rich.cells import cell_len
from textual.strip import Strip

from agent_cockpit.core.analysis.wording import activity, duration, speaking_tail, tokens
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.view.streams import Child, TreeNode
from agent_cockpit.widgets.base.node_list import NodeList
from agent_cockpit.widgets.drawing import look

_SHORTEST_NAME = 12
_BOLD = re.compile(r"(?<![\w/])\*\*(\w[^*]*)\*\*(?!\w)")


class ChildStreams(NodeList):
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
        return _doing(child, f"{indent}  ", width, [*self._silence(child), *_place(child, width)])

    def _silence(self, child: Child) -> list[look.Piece]:
        if (seconds := child.silence(self.now) or 0) < 1:
            return []
        if child.is_quiet(self.now):
            return [(f"  quiet {duration(seconds)}", look.WARNING + look.STRONG)]
        return [(f" · {duration(seconds)} ago", look.MUTED)]

    def _title(self, child: Child, indent: str, width: int) -> Strip:
        glyph, style = look.status_mark(child, self.spin_time)
        name, status = one_line(child.name), f" — {child.status}"
        elapsed, spent = duration(child.elapsed(self.now)), tokens(child)
        room = width - len(indent) - 2 - len(status)
        figures = f" {elapsed:>4} {spent:>5}"
        if cell_len(name) > room - len(figures):
            figures = f" {elapsed} {spent}".rstrip()
        if room - len(figures) < min(cell_len(name), _SHORTEST_NAME):
            figures = ""
        left = [
            (f"{indent}{glyph} ", style),
            (look.clip(name, room - len(figures)), look.agent_style(child.name, self.view.cast)),
            (status, style),
        ]
        return look.line(width, left, [(figures, look.MUTED)])


def _place(child: Child, width: int) -> list[look.Piece]:
    if child.worker is None:
        return []
    return [(f" @{look.clip_start(one_line(child.worker), width // 3)}", look.ACCENT)]


def _doing(child: Child, indent: str, width: int, aside: list[look.Piece]) -> Strip:
    if tail := _BOLD.sub(r"\1", speaking_tail(child) or ""):
        room = width - len(indent) - look.width_of(aside)
        return look.line(width, [(indent + look.clip_start(tail, room), look.PLAIN)], aside)
    detail = (f"{child.detail}: ", look.STATUS[child.detail][1]) if child.detail else None
    return look.line(
        width,
        [
            (indent, look.PLAIN),
            *([detail] if detail else []),
            (_BOLD.sub(r"\1", activity(child)), look.MUTED),
        ],
        aside,
    )
