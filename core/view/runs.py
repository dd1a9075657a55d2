"""The runs of a thread."""

from dataclasses import dataclass

from agent_cockpit.core.events import Outcome
from agent_cockpit.core.view.clock import Moment


@dataclass(slots=True, eq=False)
class Run:
    """A Run here lasts from a start to an end, so one that pauses and is resumed makes two."""

    number: int
    began: Moment
    resumed: bool
    """It goes on with the one before."""
    ended: Moment | None = None
    outcome: Outcome | None = None
    error: str | None = None
