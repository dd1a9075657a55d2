"""What a fork of any thread is made from: its origin, and the user's changes to that."""

import secrets
from dataclasses import dataclass, field

from agent_cockpit.core.driver import Driver, Opening
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.events import Delta, Event
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.store.journal import Journal, StepRecord, Thread, check_thread_name


@dataclass(frozen=True, slots=True)
class Edit:
    """An Edit replaces the message that has this id in the report."""

    id: str
    text: str


@dataclass(frozen=True, slots=True)
class Redo:
    """A Redo makes the call behind the message with this id again."""

    id: str


Change = Edit | Redo


@dataclass(frozen=True, slots=True)
class Fork:
    """A Fork is a new thread that is ready to begin: open its driver, then await its opening."""

    driver: Driver
    opening: Opening


@dataclass(frozen=True, slots=True)
class Origin:
    """An Origin is all that is recorded of a team's thread, from a journal or from an export."""

    name: str
    uuid: str
    root: str
    settings: dict[str, Json]
    events: list[Event] = field(repr=False)
    """Without deltas."""
    steps: list[StepRecord] = field(repr=False)
    file: str | None = None
    """The export that it was read from."""
    without_secrets: frozenset[str] = frozenset()
    """The steps whose results the export holds with markers in the place of secrets."""

    @classmethod
    def of_thread(cls, journal: Journal, thread: Thread) -> "Origin":
        """It takes no lock, so the thread may be running."""
        # Steps first: the events that lead up to a step are stored no later than it is.
        steps = journal.steps(thread, "")
        events: list[Event] = []
        for page in journal.pages(thread, restored=True):
            events += [event for event in page if not isinstance(event, Delta)]
        return cls(thread.name, thread.uuid, thread.root, thread.settings, events, steps)

    def as_setting(self) -> dict[str, Json]:
        """What a fork keeps in its settings, under ORIGIN."""
        return {"thread": self.name, "uuid": self.uuid, "file": self.file}


def new_fork_name(origin: str) -> str:
    return f"{origin.partition('-fork-')[0]}-fork-{secrets.token_hex(2)}"


def free_name(journal: Journal, origin: str, wanted: str | None) -> str:
    """The name of a new fork. One that a thread has already is refused."""
    if wanted is None:
        name = new_fork_name(origin)
        while journal.find(name):
            name = new_fork_name(origin)
        return name
    check_thread_name(wanted)
    if journal.find(wanted):
        raise InputError(f"There is a thread named {wanted!r} already. Give the fork another name.")
    return wanted
