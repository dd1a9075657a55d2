"""What the scrolling panes share."""

from abc import abstractmethod

from rich.style import Style
from textual.geometry import Region
from textual.scroll_view import ScrollView
from textual.strip import Strip


class LinePane(ScrollView, can_focus=True):
    """Works out its width and style once a frame. Each costs as much as drawing a line."""

    _painting: tuple[int, Style] | None = None

    @abstractmethod
    def paint_line(self, y: int, width: int, style: Style) -> Strip: ...

    def render_lines(self, crop: Region) -> list[Strip]:
        self._painting = self.scrollable_content_region.width, self.rich_style
        try:
            return super().render_lines(crop)
        finally:
            self._painting = None

    def render_line(self, y: int) -> Strip:
        if self._painting:
            return self.paint_line(y, *self._painting)
        # Outside a frame it is asked what is under the mouse, and only that needs offsets.
        strip = self.paint_line(y, self.scrollable_content_region.width, self.rich_style)
        return strip.apply_offsets(0, y + self.scroll_offset.y)
