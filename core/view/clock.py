"""Where the fold has come to. Not every source gives times, so events are also counted."""

from dataclasses import dataclass
from typing import NamedTuple


class Moment(NamedTuple):
    number: int = 0
    """How many events had been folded."""
    time: float | None = None


@dataclass(slots=True)
class Clock:
    count: int = 0
    now: float | None = None

    def moment(self) -> Moment:
        return Moment(self.count, self.now)
