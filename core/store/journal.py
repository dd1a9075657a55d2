"""The SQLite file that holds every thread. docs/formats.md describes it."""

import json
import os
import sqlite3
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path

from agent_cockpit.core.errors import InputError, JournalError, suggest
from agent_cockpit.core.events import Event
from agent_cockpit.core.messages import Json
from agent_cockpit.core.store.codec import read_event, to_json

VERSION = 1
_PAGE = 2000
_SCHEMA = (
    """CREATE TABLE threads (
        id INTEGER PRIMARY KEY, uuid TEXT NOT NULL UNIQUE, name TEXT NOT NULL UNIQUE,
        root TEXT NOT NULL, settings TEXT NOT NULL, created REAL NOT NULL, used REAL NOT NULL)""",
    """CREATE TABLE events (
        thread INTEGER NOT NULL REFERENCES threads, seq INTEGER NOT NULL,
        kind TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (thread, seq))""",
    """CREATE TABLE steps (
        thread INTEGER NOT NULL REFERENCES threads, id TEXT NOT NULL,
        input_hash TEXT NOT NULL, result TEXT NOT NULL, PRIMARY KEY (thread, id))""",
)


@dataclass(frozen=True, slots=True)
class Thread:
    id: int
    uuid: str
    name: str
    root: str
    settings: dict[str, Json]
    """Its team, folder, model and base URL. Never a key."""


@dataclass(frozen=True, slots=True)
class StepRecord:
    id: str
    input_hash: str
    result: Json


def default_home() -> Path:
    chosen = os.environ.get("COCKPIT_HOME")
    return Path(chosen).expanduser() if chosen else user_data_path("cockpit", appauthor=False)


class Journal:
    """One connection, for one caller at a time. Nothing is made until something is stored."""

    def __init__(self, home: Path | None = None) -> None:
        self.home = (home or default_home()).absolute()
        self.path = self.home / "journal.sqlite3"
        self._connection: sqlite3.Connection | None = None

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def find(self, name: str) -> Thread | None:
        # Every stored name is printable, and SQLite refuses some text that is not.
        if not (name.isprintable() and self._exists()):
            return None
        with self._database() as db:
            query = "SELECT id, uuid, name, root, settings FROM threads WHERE name = ?"
            row = db.execute(query, (name,)).fetchone()
        return Thread(row[0], row[1], row[2], row[3], json.loads(row[4])) if row else None

    def get(self, name: str) -> Thread:
        if thread := self.find(name):
            return thread
        names = []
        if self._exists():
            with self._database() as db:
                names = [
                    row[0] for row in db.execute("SELECT name FROM threads ORDER BY used DESC")
                ]
        hint = suggest(name, names) or "Give a saved stream, or start a thread with 'cockpit run'."
        raise InputError(f"There is no file or thread named {name!r}. {hint}")

    def create(self, name: str, root: str) -> Thread:
        """The thread of this name, made if there is none."""
        if not name.strip() or not name.isprintable():
            raise InputError(f"{name!r} cannot name a thread. Use printable text, such as 'tides'.")
        with self._transaction() as db:
            db.execute(
                "INSERT OR IGNORE INTO threads VALUES (NULL, ?, ?, ?, '{}', ?, ?)",
                (str(uuid.uuid4()), name, root, time.time(), time.time()),
            )
        return self.get(name)

    def remember(self, thread: Thread, settings: dict[str, Json]) -> None:
        with self._transaction() as db:
            query = "UPDATE threads SET settings = ?, used = ? WHERE id = ?"
            db.execute(query, (to_json(settings), time.time(), thread.id))

    def append(self, thread: Thread, events: Iterable[Event], steps: Iterable[StepRecord]) -> None:
        event_rows = [(thread.id, e.seq, type(e).__name__, to_json(e)) for e in events]
        step_rows = [(thread.id, s.id, s.input_hash, to_json(s.result)) for s in steps]
        with self._transaction() as db:
            db.executemany("INSERT INTO events VALUES (?, ?, ?, ?)", event_rows)
            db.executemany("INSERT INTO steps VALUES (?, ?, ?, ?)", step_rows)

    def pages(self, thread: Thread) -> Iterator[list[Event]]:
        """The thread's events in order, a few at a time."""
        query = (
            "SELECT seq, kind, body FROM events WHERE thread = ? AND seq > ? ORDER BY seq LIMIT ?"
        )
        after = 0
        while True:
            with self._database() as db:
                rows = db.execute(query, (thread.id, after, _PAGE)).fetchall()
            if not rows:
                return
            try:
                page = [read_event(kind, body) for _, kind, body in rows]
            except (ValueError, TypeError, KeyError) as error:
                raise self._problem(f"an event of {thread.name!r} is damaged") from error
            yield page
            after = rows[-1][0]

    def steps(self, thread: Thread) -> list[StepRecord]:
        with self._database() as db:
            query = "SELECT id, input_hash, result FROM steps WHERE thread = ? ORDER BY rowid"
            rows = db.execute(query, (thread.id,)).fetchall()
        return [StepRecord(id, input_hash, json.loads(result)) for id, input_hash, result in rows]

    def _exists(self) -> bool:
        try:
            return self.path.exists()
        except OSError as error:
            raise self._problem(str(error.strerror)) from error

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            self._connection = self._connection or self._connect()
            yield self._connection
        except (sqlite3.Error, OSError) as error:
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
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise JournalError(
                    f"{self.path} has format {version}, and this Cockpit reads up to {VERSION}. "
                    "Upgrade Cockpit, or set COCKPIT_HOME to another folder."
                )
            if version < 1:
                raise self._problem("it is not a Cockpit journal")
            db.execute("PRAGMA synchronous = FULL")
        except BaseException:
            db.close()
            raise
        return db

    def _create_file(self) -> None:
        """Build it aside and move it in whole, so that nobody ever opens half a journal."""
        self.home.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(self.home / "journal.lock", mode=0o600):
            if self.path.exists():
                return
            draft = self.path.with_suffix(".new")
            draft.unlink(missing_ok=True)
            draft.touch(mode=0o600)
            with closing(sqlite3.connect(draft, isolation_level=None)) as db:
                for statement in _SCHEMA:
                    db.execute(statement)
                db.execute(f"PRAGMA user_version = {VERSION}")
                db.execute("PRAGMA journal_mode = WAL")
            draft.replace(self.path)

    def _problem(self, cause: str) -> JournalError:
        return JournalError(
            f"Cannot use the journal {self.path}: {cause}. "
            "Check its disk space and permissions, or set COCKPIT_HOME to another folder."
        )
