"""Holds back the steps of a fork's run, where the origin's timing mattered."""

import asyncio
import math
from collections.abc import Iterable

from agent_cockpit.core.engine.running.activity import Activity
from agent_cockpit.core.engine.running.reuse.plan import PlannedRun
from agent_cockpit.core.engine.step_ids import StepId

_PATIENCE = 2.0
"""Seconds for which a step is held back for agents that only sleep."""
_PAST_THE_STOP = math.inf


class Pacing:
    """Pacing makes racing calls end in their recorded order, and stops a run where the user did.

    A reused call takes no time. Left alone, it would win races that it lost in the origin, and
    other agents would then be sent requests that nothing has changed but timing.
    """

    def __init__(self, planned: PlannedRun, calls: Iterable[str], activity: Activity) -> None:
        """`calls` are the steps of the recorded calls, in the order in which they ended."""
        self.has_stopped = False
        self._places: dict[str, int] = {}
        if planned.is_racy:
            self._places = {step: place for place, step in enumerate(calls)}
        self._before_the_stop = None if planned.cut_after is None else set(planned.cut_after)
        self._held: dict[asyncio.Event, float] = {}
        self._holds_any = asyncio.Event()
        self._activity = activity

    async def wait_for_turn(self, step: StepId) -> None:
        place: float | None = self._places.get(step)
        if self._before_the_stop is not None and step.subject not in self._before_the_stop:
            place = _PAST_THE_STOP
        if place is None:
            return
        gate = asyncio.Event()
        self._held[gate] = place
        self._holds_any.set()
        try:
            with self._activity.waiting():
                await gate.wait()
        finally:
            self._held.pop(gate, None)

    def give_up_order(self) -> None:
        """Once a call is made for real, nothing waits for it that did not have to."""
        if not self._places:
            return
        self._places = {}
        for gate, place in list(self._held.items()):
            if place != _PAST_THE_STOP:
                self._release(gate)

    async def until_the_stop(self) -> None:
        """Let one step go whenever the run is at rest. Return when only later ones are left."""
        while True:
            await self._holds_any.wait()
            await self._activity.until_at_rest(_PATIENCE)
            if not self._held:
                self._holds_any.clear()
                continue
            first = min(self._held, key=self._held.__getitem__)
            if self._held[first] == _PAST_THE_STOP:
                self.has_stopped = True
                return
            self._release(first)

    def _release(self, gate: asyncio.Event) -> None:
        del self._held[gate]
        gate.set()
        self._activity.note_progress()
