"""Folds messages into their owner's transcript."""

from collections.abc import Collection

from agent_cockpit.core.events import Delta, DeltasEnded, Event
from agent_cockpit.core.messages import Message, ToolCall, Usage
from agent_cockpit.core.view.attribution import Attribution
from agent_cockpit.core.view.causes import cause_of
from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.clock import Clock
from agent_cockpit.core.view.facts import Facts
from agent_cockpit.core.view.spending import Spending
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Entry, GrowingText


class Messages:
    """Messages keeps one entry for each message, whether it streams, comes whole or is repeated."""

    def __init__(
        self,
        clock: Clock,
        changes: Changes,
        facts: Facts,
        attribution: Attribution,
        spending: Spending,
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
        self._transcript_nodes = transcript_nodes

    def add_delta(self, stream: Stream, event: Delta) -> None:
        transcript = stream.transcript
        entry = transcript.by_id.get(event.message_id)
        if entry is None:
            entry = self._start(stream, event, Message(event.message_id, "assistant"))
        if entry.phase != "streaming":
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
        self._fill(stream, entry, message, invocation)
        if entry.role == "tool":
            stream.transcript.expect_in_sync(entry)

    def sync(self, stream: Stream, event: Event, messages: tuple[Message, ...]) -> None:
        """Take in the messages of a state. It adds and corrects, but never erases."""
        unplaced: list[Message] = []  # New ones wait for a known one, to go in before it.
        for message in messages:
            entry = stream.transcript.find_synced(message)
            if entry is None:
                if not _is_inherited(stream, message):
                    unplaced.append(message)
                continue
            if unplaced and not entry.hidden:
                self._insert(stream, event, unplaced, before=entry)
                unplaced = []
            self._fill(stream, entry, message, None)
        self._insert(stream, event, unplaced, before=None)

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
            self._fill(stream, entry, message, None)

    def _start(
        self, stream: Stream, event: Event, message: Message, before: Entry | None = None
    ) -> Entry:
        entry = Entry(
            id=message.id,
            role=message.role,
            author=_author_of(message, stream, event),
            node=event.node or event.author,
            began=self._clock.moment(),
            cause=cause_of(event, message),
        )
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
        if is_whole and _adds_nothing(message, entry):
            return
        entry.text = GrowingText(message.text)
        entry.failed = message.failed
        entry.tool_call_id = message.tool_call_id
        if message.thinking:
            entry.thinking = GrowingText(message.thinking)
        if message.traceback:
            entry.traceback = message.traceback
        self._finish(stream, entry, message.tool_calls, message.usage)
        if entry.role != "tool":
            return
        call = stream.transcript.answer(entry)
        if call:
            self._changes.items[call.entry] = stream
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
            self._attribution.offer_calls(stream)
        if usage:
            self._spending.set_usage(stream, entry, usage)

    def _note_change(self, stream: Stream, entry: Entry) -> None:
        self._changes.items[entry] = stream
        self._facts.message_changed(stream, entry)


def _adds_nothing(message: Message, entry: Entry) -> bool:
    """A repeated message may leave out its usage, thinking and traceback."""
    return (
        message.text == str(entry.text)
        and message.tool_call_id == entry.tool_call_id
        and list(message.tool_calls) == [call.request for call in entry.calls]
        and message.usage in (None, entry.usage)
        and message.thinking in ("", str(entry.thinking))
        and message.traceback in ("", entry.traceback)
    )


def _author_of(message: Message, stream: Stream, event: Event) -> str | None:
    if message.author:
        return message.author
    if message.role != "user":
        return event.author
    # A tool child's first message is the brief from its caller.
    if isinstance(stream, Child) and stream.kind == "tool" and not stream.transcript.items:
        return stream.parent.name if stream.parent else "parent"
    return "user"


def _is_inherited(stream: Stream, message: Message) -> bool:
    """Whether a child's state is only repeating a message of one of its ancestors."""
    while isinstance(stream, Child):
        stream = stream.owner
        if message.id in stream.transcript.by_id:
            return True
    return False
