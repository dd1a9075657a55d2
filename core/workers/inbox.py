"""A thread's inbox: the log of what users and jobs tell the worker that conducts it."""

import asyncio
import json
import uuid
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from tenacity import AsyncRetrying, retry_if_exception_type, wait_fixed

from agent_cockpit.core.errors import JournalError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.store.codec import to_json
from agent_cockpit.core.tasks import spawn
from agent_cockpit.core.workers.database import Connection, Database, notify
from agent_cockpit.core.workers.tables import LOCKS

_BATCH_SECONDS = 0.04


class Letter(NamedTuple):
    id: int
    token: str
    is_command: bool
    body: Json


def inbox_topic(thread: int) -> str:
    return f"inbox {thread}"


def post(database: Database, thread: int, body: Json, *, is_command: bool = False) -> str:
    token, text = str(uuid.uuid4()), to_json(body)

    def write(db: Connection) -> None:
        # One at a time, so that ids commit in order and a reader needs only the last that it saw.
        db.execute("SELECT pg_advisory_xact_lock(%s, %s)", (LOCKS, thread))
        db.execute(
            "INSERT INTO cockpit.inbox (thread, token, is_command, body) "
            "SELECT id, %s, %s, %s FROM cockpit.threads WHERE id = %s ON CONFLICT DO NOTHING",
            (token, is_command, text, thread),
        )
        notify(db, inbox_topic(thread))

    database.run(write)
    return token


def read(database: Database, thread: int, after: int) -> list[Letter]:
    rows = database.rows(
        "SELECT id, token, is_command, body FROM cockpit.inbox WHERE thread = %s AND id > %s "
        "ORDER BY id",
        *(thread, after),
    )
    return [Letter(id, token, is_command, json.loads(body)) for id, token, is_command, body in rows]


def clear(database: Database, thread: int, up_to: int) -> None:
    database.rows("DELETE FROM cockpit.inbox WHERE thread = %s AND id <= %s", thread, up_to)
    database.rows("DELETE FROM cockpit.attempts WHERE thread = %s", thread)


class Outbox:
    """Gathers what all of a worker's jobs have to say into one row for each thread at a time."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._items: defaultdict[int, list[list[Json]]] = defaultdict(list)
        self._open_deltas: dict[str, list[Json]] = {}
        self._next_write: asyncio.Task[None] | None = None
        self._is_urgent = asyncio.Event()
        self._writing = asyncio.Lock()

    def add(self, thread: int, job: str, attempt: str, kind: str, *values: Json) -> None:
        if kind == "delta" and (earlier := self._open_deltas.get(attempt)):
            earlier[3] += values[0]
            earlier[4] += values[1]
            return
        self._items[thread].append(item := [job, attempt, kind, *values])
        self._open_deltas[attempt] = item if kind == "delta" else []
        self._next_write = self._next_write or spawn(self._write())

    async def flush(self) -> None:
        if self._next_write:
            self._is_urgent.set()
            await asyncio.shield(self._next_write)

    async def _write(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_BATCH_SECONDS):
                await self._is_urgent.wait()
        async with self._writing:
            batches, self._items, self._open_deltas = self._items, defaultdict(list), {}
            self._next_write = None
            self._is_urgent.clear()
            for thread, items in batches.items():
                # Such as a full disk. If a job's end went unheard, its run would wait for ever.
                patiently = AsyncRetrying(
                    retry=retry_if_exception_type(JournalError), wait=wait_fixed(1)
                )
                await patiently(asyncio.to_thread, post, self._database, thread, items)
