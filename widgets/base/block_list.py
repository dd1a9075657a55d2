"""A scrolling list of blocks of any height, of which only those in sight are ever drawn."""

from abc import abstractmethod
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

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


class Place(NamedTuple):
    block: int
    line: int
    """Within that block."""


_START = Place(0, 0)


class BlockList(LinePane):
    """A BlockList scrolls through blocks whose heights are estimates until they are first shown.

    The position is therefore kept as a block and a line in it, not as a scroll offset.
    """

    ALLOW_SELECT = True
    FOLLOWS_TAIL = False

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self.following = self.FOLLOWS_TAIL
        self.empty_text = ""
        self.in_sight: list[Place] = []
        """One for each line on screen."""
        self._top = _START
        self._heights: list[int] = []
        self._offsets = [0]
        """The line at which each block starts, and last the height of them all."""
        self._first_remeasured = 0
        """The offsets after this block's are out of date."""
        self._strips: list[Strip] = []
        self._is_moving_scrollbar = False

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

    @property
    def content_height(self) -> int:
        """Of all its blocks. With many of them, it is an estimate."""
        return self._offsets[-1]

    def start_over(self) -> None:
        self._heights = []
        self._offsets = [0]
        self._first_remeasured = 0
        self._top = _START
        self.following = self.FOLLOWS_TAIL

    def show_line(self, index: int, line: int) -> None:
        """Bring this line of a block into sight, and stay there."""
        self.following = False
        if Place(index, line) not in self.in_sight:
            self._top = Place(index, line - self.scrollable_content_region.height // 2)
        self.relayout()

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        first_y = selection.start.y if selection.start else 0
        last_y = selection.end.y if selection.end else self._offsets[-1]
        laid_out = min(self.block_count(), len(self._heights))
        rows = []
        for index in range(self._place_at(first_y).block, laid_out):
            if self._offsets[index] > last_y:
                break
            strips = self.block_lines(index, self.text_width)
            for y, strip in enumerate(strips, self._offsets[index]):
                span = selection.get_span(y)
                if span:
                    rows.append(_text_between(strip, *span))
        return "\n".join(rows), "\n"

    def on_resize(self) -> None:
        self.relayout()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if self._is_moving_scrollbar:
            return
        target = round(new_value)
        moved = target - round(old_value)
        self.following = self.FOLLOWS_TAIL and target >= self.max_scroll_y
        if target == 0:
            self._top = _START
        elif abs(moved) <= self.scrollable_content_region.height:
            # Counting real lines skips none, as going by estimated offsets might.
            self._top = Place(self._top.block, self._top.line + moved)
        else:
            self._top = self._place_at(target)
        self.relayout()

    def relayout(self) -> None:
        """Work out what is in sight, and repaint."""
        width = self.text_width
        rows = self.scrollable_content_region.height
        if width <= 0 or rows <= 0:
            return
        self._count_blocks()
        if not self.following:
            self._fill(self._top, rows)
        if self.following or len(self.in_sight) < rows:
            last_screenful = Place(len(self._heights), -rows)
            self._fill(last_screenful, rows)
        if not self._strips:
            self._strips = plain_lines(self.empty_text, width, look.MUTED)
        self._top = self.in_sight[0] if self.in_sight else _START
        self._update_offsets()
        self._move_scrollbar(width)
        self.refresh()

    def paint_line(self, y: int, width: int, style: Style) -> Strip:
        if y >= len(self._strips):
            return Strip.blank(width, style)
        strip = self._strips[y].adjust_cell_length(width, look.PLAIN)
        if y < len(self.in_sight):
            strip = self.decorate(strip, *self.in_sight[y])
        if self.text_selection:
            span = self.text_selection.get_span(y + self.scroll_offset.y)
            if span:
                strip = _reversed_between(strip, *span)
        return strip.apply_style(style)

    def _place_at(self, y: int) -> Place:
        index = bisect_right(self._offsets, y) - 1
        return Place(index, y - self._offsets[index])

    def _count_blocks(self) -> None:
        """Forget the heights of blocks that have gone, and estimate those of new ones."""
        count = self.block_count()
        del self._heights[count:]
        self._first_remeasured = min(self._first_remeasured, len(self._heights))
        for index in range(len(self._heights), count):
            self._heights.append(self.estimate_height(index))
        if count <= _FEW_BLOCKS:
            for index in range(count):
                self._measure(index)

    def _update_offsets(self) -> None:
        first = self._first_remeasured
        self._offsets[first:] = accumulate(self._heights[first:], initial=self._offsets[first])
        self._first_remeasured = len(self._heights)

    def _move_scrollbar(self, width: int) -> None:
        y = self._offsets[self._top.block] + self._top.line
        self._is_moving_scrollbar = True
        self.virtual_size = Size(width, self._offsets[-1])
        self.scroll_target_y = y
        self.scroll_y = y
        self._is_moving_scrollbar = False

    def _fill(self, top: Place, rows: int) -> None:
        """Take `rows` lines from this place on. Its line may lie above or below its block."""
        index = min(top.block, len(self._heights))
        line = top.line
        while line < 0 and index > 0:
            index -= 1
            line += len(self._measure(index))
        line = max(line, 0)
        self._strips = []
        self.in_sight = []
        while len(self._strips) < rows and index < len(self._heights):
            strips = self._measure(index)
            room = rows - len(self._strips)
            for number, strip in enumerate(strips[line : line + room], line):
                self.in_sight.append(Place(index, number))
                self._strips.append(strip)
            index += 1
            line = max(line - len(strips), 0)

    def _measure(self, index: int) -> list[Strip]:
        lines = self.block_lines(index, self.text_width)
        if len(lines) != self._heights[index]:
            self._heights[index] = len(lines)
            self._first_remeasured = min(self._first_remeasured, index)
        return lines


def _text_between(strip: Strip, start: int, end: int) -> str:
    """Between these characters; -1 is the end of the line."""
    if end < 0:
        return strip.text[start:].rstrip()
    return strip.text[start:end].rstrip()


def _reversed_between(strip: Strip, start: int, end: int) -> Strip:
    """Between these characters; -1 is the end of the line."""
    up_to_end = strip.text.rstrip() if end < 0 else strip.text[:end]
    left = cell_len(strip.text[:start])
    right = max(left, cell_len(up_to_end))
    chosen = strip.crop(left, right).apply_style(Style(reverse=True))
    return Strip.join([strip.crop(0, left), chosen, strip.crop(right)])
