"""What a journal is, whether it is a file or the workers' database."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from agent_cockpit.core.branch import Branch, is_within
from agent_cockpit.core.errors import InputError, suggest
from agent_cockpit.core.events import Event
from agent_cockpit.core.formats.json import Json

StepKind = Literal["done", "failed", "note", "flag"]
"""A note is cheap to redo. A flag says that something began, or that the user gave an order."""

CONTENT = "call."
"""Begins the name of each input hash that a fork compares, and that resuming does not."""

ORIGIN = "origin"
"""The setting that says where a fork came from."""


@dataclass(frozen=True, slots=True)
class Thread:
    """A thread is one conversation. This is what a journal knows of it, besides what happened."""

    id: int
    uuid: str
    name: str
    root: str
    settings: dict[str, Json]
    """Its team, folder, model and base URL."""
    used: float

    def with_origin(self, settings: dict[str, Json]) -> dict[str, Json]:
        """New settings for it. A fork remembers where it came from, whatever else changes."""
        if ORIGIN in self.settings:
            return {ORIGIN: self.settings[ORIGIN]} | settings
        return settings


@dataclass(frozen=True, slots=True)
class StepRecord:
    """A step record is the outcome of a unit of work, which a resumed run does not repeat."""

    id: str
    kind: StepKind
    input_hashes: dict[str, str]
    """A hash for each part of its input, so that a change can be named."""
    result: Json
    after_failures: list[str]
    """The failed steps that led up to this one."""


@dataclass(frozen=True, slots=True)
class Revision:
    """A thread's revision changes whenever a run is added to it, or anything is erased."""

    uuid: str
    used: float
    events: int
    last_seq: int | None


class Journal(ABC):
    """A journal keeps threads, with their events and steps, and never a secret.

    It is given real values. Steps and settings come back with their secrets restored, as far as
    those are still known (see `sealing`). Events do so only on request, since most are read to
    be shown.
    """

    @abstractmethod
    def threads(self) -> list[Thread]:
        """All of them, the latest first."""

    @abstractmethod
    def find(self, name: str) -> Thread | None:
        """The thread of this name, if there is one."""

    @abstractmethod
    def lock(self, thread: Thread) -> Callable[[], None]:
        """Become the thread's one writer. The function that is returned lets go of it."""

    @abstractmethod
    def is_driven(self, thread: Thread) -> bool:
        """Whether some process is the thread's writer now."""

    @abstractmethod
    def is_empty(self, thread: Thread) -> bool:
        """Whether nothing has happened in it, so that it need not be kept."""

    @abstractmethod
    def append(
        self, thread: Thread, events: Iterable[Event], steps: Mapping[str, StepRecord | None]
    ) -> None:
        """Store events and steps together. A step given as None is to be run again."""

    @abstractmethod
    def page(self, thread: Thread, after: int, *, restored: bool = False) -> list[Event]:
        """The next few events whose sequence number is above `after`."""

    @abstractmethod
    def last_run_event(self, thread: Thread) -> Event | None:
        """The latest start or end of a run."""

    @abstractmethod
    def steps(self, thread: Thread, prefix: str) -> list[StepRecord]:
        """The steps whose id starts with this text, in the order of their storing."""

    @abstractmethod
    def erase(self, thread: Thread, top: Branch, is_doomed: Callable[[str], bool]) -> None:
        """Remove the events on and below a branch, and each step whose id is doomed."""

    @abstractmethod
    def delete(self, thread: Thread) -> None:
        """Remove a thread and all that it holds. One that is being driven is refused."""

    @abstractmethod
    def close(self) -> None:
        """Let go of any connection."""

    def revision(self, thread: Thread) -> Revision | None:
        """None if this journal cannot tell."""
        return None

    def is_waiting(self, thread: Thread) -> bool:
        """Whether its run is open, and can do nothing more until someone answers."""
        return False

    def take_stop_request(self, thread: Thread) -> bool:
        """Whether another process has asked for its run to stop, since this was last called."""
        return False

    def get(self, name: str, what: str = "thread") -> Thread:
        """As `find`, but a name that no thread has is the user's error."""
        thread = self.find(name)
        if thread is None:
            names = [each.name for each in self.threads()]
            hint = suggest(name, names) or "cockpit run starts one."
            raise InputError(f"There is no {what} named {name!r}. {hint}")
        return thread

    def pages(self, thread: Thread, *, restored: bool = False) -> Iterator[list[Event]]:
        """Every `page` of the thread, in order."""
        page = self.page(thread, 0, restored=restored)
        while page:
            yield page
            page = self.page(thread, page[-1].seq, restored=restored)


def check_thread_name(name: str) -> None:
    if not name.strip() or not name.isprintable():
        raise InputError(f"{name!r} cannot name a thread. Use printable text, such as 'tides'.")


def seqs_within(pages: Iterable[list[Event]], top: Branch) -> list[int]:
    """The sequence numbers of the events on and below a branch."""
    seqs: list[int] = []
    for page in pages:
        seqs.extend(event.seq for event in page if is_within(event.branch, top))
    return seqs
