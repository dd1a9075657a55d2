"""What Cockpit itself has to say in a transcript: notes, warnings and errors."""

from typing import NamedTuple

from agent_cockpit.core.events import Steered
from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.clock import Clock
from agent_cockpit.core.view.streams import Stream
from agent_cockpit.core.view.transcript import Entry, Notice


class Place(NamedTuple):
    stream: Stream
    entry: Entry | None


class Notices:
    """Notices puts each one where it arose, and shows an error only once on its way up."""

    def __init__(self, clock: Clock, changes: Changes) -> None:
        self.first_error: Place | None = None
        self._clock = clock
        self._changes = changes
        self._last_errors: dict[Stream, Notice] = {}
        """Of this run."""
        self._undelivered: dict[tuple[Stream, str], Notice] = {}
        """By stream and message id, what stands in for a message that waits to be delivered."""

    def start_run(self) -> None:
        self._last_errors.clear()

    def give(self, stream: Stream, notice: Notice) -> None:
        notice.given_at = self._clock.count
        stream.transcript.items.append(notice)
        self._changes.items[notice] = stream

    def raised(self, stream: Stream, error: str, by: str | None) -> None:
        """Show an error at its source."""
        text = error
        if by and not error.startswith(by):
            text = f"{by} failed: {error}"
        notice = Notice(text, "error")
        self._last_errors[stream] = notice
        self.give(stream, notice)
        self.note_failure(stream, None)

    def ended_by(self, stream: Stream, error: str, whom: str | None = None) -> None:
        """Show the error that ended a visit, a child or a run, unless it has just been shown."""
        last = self._last_errors.get(stream)
        items = stream.transcript.items
        is_last_item = bool(items) and items[-1] is last
        if not (last and is_last_item and last.text.endswith(error)):
            self.raised(stream, error, whom)

    def note_failure(self, stream: Stream, entry: Entry | None) -> None:
        if self.first_error is None:
            self.first_error = Place(stream, entry)

    def await_delivery(self, stream: Stream, event: Steered) -> None:
        notice = Notice(f"Not yet delivered: {event.text}", "note")
        self._undelivered[stream, event.message_id] = notice
        self.give(stream, notice)

    def delivered(self, stream: Stream, message_id: str) -> None:
        stand_in = self._undelivered.pop((stream, message_id), None)
        if stand_in:
            stream.transcript.unlist(stand_in)
