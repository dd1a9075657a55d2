"""The bottom line: the keys that matter now, as many as fit."""

from textual import events
from textual.strip import Strip
from textual.widget import Widget

from agent_cockpit.widgets.drawing import look

Hint = tuple[str, str, str]
"""The key's name, how it is shown, and what it does."""


class KeyHints(Widget):
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self._offered: list[Hint] = []
        self._always: list[Hint] = []

    def offer(self, hints: list[Hint], always: list[Hint]) -> None:
        """The first of `hints` matter most."""
        if (hints, always) != (self._offered, self._always):
            self._offered, self._always = hints, always
            self.refresh()

    def render_line(self, y: int) -> Strip:
        pieces = [
            piece
            for _, key, label in self._fitting()
            for piece in ((key, look.STRONG + look.ACCENT), (f" {label}  ", look.MUTED))
        ]
        return look.line(self.size.width, pieces).apply_style(self.rich_style)

    def on_click(self, event: events.Click) -> None:
        x = event.get_content_offset_capture(self).x
        for hint in self._fitting():
            if (x := x - _width(hint)) < 0:
                self.app.simulate_key(hint[0])
                return

    def _fitting(self) -> list[Hint]:
        hints = list(self._offered)
        while hints and sum(map(_width, hints + self._always)) > self.size.width:
            hints.pop()
        return hints + self._always


def _width(hint: Hint) -> int:
    return len(hint[1]) + len(hint[2]) + 3
