"""The messages of a thread in order, for the rules that look before and after one."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from agent_cockpit.core.analysis.findings.calls import CallCopies
from agent_cockpit.core.view.facts import OwnedMessage
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Call, Entry

_NUMBER = attrgetter("number")
_BEGAN = attrgetter("began.number")


class MessageOrder:
    """A MessageOrder holds messages in the order they began, in whatever order they are added."""

    def __init__(self) -> None:
        self._entries: list[Entry] = []

    def add(self, entry: Entry) -> None:
        insort(self._entries, entry, key=_NUMBER)

    def remove(self, entry: Entry) -> None:
        del self._entries[bisect_left(self._entries, entry.number, key=_NUMBER)]

    def starting_at(self, entry: Entry) -> Iterator[Entry]:
        """Like the next two, it may be given a message that is not here."""
        return self._from(bisect_left(self._entries, entry.number, key=_NUMBER))

    def after(self, entry: Entry) -> Iterator[Entry]:
        return self._from(bisect_right(self._entries, entry.number, key=_NUMBER))

    def before(self, entry: Entry) -> Iterator[Entry]:
        """The latest first."""
        return self._back_from(bisect_left(self._entries, entry.number, key=_NUMBER))

    def since(self, at: int) -> Iterator[Entry]:
        """Those that began after so many events."""
        return self._from(bisect_right(self._entries, at, key=_BEGAN))

    def until(self, at: int) -> Iterator[Entry]:
        """Those that had begun after so many events, the latest first."""
        return self._back_from(bisect_right(self._entries, at, key=_BEGAN))

    def _from(self, start: int) -> Iterator[Entry]:
        for index in range(start, len(self._entries)):
            yield self._entries[index]

    def _back_from(self, end: int) -> Iterator[Entry]:
        for index in reversed(range(end)):
            yield self._entries[index]


class _Standing(NamedTuple):
    name: str
    call: Call | None
    has_failed: bool


class Dialogue:
    """The Dialogue orders what users and agents have said, and knows which messages are copies.

    A child's messages often come again in its owner's state. Rules judge only the originals.
    """

    def __init__(self) -> None:
        self.everywhere = MessageOrder()
        self.calls = CallCopies()
        self._by_stream: defaultdict[Stream, MessageOrder] = defaultdict(MessageOrder)
        self._by_id: defaultdict[str, dict[Entry, None]] = defaultdict(dict)
        self._streams: dict[Entry, Stream] = {}
        self._standings: dict[Child, _Standing] = {}

    def take_in(self, changed: list[OwnedMessage], children: list[Child]) -> list[OwnedMessage]:
        """Returns the changed messages, and the others that the changes may bear on."""
        concerned = dict.fromkeys(changed)
        entries: list[Entry] = []
        for stream, entry in changed:
            self._place(stream, entry)
            entries.extend(self._by_id[entry.id])
            entries.extend(self.calls.take_in(entry, is_in_view=entry in self._streams))
            if entry.answers:
                entries.append(entry.answers.entry)
        for child in children:
            entries.extend(self._seen_anew(child))
        for entry in entries:
            if entry in self._streams:
                concerned[OwnedMessage(self._streams[entry], entry)] = None
        return list(concerned)

    def of(self, stream: Stream) -> MessageOrder:
        return self._by_stream[stream]

    def stream_of(self, entry: Entry) -> Stream | None:
        """None for a message that has been taken out of view."""
        return self._streams.get(entry)

    def find(self, id: str) -> Entry | None:
        """The original with this id."""
        return min(self._by_id.get(id, ()), key=_NUMBER, default=None)

    def is_live_reply(self, entry: Entry) -> bool:
        """Whether it is an agent's own reply: no copy, and not of work that was given up."""
        if entry.role != "assistant" or entry.removed in ("dead attempt", "rewound"):
            return False
        return self.find(entry.id) is entry

    def speaker(self, entry: Entry) -> str:
        stream = self.stream_of(entry)
        if isinstance(stream, Child) and (not entry.author or stream.inherits(entry.author)):
            return stream.name
        return entry.author or entry.node or "an agent"

    def _seen_anew(self, child: Child) -> Iterator[Entry]:
        """All that a child has said, if it has been renamed, has failed or has recovered."""
        standing = _Standing(child.name, child.call, child.status == "error")
        if self._standings.get(child) == standing:
            return
        self._standings[child] = standing
        for node in child.node.walk():
            if node.child:
                yield from self.of(node.child).since(0)

    def _place(self, stream: Stream, entry: Entry) -> None:
        is_there = stream.transcript.by_id.get(entry.id) is entry
        former = self.stream_of(entry)
        if is_there and former is not stream:
            if former:
                self._remove(former, entry)
            self._add(stream, entry)
        elif not is_there and former is stream:
            self._remove(stream, entry)

    def _add(self, stream: Stream, entry: Entry) -> None:
        self._streams[entry] = stream
        self._by_id[entry.id][entry] = None
        if entry.role != "tool":
            self.everywhere.add(entry)
            self._by_stream[stream].add(entry)

    def _remove(self, stream: Stream, entry: Entry) -> None:
        del self._streams[entry]
        del self._by_id[entry.id][entry]
        if entry.role != "tool":
            self.everywhere.remove(entry)
            self._by_stream[stream].remove(entry)
