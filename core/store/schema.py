"""The journal's tables, and the way from each earlier format to the current one."""

import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path

VERSION = 1
MIGRATIONS: Mapping[int, Callable[[sqlite3.Connection], None]] = {}
"""By the version that each starts from. They all run in one transaction."""

_SCHEMA = (
    """CREATE TABLE threads (
        id INTEGER PRIMARY KEY AUTOINCREMENT, uuid TEXT NOT NULL UNIQUE,
        name TEXT NOT NULL UNIQUE,
        root TEXT NOT NULL, settings TEXT NOT NULL, created REAL NOT NULL, used REAL NOT NULL)""",
    """CREATE TABLE events (
        thread INTEGER NOT NULL REFERENCES threads, seq INTEGER NOT NULL,
        kind TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (thread, seq))""",
    """CREATE TABLE steps (
        thread INTEGER NOT NULL REFERENCES threads, id TEXT NOT NULL,
        kind TEXT NOT NULL, input_hashes TEXT NOT NULL, result TEXT NOT NULL,
        after_failures TEXT NOT NULL, PRIMARY KEY (thread, id))""",
)


def version_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def create(path: Path) -> None:
    """Build it aside and move it in whole, so that nobody ever opens half a journal."""
    draft = _draft_of(path)
    with closing(sqlite3.connect(draft, isolation_level=None)) as db:
        for statement in _SCHEMA:
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {VERSION}")
        db.execute("PRAGMA journal_mode = WAL")
    draft.replace(path)


def migrate(db: sqlite3.Connection, path: Path) -> None:
    """Back the journal up beside itself, then bring it to this format: wholly, or not at all."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        version = version_of(db)
        if version >= VERSION:
            return  # Another cockpit has just done it.
        _back_up(path, path.with_suffix(f".format-{version}.sqlite3"))
        for start in range(version, VERSION):
            MIGRATIONS[start](db)
        db.execute(f"PRAGMA user_version = {VERSION}")


def _back_up(path: Path, backup: Path) -> None:
    draft = _draft_of(backup)
    with closing(sqlite3.connect(path)) as original, closing(sqlite3.connect(draft)) as copy:
        original.backup(copy)
    draft.replace(backup)


def _draft_of(path: Path) -> Path:
    draft = path.with_suffix(".new")
    draft.unlink(missing_ok=True)
    draft.touch(mode=0o600)
    return draft
