"""Cockpit's tables in PostgreSQL, beside DBOS's own. docs/workers.md describes them."""

from typing import Any

from psycopg import Connection

LOCKS = 0x636F636B
"""The first key of Cockpit's advisory locks. The second is a thread's id, or 0 for these tables."""

_OF_THREAD = "thread integer NOT NULL REFERENCES cockpit.threads ON DELETE CASCADE"
_FIRST_FORMAT = f"""
CREATE SCHEMA IF NOT EXISTS cockpit;
CREATE TABLE cockpit.format (version integer NOT NULL);
INSERT INTO cockpit.format VALUES (1);
CREATE TABLE cockpit.workers (
    id text PRIMARY KEY, name text NOT NULL, root text NOT NULL, team text NOT NULL,
    parts text NOT NULL, model text NOT NULL, ready boolean NOT NULL DEFAULT false,
    dead boolean NOT NULL DEFAULT false, beat timestamptz NOT NULL DEFAULT now());
CREATE TABLE cockpit.threads (
    id serial PRIMARY KEY, uuid text NOT NULL UNIQUE, name text NOT NULL UNIQUE,
    root text NOT NULL, settings text NOT NULL, used double precision NOT NULL, writer text);
CREATE TABLE cockpit.events (
    {_OF_THREAD}, seq bigint NOT NULL, kind text NOT NULL, body text NOT NULL,
    PRIMARY KEY (thread, seq));
CREATE TABLE cockpit.steps (
    {_OF_THREAD}, id text NOT NULL, kind text NOT NULL, input_hashes text NOT NULL,
    result text NOT NULL, after_failures text NOT NULL, place bigserial,
    key text GENERATED ALWAYS AS (md5(id)) STORED, PRIMARY KEY (thread, key));
CREATE TABLE cockpit.inbox (
    {_OF_THREAD}, id bigserial, token text NOT NULL UNIQUE, is_command boolean NOT NULL,
    body text NOT NULL, PRIMARY KEY (thread, id));
CREATE TABLE cockpit.attempts (
    {_OF_THREAD}, job text NOT NULL, token text NOT NULL, PRIMARY KEY (thread, job, token));
"""
_MIGRATIONS = [
    # To format 2, whose commands may hold files and state that an older worker would drop.
    """
    CREATE INDEX run_events ON cockpit.events (thread, seq)
    WHERE kind IN ('RunStarted', 'RunEnded');
    """,
]
"""Each leads from one format to the next. Only workers run them, so reading must not need them."""
VERSION = 1 + len(_MIGRATIONS)


def only_value(db: Connection[Any], query: str, *values: Any) -> Any:
    """The answer to a query that gives one row of one column."""
    (row,) = db.execute(query, values).fetchall()
    return row[0]


def version_of(db: Connection[Any]) -> int | None:
    """None if no worker has ever used this database."""
    if only_value(db, "SELECT to_regclass('cockpit.format')") is None:
        return None
    return int(only_value(db, "SELECT version FROM cockpit.format"))


def bring_up_to_date(db: Connection[Any]) -> None:
    """Make the tables or migrate them, wholly or not at all. A newer format is left as it is."""
    db.execute("SELECT pg_advisory_lock(%s, 0)", (LOCKS,))
    with db.transaction():
        version = version_of(db)
        if version is None:
            db.execute(_FIRST_FORMAT)
            version = 1
        for migration in _MIGRATIONS[version - 1 :]:
            db.execute(migration)
            db.execute("UPDATE cockpit.format SET version = version + 1")
    db.execute("SELECT pg_advisory_unlock(%s, 0)", (LOCKS,))
