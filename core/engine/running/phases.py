"""The phases that a run goes through in this process, and the one table of their transitions."""

import asyncio
from enum import Enum, auto


class Phase(Enum):
    CATCHING_UP = auto()
    """Recorded steps are being answered again. No new step begins, and nothing is stored."""
    LIVE = auto()
    FINISHING = auto()
    """Every agent has ended, and the last records are being written."""
    PAUSING = auto()
    """The agents are being cancelled, and will go on from here when the user has answered."""
    STOPPING = auto()
    """The agents are being cancelled, for the user or because the journal has failed."""
    ABANDONED = auto()
    """It was stopped or refused before it had caught up, so the thread is as it was."""
    ENDED = auto()


class Trigger(Enum):
    CAUGHT_UP = auto()
    """The run has come to every recorded step. A new run has none."""
    WORK_DONE = auto()
    PAUSE = auto()
    STOP = auto()
    WOUND_UP = auto()
    """No agent is left, and the outcome is known."""


_TRANSITIONS = {
    (Phase.CATCHING_UP, Trigger.CAUGHT_UP): Phase.LIVE,
    (Phase.CATCHING_UP, Trigger.STOP): Phase.ABANDONED,
    (Phase.LIVE, Trigger.WORK_DONE): Phase.FINISHING,
    (Phase.LIVE, Trigger.PAUSE): Phase.PAUSING,
    (Phase.LIVE, Trigger.STOP): Phase.STOPPING,
    (Phase.FINISHING, Trigger.WOUND_UP): Phase.ENDED,
    (Phase.PAUSING, Trigger.WOUND_UP): Phase.ENDED,
    (Phase.STOPPING, Trigger.WOUND_UP): Phase.ENDED,
    (Phase.ABANDONED, Trigger.WOUND_UP): Phase.ABANDONED,
}


class Phases:
    """Phases holds the phase that one run is in, and wakes those who wait for the next."""

    def __init__(self) -> None:
        self.current = Phase.CATCHING_UP
        self._changed = asyncio.Event()

    def advance(self, trigger: Trigger) -> None:
        self.current = _TRANSITIONS[self.current, trigger]
        self._changed.set()
        self._changed = asyncio.Event()

    async def until_not(self, phase: Phase) -> None:
        while self.current is phase:
            await self._changed.wait()

    @property
    def is_going(self) -> bool:
        """Whether the agents are meant to go on. If not, it is the run that cancels them."""
        return self.current in (Phase.CATCHING_UP, Phase.LIVE)

    @property
    def may_store(self) -> bool:
        return self.current not in (Phase.CATCHING_UP, Phase.ABANDONED)
