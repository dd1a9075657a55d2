"""Decides when to paint."""

import time
from collections.abc import Callable

from textual.timer import Timer

from agent_cockpit.app.services import Services
from agent_cockpit.core.classifier import classify
from agent_cockpit.core.events import Delta, Event
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.transcript.reader import Reader

FRAME_SECONDS = 1 / 20
_CLOCK_SECONDS = 1
_TYPING_PAUSE_SECONDS = 0.25


class Frames:
    """Frames plans the next paint, so that a burst of events costs one frame and delays no key.

    Most events are urgent, and are painted within FRAME_SECONDS. The words of a child that only
    the sidebar shows are not: they wait for the spinners' next turn, and for a gap in the typing.
    """

    def __init__(self, app: Services, live: RunView, reader: Reader) -> None:
        self._app = app
        self._live = live
        self._reader = reader
        self._frame: Timer | None = None
        """Paints the events that have come."""
        self._tick: Timer | None = None
        """Moves the spinners and clocks when no event comes."""
        self._is_urgent = False
        self._typing_until = 0.0
        self.awaits_key = False
        """Whether a frame is due, and held back until just after the next key."""

    @property
    def is_planned(self) -> bool:
        """Whether some events have not been painted yet."""
        return self._frame is not None

    @property
    def is_idle(self) -> bool:
        return self._frame is None and self._tick is None

    def note_event(self, event: Event) -> None:
        if self._is_urgent:
            return
        if not self._only_the_sidebar_shows(event):
            self._is_urgent = True
            self._plan(FRAME_SECONDS, self._draw)
        elif self._frame is None:
            self._plan(look.SPINNER_SECONDS, self._draw_between_keys)

    def note_typing(self) -> None:
        self._typing_until = time.monotonic() + _TYPING_PAUSE_SECONDS
        if self.awaits_key:
            self.awaits_key = False
            self._app.call_after_refresh(self._draw)

    def _only_the_sidebar_shows(self, event: Event) -> bool:
        return type(event) is Delta and bool(classify(event)) and self._reader.child is None

    def _plan(self, delay: float, draw: Callable[[], None]) -> None:
        if self._frame:
            self._frame.stop()
        self._frame = self._app.set_timer(delay, draw)
        self.awaits_key = False

    def _draw_between_keys(self) -> None:
        """A key that comes during a frame waits for it, and is least likely just after another."""
        typing_seconds = self._typing_until - time.monotonic()
        if self._is_urgent or typing_seconds <= 0:
            self._draw()
        else:
            self._plan(typing_seconds, self._draw)
            self.awaits_key = True

    def _draw(self) -> None:
        self._stop_timers()
        self._is_urgent = False
        self.awaits_key = False
        self._app.paint()
        # Spinners and clocks move only during a run, so an idle app has no timer.
        if self._live.running:
            self._tick = self._app.set_timer(self._tick_seconds(), self._on_tick)

    def _stop_timers(self) -> None:
        if self._frame:
            self._frame.stop()
        if self._tick:
            self._tick.stop()
        self._frame = None
        self._tick = None

    def _tick_seconds(self) -> float:
        if self._live.children.counts["running"] and not self._live.pending:
            return look.SPINNER_SECONDS
        return _CLOCK_SECONDS

    def _on_tick(self) -> None:
        self._tick = None
        if self._frame is None:
            self._draw_between_keys()
