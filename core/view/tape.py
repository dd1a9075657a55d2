"""Every event so far, from which the view at any earlier point can be folded again."""

from dataclasses import replace
from typing import NamedTuple

from agent_cockpit.core import events as ev
from agent_cockpit.core.batch import Batch

_LONGEST_GAP = 1.0
"""Seconds. Playing skips the rest of a longer silence."""
_UNTIMED_PER_SECOND = 40
_MERGED_SECONDS = 0.25
_STEPPED_OVER = (
    ev.Delta,
    ev.Progress,
    ev.ModelCalled,
    ev.ModelEnded,
    ev.VisitStarted,
    ev.VisitEnded,
    ev.Stored,
    ev.Remembered,
    ev.ToolRan,
    ev.Directed,
    ev.Joined,
    ev.Spent,
    ev.Idled,
)


class Played(NamedTuple):
    position: int
    seconds_left: float


class Tape:
    """A Tape keeps a thread's events for scrubbing. A position on it is a count of events."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.run_began = 0
        self.first_error: int | None = None
        self._events: list[ev.Event] = []
        self._batch = Batch()
        self._batch_began = 0.0
        self._replies_begun: set[str] = set()

    @property
    def events(self) -> list[ev.Event]:
        self._events += self._batch.take()
        return self._events

    def append(self, event: ev.Event) -> None:
        """Tokens that come close together are kept as one, so that a day's run fits in memory."""
        if event.time is None or not 0 <= event.time - self._batch_began < _MERGED_SECONDS:
            self._events += self._batch.take()
            self._batch_began = event.time or 0.0
        if event.raw and isinstance(event, ev.Delta):
            # Only a reply's first frame is ever shown.
            if event.message_id in self._replies_begun:
                event = replace(event, raw=None)
            self._replies_begun.add(event.message_id)
        self._batch.add(event)
        if type(event) is ev.RunStarted and not event.resumed:
            self.run_began = len(self.events)

    def step(self, position: int, direction: int) -> int:
        """The next position at which something happens other than one more token."""
        events = self.events
        position += direction
        while 0 < position < len(events) and isinstance(events[position - 1], _STEPPED_OVER):
            position += direction
        return max(0, min(position, len(events)))

    def play(self, position: int, seconds: float) -> Played:
        """How far it gets from this position in that time."""
        events = self.events
        while position < len(events):
            previous = events[max(position - 1, 0)]
            gap = _seconds_between(previous, events[position])
            if gap > seconds:
                break
            position += 1
            seconds -= gap
        return Played(position, seconds)


def _seconds_between(before: ev.Event, after: ev.Event) -> float:
    if before.time is None or after.time is None:
        return 1 / _UNTIMED_PER_SECOND
    return max(0.0, min(after.time - before.time, _LONGEST_GAP))
