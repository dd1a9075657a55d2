"""A scrolling list of blocks of any height, of which only those in sight are ever drawn."""

from abc import abstractmethod
from bisect import bisect_right
from itertools import accumulate

from rich.cells import cell_len
from rich.style import Style
from textual.geometry import Size
from textual.selection import Selection
from textual.strip import Strip

from agent_cockpit.widgets.base.line_pane import LinePane
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.drawing.plain import plain_lines

_FEW_BLOCKS = 20
"""So few are all measured, as a wrong estimate would show in the scrollbar."""


class BlockList(LinePane):
    """A block's height is an estimate until it is first shown.

    The position is therefore kept as a block and a line in it, not as a scroll offset.
    """

    ALLOW_SELECT = True
    FOLLOWS_TAIL = False

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self.following = self.FOLLOWS_TAIL
        self.empty_text = ""
        self.in_sight: list[tuple[int, int]] = []
        """For each line on screen, its block and its line within that."""
        self._top = (0, 0)
        self._heights: list[int] = []
        self._tops = [0]
        self._first_remeasured = 0
        self._strips: list[Strip] = []
        self._arranging = False

    @abstractmethod
    def block_count(self) -> int: ...

    @abstractmethod
    def block_lines(self, index: int, width: int) -> list[Strip]: ...

    def estimate_height(self, index: int) -> int:
        return 3

    def decorate(self, strip: Strip, index: int, line: int) -> Strip:
        return strip

    @property
    def text_width(self) -> int:
        return self.scrollable_content_region.width - 1

    def start_over(self) -> None:
        self._heights, self._tops, self._first_remeasured = [], [0], 0
        self._top, self.following = (0, 0), self.FOLLOWS_TAIL

    def show_line(self, index: int, line: int) -> None:
        """Bring this line of a block into sight, and stay there."""
        self.following = False
        if (index, line) not in self.in_sight:
            self._top = (index, line - self.scrollable_content_region.height // 2)
        self.relayout()

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        first = selection.start.y if selection.start else 0
        last = selection.end.y if selection.end else self._tops[-1]
        rows = []
        for index in range(bisect_right(self._tops, first) - 1, self.block_count()):
            if index >= len(self._heights) or self._tops[index] > last:
                break
            for y, strip in enumerate(self.block_lines(index, self.text_width), self._tops[index]):
                if span := selection.get_span(y):
                    rows.append(strip.text[span[0] : None if span[1] < 0 else span[1]].rstrip())
        return "\n".join(rows), "\n"

    def on_resize(self) -> None:
        self.relayout()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if self._arranging:
            return
        target, moved = round(new_value), round(new_value) - round(old_value)
        self.following = self.FOLLOWS_TAIL and target >= self.max_scroll_y
        if target and abs(moved) <= self.scrollable_content_region.height:
            self._top = (self._top[0], self._top[1] + moved)
        else:
            index = bisect_right(self._tops, target) - 1
            self._top = (index, target - self._tops[index]) if target else (0, 0)
        self.relayout()

    def relayout(self) -> None:
        """Work out what is in sight, and repaint."""
        width, rows = self.text_width, self.scrollable_content_region.height
        if width <= 0 or rows <= 0:
            return
        count = self.block_count()
        del self._heights[count:]
        self._first_remeasured = min(self._first_remeasured, len(self._heights))
        self._heights += map(self.estimate_height, range(len(self._heights), count))
        for index in range(count if count <= _FEW_BLOCKS else 0):
            self._measure(index)
        if not self.following:
            self._fill(*self._top, rows)
        if self.following or len(self.in_sight) < rows:
            self._fill(count, -rows, rows)
        if not self._strips:
            self._strips = plain_lines(self.empty_text, width, look.MUTED)
        self._top = self.in_sight[0] if self.in_sight else (0, 0)
        stale, self._first_remeasured = self._first_remeasured, count
        self._tops[stale:] = accumulate(self._heights[stale:], initial=self._tops[stale])
        self._arranging = True
        self.virtual_size = Size(width, self._tops[-1])
        self.scroll_target_y = self.scroll_y = self._tops[self._top[0]] + self._top[1]
        self._arranging = False
        self.refresh()

    def paint_line(self, y: int, width: int, style: Style) -> Strip:
        if y >= len(self._strips):
            return Strip.blank(width, style)
        strip = self._strips[y].adjust_cell_length(width, look.PLAIN)
        if y < len(self.in_sight):
            strip = self.decorate(strip, *self.in_sight[y])
        row = y + self.scroll_offset.y
        if self.text_selection and (span := self.text_selection.get_span(row)):
            strip = _reversed_in(strip, *span)
        return strip.apply_style(style)

    def _fill(self, index: int, line: int, rows: int) -> None:
        """Take `rows` lines from this line of this block. The line may lie outside the block."""
        index = min(index, len(self._heights))
        while line < 0 and index > 0:
            index -= 1
            line += len(self._measure(index))
        line, self._strips, self.in_sight = max(line, 0), [], []
        while len(self._strips) < rows and index < len(self._heights):
            lines = self._measure(index)
            taken = lines[line : line + rows - len(self._strips)]
            self.in_sight += [(index, line + number) for number in range(len(taken))]
            self._strips += taken
            index, line = index + 1, max(line - len(lines), 0)

    def _measure(self, index: int) -> list[Strip]:
        lines = self.block_lines(index, self.text_width)
        if len(lines) != self._heights[index]:
            self._heights[index] = len(lines)
            self._first_remeasured = min(self._first_remeasured, index)
        return lines


def _reversed_in(strip: Strip, start: int, end: int) -> Strip:
    """Between these characters; -1 is the end of the line."""
    text = strip.text
    left, right = cell_len(text[:start]), cell_len(text.rstrip() if end < 0 else text[:end])
    chosen = strip.crop(left, max(left, right)).apply_style(Style(reverse=True))
    return Strip.join([strip.crop(0, left), chosen, strip.crop(max(left, right))])
