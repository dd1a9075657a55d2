"""The one door to a journal's tables: threads, events and steps as rows, and back.

Every journal builds its rows here, so no secret is stored whoever published it.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from agent_cockpit.core.errors import JournalError
from agent_cockpit.core.events import Event
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.store.codec import read_event, to_json
from agent_cockpit.core.store.hiding import hidden
from agent_cockpit.core.store.journal import StepKind, StepRecord, Thread
from agent_cockpit.core.store.sealing import seal, unseal
from agent_cockpit.core.text.secrets import known_secrets

EVENTS_IN_PAGE = 200
"""How many are read between two chances for a key press."""

Row = tuple[Json, ...]


class EventRow(NamedTuple):
    thread: int
    seq: int
    kind: str
    body: str


class StepRow(NamedTuple):
    thread: int
    id: str
    kind: StepKind
    input_hashes: str
    result: str
    after_failures: str


def settings_column(settings: dict[str, Json]) -> str:
    return seal(settings)


def event_rows(thread: Thread, events: Iterable[Event]) -> list[EventRow]:
    return [EventRow(thread.id, event.seq, type(event).__name__, seal(event)) for event in events]


def step_rows(thread: Thread, steps: Mapping[str, StepRecord | None]) -> list[StepRow]:
    return [_step_row(thread, step) for step in steps.values() if step is not None]


def _step_row(thread: Thread, step: StepRecord) -> StepRow:
    return StepRow(
        thread=thread.id,
        id=str(step.id),
        kind=step.kind,
        input_hashes=to_json(step.input_hashes),
        result=seal(step.result),
        after_failures=to_json(step.after_failures),
    )


class RowReader:
    """Reads the rows of one journal, and reports a damaged one in that journal's words."""

    def __init__(self, problem: Callable[[str], JournalError]) -> None:
        self._problem = problem

    def threads(self, rows: Iterable[Row]) -> list[Thread]:
        with self._reading("a thread"):
            return [
                Thread(id, uuid, name, root, {**unseal(settings)}, used)
                for id, uuid, name, root, settings, used in rows
            ]

    def events(self, thread: Thread, rows: Iterable[Row], *, restored: bool = False) -> list[Event]:
        secrets = known_secrets()
        events = []
        with self._reading(f"an event of {thread.name!r}"):
            for kind, body in rows:
                event = read_event(kind, unseal(body, restored=restored))
                # The first release let some keys through, and a key may be known only now.
                if not restored and secrets.may_be_in_json(body):
                    event = hidden(event)
                events.append(event)
        return events

    def steps(self, thread: Thread, rows: Iterable[Row]) -> list[StepRecord]:
        with self._reading(f"a step of {thread.name!r}"):
            return [
                StepRecord(id, kind, json.loads(hashes), unseal(result), json.loads(failures))
                for id, kind, hashes, result, failures in rows
            ]

    @contextmanager
    def _reading(self, what: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise self._problem(f"{what} is damaged, or is from a newer Cockpit") from error
