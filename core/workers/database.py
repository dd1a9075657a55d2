"""The connection to PostgreSQL. It outlasts a restart, and never shows its password."""

import asyncio
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar
from urllib.parse import parse_qs, unquote, urlsplit

import psycopg
from psycopg_pool import ConnectionPool
from tenacity import Retrying, retry_if_exception, wait_fixed

from agent_cockpit.core.errors import InputError, JournalError
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.text.secrets import HIDDEN, keep_secret
from agent_cockpit.core.text.urls import without_credentials
from agent_cockpit.core.workers import tables

T = TypeVar("T")
Connection = psycopg.Connection[Any]
_CONNECT_SECONDS = 4
_OPTIONS: dict[str, Any] = {
    "autocommit": True,
    "connect_timeout": _CONNECT_SECONDS,
    # So that a machine which has vanished is noticed in seconds.
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 15_000,
}
_NO_URL = (
    "--workers needs a URL such as postgresql://user:password@host:5432/database, with any "
    "@, / or # in the password percent-encoded."
)
logging.getLogger("psycopg.pool").setLevel(logging.ERROR)


class Database:
    """A Database runs transactions on PostgreSQL, and wakes those who listen for a topic."""

    def __init__(self, url: str, *, is_worker: bool = False) -> None:
        """A worker sees to the tables, and waits out any outage. A cockpit waits a minute."""
        self.url = _checked(url)
        self.shown = _with_role_only(self.url)
        """It keeps the role, so that it still works with PGPASSWORD or ~/.pgpass."""
        self._passwords = _passwords_in(self.url)
        keep_secret(*self._passwords)
        self.patience = float("inf") if is_worker else 60
        self._closed = threading.Event()
        self._wakers: defaultdict[str, set[Callable[[], object]]] = defaultdict(set)
        self._listener: threading.Thread | None = None
        try:
            with psycopg.connect(self.url, **_OPTIONS) as db:
                if is_worker:
                    tables.bring_up_to_date(db)
                self.version = self._checked_format(tables.version_of(db))
        except psycopg.Error as error:
            raise self.problem(str(error)) from None
        self._pool = ConnectionPool(self.url, kwargs=_OPTIONS, min_size=1, max_size=4, open=True)

    def run(self, work: Callable[[Connection], T]) -> T:
        """In one transaction, tried again while the database is away. So it must bear repeating."""

        def once() -> T:
            with self._pool.connection(timeout=1) as db, db.transaction():
                db.execute("SET LOCAL idle_in_transaction_session_timeout = '5s'")
                return work(db)

        def is_worth_retrying(error: BaseException) -> bool:
            has_time = time.monotonic() < deadline and not self._closed.is_set()
            return has_time and _is_outage(error)

        deadline = time.monotonic() + self.patience
        retrying = Retrying(retry=retry_if_exception(is_worth_retrying), wait=wait_fixed(0.2))
        try:
            return retrying(once)
        except psycopg.Error as error:
            raise self.problem(str(error)) from None

    def rows(self, query: str, *values: Any) -> list[Any]:
        def work(db: Connection) -> list[Any]:
            cursor = db.execute(query, values)
            return cursor.fetchall() if cursor.description else []

        return self.run(work)

    @contextmanager
    def listening(self, topic: str) -> Iterator[asyncio.Event]:
        """An event that is set when `notify` names the topic, or news may have been missed."""
        loop = asyncio.get_running_loop()
        news = asyncio.Event()

        def wake() -> None:
            with suppress(RuntimeError):  # Its loop has closed.
                loop.call_soon_threadsafe(news.set)

        self._wakers[topic].add(wake)
        if self._listener is None:
            self._listener = threading.Thread(target=self._listen, daemon=True)
            self._listener.start()
        try:
            yield news
        finally:
            self._wakers[topic].discard(wake)

    def close(self) -> None:
        self._closed.set()
        self._pool.close(timeout=1)

    def problem(self, cause: str) -> JournalError:
        first_line = cause.partition("\n")[0]
        for password in self._passwords:
            first_line = first_line.replace(password, HIDDEN)
        said = one_line(first_line, 300)
        return JournalError(
            f"Cannot use the workers' database {self.shown}: {said}. "
            "Check that PostgreSQL is running, and the URL."
        )

    def _checked_format(self, version: int | None) -> int:
        if version is None:
            raise InputError(
                f"No worker has ever used {self.shown}. "
                "Start one: cockpit worker TEAM --workers URL"
            )
        if version > tables.VERSION:
            raise JournalError(
                f"{self.shown} has format {version}, and this Cockpit reads up to "
                f"{tables.VERSION}. Upgrade Cockpit."
            )
        return version

    def _listen(self) -> None:
        while not self._closed.is_set():
            with suppress(psycopg.Error), psycopg.connect(self.url, **_OPTIONS) as db:
                db.execute("LISTEN cockpit")
                self._wake(*list(self._wakers))
                while not self._closed.is_set():
                    for notice in db.notifies(timeout=2):
                        self._wake(notice.payload)
            self._closed.wait(0.3)

    def _wake(self, *topics: str) -> None:
        for topic in topics:
            for wake in list(self._wakers.get(topic, ())):
                wake()


def notify(db: Connection, topic: str) -> None:
    db.execute("SELECT pg_notify('cockpit', %s)", (topic,))


def _is_outage(error: BaseException) -> bool:
    if isinstance(error, psycopg.errors.IdleInTransactionSessionTimeout):
        return True
    if not isinstance(error, psycopg.OperationalError):
        return False
    # Class 53 is a full disk and the like, and 54 a value that is too large. Waiting mends neither.
    return not (error.sqlstate or "").startswith(("53", "54"))


def _checked(url: str) -> str:
    """What was given is never quoted, as a password in the wrong place could not be hidden."""
    try:
        parts = urlsplit(url)
        has_usable_port = parts.port != 0
    except ValueError:
        raise InputError(_NO_URL) from None
    # Any other @ comes from a password that holds an unencoded @, / or #.
    has_stray_at = url.count("@") > min(parts.netloc.count("@"), 1)
    scheme = parts.scheme.partition("+")[0]
    if has_stray_at or not has_usable_port or scheme not in ("postgresql", "postgres"):
        raise InputError(_NO_URL)
    return f"postgresql:{url.partition(':')[2]}"


def _passwords_in(url: str) -> list[str]:
    """Each as it is written, and decoded."""
    parts = urlsplit(url)
    written = parse_qs(parts.query).get("password", [])
    if parts.password:
        written.append(parts.password)
    return written + [unquote(password) for password in written]


def _with_role_only(url: str) -> str:
    bare = without_credentials(url)
    role = urlsplit(url).username
    if not role:
        return bare
    return bare.replace("//", f"//{role}@", 1)
