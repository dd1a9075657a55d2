"""Sorts turns into conversations, and keeps each as a thread in the journal."""

from dataclasses import dataclass, field, replace
from itertools import count

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT
from agent_cockpit.core.driver import About
from agent_cockpit.core.sources.otel.traces import Turn, events_of
from agent_cockpit.core.store.hiding import hidden
from agent_cockpit.core.store.journal import Thread
from agent_cockpit.core.store.sqlite import SqliteJournal
from agent_cockpit.core.text.display import one_line

_LONGEST_NAME = 60
_DIGITS_IN_NAME = 8


@dataclass(slots=True, eq=False)
class Conversation:
    """A conversation is the turns that share an id, or that go on from one another."""

    name: str
    """Of its thread."""
    turns: list[Turn] = field(default_factory=list)
    thread: Thread | None = None
    stored: list[ev.Event] = field(default_factory=list)

    @property
    def about(self) -> About:
        return About("otel", self.name, self.turns[0].root, self.turns[0].model)


class Conversations:
    """Conversations holds those of one `trace` command. It serves one caller at a time."""

    def __init__(self, journal: SqliteJournal) -> None:
        self.all: list[Conversation] = []
        """In the order of their first turns."""
        self._journal = journal
        self._by_key: dict[str, Conversation] = {}
        self._names: set[str] = set()

    def sort(self, turns: list[Turn]) -> None:
        groups = _grouped(turns)
        for key in groups:
            if key not in self._by_key:
                self._by_key[key] = Conversation(self._free_name(key))
        for key, conversation in self._by_key.items():
            conversation.turns = groups.get(key, [])
        self.all = [self._by_key[key] for key in groups]

    def store(self, *, is_over: bool) -> None:
        """A turn is stored once it is whole, and any other at the end."""
        for conversation in self._by_key.values():
            turns = [turn for turn in conversation.turns if turn.is_whole or is_over]
            events = events_of(turns, is_over=True)
            if events != conversation.stored:
                self._write(conversation, events)

    def _free_name(self, key: str) -> str:
        """A program that is run again with the same id gets a new thread, to compare with."""
        printable = "".join(filter(str.isprintable, one_line(hidden(key))))
        stem = printable[:_LONGEST_NAME].strip() or "trace"
        name = stem
        numbers = count(2)
        while name in self._names or self._journal.find(name):
            name = f"{stem}-{next(numbers)}"
        self._names.add(name)
        return name

    def _write(self, conversation: Conversation, events: list[ev.Event]) -> None:
        journal = self._journal
        if not events:  # A late span has shown that its turns belong to another.
            if conversation.thread:
                journal.delete(conversation.thread)
            conversation.thread = None
            conversation.stored = []
            return
        about = conversation.about
        if conversation.thread is None:
            if journal.find(conversation.name):  # Another Cockpit has taken it meanwhile.
                conversation.name = self._free_name(conversation.name)
            conversation.thread = journal.create(conversation.name, about.root)
        thread = conversation.thread
        unlock = journal.lock(thread)
        try:
            if events[: len(conversation.stored)] != conversation.stored:
                journal.erase(thread, ROOT, lambda step: False)
                conversation.stored = []
            kept = len(conversation.stored)
            new = [replace(event, seq=seq) for seq, event in enumerate(events[kept:], kept + 1)]
            journal.append(thread, new, {})
            conversation.stored = events
            journal.remember(thread, {"source": "otel", "model_name": about.model})
        finally:
            unlock()


def _grouped(turns: list[Turn]) -> dict[str, list[Turn]]:
    """A turn with no id goes on from the latest whose first words are those of its history."""
    groups: dict[str, list[Turn]] = {}
    key_by_opening: dict[str, str] = {}
    for turn in turns:
        key = turn.conversation
        if not key and turn.has_history and turn.opening:
            key = key_by_opening.get(turn.opening, "")
        if not key:
            key = _key_of_trace(turn.trace_id, groups)
            key_by_opening[turn.opening] = key
        groups.setdefault(key, []).append(turn)
    return groups


def _key_of_trace(id: str, taken: dict[str, list[Turn]]) -> str:
    short = f"trace-{id[-_DIGITS_IN_NAME:]}"
    return f"trace-{id}" if short in taken else short
