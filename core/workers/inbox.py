"""A thread's inbox: the log of what users and jobs tell the worker that conducts it."""

import asyncio
import uuid
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

from tenacity import AsyncRetrying, retry_if_exception_type, wait_fixed

from agent_cockpit.core.errors import JournalError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Usage
from agent_cockpit.core.store.sealing import seal, unseal
from agent_cockpit.core.tasks import in_thread, spawn
from agent_cockpit.core.workers.database import Connection, Database, notify
from agent_cockpit.core.workers.news import Done, News, Said, news_from_row, news_to_row
from agent_cockpit.core.workers.tables import LOCKS

_BATCH_SECONDS = 0.04


@dataclass(frozen=True, slots=True)
class Letter:
    """One row of an inbox. Its body is a user's command, or else a list of rows of news."""

    id: int
    token: str
    is_command: bool
    body: Json


def inbox_topic(thread: int) -> str:
    return f"inbox {thread}"


def post(database: Database, thread: int, body: Json, *, is_command: bool = False) -> str:
    """Add a letter, and give its token."""
    token = str(uuid.uuid4())
    sealed = seal(body)

    def write(db: Connection) -> None:
        # One at a time, so that ids commit in order and a reader needs only the last that it saw.
        db.execute("SELECT pg_advisory_xact_lock(%s, %s)", (LOCKS, thread))
        db.execute(
            "INSERT INTO cockpit.inbox (thread, token, is_command, body) "
            "SELECT id, %s, %s, %s FROM cockpit.threads WHERE id = %s ON CONFLICT DO NOTHING",
            (token, is_command, sealed, thread),
        )
        notify(db, inbox_topic(thread))

    database.run(write)
    return token


def read(database: Database, thread: int, after: int) -> list[Letter]:
    rows = database.rows(
        "SELECT id, token, is_command, body FROM cockpit.inbox WHERE thread = %s AND id > %s "
        "ORDER BY id",
        thread,
        after,
    )
    return [Letter(id, token, is_command, unseal(body)) for id, token, is_command, body in rows]


def usage_since(database: Database, thread: int, after: int) -> Usage:
    """What the model calls have used whose ends were posted after that letter."""
    rows = database.rows(
        "SELECT body FROM cockpit.inbox WHERE thread = %s AND id > %s AND NOT is_command "
        "AND strpos(body, '\"done\"') > 0",
        thread,
        after,
    )
    # A worker that recovers a job may report its end again.
    by_job = {}
    for (body,) in rows:
        for news in map(news_from_row, unseal(body)):
            if isinstance(news.fact, Done) and news.fact.usage:
                by_job[news.job] = news.fact.usage
    return sum(by_job.values(), Usage())


def clear(database: Database, thread: int, up_to: int) -> None:
    database.rows("DELETE FROM cockpit.inbox WHERE thread = %s AND id <= %s", thread, up_to)
    database.rows("DELETE FROM cockpit.attempts WHERE thread = %s", thread)


class Outbox:
    """An Outbox gathers the news of all a worker's jobs into one letter a thread at a time."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._unposted: defaultdict[int, list[News]] = defaultdict(list)
        self._growing: dict[str, Said] = {}
        """By attempt, its latest news if that is text, which more text then joins."""
        self._next_write: asyncio.Task[None] | None = None
        self._is_urgent = asyncio.Event()
        self._writing = asyncio.Lock()

    def add(self, thread: int, news: News) -> None:
        earlier = self._growing.get(news.attempt)
        if not isinstance(news.fact, Said):
            self._growing.pop(news.attempt, None)
        elif earlier is None:
            self._growing[news.attempt] = news.fact
        else:
            earlier.text += news.fact.text
            earlier.thinking += news.fact.thinking
            return
        self._unposted[thread].append(news)
        if self._next_write is None:
            self._next_write = spawn(self._write())

    async def flush(self) -> None:
        if self._next_write:
            self._is_urgent.set()
            await asyncio.shield(self._next_write)

    async def _write(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_BATCH_SECONDS):
                await self._is_urgent.wait()
        async with self._writing:
            batches = self._unposted
            self._unposted = defaultdict(list)
            self._growing = {}
            self._next_write = None
            self._is_urgent.clear()
            for thread, batch in batches.items():
                rows = [news_to_row(news) for news in batch]
                # Such as a full disk. If a job's end went unheard, its run would wait for ever.
                patiently = AsyncRetrying(
                    retry=retry_if_exception_type(JournalError), wait=wait_fixed(1)
                )
                await patiently(in_thread, post, self._database, thread, rows)
