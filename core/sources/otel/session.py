"""One `trace` command: what has come, the journal's copy of it, and the program that sends it."""

import asyncio
import time
from collections.abc import Callable

from agent_cockpit.core.errors import CockpitError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.otel.conversations import Conversations
from agent_cockpit.core.sources.otel.program import Program
from agent_cockpit.core.sources.otel.receiver import Receiver
from agent_cockpit.core.sources.otel.traces import Traces
from agent_cockpit.core.store.sqlite import SqliteJournal
from agent_cockpit.core.tasks import spawn, wind_up

_GATHERING_SECONDS = 0.2
"""A span and its log records come in separate exports, which this mostly brings together."""
_REST_PER_WORK = 4
_PATIENCE_SECONDS = 5


class Session:
    """A Session receives spans, and tells its listener whenever the conversations have changed."""

    def __init__(self, journal: SqliteJournal, program: Program | None = None) -> None:
        self.program = program
        self.traces = Traces()
        self.conversations = Conversations(journal)
        self.on_change: Callable[[], object] = lambda: None
        self.on_warning: Callable[[str], object] = lambda warning: None
        self._journal = journal
        self._receiver = Receiver(self._take, self._warn)
        self._has_news = asyncio.Event()
        self._warnings: set[str] = set()
        self._tasks: list[asyncio.Task[None]] = []

    @property
    def url(self) -> str:
        return self._receiver.url

    @property
    def is_over(self) -> bool:
        """Whether the program has ended, so that its open spans will never come."""
        return self.program is not None and self.program.status is not None

    async def start(self, host: str, port: int) -> None:
        await self._receiver.start(host, port)
        self._tasks.append(spawn(self._keep_up()))
        if self.program:
            await self.program.start(self.url)
            self._tasks.append(spawn(self._await_end(self.program)))

    async def close(self) -> None:
        """The program is stopped first, as it sends its last spans on the way out."""
        if self.program:
            await self.program.stop(_PATIENCE_SECONDS)
        await self._receiver.stop()
        if self._tasks:
            await wind_up(*self._tasks)
        try:
            self.conversations.sort(self.traces.turns())
            self.conversations.store(is_over=True)
        finally:
            self._journal.close()

    def _take(self, export: Json) -> None:
        self.traces.add(export)
        self._has_news.set()

    def _warn(self, warning: str) -> None:
        if warning not in self._warnings:
            self._warnings.add(warning)
            self.on_warning(warning)

    async def _await_end(self, program: Program) -> None:
        await program.wait()
        self._has_news.set()

    async def _keep_up(self) -> None:
        """A large trace is told again less often, so that keys and exports get their turn."""
        while True:
            await self._has_news.wait()
            await asyncio.sleep(_GATHERING_SECONDS)
            self._has_news.clear()
            began = time.monotonic()
            try:
                self.conversations.sort(self.traces.turns())
                self.conversations.store(is_over=self.is_over)
            except CockpitError as error:
                self._warn(str(error))
            self.on_change()
            await asyncio.sleep((time.monotonic() - began) * _REST_PER_WORK)
