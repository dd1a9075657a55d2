"""A list of headings, each over plain text."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.style import Style
from textual.strip import Strip

from agent_cockpit.widgets.base.block_list import BlockList
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.drawing.plain import plain_lines


class Section(NamedTuple):
    heading: list[look.Piece]
    """Clean, unlike the rest."""
    body: str
    note: str = ""
    """It goes between the two."""
    style: Style = look.PLAIN
    note_style: Style = look.WARNING


class Sections(BlockList):
    def __init__(self, id: str) -> None:
        super().__init__(id)
        self._sections: Sequence[Section] = ()

    def show(self, sections: Sequence[Section], empty_text: str = "") -> None:
        self._sections, self.empty_text = sections, empty_text
        self.start_over()
        self.relayout()

    def block_count(self) -> int:
        return len(self._sections)

    def block_lines(self, index: int, width: int) -> list[Strip]:
        heading, body, note, style, note_style = self._sections[index]
        return [
            *[Strip.blank(0)] * bool(index),
            *[look.line(width, heading)] * bool(heading),
            *(plain_lines(note, width, note_style) if note else ()),
            *plain_lines(body, width, style),
        ]
