"""What every decoder is, and helpers for reading JSON of no certain shape."""

import uuid
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from typing import ClassVar

from agent_cockpit.core import events as ev
from agent_cockpit.core.driver import Source
from agent_cockpit.core.formats.json import Json, parse_json
from agent_cockpit.core.frozen import frozen


@frozen
class Packet:
    """A frame whose JSON has been parsed."""

    event: str
    data: Json
    line: int | None = None
    time: float | None = None
    """When it arrived, if it was seen live."""
    text: str | None = None
    """As it was sent."""


class Decoder(ABC):
    """Turns one thread's packets into events, with no I/O and no clock.

    It puts the wire's namespace into `branch`, and decides nothing else about ownership.
    """

    SOURCE: ClassVar[Source]

    def __init__(self) -> None:
        self.source: Source = self.SOURCE
        self.thread = self.root = self.model = ""
        """As far as the wire has told."""
        self.skipped: Counter[str] = Counter()
        """Frames of unknown kinds, by kind."""
        self.broken = 0
        self.in_run = False

    @staticmethod
    @abstractmethod
    def recognises(packet: Packet) -> bool:
        """Whether this can only be a packet of this source."""

    @abstractmethod
    def decode(self, packet: Packet) -> Iterable[ev.Event]:
        """The packet's events. Raises ValueError if it is broken."""

    @abstractmethod
    def finish(self, cut: str | None = None) -> Iterable[ev.Event]:
        """The stream has closed; `cut` says why, if that is known to be too early."""


def string(value: Json) -> str:
    return value if isinstance(value, str) else ""


def strings(value: Json) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def mapping(value: Json) -> dict[str, Json]:
    return value if isinstance(value, dict) else {}


def mappings(value: Json) -> list[dict[str, Json]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def integer(value: Json) -> int | None:
    if not isinstance(value, int):
        # Protobuf's JSON writes one as a float, or a long one as text.
        is_digits = isinstance(value, str) and value.isdecimal() and len(value) < 16
        if not (is_digits or (isinstance(value, float) and value.is_integer())):
            return None
        value = int(value)
    return value if abs(value) < 1 << 53 else None


def seconds(value: Json, per_second: int = 1) -> float | None:
    """A time since the epoch, if it is a likely one."""
    is_time = isinstance(value, int | float) and 0 < value < per_second * 10**11
    return value / per_second if is_time else None


def typed_value(text: str) -> Json:
    """What the user typed: JSON if it is that, such as `true`, and otherwise the text."""
    try:
        return parse_json(text)
    except ValueError:
        return text


def new_id() -> str:
    return str(uuid.uuid4())
