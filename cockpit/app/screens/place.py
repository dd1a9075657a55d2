"""Where a finding or a search hit leads."""

from dataclasses import dataclass

from agent_cockpit.core.view.streams import Stream
from agent_cockpit.core.view.transcript import Entry

MOST_PLACES = 200
"""A dialog lists no more than these."""


@dataclass(frozen=True, slots=True)
class Place:
    """A place in a thread: a stream, perhaps a message in it, and perhaps some text in that."""

    stream: Stream
    entry: Entry | None
    text: str = ""
    state_key: str | None = None
    """A key of the stream's state, to go to where there is no message."""
