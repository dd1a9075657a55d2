"""Forks the thread from a message or from the past, and compares a fork with its origin."""

from collections.abc import Callable
from typing import Protocol

from agent_cockpit.app.controls import Controls
from agent_cockpit.app.screens.comparison import ComparisonScreen
from agent_cockpit.app.screens.edit import EditScreen
from agent_cockpit.app.screens.fork_here import ForkHereScreen, Where
from agent_cockpit.app.services import Services
from agent_cockpit.core.analysis.diff.comparison import compare
from agent_cockpit.core.driver import About
from agent_cockpit.core.errors import CockpitError, InputError
from agent_cockpit.core.store.fork import Change, Edit, Fork
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.transcript import Entry
from agent_cockpit.widgets.panes import Panes, Subject

_NO_FORKS = "Nothing can be forked or compared from here. Open the thread on its own."
_STILL_RUNNING = "A run is going. Wait for it, or stop it with ctrl+c, and then fork."


class Forks(Protocol):
    """Forks reaches the journal, the teams and the servers, which the app itself cannot."""

    async def open(self, change: Change, turns: int | None = None) -> Fork:
        """A fork of the shown thread that goes through its first `turns`, or all of them."""

    async def origin(self, name: str, file: str | None) -> RunView:
        """All that is recorded of the thread that the shown one was forked from."""


class Forking:
    """Forking opens a fork once a chord has asked for one, and hands it over to be shown."""

    def __init__(
        self,
        app: Services,
        forks: Forks | None,
        live: RunView,
        panes: Panes,
        controls: Controls,
        leave_for: Callable[[Fork], None],
    ) -> None:
        self._app = app
        self._forks = forks
        self._live = live
        self._panes = panes
        self._controls = controls
        self._leave_for = leave_for
        self._is_opening = False

    @property
    def can_fork(self) -> bool:
        return self._refusal() is None

    @property
    def can_compare(self) -> bool:
        return self._forks is not None and self._live.fork.origin is not None

    def edit(self) -> None:
        if refusal := self._refusal():
            self._app.warn(refusal)
            return
        messages = _editable(self._panes.subject)
        if messages:
            self._app.open_dialog(EditScreen(messages, self._fork))
        else:
            self._app.warn("Mark a finished message with j or k, or select a child, first.")

    def send(self, typed: str) -> None:
        """A message that is written in the past may be meant for the past."""
        turn = _turns_ended(self._panes.view) + 1
        replaced = _first_message_of_turn(self._live, turn)
        is_for_root = bool(typed.strip()) and not typed.lstrip().startswith("@")
        is_in_past = self._panes.view is not self._live
        if not (is_in_past and is_for_root and replaced and self.can_fork):
            self._controls.send(typed)
            return

        def carry_out(where: Where | None) -> None:
            if where is Where.PRESENT:
                self._controls.send(typed)
            elif where is Where.FORK:
                self._app.start_task(self._fork_or_warn(Edit(replaced.id, typed), turn))

        self._app.open_dialog(ForkHereScreen(turn, str(replaced.text)), carry_out)

    def compare(self, about: About) -> None:
        origin = self._live.fork.origin
        if origin is None:
            self._app.warn("This thread is no fork. Press E to make one, or use cockpit diff A B.")
        elif self._forks is None:
            self._app.warn(_NO_FORKS)
        else:
            self._app.start_task(self._show_comparison(self._forks, origin, about.thread))

    async def _show_comparison(self, forks: Forks, origin: str, thread: str) -> None:
        try:
            recorded = await forks.origin(origin, self._live.fork.file)
        except CockpitError as error:
            self._app.warn(str(error))
            return
        self._app.open_dialog(ComparisonScreen(compare(recorded, self._live), origin, thread))

    def _refusal(self) -> str | None:
        if self._forks is None:
            return _NO_FORKS
        # To show the fork is to leave this thread, which would end its run.
        if self._controls.can_stop_run:
            return _STILL_RUNNING
        if self._is_opening:
            return "A fork is being opened already."
        return None

    async def _fork(self, change: Change, turns: int | None = None) -> None:
        if refusal := self._refusal():
            raise InputError(refusal)
        assert self._forks is not None
        self._is_opening = True
        try:
            fork = await self._forks.open(change, turns)
        except CockpitError:
            self._is_opening = False
            raise
        self._leave_for(fork)

    async def _fork_or_warn(self, change: Change, turns: int) -> None:
        try:
            await self._fork(change, turns)
        except CockpitError as error:
            self._app.warn(str(error))


def _editable(subject: Subject) -> list[Entry]:
    """The messages that the user may mean, the likeliest first."""
    entry = subject.entry
    if entry is None:
        entries = subject.stream.transcript.entries
        meant = entries[-1:] + entries[:1]  # A child's answer, and its brief.
    else:
        results = [call.result for call in entry.calls if call.result]
        meant = [entry, *results] if str(entry.text) else [*results, entry]
    return [each for each in dict.fromkeys(meant) if each.phase == "whole"]


def _turns_ended(view: RunView) -> int:
    begun = sum(not run.resumed for run in view.runs)
    is_under_way = view.running or bool(view.pending)
    return begun - 1 if begun and is_under_way else begun


def _first_message_of_turn(view: RunView, turn: int) -> Entry | None:
    starts = [run.began.number for run in view.runs if not run.resumed]
    for entry in view.parent.transcript.entries:
        its_turn = sum(start <= entry.began.number for start in starts)
        if entry.is_from_user and its_turn == turn:
            return entry
    return None
