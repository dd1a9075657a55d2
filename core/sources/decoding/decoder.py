"""What every decoder is."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch
from agent_cockpit.core.driver import Source
from agent_cockpit.core.formats.json import Json

Events = Iterator[ev.Event]


@dataclass(slots=True)
class Packet:
    """A packet is a frame whose JSON has been parsed."""

    event: str
    data: Json
    line: int | None = None
    time: float | None = None
    """When it arrived, if it was seen live."""
    text: str | None = None
    """As it was sent."""


class Decoder(ABC):
    """A decoder turns one thread's packets into events, with no I/O and no clock.

    It puts the wire's namespace into `branch`, and decides nothing else about ownership.
    """

    SOURCE: ClassVar[Source]

    def __init__(self) -> None:
        self.source: Source = self.SOURCE
        # These three stay empty until the wire tells them.
        self.thread = ""
        self.root = ""
        self.model = ""
        self.skipped: Counter[str] = Counter()
        """Frames of unknown kinds, by kind."""
        self.broken = 0
        """How many frames could not be read."""
        self.in_run = False

    @staticmethod
    @abstractmethod
    def recognises(packet: Packet) -> bool:
        """Whether this can only be a packet of this source."""

    @abstractmethod
    def decode(self, packet: Packet) -> Iterable[ev.Event]:
        """The packet's events. Raises ValueError if it is broken."""

    def held_back(self, *, may_retell: bool) -> Iterable[ev.Event]:
        """What it would keep until the end, for a stream that someone follows as it grows."""
        return ()

    @abstractmethod
    def finish(self, cut: str | None = None) -> Iterable[ev.Event]:
        """The stream has closed; `cut` says why, if that is known to be too early."""


def on_branch(origin: ev.Origin, branch: Branch) -> ev.Origin:
    """The same frame, time and author, for an event about another branch."""
    moved = origin.copy()
    moved["branch"] = branch
    return moved
