"""What really happened in an app, as its own models and nodes wrote it down."""

import json
import re
import threading
import time
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path

_MARKER = re.compile(r"MK-\w+-\w+")


def markers(text):
    """Every prompt, reply and tool result holds a marker of its own, such as MK-clerk-2."""
    return list(dict.fromkeys(_MARKER.findall(text)))


class Owner(StrEnum):
    """Where a reply belongs."""

    PARENT = "parent"
    CHILD = "child"
    SHARED = "shared"
    """A subgraph said it, and wrote it to the parent's messages."""
    EITHER = "either"
    """The framework gives no reason to prefer the parent or a child."""
    HIDDEN = "hidden"
    """A child that the server need not send."""


@dataclass
class ModelCall:
    speaker: str
    owner: str
    model: str
    saw: list[str]
    tools: list[str]
    marker: str | None
    """None if the reply has no text."""
    text: str
    tool_calls: list[dict]
    input_tokens: int
    output_tokens: int
    failed: bool


@dataclass
class Visit:
    name: str
    wrote: list[str] = field(default_factory=list)
    failed: bool = False
    started: int = field(default_factory=time.monotonic_ns)


@dataclass
class Removal:
    markers: list[str]


class Log:
    """A Log is a file of model calls, visits and removals, which a server appends to."""

    def __init__(self, folder):
        self._path = Path(folder, "log.jsonl")
        self._lock = threading.Lock()

    def add(self, record):
        with self._lock, self._path.open("a", encoding="utf-8") as file:
            print(json.dumps({type(record).__name__: asdict(record)}), file=file)

    def read(self, kind):
        if not self._path.exists():
            return []
        lines = [json.loads(line) for line in self._path.read_text("utf-8").splitlines()]
        return [kind(**line[kind.__name__]) for line in lines if kind.__name__ in line]
