"""What a journal is, whether it is a file or the workers' database."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from agent_cockpit.core.branch import Branch, is_within
from agent_cockpit.core.errors import InputError, JournalError, suggest
from agent_cockpit.core.events import Event
from agent_cockpit.core.formats.json import Json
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


def check_thread_name(name: str) -> None:
    if not name.strip() or not name.isprintable():
        raise InputError(f"{name!r} cannot name a thread. Use printable text, such as 'tides'.")


def rows_of(
    thread: Thread, events: Iterable[Event], steps: Mapping[str, StepRecord | None]
) -> tuple[list[tuple[Json, ...]], list[tuple[Json, ...]]]:
    return [(thread.id, e.seq, type(e).__name__, to_json(e)) for e in events], [
        (thread.id, s.id, s.kind, *map(to_json, (s.input_hashes, s.result, s.after_failures)))
        for s in steps.values()
        if s
    ]


class Journal(ABC):
    @abstractmethod
    def threads(self) -> list[Thread]:
        """All of them, the latest first."""

    @abstractmethod
    def find(self, name: str) -> Thread | None: ...

    @abstractmethod
    def lock(self, thread: Thread) -> Callable[[], None]:
        """Become the thread's one writer. Gives what lets go of it."""

    @abstractmethod
    def is_driven(self, thread: Thread) -> bool: ...

    @abstractmethod
    def is_empty(self, thread: Thread) -> bool: ...

    @abstractmethod
    def append(
        self, thread: Thread, events: Iterable[Event], steps: Mapping[str, StepRecord | None]
    ) -> None:
        """Store events and steps together. A step given as None is to be run again."""

    @abstractmethod
    def event_rows(self, thread: Thread, after: int, most: int) -> list[tuple[int, str, str]]: ...

    @abstractmethod
    def last_run_event(self, thread: Thread) -> Event | None:
        """The latest start or end of a run."""

    @abstractmethod
    def steps(self, thread: Thread, run: int) -> list[StepRecord]: ...

    @abstractmethod
    def erase(self, thread: Thread, top: Branch, step_prefixes: Iterable[str]) -> None:
        """Remove the events on and below a branch, and the steps of any run under these paths."""

    @abstractmethod
    def delete(self, thread: Thread) -> None:
        """Unless it is being driven."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _problem(self, cause: str) -> JournalError: ...

    def get(self, name: str, what: str = "thread") -> Thread:
        if thread := self.find(name):
            return thread
        hint = suggest(name, [thread.name for thread in self.threads()])
        raise InputError(f"There is no {what} named {name!r}. {hint or 'cockpit run starts one.'}")

    def page(self, thread: Thread, after: int) -> list[Event]:
        return self._events(thread, [row[1:] for row in self.event_rows(thread, after, _PAGE)])

    def pages(self, thread: Thread) -> Iterator[list[Event]]:
        """The thread's events in order, a few at a time."""
        after = 0
        while page := self.page(thread, after):
            yield page
            after = page[-1].seq

    def _seqs_within(self, thread: Thread, top: Branch) -> list[int]:
        return [e.seq for page in self.pages(thread) for e in page if is_within(e.branch, top)]

    def _threads(self, rows: list[tuple[Json, ...]]) -> list[Thread]:
        with self._reading("a thread"):
            return [Thread(r[0], r[1], r[2], r[3], {**json.loads(r[4])}, r[5]) for r in rows]

    def _step_records(self, thread: Thread, rows: list[tuple[Json, ...]]) -> list[StepRecord]:
        with self._reading(f"a step of {thread.name!r}"):
            return [StepRecord(id, kind, *map(json.loads, rest)) for id, kind, *rest in rows]

    def _events(self, thread: Thread, rows: list[tuple[str, str]]) -> list[Event]:
        with self._reading(f"an event of {thread.name!r}"):
            return [read_event(kind, json.loads(body)) for kind, body in rows]

    @contextmanager
    def _reading(self, what: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise self._problem(f"{what} is damaged, or is from a newer Cockpit") from error
