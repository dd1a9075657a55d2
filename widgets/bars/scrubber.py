"""Shows where in the past the panes are, and takes a click or a drag to another point."""

from textual import events
from textual.strip import Strip
from textual.widget import Widget

from agent_cockpit.widgets.base.messages import Scrubbed
from agent_cockpit.widgets.drawing import look

_STATE_WIDTH, _COUNT_WIDTH = 14, 26


class Scrubber(Widget):
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.display = False
        self._state, self._position, self._total = "", 0, 0

    def show(self, state: str, position: int, total: int) -> None:
        self._state, self._position, self._total = state, position, total
        self.refresh()

    @property
    def _track(self) -> int:
        return max(self.size.width - _STATE_WIDTH - _COUNT_WIDTH, 2)

    def render_line(self, y: int) -> Strip:
        past = round((self._track - 1) * self._position / max(self._total, 1))
        left = [
            (self._state.ljust(_STATE_WIDTH), look.WARNING + look.STRONG),
            ("━" * past + "●", look.WARNING),
            ("─" * (self._track - past - 1), look.GUIDE),
        ]
        right = [(f"event {self._position:,} of {self._total:,}", look.MUTED)]
        return look.line(self.size.width, left, right).apply_style(self.rich_style)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self.capture_mouse()
        self._point(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            self._point(event)

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def _point(self, event: events.MouseEvent) -> None:
        cell = event.get_content_offset_capture(self).x - _STATE_WIDTH
        self.post_message(Scrubbed(round(self._total * cell / (self._track - 1))))
