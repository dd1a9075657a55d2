"""The SQLite file that holds every thread. docs/formats.md describes it."""

import json
import os
import sqlite3
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock
from platformdirs import user_data_path

from agent_cockpit.core.branch import Branch, is_within
from agent_cockpit.core.errors import InputError, JournalError, suggest
from agent_cockpit.core.events import Event
from agent_cockpit.core.messages import Json
from agent_cockpit.core.store import schema
from agent_cockpit.core.store.codec import read_event, to_json

StepKind = Literal["done", "failed", "note", "flag"]
"""A note is cheap to redo. A flag says that something began, or that the user gave an order."""

_PAGE = 200
"""Events read between two chances for a key."""


@dataclass(frozen=True, slots=True)
class Thread:
    id: int
    uuid: str
    name: str
    root: str
    settings: dict[str, Json]
    """Its team, folder, model and base URL. Never a key."""
    used: float


@dataclass(frozen=True, slots=True)
class StepRecord:
    id: str
    kind: StepKind
    input_hashes: dict[str, str]
    """A hash for each part of its input, so that a change can be named."""
    result: Json
    after_failures: list[str]
    """The failed steps that led up to this one."""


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

    def threads(self) -> list[Thread]:
        """All of them, the latest first."""
        return self._select("ORDER BY used DESC")

    def find(self, name: str) -> Thread | None:
        # Every stored name is printable, and SQLite refuses some text that is not.
        found = self._select("WHERE name = ?", name) if name.isprintable() else []
        return found[0] if found else None

    def get(self, name: str, what: str = "thread") -> Thread:
        if thread := self.find(name):
            return thread
        hint = suggest(name, [thread.name for thread in self.threads()])
        raise InputError(f"There is no {what} named {name!r}. {hint or 'cockpit run starts one.'}")

    def _select(self, clause: str, *values: str) -> list[Thread]:
        if not self._exists():
            return []
        with self._database() as db:
            query = f"SELECT id, uuid, name, root, settings, used FROM threads {clause}"
            rows = db.execute(query, values).fetchall()
        with self._reading("a thread"):
            return [Thread(r[0], r[1], r[2], r[3], {**json.loads(r[4])}, r[5]) for r in rows]

    def last_run_event(self, thread: Thread) -> Event | None:
        """The latest start or end of a run."""
        with self._database() as db:
            row = db.execute(
                "SELECT kind, body FROM events WHERE thread = ? "
                "AND kind IN ('RunStarted', 'RunEnded') ORDER BY seq DESC LIMIT 1",
                (thread.id,),
            ).fetchone()
        return self._events(thread, [row])[0] if row else None

    def is_empty(self, thread: Thread) -> bool:
        with self._database() as db:
            query = "SELECT 1 FROM events WHERE thread = ? LIMIT 1"
            return db.execute(query, (thread.id,)).fetchone() is None

    def delete(self, thread: Thread) -> None:
        with self._erasing() as db:
            db.execute("DELETE FROM events WHERE thread = ?", (thread.id,))
            db.execute("DELETE FROM steps WHERE thread = ?", (thread.id,))
            db.execute("DELETE FROM threads WHERE id = ?", (thread.id,))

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

    def append(
        self, thread: Thread, events: Iterable[Event], steps: Mapping[str, StepRecord | None]
    ) -> None:
        """Store events and steps together. A step given as None is to be run again."""
        event_rows = [(thread.id, e.seq, type(e).__name__, to_json(e)) for e in events]
        step_rows = [
            (thread.id, s.id, s.kind, *map(to_json, (s.input_hashes, s.result, s.after_failures)))
            for s in steps.values()
            if s
        ]
        dropped = [(thread.id, id) for id, step in steps.items() if step is None]
        with self._transaction() as db:
            db.executemany("INSERT INTO events VALUES (?, ?, ?, ?)", event_rows)
            db.executemany("DELETE FROM steps WHERE thread = ? AND id = ?", dropped)
            db.executemany("INSERT OR REPLACE INTO steps VALUES (?, ?, ?, ?, ?, ?)", step_rows)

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
            yield self._events(thread, [row[1:] for row in rows])
            after = rows[-1][0]

    def steps(self, thread: Thread, run: int) -> list[StepRecord]:
        with self._database() as db:
            rows = db.execute(
                "SELECT id, kind, input_hashes, result, after_failures FROM steps "
                "WHERE thread = ? AND id GLOB ? ORDER BY rowid",
                (thread.id, f"{run}/*"),
            ).fetchall()
        with self._reading(f"a step of {thread.name!r}"):
            return [StepRecord(id, kind, *map(json.loads, rest)) for id, kind, *rest in rows]

    def erase(self, thread: Thread, top: Branch, step_prefixes: Iterable[str]) -> None:
        """Remove the events on and below a branch, and the steps of any run under these paths."""
        doomed = [
            (thread.id, event.seq)
            for page in self.pages(thread)
            for event in page
            if is_within(event.branch, top)
        ]
        paths = [(thread.id, f"*/{prefix}/*") for prefix in step_prefixes]
        with self._erasing() as db:
            db.executemany("DELETE FROM events WHERE thread = ? AND seq = ?", doomed)
            db.executemany("DELETE FROM steps WHERE thread = ? AND id GLOB ?", paths)

    @contextmanager
    def _erasing(self) -> Iterator[sqlite3.Connection]:
        with self._transaction() as db:
            yield db
        with self._database() as db:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _events(self, thread: Thread, rows: list[tuple[str, str]]) -> list[Event]:
        with self._reading(f"an event of {thread.name!r}"):
            return [read_event(kind, json.loads(body)) for kind, body in rows]

    @contextmanager
    def _reading(self, what: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise self._problem(f"{what} is damaged, or is from a newer Cockpit") from error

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
