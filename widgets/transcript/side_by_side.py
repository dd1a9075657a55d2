"""Two threads side by side, with changed words marked and equal parts folded."""

from dataclasses import dataclass
from io import StringIO
from itertools import groupby, zip_longest
from typing import ClassVar

from rich.console import Console
from rich.style import Style
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.cache import LRUCache
from textual.strip import Strip

from agent_cockpit.core.analysis.diff.comparison import Comparison
from agent_cockpit.core.analysis.diff.lining_up import Row
from agent_cockpit.core.analysis.diff.wording import Stretch, marked_words, text_of, title_of
from agent_cockpit.core.text.display import clean, counted
from agent_cockpit.widgets.base.block_list import BlockList
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.drawing.plain import LONGEST_STYLED

_CONSOLE = Console(file=StringIO())
_DIVIDER = (" │ ", look.GUIDE)
_GONE = look.ERROR + Style(underline=True)
_NEW = look.SUCCESS + Style(underline=True)
_CONTEXT = 300
"""Characters that are kept on each side of a change, in a long stretch that is equal."""


@dataclass(frozen=True, slots=True, eq=False)
class _Fold:
    """Rows in a row that are equal, or that only repeat a difference that is listed."""

    rows: list[Row]


class SideBySide(BlockList):
    """SideBySide shows a comparison in the threads' order, and steps through it cause first."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "turn(1)"),
        Binding("p", "turn(-1)"),
        Binding("o", "unfold"),
    ]

    def __init__(self, comparison: Comparison, id: str) -> None:
        super().__init__(id)
        self.empty_text = "Neither has anything to compare."
        self._comparison = comparison
        self._listed = set(comparison.differences)
        self._number = 0
        """Of the difference under the cursor."""
        self._is_unfolded = False
        self._blocks = self._lay_out()
        self._drawn: LRUCache[tuple[Row, int], list[Strip]] = LRUCache(256)

    @property
    def _current(self) -> Row | None:
        differences = self._comparison.differences
        return differences[self._number] if differences else None

    def on_mount(self) -> None:
        self.call_after_refresh(self.action_turn, 0)

    def action_turn(self, by: int) -> None:
        count = len(self._comparison.differences)
        if not count:
            self.border_title = "No differences"
            return
        self._number = (self._number + by) % count
        self.border_title = f"Difference {self._number + 1:,} of {count:,}"
        row = self._comparison.differences[self._number]
        index = self._blocks.index(row)
        self.show_line(index, len(self.block_lines(index, self.text_width)) - 1)
        self.show_line(index, 0)
        self.refresh()

    def action_unfold(self) -> None:
        self._is_unfolded = not self._is_unfolded
        self._blocks = self._lay_out()
        self.start_over()
        self.relayout()
        self.action_turn(0)

    def block_count(self) -> int:
        return len(self._blocks)

    def block_lines(self, index: int, width: int) -> list[Strip]:
        block = self._blocks[index]
        if isinstance(block, _Fold):
            return [look.line(width, [(_fold_label(block), look.MUTED)]), Strip.blank(0)]
        if (block, width) not in self._drawn:
            self._drawn[block, width] = _row_lines(block, width)
        return self._drawn[block, width]

    def decorate(self, strip: Strip, index: int, line: int) -> Strip:
        if line == 0 and index < len(self._blocks) and self._blocks[index] is self._current:
            return strip.apply_style(look.SELECTED_FOCUSED)
        return strip

    def _lay_out(self) -> list[Row | _Fold]:
        rows = [row for section in self._comparison.sections for row in section.rows]
        if self._is_unfolded:
            return list(rows)
        blocks: list[Row | _Fold] = []
        for is_listed, run in groupby(rows, key=lambda row: row in self._listed):
            if is_listed:
                blocks.extend(run)
            else:
                blocks.append(_Fold(list(run)))
        return blocks


def _fold_label(fold: _Fold) -> str:
    repeats = sum(row.differs for row in fold.rows)
    parts = []
    if repeats < len(fold.rows):
        parts.append(counted(len(fold.rows) - repeats, "equal part"))
    if repeats:
        parts.append(counted(repeats, "repeat") + " of a difference")
    return f"▸ {', and '.join(parts)}"


def _row_lines(row: Row, width: int) -> list[Strip]:
    side_width = max((width - len(_DIVIDER[0])) // 2, 4)
    of_a, of_b = marked_words(text_of(row.a), text_of(row.b))
    if row.a is None or row.b is None:
        of_a = [Stretch(text_of(row.a), is_changed=row.a is not None)]
        of_b = [Stretch(text_of(row.b), is_changed=row.b is not None)]
    left = _side_lines(of_a, _GONE, side_width)
    right = _side_lines(of_b, _NEW, side_width)
    lines = [look.line(width, _heading(row))]
    for line_a, line_b in zip_longest(left, right, fillvalue=Strip.blank(0)):
        padded = line_a.adjust_cell_length(side_width, look.PLAIN)
        lines.append(Strip.join([padded, look.prefixed(_DIVIDER, line_b)]))
    return [*lines, Strip.blank(0)]


def _heading(row: Row) -> list[look.Piece]:
    if row.is_cause:
        return [("◆ cause: ", look.WARNING + look.STRONG), (title_of(row), look.STRONG)]
    if row.differs:
        return [("≠ followed: ", look.MUTED), (title_of(row), look.STRONG)]
    return [(f"= {title_of(row)}", look.MUTED)]


def _side_lines(stretches: list[Stretch], changed: Style, width: int) -> list[Strip]:
    text = Text()
    for stretch in stretches:
        if stretch.is_changed:
            text.append(clean(_shortened(stretch.text, LONGEST_STYLED // 2)), changed)
        else:
            text.append(clean(_shortened(stretch.text, _CONTEXT)), look.PLAIN)
    return [Strip(line.render(_CONSOLE)) for line in text.wrap(_CONSOLE, width, tab_size=4)]


def _shortened(text: str, kept: int) -> str:
    left_out = len(text) - 2 * kept
    if left_out <= kept:
        return text
    return f"{text[:kept]} [… {left_out:,} characters …] {text[-kept:]}"
