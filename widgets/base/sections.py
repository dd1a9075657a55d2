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
    """Sections shows a fixed list of texts, each under its heading."""

    def __init__(self, id: str) -> None:
        super().__init__(id)
        self._sections: Sequence[Section] = ()

    def show(self, sections: Sequence[Section], empty_text: str = "") -> None:
        self._sections = sections
        self.empty_text = empty_text
        self.start_over()
        self.relayout()

    def block_count(self) -> int:
        return len(self._sections)

    def block_lines(self, index: int, width: int) -> list[Strip]:
        section = self._sections[index]
        lines = []
        if index > 0:
            lines.append(Strip.blank(0))
        if section.heading:
            lines.append(look.line(width, section.heading))
        if section.note:
            lines += plain_lines(section.note, width, section.note_style)
        lines += plain_lines(section.body, width, section.style)
        return lines
