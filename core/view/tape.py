"""Every event so far, from which the view at any earlier point can be folded again."""

from dataclasses import replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.batch import Batch

_LONGEST_GAP = 1.0
"""Seconds. Playing skips the rest of a longer silence."""
_UNTIMED_PER_SECOND = 40
_MERGED_SECONDS = 0.25
_UNSEEN = (ev.Progress, ev.ModelCalled, ev.Stored, ev.Directed, ev.Joined, ev.Spent, ev.Idled)


class Tape:
    """A position is a count of events."""

    def __init__(self) -> None:
        self.run_began = 0
        self.first_error: int | None = None
        self._events: list[ev.Event] = []
        self._batch, self._batch_began = Batch(), 0.0
        self._replies: set[str] = set()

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
            if event.message_id in self._replies:
                event = replace(event, raw=None)
            self._replies.add(event.message_id)
        self._batch.add(event)
        if type(event) is ev.RunStarted and not event.resumed:
            self.run_began = len(self.events)

    def step(self, position: int, direction: int) -> int:
        """The next position at which something happens other than one more token."""
        position += direction
        while 0 < position < len(self.events) and isinstance(
            self.events[position - 1], (ev.Delta, *_UNSEEN)
        ):
            position += direction
        return max(0, min(position, len(self.events)))

    def play(self, position: int, seconds: float) -> tuple[int, float]:
        """How far it gets in that time, and the time that is left over."""
        events = self.events
        while position < len(events):
            before, after = events[max(position - 1, 0)].time, events[position].time
            if before is None or after is None:
                gap = 1 / _UNTIMED_PER_SECOND
            else:
                gap = max(0.0, min(after - before, _LONGEST_GAP))
            if gap > seconds:
                break
            position, seconds = position + 1, seconds - gap
        return position, seconds
