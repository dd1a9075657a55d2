"""Plain text as lines."""

from functools import lru_cache
from io import StringIO

from rich.cells import chop_cells
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from agent_cockpit.core.text import clean
from agent_cockpit.widgets import look

LONGEST_STYLED = 20_000
"""Longer blocks are drawn plain, as parsing and word-wrapping them would stall the screen."""
_CONSOLE = Console(file=StringIO())


def plain_lines(text: str, width: int, style: Style = look.PLAIN) -> list[Strip]:
    rows = clean(text).expandtabs(4).split("\n")
    return [strip for row in rows for strip in _wrapped(row, max(width, 2), style)]


@lru_cache(maxsize=1024)
def _wrapped(row: str, width: int, style: Style) -> list[Strip]:
    if len(row) > LONGEST_STYLED:
        parts = chop_cells(row, width)
    else:
        parts = [part.plain for part in Text(row).wrap(_CONSOLE, width)]
    return [Strip([Segment(part, style)]) for part in parts]
