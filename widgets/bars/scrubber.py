"""Shows where in the past the panes are, and takes a click or a drag to another point."""

from textual import events
from textual.strip import Strip
from textual.widget import Widget

from agent_cockpit.widgets.base.messages import Scrubbed
from agent_cockpit.widgets.drawing import look

_ACTIVITY_WIDTH = 14
_COUNT_WIDTH = 26


class Scrubber(Widget):
    """A track with a knob, between what time travel is doing and the number of the event."""

    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.display = False
        self._activity = ""
        self._position = 0
        self._total = 0

    def show(self, activity: str, position: int, total: int) -> None:
        self._activity = activity
        self._position = position
        self._total = total
        self.refresh()

    @property
    def _track_width(self) -> int:
        return max(self.size.width - _ACTIVITY_WIDTH - _COUNT_WIDTH, 2)

    def render_line(self, y: int) -> Strip:
        past = round((self._track_width - 1) * self._position / max(self._total, 1))
        left = [
            (self._activity.ljust(_ACTIVITY_WIDTH), look.WARNING + look.STRONG),
            ("━" * past + "●", look.WARNING),
            ("─" * (self._track_width - past - 1), look.GUIDE),
        ]
        right = [(f"event {self._position:,} of {self._total:,}", look.MUTED)]
        return look.line(self.size.width, left, right).apply_style(self.rich_style)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self.capture_mouse()
        self._scrub_to(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            self._scrub_to(event)

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def _scrub_to(self, event: events.MouseEvent) -> None:
        cell = event.get_content_offset_capture(self).x - _ACTIVITY_WIDTH
        self.post_message(Scrubbed(round(self._total * cell / (self._track_width - 1))))
