"""Decides which fold of the tape is shown."""

import asyncio

from textual.timer import Timer

from agent_cockpit.app.frames import FRAME_SECONDS
from agent_cockpit.app.services import Services
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.tape import Tape
from agent_cockpit.widgets.bars.scrubber import Scrubber
from agent_cockpit.widgets.panes import Panes

_EVENTS_BETWEEN_KEYS = 500
_SCRUB_STEPS = 20


class TimeTravel:
    """TimeTravel shows the past by folding the tape into another view. The run goes on meanwhile.

    A position is the number of the tape's events that have been folded.
    """

    def __init__(
        self, app: Services, live: RunView, tape: Tape, panes: Panes, scrubber: Scrubber
    ) -> None:
        self._app = app
        self._live = live
        self._tape = tape
        self._panes = panes
        self._scrubber = scrubber
        self._target: int | None = None
        """The position to show, or None for live."""
        self._folding: RunView | None = None
        """The view that is on its way to the target."""
        self._player: Timer | None = None
        self._spare_seconds = 0.0
        """Time that has been played, but has not yet reached the next event."""
        self._opens_error_on_arrival = False

    @property
    def is_in_past(self) -> bool:
        return self._target is not None

    @property
    def is_seeking(self) -> bool:
        return self._folding is not None

    @property
    def position(self) -> int:
        return self._end if self._target is None else self._target

    @property
    def _end(self) -> int:
        return len(self._tape.events)

    def play_or_pause(self) -> None:
        """A live run is paused, and one that has ended is played from its start."""
        is_moving = self._player is not None or (self._live.running and not self.is_in_past)
        if is_moving:
            self.seek(self.position)
        elif self.is_in_past:
            self._play_from(self.position)
        elif self._tape.events:
            self._play_from(self._tape.run_began)

    def step(self, direction: int) -> None:
        self._seek_or_go_live(self._tape.step(self.position, direction))

    def scrub(self, direction: int) -> None:
        stride = max(self._end // _SCRUB_STEPS, 1)
        self._seek_or_go_live(self.position + direction * stride)

    def seek(self, position: int) -> None:
        self._stop_playing()
        self._opens_error_on_arrival = False
        self._head_for(position)

    def go_to_first_error(self) -> None:
        if self._tape.first_error is None:
            self._app.warn("No tool, child or run has failed.")
            return
        self.seek(self._tape.first_error)
        self._opens_error_on_arrival = True

    def go_live(self) -> None:
        if self.is_in_past:
            self._stop_playing()
            self._target = None
            self._show(self._live)

    def update_scrubber(self) -> None:
        self._scrubber.display = self.is_in_past
        if self.is_in_past:
            self._scrubber.show(self._activity(), self.position, self._end)

    def _activity(self) -> str:
        if self._player:
            return "▶ playing"
        if self._folding is None:
            return "■ in the past"
        share = self._folding.clock.count / max(self.position, 1)
        return f"seeking {min(share, 1):.0%}"

    def _seek_or_go_live(self, position: int) -> None:
        if position < self._end:
            self.seek(position)
        else:
            self.go_live()

    def _play_from(self, position: int) -> None:
        self.seek(position)
        self._spare_seconds = 0
        self._player = self._app.set_interval(FRAME_SECONDS, self._play_one_frame)

    def _play_one_frame(self) -> None:
        if self.is_seeking or self._player is None:
            return
        seconds = self._spare_seconds + FRAME_SECONDS
        position, self._spare_seconds = self._tape.play(self.position, seconds)
        if position < self._end:
            self._head_for(position)
        else:
            self.go_live()

    def _stop_playing(self) -> None:
        if self._player:
            self._player.stop()
        self._player = None

    def _head_for(self, position: int) -> None:
        self._target = max(0, min(position, self._end))
        if self._folding is None:
            self._folding = self._panes.view
            self._app.start_task(self._fold_to_target())

    async def _fold_to_target(self) -> None:
        """Fold a slice at a time. Between two slices a key may move the target, or go live."""
        while self._target is not None and self._folding is not None:
            view = self._fold_slice(self._folding, self._target)
            if view.clock.count == self._target:
                self._folding = None
                self._arrive(view)
            else:
                self._folding = view
                self.update_scrubber()
                await asyncio.sleep(0)
        self._folding = None

    def _fold_slice(self, view: RunView, target: int) -> RunView:
        # A fold cannot be undone, so going back starts from the beginning.
        if view is self._live or view.clock.count > target:
            view = RunView(self._live.transcript_nodes)
        start = view.clock.count
        stop = min(start + _EVENTS_BETWEEN_KEYS, target)
        for event in self._tape.events[start:stop]:
            view.apply(event)
        return view

    def _arrive(self, view: RunView) -> None:
        self._show(view)
        if self._opens_error_on_arrival and view.first_error:
            self._panes.open(*view.first_error)
            self._opens_error_on_arrival = False

    def _show(self, view: RunView) -> None:
        if view is not self._panes.view:
            self._panes.switch_to(view)
        self._app.paint()
