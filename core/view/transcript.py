"""The messages of one branch, in order, each once."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from agent_cockpit.core.events import Event
from agent_cockpit.core.messages import Cutoff, Message, Removal, Role, ToolCall, Usage
from agent_cockpit.core.view.clock import Moment

if TYPE_CHECKING:
    from agent_cockpit.core.view.streams import Child, TreeNode, Visit

Level = Literal["note", "warning", "error"]

Provenance = Literal["reused", "edited"]
"""How a message of a fork came to be, if no call was made for it."""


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
        parts = []
        held = 0
        for part in reversed(self._parts):
            parts.append(part[-length:])
            held += len(part)
            if held >= length:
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
    """It cannot go on until the user answers."""
    was_asked: bool = False
    """A question has been about it, at any time."""
    was_approved: bool = False
    """The user has said yes to the latest question about it."""
    error: str | None = None
    """What its tool raised, where that left it with no result."""
    closed: Moment | None = None
    """When it failed, or was left to the client."""
    is_clients: bool = False
    """The server leaves it to the client to give its result."""
    hands_over_to: str | None = None
    earlier_results: "tuple[Entry, ...]" = ()
    """Of the times that it ran before."""
    abandoned: bool = False
    """Its agent or run ended before a result came."""
    texts: tuple[str, ...] = ()
    """Its arguments that a child may repeat as its input."""


@dataclass(slots=True, eq=False)
class Entry:
    """An Entry is one message in a transcript, as far as it has come."""

    id: str
    role: Role
    author: str | None
    node: str | None
    began: Moment
    cause: Event
    """The event that put it where it is."""
    ended: Moment | None = None
    other_ids: tuple[str, ...] = ()
    """Those under which a state has repeated it."""
    filled_from: Message | None = None
    """The whole message that last filled it, which states repeat many times."""
    text: GrowingText = field(default_factory=GrowingText)
    thinking: GrowingText = field(default_factory=GrowingText)
    calls: list[Call] = field(default_factory=list)
    tool_call_id: str | None = None
    answers: Call | None = None
    """For a tool result, its call."""
    failed: bool = False
    traceback: str = ""
    """Where a failed tool raised. No model was sent it."""
    usage: Usage | None = None
    phase: Literal["streaming", "whole", "cut"] = "whole"
    hidden: bool = False
    """Its node is kept out of the parent's transcript."""
    number: int = 0
    """Entries are numbered as they appear, across the whole view."""
    is_in_state: bool = False
    """A state or snapshot of its stream has held it."""
    removed: Removal | None = None
    """Why it is no longer part of the conversation."""
    removed_at: int = 0
    """The view's count of events when it was removed."""
    cutoff: Cutoff | None = None
    is_summary: bool = False
    provenance: Provenance | None = None
    visit: "Visit | None" = None

    @property
    def is_from_user(self) -> bool:
        """Code, too, writes messages in the user's role."""
        return self.role == "user" and self.author == "user"


@dataclass(slots=True, eq=False)
class FanOut:
    """Marks where children began that no call started. It holds none of their text."""

    node: "TreeNode"
    endings: "dict[Child, str | None]" = field(default_factory=dict)
    """How each child ended this time, once a later turn has reopened it."""

    def statuses(self) -> list[str]:
        return [ending or child.exact_status for child, ending in self.endings.items()]


@dataclass(slots=True, eq=False)
class Notice:
    """Something Cockpit has to say at this point. It is no one's message."""

    text: str
    level: Level
    given_at: int = 0
    """The view's count of events when it was given."""
    is_question: bool = False
    traceback: str = ""
    """Where the code that it warns of raised."""


Item = Entry | FanOut | Notice


class Transcript:
    """A Transcript holds one stream's items in order, and finds its messages and calls by id."""

    def __init__(self) -> None:
        self.items: list[Item] = []
        """What is shown, in order. Hidden entries are known by id alone."""
        self.by_id: dict[str, Entry] = {}
        self.calls: dict[str, Call] = {}
        """By id; the latest, where a provider reuses one."""
        self.open_calls: dict[Call, None] = {}
        self.streaming: dict[Entry, None] = {}
        self.last_reply: Entry | None = None
        self._reused_call_ids: set[str] = set()
        self._unsynced: dict[tuple[Role, str | None], Entry] = {}
        """By role and likeness, the entries that a state has yet to repeat."""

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
        for id in (entry.id, *entry.other_ids):
            del self.by_id[id]
        entry.other_ids = ()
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
        likeness = entry.tool_call_id or str(entry.text)
        if likeness:
            self._unsynced[entry.role, likeness] = entry

    def find_synced(self, message: Message) -> Entry | None:
        """The entry that a message from the state repeats: by id, else by its text or call."""
        entry = self.by_id.get(message.id)
        if not self._unsynced:
            return entry
        key = (message.role, message.tool_call_id or message.text)
        twin = self._unsynced.get(key)
        if twin is None or twin.removed or self.by_id.get(twin.id) is not twin:
            return entry
        if entry is None:
            entry = twin
            self.by_id[message.id] = twin
            twin.other_ids += (message.id,)
        if entry is twin:
            del self._unsynced[key]
        return entry

    def split_off(self, start: int, end: int, into: "Transcript") -> list[Item]:
        """Hand the items between these positions to another transcript, and return them."""
        moved = self.items[start:end]
        del self.items[start:end]
        into.items.extend(moved)
        moved_entries = {item for item in moved if isinstance(item, Entry)}
        for id, entry in list(self.by_id.items()):
            if entry in moved_entries:
                into.by_id[id] = self.by_id.pop(id)
        for id, call in list(self.calls.items()):
            if call.entry in moved_entries:
                into.calls[id] = self.calls.pop(id)
                self.open_calls.pop(call, None)
        for key, entry in list(self._unsynced.items()):
            if entry in moved_entries:
                del self._unsynced[key]
        self.last_reply = _last_reply_in(self.items)
        into.last_reply = _last_reply_in(into.items)
        return moved

    def set_calls(self, entry: Entry, requests: tuple[ToolCall, ...]) -> list[Call]:
        """Give a reply its calls, and return those that are new."""
        if not requests:
            return []
        known: defaultdict[str, list[Call]] = defaultdict(list)
        for call in reversed(entry.calls):
            known[call.request.id].append(call)
        added = []
        for request in requests:
            if known[request.id]:
                call = known[request.id].pop()
            else:
                call = self._open_call(request, entry)
                added.append(call)
            call.request = request
            call.texts = _texts_of(request)
        entry.calls.extend(added)
        return added

    def _open_call(self, request: ToolCall, entry: Entry) -> Call:
        call = Call(request, entry)
        if request.id in self.calls:
            # A result with this id may now be the new call's, and so no repeat of the old one's.
            self._unsynced.pop(("tool", request.id), None)
            self._reused_call_ids.add(request.id)
        self.calls[request.id] = call
        self.open_calls[call] = None
        return call

    def find_call(self, id: str) -> Call | None:
        """Of the latest reply's calls with this id, the first that has no result yet."""
        latest = self.calls.get(id)
        if latest is None or id not in self._reused_call_ids:
            return latest
        for call in latest.entry.calls:
            if call.request.id == id and call.result is None:
                return call
        return latest

    def answer(self, result: Entry) -> Call | None:
        """Tie a tool result to its call."""
        call = result.answers
        if call is None or call.request.id != result.tool_call_id:
            call = self.find_call(result.tool_call_id or "")
        if call is None or result in call.earlier_results:
            return None
        if call.result and call.result is not result:
            call.earlier_results += (call.result,)
        call.result = result
        call.abandoned = False
        call.error = None
        result.answers = call
        self.open_calls.pop(call, None)
        return call


def _last_reply_in(items: list[Item]) -> Entry | None:
    for item in reversed(items):
        if isinstance(item, Entry) and item.role == "assistant":
            return item
    return None


def _texts_of(request: ToolCall) -> tuple[str, ...]:
    texts = [value.strip() for value in request.args.values() if isinstance(value, str)]
    # A subagent_type that twins share would match them all alike.
    shared = request.args.get("subagent_type")
    return tuple(text for text in texts if text and text != shared)
