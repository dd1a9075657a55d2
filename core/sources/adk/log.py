"""A session's messages as ADK keeps them, with what rewinds and summaries have taken out."""

from collections import defaultdict
from dataclasses import dataclass

from agent_cockpit.core.branch import Branch, is_within
from agent_cockpit.core.messages import Message
from agent_cockpit.core.sources.adk.event import AdkEvent, Compaction, Speaker


@dataclass(slots=True, eq=False)
class Logged:
    """This is one message, with all that decides which models are sent it."""

    position: int
    message: Message
    speaker: Speaker
    scope: str
    invocation: str
    node_path: str
    is_node_output: bool
    timestamp: float | None
    """By the server's clock. A summary has the start of what it covers."""
    is_rewound: bool = False
    left_at: int | None = None
    """How long the log was when it was rewound or summarized."""

    def stood_at(self, length: int) -> bool:
        """Whether it was part of the conversation when the log was this long."""
        return self.position < length and (self.left_at is None or self.left_at > length)


class SessionLog:
    """This holds every message in order. Nothing is deleted, as old requests may be read late."""

    def __init__(self) -> None:
        self.all: list[Logged] = []
        self.revision = 0
        """It grows whenever a message leaves the conversation."""
        self._standing: dict[Logged, None] = {}
        self._first_of: dict[str, Logged] = {}
        """By invocation."""
        self._summarized_by: defaultdict[Logged, list[Logged]] = defaultdict(list)
        self._unplaced: list[Logged] = []
        """What Cockpit itself has just sent, whose invocation only the next event tells."""

    def add(self, message: Message, event: AdkEvent, speaker: Speaker) -> Logged:
        logged = Logged(
            position=len(self.all),
            message=message,
            speaker=speaker,
            scope=event.scope,
            invocation=event.invocation,
            node_path=event.node_path,
            is_node_output=event.is_node_output,
            timestamp=event.timestamp,
        )
        self.all.append(logged)
        self._standing[logged] = None
        if event.invocation:
            self._first_of.setdefault(event.invocation, logged)
        elif message.role == "user":
            self._unplaced = [logged]
        return logged

    def hear(self, event: AdkEvent) -> None:
        while event.invocation and self._unplaced:
            logged = self._unplaced.pop()
            logged.invocation = event.invocation
            logged.timestamp = event.timestamp
            self._first_of.setdefault(event.invocation, logged)

    def prompt_of(self, invocation: str) -> Logged | None:
        """The user's message that began it, if that is known."""
        first = self._first_of.get(invocation)
        return first if first and first.message.role == "user" else None

    def rewind(self, invocation: str) -> list[Logged]:
        """Take out this invocation and all after it, and give what that is."""
        first = self._first_of.get(invocation)
        if first is None:
            return []
        dropped = [each for each in self.all[first.position :] if not each.is_rewound]
        for each in dropped:
            each.is_rewound = True
            self._take_out(each)
        return dropped

    def restore(self, summary: Logged) -> list[Logged]:
        """Put back what a rewound summary stood for, and give it."""
        restored = [each for each in self._summarized_by.pop(summary, ()) if not each.is_rewound]
        for each in restored:
            each.left_at = None
            self._standing[each] = None
        return restored

    def summarize(self, compaction: Compaction, summary: Logged) -> list[Logged]:
        """Take out what this summary covers, and give it."""
        covered = [
            each
            for each in self._standing
            if each is not summary and compaction.covers(each.timestamp)
        ]
        summary.timestamp = compaction.start
        self._summarized_by[summary] = covered
        for each in covered:
            self._take_out(each)
        return covered

    def _take_out(self, logged: Logged) -> None:
        self.revision += 1
        if logged in self._standing:
            del self._standing[logged]
            logged.left_at = len(self.all)


def is_visible(written_on: Branch, reader: Branch) -> bool:
    """A reader sees its own branch and its ancestors'. The root sees all but tools' insides."""
    if reader:
        return is_within(reader, written_on)
    return not is_in_tool(written_on)


def is_in_tool(branch: Branch) -> bool:
    return any(segment.kind == "tool" for segment in branch)
