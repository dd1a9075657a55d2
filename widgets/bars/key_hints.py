"""The bottom line: the keys that matter now, as many as fit."""

from dataclasses import dataclass

from textual import events
from textual.strip import Strip
from textual.widget import Widget

from agent_cockpit.widgets.drawing import look


@dataclass(frozen=True, slots=True)
class Hint:
    key: str
    """The key that a click on the hint presses, as Textual names it."""
    shown: str
    label: str

    def pieces(self) -> list[look.Piece]:
        return [(self.shown, look.STRONG + look.ACCENT), (f" {self.label}  ", look.MUTED)]

    @property
    def width(self) -> int:
        return look.width_of(self.pieces())


class KeyHints(Widget):
    """The row of hints, each of which can be clicked."""

    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self._offered: list[Hint] = []
        self._always: list[Hint] = []

    def offer(self, hints: list[Hint], always: list[Hint]) -> None:
        """Where room is short, the last of `hints` give way first."""
        if hints != self._offered or always != self._always:
            self._offered = hints
            self._always = always
            self.refresh()

    def render_line(self, y: int) -> Strip:
        pieces = []
        for hint in self._fitting():
            pieces += hint.pieces()
        return look.line(self.size.width, pieces).apply_style(self.rich_style)

    def on_click(self, event: events.Click) -> None:
        clicked = event.get_content_offset_capture(self).x
        right_edge = 0
        for hint in self._fitting():
            right_edge += hint.width
            if clicked < right_edge:
                self.app.simulate_key(hint.key)
                return

    def _fitting(self) -> list[Hint]:
        room = self.size.width - sum(hint.width for hint in self._always)
        fitting = []
        for hint in self._offered:
            room -= hint.width
            if room < 0:
                break
            fitting.append(hint)
        return fitting + self._always
