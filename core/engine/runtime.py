"""What every agent of one thread shares in this process."""

import asyncio
from collections.abc import Callable, Mapping

from agent_cockpit.core.driver import Sink
from agent_cockpit.core.engine.history import History
from agent_cockpit.core.engine.team import Team
from agent_cockpit.core.events import Delta, Event, RunStarted
from agent_cockpit.core.models.base import Model
from agent_cockpit.core.store.writer import ThreadWriter


class Runtime:
    def __init__(
        self,
        team: Team,
        models: Mapping[str, Model],
        writer: ThreadWriter,
        sink: Sink,
        clock: Callable[[], float],
    ) -> None:
        self.team, self.models, self.writer, self.clock = team, models, writer, clock
        self.history = History()
        self.model_slots = asyncio.Semaphore(team.limits.model_calls)
        self.runs = 0
        self.delegates_started = 0
        self._sink = sink
        self._seq = 0

    def next_seq(self) -> int:
        self._seq += 1
        return self._seq

    def publish(self, event: Event) -> None:
        self.writer.append(event)
        if isinstance(event, Delta):
            self._sink(event)
        else:
            self.absorb(event)

    def absorb(self, event: Event) -> None:
        """Take in an event, new or from the journal."""
        self._seq = max(self._seq, event.seq)
        if isinstance(event, RunStarted):
            self.runs += 1
            self.delegates_started = 0
        self.history.apply(event)
        self._sink(event)
