"""The part of the app that takes in a driver's events, and draws them a frame at a time."""

import time
from collections.abc import Callable

from textual.timer import Timer

from agent_cockpit.app.addressing import completion
from agent_cockpit.app.base import ThemedApp
from agent_cockpit.core.classifier import classify
from agent_cockpit.core.driver import Driver, Recording
from agent_cockpit.core.events import Delta, Event
from agent_cockpit.core.view.checks import Finding
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.tape import Tape
from agent_cockpit.widgets.bars.status_bar import StatusBar
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.inputs.prompt import Prompt
from agent_cockpit.widgets.panes import Panes

FRAME_SECONDS = 1 / 20
_NEWS_SECONDS = 5
_TYPING_PAUSE_SECONDS = 0.25


class RunApp(ThemedApp[None]):
    def __init__(
        self, driver: Driver, view: RunView, invitation: str, clock: Callable[[], float]
    ) -> None:
        super().__init__()
        self.run_driver, self.view, self.tape = driver, view, Tape()
        """The view is the live one. In the past, the panes have another."""
        self.is_reading = True
        self.findings: list[Finding] = []
        self.status_bar, self.panes = StatusBar(view, driver.about), Panes(view)
        is_replay = isinstance(driver, Recording)
        self.prompt = Prompt(lambda typed: completion(typed, view), invitation, disabled=is_replay)
        self._clock = clock
        self._frame: Timer | None = None
        self._tick: Timer | None = None
        self._typing_until = 0.0
        self._is_urgent = self._awaits_key = False
        """Whether the next frame cannot wait for the user's typing, and whether it is waiting."""
        self._asked: set[str] = set()
        self._announced: set[tuple[str, object]] = set()
        self._reviewed: tuple[RunView, int] | None = None

    def take_event(self, event: Event) -> None:
        """Fold at once and draw later, so that a burst of events costs one frame."""
        self.tape.append(event)
        self.view.apply(event)
        if self.view.first_error and self.tape.first_error is None:
            self.tape.first_error = len(self.tape.events)
        if not self._is_urgent and self.is_running:
            # Words that only the sidebar shows can wait for the spinners' next turn.
            if type(event) is not Delta or not classify(event) or self.panes.reader.child:
                self._is_urgent = True
                self._plan_frame(FRAME_SECONDS, self._draw_frame)
            elif self._frame is None:
                self._plan_frame(look.SPINNER_SECONDS, self._draw_between_keys)

    def on_text_area_changed(self) -> None:
        self._typing_until = time.monotonic() + _TYPING_PAUSE_SECONDS
        if self._awaits_key:
            self._awaits_key = False
            self.call_after_refresh(self._draw_frame)

    def _plan_frame(self, delay: float, draw: Callable[[], None]) -> None:
        if self._frame:
            self._frame.stop()
        self._frame, self._awaits_key = self.set_timer(delay, draw), False

    def _draw_between_keys(self) -> None:
        """A key that comes during a frame waits for it, and is least likely just after another."""
        if not self._is_urgent and (wait := self._typing_until - time.monotonic()) > 0:
            self._plan_frame(wait, self._draw_frame)
            self._awaits_key = True
        else:
            self._draw_frame()

    def _draw_frame(self) -> None:
        for timer in filter(None, (self._frame, self._tick)):
            timer.stop()
        self._frame = self._tick = None
        self._is_urgent = self._awaits_key = False
        self.paint()
        # Spinners and clocks move only during a run, so an idle app has no timer.
        if self.view.running:
            spins = self.view.children.counts["running"] and not self.view.pending
            self._tick = self.set_timer(look.SPINNER_SECONDS if spins else 1, self._on_tick)

    def _on_tick(self) -> None:
        self._tick = None
        if self._frame is None:
            self._draw_between_keys()

    def paint(self) -> None:
        view, about = self.panes.view, self.run_driver.about
        is_live, changes = view is self.view, view.changes.take()
        # The clocks of a paused run, or of the past, stand where the events stop.
        now = self._clock() if is_live and view.running else view.clock.now or 0
        if changes.children or self._reviewed != (view, view.noted_findings):
            self._reviewed, self.findings = (view, view.noted_findings), view.findings()
            if is_live:
                self._announce_findings()
        bar = self.status_bar
        bar.view, bar.about, bar.findings = view, about, len(self.findings)
        bar.quiet = view.children.count_quiet(now)
        bar.reading = self.view.clock.count if self.is_reading else None
        bar.refresh_if_changed()
        self.panes.take_in(changes, now, about.root)
        if self.view.pending.keys() - self._asked and self.run_driver.refusal("answer") is None:
            self.bell()
        self._asked = set(self.view.pending)

    def _announce_findings(self) -> None:
        known, self._announced = self._announced, {(f.rule, f.stream) for f in self.findings}
        new = [found for found in self.findings if (found.rule, found.stream) not in known]
        is_news = self._clock() - (self.view.clock.now or 0) < _NEWS_SECONDS
        if new and self.view.running and is_news:
            self.warn(new[0].message, title=new[0].rule)
