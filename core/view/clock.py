"""Where the fold has come to. Not every source gives times, so events are also counted."""

from dataclasses import dataclass
from typing import NamedTuple


class Moment(NamedTuple):
    number: int = 0
    """How many events had been folded."""
    time: float | None = None


@dataclass(slots=True)
class Clock:
    """A Clock is moved by the events alone, so a replay reads the same as the live run did."""

    count: int = 0
    """How many events have been folded."""
    now: float | None = None
    """The time of the latest event that had one."""

    def moment(self) -> Moment:
        return Moment(self.count, self.now)
