"""Plain text as lines."""

import re
from functools import lru_cache
from io import StringIO

from rich.cells import chop_cells
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from agent_cockpit.core.text.display import clean
from agent_cockpit.widgets.drawing import look

LONGEST_STYLED = 20_000
"""Longer blocks are drawn plain, as parsing and word-wrapping them would stall the screen."""
_BOLD = re.compile(r"(?<![\w/])\*\*(\w[^*]*)\*\*(?!\w)")
_CONSOLE = Console(file=StringIO())


def without_bold_marks(text: str) -> str:
    return _BOLD.sub(r"\1", text)


def plain_lines(text: str, width: int, style: Style = look.PLAIN) -> list[Strip]:
    width = max(width, 2)
    lines = []
    for row in clean(text).expandtabs(4).split("\n"):
        if len(row) <= LONGEST_STYLED:
            lines += _wrapped(row, width, style)
            continue
        # In pieces, so that a huge line which is still growing is not all cut again each frame.
        piece = width * 64
        for start in range(0, len(row), piece):
            lines += _chopped(row[start : start + piece], width, style)
    return lines


@lru_cache(maxsize=1024)
def _wrapped(row: str, width: int, style: Style) -> list[Strip]:
    return [Strip([Segment(part.plain, style)]) for part in Text(row).wrap(_CONSOLE, width)]


@lru_cache(maxsize=512)
def _chopped(row: str, width: int, style: Style) -> list[Strip]:
    return [Strip([Segment(part, style)]) for part in chop_cells(row, width)]
