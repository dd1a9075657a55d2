"""The part of the app that shows the past, by folding the tape again. The run goes on meanwhile."""

import asyncio
from functools import cached_property

from textual.timer import Timer

from agent_cockpit.app.frames import FRAME_SECONDS, RunApp
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.widgets.bars.scrubber import Scrubber
from agent_cockpit.widgets.base.messages import Scrubbed

_SLICE = 500
"""Events folded between two chances for a key."""
_SCRUB_STEPS = 20


class TimeTravel(RunApp):
    _target: int | None = None
    """The position to show; None is live."""
    _folding: RunView | None = None
    _player: Timer | None = None
    _spare_seconds = 0.0
    _opens_error = False

    @cached_property
    def scrubber(self) -> Scrubber:
        return Scrubber()

    @property
    def is_in_past(self) -> bool:
        return self._target is not None

    @property
    def _position(self) -> int:
        return len(self.tape.events) if self._target is None else self._target

    def paint(self) -> None:
        super().paint()
        self._show_scrubber()

    def action_play(self) -> None:
        """A live run is paused, and one that has ended is played from its start."""
        if self._player or (self.view.running and not self.is_in_past):
            self._seek(self._position)
        elif self.tape.events:
            self._seek(self._position if self.is_in_past else self.tape.run_began)
            self._spare_seconds, self._player = 0, self.set_interval(FRAME_SECONDS, self._play_on)

    def action_step(self, direction: int) -> None:
        self._seek_or_go_live(self.tape.step(self._position, direction))

    def action_scrub(self, direction: int) -> None:
        stride = max(len(self.tape.events) // _SCRUB_STEPS, 1)
        self._seek_or_go_live(self._position + direction * stride)

    def on_scrubbed(self, message: Scrubbed) -> None:
        self._seek(message.position)

    def action_first_error(self) -> None:
        if self.tape.first_error is None:
            self.warn("No tool, child or run has failed.")
        else:
            self._seek(self.tape.first_error)
            self._opens_error = True

    def action_live(self) -> None:
        if self.is_in_past:
            self._stop_playing()
            self._target = None
            self._show(self.view)

    def _seek_or_go_live(self, position: int) -> None:
        if position < len(self.tape.events):
            self._seek(position)
        else:
            self.action_live()

    def _seek(self, position: int) -> None:
        self._stop_playing()
        self._opens_error = False
        self._head_for(position)

    def _stop_playing(self) -> None:
        if self._player:
            self._player.stop()
        self._player = None

    def _play_on(self) -> None:
        if self._folding is None and self._player:
            seconds = self._spare_seconds + FRAME_SECONDS
            position, self._spare_seconds = self.tape.play(self._position, seconds)
            if position < len(self.tape.events):
                self._head_for(position)
            else:
                self.action_live()

    def _head_for(self, position: int) -> None:
        self._target = max(0, min(position, len(self.tape.events)))
        if self._folding is None:
            self._folding = self.panes.view
            self.run_worker(self._fold())

    async def _fold(self) -> None:
        """Keys may move the target meanwhile. Going back starts from the beginning."""
        while (target := self._target) is not None and (view := self._folding):
            if view is self.view or view.clock.count > target:
                view = self._folding = RunView(self.view.transcript_nodes)
            done = view.clock.count
            for event in self.tape.events[done : min(done + _SLICE, target)]:
                view.apply(event)
            if view.clock.count == target:
                self._folding = None
                self._arrive(view)
            else:
                self._show_scrubber()
                await asyncio.sleep(0)
        self._folding = None

    def _arrive(self, view: RunView) -> None:
        self._show(view)
        if self._opens_error and view.first_error:
            self.panes.open(*view.first_error)
            self._opens_error = False

    def _show(self, view: RunView) -> None:
        if view is not self.panes.view:
            self.panes.switch_to(view)
        self.paint()

    def _show_scrubber(self) -> None:
        self.scrubber.display = self.is_in_past
        if self.is_in_past:
            state = "▶ playing" if self._player else "■ in the past"
            if self._folding and not self._player:
                state = f"seeking {min(self._folding.clock.count / max(self._position, 1), 1):.0%}"
            self.scrubber.show(state, self._position, len(self.tape.events))
