"""The journal that workers and cockpits share."""

import time
import uuid
from collections.abc import Callable, Iterable, Mapping

from agent_cockpit.core.branch import Branch
from agent_cockpit.core.errors import InputError, JournalError
from agent_cockpit.core.events import Event, Idled, RunStarted
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.store.journal import (
    Journal,
    StepRecord,
    Thread,
    check_thread_name,
    seqs_within,
)
from agent_cockpit.core.store.rows import (
    EVENTS_IN_PAGE,
    RowReader,
    event_rows,
    settings_column,
    step_rows,
)
from agent_cockpit.core.workers import roster
from agent_cockpit.core.workers.database import Connection, Database, notify
from agent_cockpit.core.workers.queues import Queues


def events_topic(thread: Thread) -> str:
    return f"events {thread.id}"


class PostgresJournal(Journal):
    """A PostgresJournal keeps threads in the workers' database, each with one writer at a time."""

    def __init__(self, database: Database, *, owns_database: bool = False) -> None:
        self.database = database
        self.is_frozen = False
        """Once it is, it writes nothing more, as if its worker had died."""
        self._owns_database = owns_database
        self._token = str(uuid.uuid4())
        self._read = RowReader(database.problem)

    def threads(self) -> list[Thread]:
        return self._select("ORDER BY used DESC")

    def find(self, name: str) -> Thread | None:
        if not name.isprintable():  # PostgreSQL would refuse a NUL, and no thread has one.
            return None
        found = self._select("WHERE name = %s", name)
        return found[0] if found else None

    def create(self, name: str, root: str, settings: dict[str, Json]) -> Thread:
        """The thread of this name, made if there is none."""
        check_thread_name(name)
        earlier = self.find(name)
        if earlier:
            settings = earlier.with_origin(settings)
        self.database.rows(
            "INSERT INTO cockpit.threads (uuid, name, root, settings, used) "
            "VALUES (%s, %s, %s, %s, %s) ON CONFLICT (name) "
            "DO UPDATE SET settings = excluded.settings, used = excluded.used",
            str(uuid.uuid4()),
            name,
            root,
            settings_column(settings),
            time.time(),
        )
        return self.get(name)

    def lock(self, thread: Thread) -> Callable[[], None]:
        """DBOS has chosen this writer. If the one before was only slow, its writes now fail."""
        self.database.rows(
            "UPDATE cockpit.threads SET writer = %s WHERE id = %s", self._token, thread.id
        )
        return lambda: None

    def is_driven(self, thread: Thread) -> bool:
        return isinstance(self.last_run_event(thread), RunStarted)

    def is_waiting(self, thread: Thread) -> bool:
        query = "SELECT kind FROM cockpit.events WHERE thread = %s ORDER BY seq DESC LIMIT 1"
        return self.database.rows(query, thread.id) == [(Idled.__name__,)]

    def is_empty(self, thread: Thread) -> bool:
        """Someone may be about to send its first message, so only a user deletes a thread."""
        return False

    def append(
        self, thread: Thread, events: Iterable[Event], steps: Mapping[str, StepRecord | None]
    ) -> None:
        new_events = event_rows(thread, events)
        new_steps = step_rows(thread, steps)

        def write(db: Connection) -> None:
            self._require_writer(db, thread)
            cursor = db.cursor()
            cursor.executemany(
                "INSERT INTO cockpit.events VALUES (%s, %s, %s, %s) ON CONFLICT DO NOTHING",
                new_events,
            )
            if steps:
                db.execute(
                    "DELETE FROM cockpit.steps WHERE thread = %s "
                    "AND key IN (SELECT md5(id) FROM unnest(%s::text[]) AS id)",
                    (thread.id, list(steps)),
                )
                cursor.executemany(
                    "INSERT INTO cockpit.steps VALUES (%s, %s, %s, %s, %s, %s)", new_steps
                )
            notify(db, events_topic(thread))

        self.database.run(write)

    def page(self, thread: Thread, after: int, *, restored: bool = False) -> list[Event]:
        rows = self.database.rows(
            "SELECT kind, body FROM cockpit.events WHERE thread = %s AND seq > %s "
            "ORDER BY seq LIMIT %s",
            thread.id,
            after,
            EVENTS_IN_PAGE,
        )
        return self._read.events(thread, rows, restored=restored)

    def last_run_event(self, thread: Thread) -> Event | None:
        rows = self.database.rows(
            "SELECT kind, body FROM cockpit.events WHERE thread = %s "
            "AND kind IN ('RunStarted', 'RunEnded') ORDER BY seq DESC LIMIT 1",
            thread.id,
        )
        events = self._read.events(thread, rows)
        return events[0] if events else None

    def steps(self, thread: Thread, prefix: str) -> list[StepRecord]:
        return self._steps(thread, "starts_with(id, %s)", prefix)

    def step(self, thread: Thread, id: str) -> StepRecord | None:
        found = self._steps(thread, "key = md5(%s)", id)
        return found[0] if found else None

    def erase(self, thread: Thread, top: Branch, is_doomed: Callable[[str], bool]) -> None:
        doomed = seqs_within(self.pages(thread), top)
        ids = self.database.rows("SELECT id FROM cockpit.steps WHERE thread = %s", thread.id)
        doomed_steps = [id for (id,) in ids if is_doomed(id)]

        def write(db: Connection) -> None:
            self._require_writer(db, thread)
            db.execute(
                "DELETE FROM cockpit.events WHERE thread = %s AND seq = ANY(%s)",
                (thread.id, doomed),
            )
            db.execute(
                "DELETE FROM cockpit.steps WHERE thread = %s AND id = ANY(%s)",
                (thread.id, doomed_steps),
            )

        self.database.run(write)

    def delete(self, thread: Thread) -> None:
        workers = roster.living(self.database)
        is_served = any(worker.parts == thread.settings["parts"] for worker in workers)
        if is_served and self.is_driven(thread):
            raise InputError(f"{thread.name!r} has a run going. Stop it first, with cockpit stop.")
        self.database.rows("DELETE FROM cockpit.threads WHERE id = %s", thread.id)
        with Queues(self.database) as queues:
            queues.forget(thread)

    def close(self) -> None:
        if self._owns_database:
            self.database.close()

    def _require_writer(self, db: Connection, thread: Thread) -> None:
        query = "SELECT 1 FROM cockpit.threads WHERE id = %s AND writer = %s FOR SHARE"
        if self.is_frozen or not db.execute(query, (thread.id, self._token)).fetchall():
            raise JournalError(f"Another worker has taken over the thread {thread.name!r}.")

    def _select(self, clause: str, *values: str) -> list[Thread]:
        query = f"SELECT id, uuid, name, root, settings, used FROM cockpit.threads {clause}"
        return self._read.threads(self.database.rows(query, *values))

    def _steps(self, thread: Thread, condition: str, value: str) -> list[StepRecord]:
        rows = self.database.rows(
            "SELECT id, kind, input_hashes, result, after_failures FROM cockpit.steps "
            f"WHERE thread = %s AND {condition} ORDER BY place",
            thread.id,
            value,
        )
        return self._read.steps(thread, rows)
