"""What becomes of a tool call, other than getting its result."""

from collections.abc import Iterable

from agent_cockpit.core import events as ev
from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.children import Children
from agent_cockpit.core.view.clock import Clock
from agent_cockpit.core.view.facts import Facts, HandOver
from agent_cockpit.core.view.streams import Stream
from agent_cockpit.core.view.transcript import Call


class Calls:
    """Calls marks those that failed, that wait, that hand over or that are the client's."""

    def __init__(self, clock: Clock, changes: Changes, facts: Facts, children: Children) -> None:
        self._clock = clock
        self._changes = changes
        self._facts = facts
        self._children = children
        self._paused: dict[Call, Stream] = {}

    def fail(self, stream: Stream, event: ev.CallFailed) -> Call | None:
        call = stream.transcript.find_call(event.call_id)
        if call is None or call.result:
            return None
        call.error = event.error
        self._close(stream, call)
        for child in list(call.children):
            if child.status == "running":
                self._children.settle(child, "failed", event.error, why="Its call failed")
        return call

    def leave_to_client(self, stream: Stream, event: ev.CallLeftToClient) -> None:
        call = stream.transcript.find_call(event.call_id)
        if call and not call.result:
            call.is_clients = True
            self._close(stream, call)

    def hand_over(self, stream: Stream, event: ev.Directed) -> None:
        call = stream.transcript.calls.get(event.call_id or "")
        if call:
            call.hands_over_to = event.target
            self._note_change(stream, call)
        giver = event.author or event.node
        self._facts.occurrences.add(HandOver(stream, self._clock.count, giver, event.target, call))

    def pause(self, streams: Iterable[Stream]) -> None:
        """While a run is paused none of its calls is running, whichever the question is about."""
        for stream in streams:
            for call in stream.transcript.open_calls:
                call.waiting = True
                self._paused[call] = stream
                self._note_change(stream, call)

    def go_on(self) -> None:
        for call, stream in self._paused.items():
            call.waiting = False
            self._note_change(stream, call)
        self._paused.clear()

    def _close(self, stream: Stream, call: Call) -> None:
        call.abandoned = False
        call.closed = self._clock.moment()
        stream.transcript.open_calls.pop(call, None)
        self._note_change(stream, call)

    def _note_change(self, stream: Stream, call: Call) -> None:
        self._changes.items[call.entry] = stream
        self._facts.message_changed(stream, call.entry)
