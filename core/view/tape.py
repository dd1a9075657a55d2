"""Every event so far, from which the view at any earlier point can be folded again."""

from dataclasses import replace

from agent_cockpit.core import events as ev

_LONGEST_GAP = 1.0
"""Seconds. Playing skips the rest of a longer silence."""
_UNTIMED_PER_SECOND = 40
_UNSEEN = (ev.Progress, ev.ModelCalled, ev.Stored, ev.Directed, ev.Joined, ev.Spent)


class Tape:
    """A position is a count of events."""

    def __init__(self) -> None:
        self.events: list[ev.Event] = []
        self._replies: set[str] = set()

    def append(self, event: ev.Event) -> None:
        if event.raw and isinstance(event, ev.Delta):
            # Only a reply's first frame is ever shown.
            if event.message_id in self._replies:
                event = replace(event, raw=None)
            self._replies.add(event.message_id)
        self.events.append(event)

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
