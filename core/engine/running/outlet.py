"""The way from a run's agents to the journal and the screen."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch
from agent_cockpit.core.engine.history import History
from agent_cockpit.core.engine.running.activity import Activity
from agent_cockpit.core.engine.running.budget import Budget
from agent_cockpit.core.engine.running.open_thread import OpenThread
from agent_cockpit.core.engine.running.phases import Phase, Phases, Trigger
from agent_cockpit.core.engine.running.replay import Replay
from agent_cockpit.core.engine.running.visits import RepeatedVisits
from agent_cockpit.core.engine.step_ids import StepId
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.store.codec import as_stored
from agent_cockpit.core.store.journal import StepRecord


class Outlet:
    """The Outlet passes on a run's events and records, but none that the thread already has.

    It holds everything back until the run has caught up, so a team that no longer fits the
    journal leaves the thread as it was.
    """

    def __init__(
        self,
        thread: OpenThread,
        history: History,
        budget: Budget,
        replay: Replay,
        phases: Phases,
        activity: Activity,
        earlier: Sequence[ev.Event],
    ) -> None:
        self._thread = thread
        self._history = history
        self._budget = budget
        self._replay = replay
        self._phases = phases
        self._activity = activity
        self._emitted = {event.mark: _content(event) for event in earlier if event.mark}
        self._visits = RepeatedVisits(earlier)
        self._reopened: set[Branch] = set()
        self._held_events: list[ev.Event] = []
        self._held_flags: list[StepRecord] = []

    def publish(self, event: ev.Event) -> None:
        self._activity.note_progress()
        if event.mark:
            self._history.apply(event)
            if self._is_repeat(event):
                return
        if self._emitted:
            self._pass_on_resumed(event)
        else:
            self._pass_on(event)

    def _pass_on_resumed(self, event: ev.Event) -> None:
        is_catching_up = self._phases.current is Phase.CATCHING_UP
        if self._visits.withholds(event, is_catching_up=is_catching_up):
            return
        news: list[ev.Event] = [*self._visits.released_by(event), event]
        if len(news) > 1:
            news = [replace(each, seq=self._thread.next_seq()) for each in news]
        for each in news:
            for length in range(1, len(each.branch) + 1):
                self._reopened.add(each.branch[:length])
            self._pass_on(each)

    def _pass_on(self, event: ev.Event) -> None:
        self._budget.apply(event)
        if self._phases.may_store:
            self._thread.publish(event)
        else:
            self._held_events.append(event)

    def flag(self, id: StepId, value: Json = None, failures: Iterable[str] = ()) -> None:
        """Queue a flag, which is then on disk before any later step begins."""
        record = StepRecord(id, "flag", {}, as_stored(value), sorted(failures))
        if self._phases.may_store:
            self._thread.writer.note(record)
        else:
            self._held_flags.append(record)

    async def record(self, record: StepRecord) -> None:
        """Return once the record is on disk."""
        await self._thread.writer.record(record)

    async def flush(self) -> None:
        await self._thread.writer.flush()

    def open_if_caught_up(self) -> None:
        """Start storing, once the re-run is known to fit the journal."""
        self._activity.note_progress()
        if self._phases.current is not Phase.CATCHING_UP or self._replay.unvisited:
            return
        self._phases.advance(Trigger.CAUGHT_UP)
        self._thread.writer.forget(self._replay.dropped)
        for record in self._held_flags:
            self._thread.writer.note(record)
        for event in self._held_events:
            self._thread.publish(event)

    async def until_open(self) -> None:
        """Nothing new may be done before this."""
        if self._phases.current is Phase.CATCHING_UP:
            with self._activity.waiting():
                await self._phases.until_not(Phase.CATCHING_UP)
        if self._phases.current is Phase.ABANDONED:
            raise asyncio.CancelledError

    def _is_repeat(self, event: ev.Event) -> bool:
        if isinstance(event, ev.ChildEnded) and event.branch in self._reopened:
            return False  # New events have reopened the child, so it must be ended again.
        if event.mark not in self._emitted:
            return False
        content = _content(event)
        return self._emitted[event.mark] in (content, _in_first_release(content))


def _content(event: ev.Event) -> ev.Event:
    return replace(event, seq=0, time=None, attempt=0)


def _in_first_release(event: ev.Event) -> ev.Event:
    """The event without the fields that a run paused by that release does not hold."""
    if isinstance(event, ev.Directed):
        return replace(event, call_id=None)
    if isinstance(event, ev.StateUpdated):
        return replace(event, writer=None, joined=None)
    return event
