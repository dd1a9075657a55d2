"""The wall: the children of the last run as tiles, under the parent's last words."""

from dataclasses import dataclass
from math import ceil

from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Region
from textual.strip import Strip

from agent_cockpit.core.analysis.seating import Seating
from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.streams import Child
from agent_cockpit.widgets.base.line_pane import LinePane
from agent_cockpit.widgets.base.messages import NodeOpened, NodeSelected
from agent_cockpit.widgets.base.nameplates import Nameplates
from agent_cockpit.widgets.children.tile import Tile
from agent_cockpit.widgets.drawing import look

LEAST_HEIGHT = 6
"""Its title, and one row of the smallest tiles."""
_NARROWEST_TILE = 36
_LOWEST_TILE = 5
_MOST_TILES = 12
"""More than these cannot be followed, and each costs a part of every frame."""


@dataclass(frozen=True, slots=True)
class _Grid:
    columns: int
    rows: int

    @classmethod
    def fitting(cls, tiles: int, width: int, height: int) -> "_Grid":
        """As square as the room allows, so that a few more children rarely change it."""
        most_columns = max(width // _NARROWEST_TILE, 1)
        most_rows = max(height // _LOWEST_TILE, 1)
        tiles = max(min(tiles, _MOST_TILES), 1)
        columns = min(max(ceil(tiles**0.5), ceil(tiles / most_rows)), most_columns)
        rows = min(ceil(tiles / columns), most_rows, max(_MOST_TILES // columns, 1))
        return cls(columns, rows)


class Wall(LinePane, can_focus=False):
    """The Wall draws as many children as fit. It shares the selection of the lists beside it."""

    ALLOW_SELECT = False

    def __init__(self, names: Nameplates, id: str) -> None:
        super().__init__(id)
        self.selected: Child | None = None
        self.display = False
        self._now = 0.0
        self._grid = _Grid(1, 1)
        self._lines: list[Strip] = []
        self._title = Text()
        self.switch_to(names)

    def switch_to(self, names: Nameplates) -> None:
        self._names = names
        self.seating = Seating(names.view)

    def redraw(self, now: float) -> None:
        self._now = now
        width, height = self.size
        if not self.display or width < _NARROWEST_TILE // 2 or height < 3:
            return
        self._grid = _Grid.fitting(len(self.seating), width, height)
        self.seating.seat(self._grid.columns * self._grid.rows)
        self._set_title()
        before = self._lines
        self._lines = [line for row in range(self._grid.rows) for line in self._row_lines(row)]
        for y, line in enumerate(self._lines):
            if y >= len(before) or line != before[y]:
                self.refresh(Region(0, y, width, 1))

    def take_in(self, changes: Changes) -> None:
        self.seating.take_in(changes)

    def paint_line(self, y: int, width: int, style: Style) -> Strip:
        if y >= len(self._lines):
            return Strip.blank(width, style)
        return self._lines[y].adjust_cell_length(width, look.PLAIN).apply_style(style)

    def on_resize(self) -> None:
        self.redraw(self._now)
        self.refresh()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None:
            return
        row = offset.y * self._grid.rows // self.size.height
        column = offset.x * self._grid.columns // self.size.width
        seat = row * self._grid.columns + column
        if seat < len(self.seating.seats):
            kind = NodeOpened if event.chain > 1 else NodeSelected
            self.post_message(kind(self.seating.seats[seat].node))

    def _row_lines(self, row: int) -> list[Strip]:
        grid = self._grid
        height = _share(self.size.height, grid.rows, row)
        children = self.seating.seats[row * grid.columns : (row + 1) * grid.columns]
        tiles = []
        for column, child in enumerate(children):
            width = _share(self.size.width, grid.columns, column)
            tiles.append(self._tile(child, width, height).lines())
        return [Strip.join(tile[y] for tile in tiles) for y in range(height)]

    def _tile(self, child: Child, width: int, height: int) -> Tile:
        spin_time = self._now if self._names.view.running else None
        return Tile(
            child=child,
            name=self._names.of(child),
            mark=look.status_mark(child, spin_time),
            context=self._names.context_of(child),
            is_selected=child is self.selected,
            is_pinned=child in self.seating.pinned,
            width=width,
            height=height,
        )

    def _set_title(self) -> None:
        title = Text("Children")
        for number, (status, count) in enumerate(self.seating.unseated().items()):
            title.append(" · also " if number == 0 else ", ", look.MUTED)
            title.append(f"{count:,} {status}", look.STATUS[status].style)
        if title != self._title:
            self._title = title
            self.border_title = title


def _share(total: int, parts: int, part: int) -> int:
    """The parts differ by at most one, and add up to the total."""
    return ceil(total * (part + 1) / parts) - ceil(total * part / parts)
