"""Folds messages into their owner's transcript."""

from collections.abc import Collection
from itertools import count

from agent_cockpit.core.events import Delta, DeltasEnded, Event, StateSynced, StateUpdated
from agent_cockpit.core.messages import Message, Removal, ToolCall, Usage
from agent_cockpit.core.view.attribution import Attribution
from agent_cockpit.core.view.causes import cause_of
from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.clock import Clock
from agent_cockpit.core.view.facts import Facts
from agent_cockpit.core.view.spending import Spending
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Entry, GrowingText
from agent_cockpit.core.view.visits import Visits


class Messages:
    """Messages keeps one entry for each message, whether it streams, comes whole or is repeated."""

    def __init__(
        self,
        clock: Clock,
        changes: Changes,
        facts: Facts,
        attribution: Attribution,
        spending: Spending,
        visits: Visits,
        transcript_nodes: Collection[str],
    ) -> None:
        self.hidden_nodes: Collection[str] = ()
        self.nodes_heard: dict[str, None] = {}
        """Every top-level node that has replied, shown or not."""
        self._clock = clock
        self._changes = changes
        self._facts = facts
        self._attribution = attribution
        self._spending = spending
        self._visits = visits
        self._numbers = count(1)
        self._transcript_nodes = transcript_nodes

    def add_delta(self, stream: Stream, event: Delta) -> None:
        transcript = stream.transcript
        entry = transcript.by_id.get(event.message_id)
        if entry is None:
            entry = self._start(stream, event, Message(event.message_id, "assistant"))
        if entry.phase != "streaming":
            if entry.removed == "dead attempt":  # Another attempt takes its id.
                entry.removed = None
                entry.text = GrowingText()
                entry.thinking = GrowingText()
            self._spending.open(entry.id, stream, entry.author, entry.visit)
            entry.phase = "streaming"
            entry.filled_from = None
            transcript.streaming[entry] = None
            stream.note = ""
        if event.text:
            entry.text.add(event.text)
        if event.thinking:
            entry.thinking.add(event.thinking)
        self._changes.items[entry] = stream

    def end_deltas(self, stream: Stream, event: DeltasEnded) -> None:
        entry = stream.transcript.by_id.get(event.message_id)
        if entry:
            entry.cutoff = event.cutoff or entry.cutoff
            self.close(stream, entry, event.tool_calls, event.usage)

    def close(
        self,
        stream: Stream,
        entry: Entry,
        calls: tuple[ToolCall, ...] = (),
        usage: Usage | None = None,
    ) -> None:
        """A streamed reply is whole as it stands."""
        self._finish(stream, entry, calls, usage)
        stream.transcript.expect_in_sync(entry)

    def put(
        self, stream: Stream, event: Event, message: Message, invocation: str | None = None
    ) -> None:
        entry = stream.transcript.by_id.get(message.id)
        if entry is None:
            entry = self._start(stream, event, message)
        self._restore(stream, entry)
        self._fill(stream, entry, message, invocation)
        if entry.role == "tool":
            stream.transcript.expect_in_sync(entry)

    def sync(self, stream: Stream, event: Event, messages: tuple[Message, ...]) -> None:
        """Take in the messages of a state. It adds and corrects, but never erases."""
        is_whole_state = not isinstance(event, StateUpdated)
        unplaced: list[Message] = []  # New ones wait for a known one, to go in before it.
        for message in messages:
            entry = stream.transcript.find_synced(message)
            if entry is None:
                if not _is_inherited(stream, message):
                    unplaced.append(message)
                continue
            if not entry.is_in_state:
                entry.is_in_state = True
                self._facts.message_changed(stream, entry)
            if entry.removed and is_whole_state:
                self._restore(stream, entry)
            if unplaced and not entry.hidden:
                self._insert(stream, event, unplaced, before=entry)
                unplaced = []
            self._fill(stream, entry, message, None)
        following = None
        if isinstance(event, StateSynced) and _is_late_brief(stream, unplaced):
            following = next(iter(stream.transcript.entries), None)
        self._insert(stream, event, unplaced, before=following)

    def remove(self, stream: Stream, entry: Entry, why: Removal) -> None:
        """It has left the conversation, but stays in view."""
        transcript = stream.transcript
        entry.removed = why
        entry.removed_at = self._clock.count
        # It may have been closed only because its node went on.
        never_came_whole = entry.filled_from is None and entry.usage is None
        if entry.phase == "streaming" or (why == "dead attempt" and never_came_whole):
            entry.phase = "cut"
            entry.ended = self._clock.moment()
            transcript.streaming.pop(entry, None)
            self._end_charge(entry)
        for call in entry.calls:
            if call in transcript.open_calls:
                call.abandoned = True
                del transcript.open_calls[call]
        self._note_change(stream, entry)

    def _restore(self, stream: Stream, entry: Entry) -> None:
        if entry.removed:
            entry.removed = None
            self._note_change(stream, entry)

    def take_out(self, stream: Stream, message_id: str) -> Entry | None:
        entry = stream.transcript.by_id.get(message_id)
        if entry:
            stream.transcript.remove(entry)
            self._note_change(stream, entry)
        return entry

    def adopt(self, stream: Stream, entry: Entry) -> None:
        """Take in a re-stamped message. Its usage stays with the branch that spent it."""
        if entry.id in stream.transcript.by_id:
            return
        self._add(stream, entry, before=None)
        if entry.phase == "streaming":
            stream.transcript.streaming[entry] = None
        self._note_change(stream, entry)

    def _insert(
        self, stream: Stream, event: Event, messages: list[Message], before: Entry | None
    ) -> None:
        for message in messages:
            entry = stream.transcript.by_id.get(message.id)  # A state may hold an id twice.
            if entry is None:
                entry = self._start(stream, event, message, before)
            entry.is_in_state = True
            self._fill(stream, entry, message, None)

    def _start(
        self, stream: Stream, event: Event, message: Message, before: Entry | None = None
    ) -> Entry:
        author = _author_of(message, stream, event)
        entry = Entry(
            id=message.id,
            role=message.role,
            author=author,
            number=next(self._numbers),
            node=event.node or event.author,
            began=self._clock.moment(),
            cause=cause_of(event, message),
        )
        if not entry.is_from_user:
            entry.visit = self._visits.owner_of(stream, event.node, author)
        if entry.visit:
            entry.visit.entries.append(entry)
        self._add(stream, entry, before)
        self._changes.items[entry] = stream
        return entry

    def _add(self, stream: Stream, entry: Entry, before: Entry | None) -> None:
        entry.hidden = False
        if entry.role == "assistant" and entry.node is not None and not isinstance(stream, Child):
            self.nodes_heard[entry.node] = None
            entry.hidden = self._hides(entry.node)
        stream.transcript.add(entry, before)

    def _hides(self, node: str) -> bool:
        if self._transcript_nodes:
            return node not in self._transcript_nodes
        return node in self.hidden_nodes

    def _fill(self, stream: Stream, entry: Entry, message: Message, invocation: str | None) -> None:
        is_whole = entry.phase == "whole"
        if is_whole and message is entry.filled_from:
            return
        entry.filled_from = message
        if message.id != entry.id:
            self._spending.join(entry.id, message.id)
        if is_whole and _adds_nothing(message, entry):
            return
        entry.text = GrowingText(message.text)
        entry.failed = message.failed
        entry.tool_call_id = message.tool_call_id
        entry.cutoff = message.cutoff or entry.cutoff
        entry.is_summary = message.is_summary or entry.is_summary
        if entry.is_from_user and message.author:
            entry.author = message.author
        if message.thinking:
            entry.thinking = GrowingText(message.thinking)
        if message.traceback:
            entry.traceback = message.traceback
        self._finish(stream, entry, message.tool_calls, message.usage)
        if entry.role != "tool":
            return
        call = stream.transcript.answer(entry)
        if call:
            self._note_change(stream, call.entry)
            self._attribution.result_arrived(stream, call, invocation)

    def _finish(
        self, stream: Stream, entry: Entry, calls: tuple[ToolCall, ...], usage: Usage | None
    ) -> None:
        if entry.phase != "whole" or entry.ended is None:
            entry.ended = self._clock.moment()
        entry.phase = "whole"
        stream.note = ""
        stream.transcript.streaming.pop(entry, None)
        self._note_change(stream, entry)
        new_calls = stream.transcript.set_calls(entry, calls)
        if new_calls:
            self._attribution.calls_arrived(stream)
        if usage:
            entry.usage = usage
            charge = self._spending.open(entry.id, stream, entry.author, entry.visit)
            self._spending.report(charge, usage)
        else:
            self._end_charge(entry)

    def _end_charge(self, entry: Entry) -> None:
        """A message that never streamed, and that no request names, may be no model's."""
        charge = self._spending.find(entry.id)
        if charge:
            self._spending.close(charge)

    def _note_change(self, stream: Stream, entry: Entry) -> None:
        self._changes.items[entry] = stream
        self._facts.message_changed(stream, entry)


def _adds_nothing(message: Message, entry: Entry) -> bool:
    """A repeated message may leave out all but its text and calls."""
    return (
        message.text == str(entry.text)
        and message.tool_call_id == entry.tool_call_id
        and list(message.tool_calls) == [call.request for call in entry.calls]
        and message.usage in (None, entry.usage)
        and message.thinking in ("", str(entry.thinking))
        and message.traceback in ("", entry.traceback)
        and message.cutoff in (None, entry.cutoff)
        and (entry.is_summary or not message.is_summary)
        and not (entry.is_from_user and message.author not in (None, "user"))
    )


def _author_of(message: Message, stream: Stream, event: Event) -> str | None:
    if message.author:
        return message.author
    if message.role != "user":
        return event.author
    if not isinstance(stream, Child):
        return "user"
    # A tool child's first message is the brief from its caller. So is one that only a child's
    # state holds, as the user's own would be in an ancestor's too.
    is_first_of_tool = stream.kind == "tool" and not stream.transcript.items
    if is_first_of_tool or isinstance(event, StateSynced):
        return stream.parent.name if stream.parent else "parent"
    return "user"


def _is_late_brief(stream: Stream, unplaced: list[Message]) -> bool:
    """A child's first state is what it was given, even if its words have outrun that."""
    if not isinstance(stream, Child) or stream.synced_at or not unplaced:
        return False
    if any(entry.is_in_state for entry in stream.transcript.entries):
        return False
    return all(message.role == "user" for message in unplaced)


def _is_inherited(stream: Stream, message: Message) -> bool:
    """Whether a child's state is only repeating a message of one of its ancestors."""
    while isinstance(stream, Child):
        stream = stream.owner
        if message.id in stream.transcript.by_id:
            return True
    return False
