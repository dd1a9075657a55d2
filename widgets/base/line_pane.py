"""What the scrolling panes share."""

from abc import abstractmethod
from typing import NamedTuple

from rich.style import Style
from textual.geometry import Region
from textual.scroll_view import ScrollView
from textual.strip import Strip


class _Frame(NamedTuple):
    width: int
    style: Style


class LinePane(ScrollView, can_focus=True):
    """A LinePane scrolls, and paints one line at a time.

    It works out its width and style once a frame, as each costs as much as drawing a line.
    """

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._frame: _Frame | None = None
        self._painted: dict[int, Strip] = {}

    @abstractmethod
    def paint_line(self, y: int, width: int, style: Style) -> Strip: ...

    def refresh_if_changed(self) -> None:
        """Drawing a line to compare it costs a fraction of what Textual spends to show it."""
        size = self.scrollable_content_region.size
        style = self.rich_style
        if not size:
            self.refresh()  # It is hidden, and Textual would bring back the lines it has kept.
        for y in size.line_range:
            if self.paint_line(y, size.width, style) != self._painted.get(y):
                self.refresh(size.region)
                return

    def render_lines(self, crop: Region) -> list[Strip]:
        self._frame = _Frame(self.scrollable_content_region.width, self.rich_style)
        try:
            return super().render_lines(crop)
        finally:
            self._frame = None

    def render_line(self, y: int) -> Strip:
        if self._frame:
            self._painted[y] = self.paint_line(y, self._frame.width, self._frame.style)
            return self._painted[y]
        # Outside a frame it is asked what is under the mouse, and only that needs offsets.
        strip = self.paint_line(y, self.scrollable_content_region.width, self.rich_style)
        return strip.apply_offsets(0, y + self.scroll_offset.y)
