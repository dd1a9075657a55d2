"""A list of the tree's nodes with a cursor. Rows have one height, and only those in sight cost."""

from abc import abstractmethod
from typing import ClassVar

from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.strip import Strip

from agent_cockpit.core.analysis.filters import FILTERS
from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child, TreeNode
from agent_cockpit.widgets.base.line_pane import LinePane
from agent_cockpit.widgets.base.messages import NodeOpened, NodeSelected
from agent_cockpit.widgets.base.nameplates import Nameplates
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.drawing.plain import plain_lines

_ALL_THE_WAY = 1 << 30


class NodeList(LinePane):
    """A NodeList has a row for each node that its subclass lists, drawn as the subclass says."""

    ALLOW_SELECT = False
    ROW_HEIGHT = 1
    EMPTY_TEXT = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("home", f"move(-{_ALL_THE_WAY})"),
        Binding("end", f"move({_ALL_THE_WAY})"),
        Binding("enter", "open"),
    ]

    def __init__(self, names: Nameplates, id: str) -> None:
        super().__init__(id=id)
        self.names = names
        self.header_height = 0
        self.selected: TreeNode | None = None
        self.now = 0.0
        self.filter = "all"
        self._is_stale = True
        self._row_of: dict[TreeNode, int] = {}
        self._rows: list[TreeNode] = []

    @property
    def view(self) -> RunView:
        return self.names.view

    @abstractmethod
    def lists(self, node: TreeNode) -> bool: ...

    @abstractmethod
    def draw(self, node: TreeNode, line: int, width: int) -> Strip: ...

    def draw_header(self, y: int, width: int) -> Strip:
        return Strip.blank(width)

    def passes(self, child: Child) -> bool:
        return FILTERS[self.filter](child, self.now)

    def relist_soon(self) -> None:
        self._is_stale = True

    @property
    def spin_time(self) -> float | None:
        """Nothing spins unless the run is going."""
        return self.now if self.view.running else None

    def take_in(self, changes: Changes, now: float) -> None:
        self.now = now
        # Whether a child passes a filter may change with its status, or just with time.
        if changes.tree or self.filter != "all":
            self._is_stale = True
        if not self.display:
            return
        if self._is_stale:
            self._relist()
        self.refresh_if_changed()

    def select(self, node: TreeNode) -> None:
        self.selected = node
        if node in self._row_of:
            height = self.header_height + self.ROW_HEIGHT
            row = Region(0, self._row_of[node] * self.ROW_HEIGHT, 1, height)
            self.scroll_to_region(row, animate=False, immediate=True, force=True)
        self.refresh()

    def paint_line(self, y: int, width: int, style: Style) -> Strip:
        inner_width = width - 2  # The cursor's bar is on the left, and a gap on the right.
        row, line = divmod(y - self.header_height + self.scroll_offset.y, self.ROW_HEIGHT)
        margin = (" ", look.PLAIN)
        if y < self.header_height:
            strip = self.draw_header(y, inner_width)
        elif row < len(self._rows):
            node = self._rows[row]
            strip = self.draw(node, line, inner_width)
            if node is self.selected:
                margin = ("▎", look.ACCENT)
                style += look.SELECTED_FOCUSED if self.has_focus else look.SELECTED
        else:
            strip = self._filler_line(y, inner_width)
        strip = look.prefixed(margin, strip)
        return strip.adjust_cell_length(width, look.PLAIN).apply_style(style)

    def _filler_line(self, y: int, width: int) -> Strip:
        """Blank below the rows. Where there are none, it says why."""
        if self._rows:
            return Strip([])
        text = self.EMPTY_TEXT if self.filter == "all" else f"No child is {self.filter} now."
        lines = plain_lines(text, width, look.MUTED)
        return lines[y] if y < len(lines) else Strip([])

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None or offset.y < self.header_height:
            return
        row = (offset.y - self.header_height + self.scroll_offset.y) // self.ROW_HEIGHT
        if row >= len(self._rows):
            return
        self._choose(row)
        if event.chain > 1:
            self.action_open()

    def action_move(self, rows: int) -> None:
        if not self._rows:
            return
        if self.selected in self._row_of:
            self._choose(self._row_of[self.selected] + rows)
        elif rows == _ALL_THE_WAY:
            self._choose(len(self._rows) - 1)
        else:
            self._choose(0)

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(self.size.height // self.ROW_HEIGHT, 1))

    def action_open(self) -> None:
        self.action_move(0)
        if self.selected in self._row_of:
            self.post_message(NodeOpened(self.selected))

    def _choose(self, row: int) -> None:
        node = self._rows[max(0, min(row, len(self._rows) - 1))]
        self.select(node)
        self.post_message(NodeSelected(node))

    def _relist(self) -> None:
        row_before = self._row_of.get(self.selected, 0) if self.selected else 0
        self._rows = [node for node in self.view.children.tree.walk() if self.lists(node)]
        self._row_of = {node: row for row, node in enumerate(self._rows)}
        self.virtual_size = Size(0, self.header_height + len(self._rows) * self.ROW_HEIGHT)
        self._is_stale = False
        if self.selected not in self._row_of:
            return
        # Rows that arrive above the cursor push the list up, not the cursor down.
        arrived = self._row_of[self.selected] - row_before
        if arrived:
            y = self.scroll_y + arrived * self.ROW_HEIGHT
            self.scroll_target_y = y
            self.scroll_y = y
