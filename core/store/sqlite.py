"""The SQLite file that holds every thread. docs/formats.md describes it."""

import os
import sqlite3
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from agent_cockpit.core.branch import Branch
from agent_cockpit.core.errors import InputError, JournalError
from agent_cockpit.core.events import Event
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.store import schema
from agent_cockpit.core.store.journal import (
    Journal,
    Revision,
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

_LAST_CHARACTER = chr(0x10FFFF)


def default_home() -> Path:
    chosen = os.environ.get("COCKPIT_HOME")
    if chosen:
        return Path(chosen).expanduser()
    return user_data_path("cockpit", appauthor=False)


class SqliteJournal(Journal):
    """This journal is a file on the user's machine, which is made when something is first stored.

    It has one connection, for one caller at a time.
    """

    def __init__(self, home: Path | None = None) -> None:
        self.home = (home or default_home()).absolute()
        self.path = self.home / "journal.sqlite3"
        self._connection: sqlite3.Connection | None = None
        self._read = RowReader(self._problem)

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def threads(self) -> list[Thread]:
        return self._select("ORDER BY used DESC")

    def find(self, name: str) -> Thread | None:
        if not name.isprintable():
            return None  # Every stored name is printable, and SQLite refuses some such text.
        found = self._select("WHERE name = ?", name)
        return found[0] if found else None

    def _select(self, clause: str, *values: str) -> list[Thread]:
        if not self._exists():
            return []
        with self._database() as db:
            query = f"SELECT id, uuid, name, root, settings, used FROM threads {clause}"
            rows = db.execute(query, values).fetchall()
        return self._read.threads(rows)

    def last_run_event(self, thread: Thread) -> Event | None:
        with self._database() as db:
            row = db.execute(
                "SELECT kind, body FROM events WHERE thread = ? "
                "AND kind IN ('RunStarted', 'RunEnded') ORDER BY seq DESC LIMIT 1",
                (thread.id,),
            ).fetchone()
        return self._read.events(thread, [row])[0] if row else None

    def is_empty(self, thread: Thread) -> bool:
        with self._database() as db:
            query = "SELECT 1 FROM events WHERE thread = ? LIMIT 1"
            return db.execute(query, (thread.id,)).fetchone() is None

    def revision(self, thread: Thread) -> Revision | None:
        with self._database() as db:
            row = db.execute(
                "SELECT uuid, used, (SELECT count(*) FROM events WHERE thread = :id), "
                "(SELECT max(seq) FROM events WHERE thread = :id) FROM threads WHERE id = :id",
                {"id": thread.id},
            ).fetchone()
        return Revision(*row) if row else None

    def delete(self, thread: Thread) -> None:
        with ExitStack() as held, self._erasing() as db:
            held.callback(self.lock(thread))
            held.callback(Path(self._lock_of(thread).lock_file).unlink, missing_ok=True)
            db.execute("DELETE FROM events WHERE thread = ?", (thread.id,))
            db.execute("DELETE FROM steps WHERE thread = ?", (thread.id,))
            db.execute("DELETE FROM threads WHERE id = ?", (thread.id,))

    def create(self, name: str, root: str) -> Thread:
        """The thread of this name, made if there is none."""
        check_thread_name(name)
        with self._transaction() as db:
            db.execute(
                "INSERT OR IGNORE INTO threads VALUES (NULL, ?, ?, ?, '{}', ?, ?)",
                (str(uuid.uuid4()), name, root, time.time(), time.time()),
            )
        return self.get(name)

    def remember(self, thread: Thread, settings: dict[str, Json]) -> None:
        """Replace the thread's settings, and note that it was used now."""
        with self._transaction() as db:
            for stored in self._select("WHERE uuid = ?", thread.uuid):
                settings = stored.with_origin(settings)
            query = "UPDATE threads SET settings = ?, used = ? WHERE id = ?"
            db.execute(query, (settings_column(settings), time.time(), thread.id))

    def append(
        self, thread: Thread, events: Iterable[Event], steps: Mapping[str, StepRecord | None]
    ) -> None:
        new_events = event_rows(thread, events)
        new_steps = step_rows(thread, steps)
        dropped = [(thread.id, id) for id, step in steps.items() if step is None]
        with self._transaction() as db:
            db.executemany("INSERT INTO events VALUES (?, ?, ?, ?)", new_events)
            db.executemany("DELETE FROM steps WHERE thread = ? AND id = ?", dropped)
            db.executemany("INSERT OR REPLACE INTO steps VALUES (?, ?, ?, ?, ?, ?)", new_steps)

    def page(self, thread: Thread, after: int, *, restored: bool = False) -> list[Event]:
        with self._database() as db:
            rows = db.execute(
                "SELECT kind, body FROM events WHERE thread = ? AND seq > ? ORDER BY seq LIMIT ?",
                (thread.id, after, EVENTS_IN_PAGE),
            ).fetchall()
        return self._read.events(thread, rows, restored=restored)

    def lock(self, thread: Thread) -> Callable[[], None]:
        """The system releases it if the process dies."""
        lock = self._lock_of(thread)
        try:
            Path(lock.lock_file).parent.mkdir(exist_ok=True, mode=0o700)
            lock.acquire(timeout=0.2)  # Long enough for someone who only looks at it to let go.
        except Timeout:
            raise InputError(
                f"Another cockpit is driving the thread {thread.name!r}. Close that one first."
            ) from None
        except OSError as error:
            raise JournalError(
                f"Cannot lock the thread in {self.home}: {error.strerror}. "
                "Set COCKPIT_HOME to a folder that you can write to."
            ) from error
        return lock.release

    def is_driven(self, thread: Thread) -> bool:
        try:
            with self._lock_of(thread).acquire(blocking=False):
                return False
        except Timeout:
            return True
        except OSError:
            return False

    def request_stop(self, thread: Thread) -> None:
        """Leave word for the process that drives the thread."""
        try:
            self._stop_request_of(thread).touch(mode=0o600)
        except OSError as error:
            raise self._problem(str(error.strerror)) from error

    def take_stop_request(self, thread: Thread) -> bool:
        try:
            self._stop_request_of(thread).unlink()
        except OSError:
            return False
        return True

    def _stop_request_of(self, thread: Thread) -> Path:
        return self.home / "locks" / f"{thread.uuid}.stop"

    def _lock_of(self, thread: Thread) -> FileLock:
        return FileLock(self.home / "locks" / thread.uuid, mode=0o600, thread_local=False)

    def steps(self, thread: Thread, prefix: str) -> list[StepRecord]:
        with self._database() as db:
            rows = db.execute(
                "SELECT id, kind, input_hashes, result, after_failures FROM steps "
                "WHERE thread = ? AND id BETWEEN ? AND ? ORDER BY rowid",
                (thread.id, prefix, prefix + _LAST_CHARACTER),
            ).fetchall()
        return self._read.steps(thread, rows)

    def erase(self, thread: Thread, top: Branch, is_doomed: Callable[[str], bool]) -> None:
        events = [(thread.id, seq) for seq in seqs_within(self.pages(thread), top)]
        with self._erasing() as db:
            ids = db.execute("SELECT id FROM steps WHERE thread = ?", (thread.id,))
            steps = [(thread.id, id) for (id,) in ids if is_doomed(id)]
            db.executemany("DELETE FROM events WHERE thread = ? AND seq = ?", events)
            db.executemany("DELETE FROM steps WHERE thread = ? AND id = ?", steps)

    @contextmanager
    def _erasing(self) -> Iterator[sqlite3.Connection]:
        """A transaction after which what it deleted is gone from the write-ahead log too."""
        with self._transaction() as db:
            yield db
        with self._database() as db:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _exists(self) -> bool:
        try:
            return self.path.exists()
        except OSError as error:
            raise self._problem(str(error.strerror)) from error

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            if self._connection is None:
                self._connection = self._connect()
            yield self._connection
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            raise self._problem(getattr(error, "strerror", None) or str(error)) from error

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._database() as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    def _connect(self) -> sqlite3.Connection:
        if not self.path.exists():
            self._create_file()
        db = sqlite3.connect(self.path, timeout=30, isolation_level=None, check_same_thread=False)
        try:
            version = schema.version_of(db)
            if version > schema.VERSION:
                raise JournalError(
                    f"{self.path} has format {version}, and this Cockpit reads up to "
                    f"{schema.VERSION}. Upgrade Cockpit, or set COCKPIT_HOME to another folder."
                )
            if version < 1:
                raise self._problem("it is not a Cockpit journal")
            db.execute("PRAGMA synchronous = FULL")
            db.execute("PRAGMA secure_delete = ON")
            if version < schema.VERSION:
                schema.migrate(db, self.path)
        except BaseException:
            db.close()
            raise
        return db

    def _create_file(self) -> None:
        self.home.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(self.home / "journal.lock", mode=0o600):
            if not self.path.exists():
                schema.create(self.path)

    def _problem(self, cause: str) -> JournalError:
        return JournalError(
            f"Cannot use the journal {self.path}: {cause}. "
            "Check its disk space and permissions, or set COCKPIT_HOME to another folder."
        )
