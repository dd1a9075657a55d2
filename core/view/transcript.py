"""The messages of one branch, in order, each once."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from agent_cockpit.core.events import Event
from agent_cockpit.core.messages import Message, Role, ToolCall, Usage
from agent_cockpit.core.view.clock import Moment

if TYPE_CHECKING:
    from agent_cockpit.core.view.streams import Child, TreeNode


class GrowingText:
    """Text that is cheap to add to, and joined only when read."""

    __slots__ = ("_parts", "length")

    def __init__(self, text: str = "") -> None:
        self._parts = [text]
        self.length = len(text)

    def add(self, more: str) -> None:
        self._parts.append(more)
        self.length += len(more)

    def tail(self, length: int) -> str:
        """Its end, without joining all of it."""
        parts, held = [], 0
        for part in reversed(self._parts):
            parts.append(part[-length:])
            if (held := held + len(part)) >= length:
                break
        return "".join(reversed(parts))[-length:]

    def __str__(self) -> str:
        if len(self._parts) > 1:
            self._parts = ["".join(self._parts)]
        return self._parts[0]


@dataclass(slots=True, eq=False)
class Call:
    """A tool call, with its result and the children that it started."""

    request: ToolCall
    entry: "Entry"
    result: "Entry | None" = None
    children: "list[Child]" = field(default_factory=list)
    waiting: bool = False
    """It waits for the user's answer."""
    abandoned: bool = False
    """Its agent or run ended before a result came."""
    texts: tuple[str, ...] = ()
    """Its arguments that a child may repeat as its input."""


@dataclass(slots=True, eq=False)
class Entry:
    """A message as far as it has come."""

    id: str
    role: Role
    author: str | None
    node: str | None
    began: Moment
    cause: Event
    """The event that put it where it is."""
    ended: Moment | None = None
    source: Message | None = None
    """The whole message that last filled it, which states repeat many times."""
    text: GrowingText = field(default_factory=GrowingText)
    thinking: GrowingText = field(default_factory=GrowingText)
    calls: list[Call] = field(default_factory=list)
    tool_call_id: str | None = None
    answers: Call | None = None
    failed: bool = False
    traceback: str = ""
    """Where a failed tool raised. No model was sent it."""
    usage: Usage | None = None
    phase: Literal["streaming", "whole", "cut"] = "whole"
    hidden: bool = False


@dataclass(slots=True, eq=False)
class FanOut:
    """Marks where children began that no call started. It holds none of their text."""

    node: "TreeNode"
    endings: "dict[Child, str | None]" = field(default_factory=dict)
    """How each child ended this time, once a later turn has reopened it."""

    def statuses(self) -> list[str]:
        return [ending or child.detail or child.status for child, ending in self.endings.items()]


@dataclass(slots=True, eq=False)
class Notice:
    """Something Cockpit has to say at this point. It is no one's message."""

    text: str
    level: Literal["note", "warning", "error"]
    given_at: int = 0
    """The view's count of events when it was given."""
    is_question: bool = False
    traceback: str = ""
    """Where the code that it warns of raised."""


Item = Entry | FanOut | Notice


class Transcript:
    def __init__(self) -> None:
        self.items: list[Item] = []
        """What is shown, in order. Hidden entries are known by id alone."""
        self.by_id: dict[str, Entry] = {}
        self.calls: dict[str, Call] = {}
        """By id; the latest, where a provider reuses one."""
        self.open_calls: dict[Call, None] = {}
        self.streaming: dict[Entry, None] = {}
        self.last_reply: Entry | None = None
        self._unsynced: dict[tuple[Role, str | None], Entry] = {}

    @property
    def entries(self) -> list[Entry]:
        return [item for item in self.items if isinstance(item, Entry)]

    def add(self, entry: Entry, before: Entry | None = None) -> None:
        self.by_id[entry.id] = entry
        if entry.role == "assistant" and before is None:
            self.last_reply = entry
        if entry.hidden:
            return
        if before is None:
            self.items.append(entry)
        else:
            self.items.insert(self.items.index(before), entry)

    def remove(self, entry: Entry) -> None:
        del self.by_id[entry.id]
        self.streaming.pop(entry, None)
        if self.last_reply is entry:
            self.last_reply = None
        if not entry.hidden:
            self.unlist(entry)

    def unlist(self, item: Item) -> None:
        if self.items[-1] is item:
            self.items.pop()
        else:
            self.items.remove(item)

    def expect_in_sync(self, entry: Entry) -> None:
        """Note a streamed reply or a result, which a graph may put in its state under a new id."""
        if likeness := entry.tool_call_id or str(entry.text):
            self._unsynced[entry.role, likeness] = entry

    def find_synced(self, message: Message) -> Entry | None:
        """The entry that a message from the state repeats: by id, else by its text or call."""
        entry = self.by_id.get(message.id)
        if not self._unsynced:
            return entry
        key = message.role, message.tool_call_id or message.text
        if twin := self._unsynced.get(key):
            if entry is None:
                entry = self.by_id[message.id] = twin
            if entry is twin:
                del self._unsynced[key]
        return entry

    def split_off(self, start: int, into: "Transcript") -> list[Item]:
        """Hand the items from this position on to another transcript, and return them."""
        moved = self.items[start:]
        del self.items[start:]
        into.items += moved
        entries = {item for item in moved if isinstance(item, Entry)}
        for id in [id for id, entry in self.by_id.items() if entry in entries]:
            into.by_id[id] = self.by_id.pop(id)
        for id in [id for id, call in self.calls.items() if call.entry in entries]:
            into.calls[id] = self.calls.pop(id)
            self.open_calls.pop(into.calls[id], None)
        self._unsynced = {k: entry for k, entry in self._unsynced.items() if entry not in entries}
        for each in (self, into):
            each.last_reply = next((e for e in each.entries[::-1] if e.role == "assistant"), None)
        return moved

    def set_calls(self, entry: Entry, requests: tuple[ToolCall, ...]) -> list[Call]:
        """Give a reply its calls, and return those that are new."""
        if not requests:
            return []
        known = {call.request.id: call for call in entry.calls}
        added = []
        for request in requests:
            if call := known.get(request.id):
                call.request = request
            else:
                call = self.calls[request.id] = Call(request, entry)
                self.open_calls[call] = None
                added.append(call)
            call.texts = _texts_of(request)
        entry.calls += added
        return added

    def answer(self, result: Entry) -> Call | None:
        """Tie a tool result to its call."""
        call = self.calls.get(result.tool_call_id or "")
        if call is not None:
            call.result, call.abandoned, result.answers = result, False, call
            self.open_calls.pop(call, None)
        return call


def _texts_of(request: ToolCall) -> tuple[str, ...]:
    texts = [value.strip() for value in request.args.values() if isinstance(value, str)]
    # A subagent_type that twins share would match them all alike.
    return tuple([text for text in texts if text and text != request.args.get("subagent_type")])
