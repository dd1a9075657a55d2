"""Follows a thread that another process is writing."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from agent_cockpit.core.driver import Recording, Sink
from agent_cockpit.core.events import (
    CUT_OFF,
    UNFINISHED,
    Event,
    RunEnded,
    RunStarted,
    end_of_record,
)
from agent_cockpit.core.store.journal import Journal
from agent_cockpit.core.store.playback import about_thread

_POLL_SECONDS = 0.1


class FollowedThread(Recording):
    """A FollowedThread gives a thread's events as they are stored, until it is cancelled."""

    def __init__(
        self, journal: Journal, name: str, advice_by_source: Mapping[str, Mapping[str, str]]
    ) -> None:
        self._journal = journal
        self._thread = journal.get(name, "file or thread")
        self.about = about_thread(self._thread)
        self._advice = dict(advice_by_source.get(self.about.source, {}))
        self._is_running = False
        self._last: Event | None = None

    async def open(self, sink: Sink, *, attended: bool = False) -> None:
        try:
            while True:
                # Asked first, so that the last events of a writer that has just left are read.
                is_deserted = self._is_running and not self._journal.is_driven(self._thread)
                has_news = await self._catch_up(sink)
                if is_deserted and not has_news:
                    self._end_open_run(sink, CUT_OFF)
                await asyncio.sleep(_POLL_SECONDS)
        except asyncio.CancelledError:
            self._end_open_run(sink, UNFINISHED)
            raise

    async def close(self) -> None:
        self._journal.close()

    async def _catch_up(self, sink: Sink) -> bool:
        """False if nothing has been stored since the last time."""
        before = self._last
        while page := self._journal.page(self._thread, self._last.seq if self._last else 0):
            for event in page:
                self._last = event
                if isinstance(event, RunStarted | RunEnded):
                    self._is_running = isinstance(event, RunStarted)
                if isinstance(event, RunStarted):
                    sink(replace(event, advice=self._advice))
                else:
                    sink(event)
            await asyncio.sleep(0)
        return self._last is not before

    def _end_open_run(self, sink: Sink, why: str) -> None:
        if self._is_running:
            self._is_running = False
            sink(end_of_record(self._last, why))
