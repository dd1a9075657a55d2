"""Folds messages into their owner's transcript, and counts their usage."""

from collections.abc import Collection
from functools import reduce

from agent_cockpit.core.events import Delta, DeltasEnded, Event
from agent_cockpit.core.messages import Message, ToolCall, Usage, add_usage
from agent_cockpit.core.view.attribution import Attribution
from agent_cockpit.core.view.causes import cause_of
from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.clock import Clock
from agent_cockpit.core.view.facts import Facts
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Entry, GrowingText


class Messages:
    def __init__(
        self,
        clock: Clock,
        changes: Changes,
        facts: Facts,
        attribution: Attribution,
        transcript_nodes: Collection[str],
    ) -> None:
        self.run_costs: dict[Stream, Usage | None] = {}
        """What each stream has used in the last run."""
        self.hidden_nodes: Collection[str] = ()
        self.nodes_heard: dict[str, None] = {}
        """Every top-level node that has replied, shown or not."""
        self._clock, self._changes, self._attribution = clock, changes, attribution
        self._facts = facts
        self._transcript_nodes = transcript_nodes
        self._paid_by: dict[str, Entry] = {}

    @property
    def run_usage(self) -> Usage | None:
        return reduce(add_usage, self.run_costs.values(), None)

    def add_delta(self, stream: Stream, event: Delta) -> None:
        transcript = stream.transcript
        entry = transcript.by_id.get(event.message_id)
        if entry is None:
            entry = self._start(stream, event, Message(event.message_id, "assistant"))
        if entry.phase != "streaming":
            entry.phase, entry.source = "streaming", None
            transcript.streaming[entry] = None
            stream.note = ""
        if event.text:
            entry.text.add(event.text)
        if event.thinking:
            entry.thinking.add(event.thinking)
        self._changes.items[entry] = stream

    def end_deltas(self, stream: Stream, event: DeltasEnded) -> None:
        if entry := stream.transcript.by_id.get(event.message_id):
            self._finish(stream, entry, event.tool_calls, event.usage)
            stream.transcript.expect_in_sync(entry)

    def end_node(self, stream: Stream, node: str | None) -> None:
        """Close a finished node's reply on wires that never mark a last chunk.

        None stands for every node. If twins of one node are speaking, any may be the one.
        """
        if not stream.transcript.streaming:
            return
        speaking = [e for e in stream.transcript.streaming if node in (None, e.node)]
        if node is None or len(speaking) == 1:
            for entry in speaking:
                self._finish(stream, entry, (), None)
                stream.transcript.expect_in_sync(entry)

    def put(
        self, stream: Stream, event: Event, message: Message, invocation: str | None = None
    ) -> None:
        entry = stream.transcript.by_id.get(message.id) or self._start(stream, event, message)
        self._fill(stream, entry, message, invocation)
        if entry.role == "tool":
            stream.transcript.expect_in_sync(entry)

    def sync(self, stream: Stream, event: Event, messages: tuple[Message, ...]) -> None:
        """Take in the messages of a state. It adds and corrects, but never erases."""
        fresh: list[Message] = []
        for message in messages:
            if entry := stream.transcript.find_synced(message):
                if fresh and not entry.hidden:
                    self._insert(stream, event, fresh, before=entry)
                self._fill(stream, entry, message, None)
            elif not _is_inherited(stream, message):
                fresh.append(message)
        if fresh:
            self._insert(stream, event, fresh, before=None)

    def take_out(self, stream: Stream, message_id: str) -> Entry | None:
        if entry := stream.transcript.by_id.get(message_id):
            stream.transcript.remove(entry)
            self._changes.items[entry] = stream
            self._facts.message_changed(stream, entry)
        return entry

    def spend(self, stream: Stream, more: Usage) -> None:
        stream.usage = add_usage(stream.usage, more)
        self.run_costs[stream] = add_usage(self.run_costs.get(stream), more)
        for above in stream.lineage():
            above.subtree_usage = add_usage(above.subtree_usage, more)

    def refund(self, gone: list[Child]) -> None:
        """Forget the usage of a removed subtree, whose top comes first, as a replay would."""
        for child in gone:
            self.run_costs.pop(child, None)
            for id in child.transcript.by_id:
                self._paid_by.pop(id, None)
        gone[0].owner.recount_usage()

    def adopt(self, stream: Stream, entry: Entry) -> None:
        """Take in a re-stamped message. Its usage stays with the branch that spent it."""
        if entry.id not in stream.transcript.by_id:
            entry.hidden = self._is_hidden(stream, entry)
            stream.transcript.add(entry)
            if entry.phase == "streaming":
                stream.transcript.streaming[entry] = None
            self._changes.items[entry] = stream
            self._facts.message_changed(stream, entry)

    def _insert(
        self, stream: Stream, event: Event, messages: list[Message], before: Entry | None
    ) -> None:
        for message in messages:
            known = stream.transcript.by_id.get(message.id)
            self._fill(stream, known or self._start(stream, event, message, before), message, None)
        messages.clear()

    def _start(
        self, stream: Stream, event: Event, message: Message, before: Entry | None = None
    ) -> Entry:
        author = message.author or (_sender(stream) if message.role == "user" else event.author)
        node, cause = event.node or event.author, cause_of(event, message)
        entry = Entry(message.id, message.role, author, node, self._clock.moment(), cause)
        entry.hidden = self._is_hidden(stream, entry)
        stream.transcript.add(entry, before)
        self._changes.items[entry] = stream
        return entry

    def _is_hidden(self, stream: Stream, entry: Entry) -> bool:
        if isinstance(stream, Child) or entry.role != "assistant" or entry.node is None:
            return False
        self.nodes_heard[entry.node] = None
        if self._transcript_nodes:
            return entry.node not in self._transcript_nodes
        return entry.node in self.hidden_nodes

    def _fill(self, stream: Stream, entry: Entry, message: Message, invocation: str | None) -> None:
        if entry.phase == "whole" and message is entry.source:
            return
        entry.source = message
        if (
            entry.phase == "whole"
            and (str(entry.text), entry.tool_call_id) == (message.text, message.tool_call_id)
            and tuple([call.request for call in entry.calls]) == message.tool_calls
            and message.usage in (None, entry.usage)
            and message.thinking in ("", str(entry.thinking))
            and message.traceback in ("", entry.traceback)
        ):
            return
        entry.text = GrowingText(message.text)
        if message.thinking:
            entry.thinking = GrowingText(message.thinking)
        entry.failed, entry.tool_call_id = message.failed, message.tool_call_id
        if message.traceback:
            entry.traceback = message.traceback
        self._finish(stream, entry, message.tool_calls, message.usage)
        if entry.role == "tool" and (call := stream.transcript.answer(entry)):
            self._changes.items[call.entry] = stream
            self._attribution.result_arrived(stream, call, invocation)

    def _finish(
        self, stream: Stream, entry: Entry, calls: tuple[ToolCall, ...], usage: Usage | None
    ) -> None:
        if entry.phase != "whole" or entry.ended is None:
            entry.ended = self._clock.moment()
        entry.phase, stream.note = "whole", ""
        stream.transcript.streaming.pop(entry, None)
        self._changes.items[entry] = stream
        self._facts.message_changed(stream, entry)
        if stream.transcript.set_calls(entry, calls):
            self._attribution.offer_calls(stream)
        # A child's reply that a sync copies to the parent was paid for once.
        if usage and usage != entry.usage and self._paid_by.setdefault(entry.id, entry) is entry:
            self.spend(stream, usage - entry.usage if entry.usage else usage)
        entry.usage = usage or entry.usage


def _sender(stream: Stream) -> str:
    """Of an unsigned user-role message. A tool child's first is its caller's brief."""
    if isinstance(stream, Child) and stream.kind == "tool" and not stream.transcript.items:
        return stream.owner.name if isinstance(stream.owner, Child) else "parent"
    return "user"


def _is_inherited(stream: Stream, message: Message) -> bool:
    """Whether a child's state is only repeating a message of one of its ancestors."""
    while isinstance(stream, Child):
        stream = stream.owner
        if message.id in stream.transcript.by_id:
            return True
    return False
