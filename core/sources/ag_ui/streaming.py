"""AG-UI's text, reasoning and tool events, their chunk forms, and message snapshots.

Text, reasoning and tool calls each stream as a START, some content and an END. The chunk form
has only content, and ends when anything else comes from the same branch.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Literal

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Message, ToolCall
from agent_cockpit.core.sources.ag_ui.messages import read_message
from agent_cockpit.core.sources.ag_ui.owners import Owners
from agent_cockpit.core.sources.decoding.decoder import Events, on_branch
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mappings, string

Kind = Literal["text", "reasoning", "call"]
KINDS: dict[str, Kind] = {
    "TEXT_MESSAGE": "text",
    "REASONING_MESSAGE": "reasoning",
    "THINKING_TEXT_MESSAGE": "reasoning",
    "TOOL_CALL": "call",
}
"""By the start of an event's type. The type ends with one of the phases."""
PHASES = ("START", "CONTENT", "ARGS", "END", "CHUNK")


@dataclass(slots=True)
class _OpenItem:
    """A message or call between its start and its end."""

    kind: Kind
    id: str
    branch: Branch
    message_id: str
    """A message's own id, or that of the message which holds a call."""
    role: str = "assistant"
    name: str = ""
    """Of a call's tool, or of a message's author."""
    pieces: list[str] = field(default_factory=list)
    """Of a call's arguments, or of a message that is no reply. Those are shown only whole."""
    is_repeat: bool = False
    """A resumed run sends its calls again."""


class MessageStreams:
    """This follows the messages and calls that are streaming, and turns them into events."""

    def __init__(self, owners: Owners) -> None:
        self.message_of_call: dict[str, str] = {}
        """By call id, the id of the message that holds the call."""
        self.calls: dict[str, ToolCall] = {}
        self._owners = owners
        self._open: dict[tuple[Kind, str], _OpenItem] = {}
        self._chunked: dict[Branch, _OpenItem] = {}
        """The item that each branch is sending in the chunk form."""
        self._unnamed_thoughts = 0

    def read(self, kind: Kind, phase: str, event: JsonObject, origin: ev.Origin) -> Events:
        id_key = "toolCallId" if kind == "call" else "messageId"
        id = string(event.get(id_key))
        if phase == "CHUNK":
            yield from self._chunk(kind, id, event, origin)
            return
        if not id and kind == "reasoning":  # Before 1.0, thoughts had no ids.
            if phase == "START":
                self._unnamed_thoughts += 1
            id = f"thought-{self._unnamed_thoughts}"
        item = self._open.get((kind, id))
        if item is None and phase == "END":
            return
        branch = item.branch if item else self._owner(kind, id, event)
        if event.get("subagentRunId") and self._owners.tagged(event) != branch:
            yield ev.Warned(warning=f"The server gave {id!r} two owners. It stays with the first.")
        yield from self.close_chunk(branch, origin)
        if item is None:
            item = self._start(kind, id, event)
        if phase == "END":
            yield from self._end(item, origin)
        else:
            yield from self._add(item, string(event.get("delta")), origin)

    def close_chunk(self, branch: Branch, origin: ev.Origin) -> Events:
        if item := self._chunked.pop(branch, None):
            yield from self._end(item, origin)

    def close_chunks(self, origin: ev.Origin) -> Events:
        for branch in list(self._chunked):
            yield from self.close_chunk(branch, origin)

    def abandon(self, branch: Branch) -> None:
        """Forget what this child left open."""
        self._open = {key: item for key, item in self._open.items() if item.branch != branch}
        self._chunked.pop(branch, None)

    def abandon_all(self) -> None:
        self._open.clear()
        self._chunked.clear()

    def result(self, event: JsonObject, origin: ev.Origin) -> Events:
        call_id = string(event.get("toolCallId"))
        branch = self._owners.of_call_or_tag(call_id, event)
        yield from self.close_chunk(branch, origin)
        id = string(event.get("messageId"))
        # Some servers give a result the id of the message that made the call.
        if not id or id == self.message_of_call.get(call_id):
            id = f"result-{call_id}"
        if message := read_message(event | {"id": id, "role": "tool"}):
            self._owners.of_message[id] = branch
            yield ev.MessageDone(**on_branch(origin, branch), message=message)

    def snapshot(self, listed: Json, origin: ev.Origin) -> Events:
        """It adds and corrects. What it leaves out, such as a child's history, is kept."""
        yield from self.close_chunks(origin)
        under_way = {item.message_id for item in self._open.values()}
        by_owner: defaultdict[Branch, list[Message]] = defaultdict(list)
        for raw in mappings(listed):
            message = read_message(raw)
            if message is None or not message.id or message.id in under_way:
                continue
            tagged = self._owners.of_call_or_tag(message.tool_call_id, raw)
            branch = self._owners.of_message.setdefault(message.id, tagged)
            calls = self._claim_calls(message, branch)
            is_shown_elsewhere = bool(message.tool_calls) and not calls and not message.text
            if not is_shown_elsewhere:
                by_owner[branch].append(replace(message, tool_calls=calls))
        for branch, messages in by_owner.items():
            yield ev.Recapped(**on_branch(origin, branch), messages=tuple(messages))

    def _claim_calls(self, message: Message, branch: Branch) -> tuple[ToolCall, ...]:
        """Those of its calls that no other message shows."""
        claimed = []
        for call in message.tool_calls:
            holder = self.message_of_call.setdefault(call.id, message.id)
            if holder == message.id:
                self._owners.of_call[call.id] = branch
                claimed.append(call)
        return tuple(claimed)

    def _chunk(self, kind: Kind, id: str, event: JsonObject, origin: ev.Origin) -> Events:
        if id or event.get("subagentRunId"):
            branch = self._owner(kind, id, event)
        else:
            branch = self._branch_being_continued(kind)
        item = self._chunked.get(branch)
        if item is None or item.kind != kind or (id and id != item.id):
            yield from self.close_chunk(branch, origin)
            item = self._start(kind, id, event)
            self._chunked[branch] = item
        yield from self._add(item, string(event.get("delta")), origin)

    def _branch_being_continued(self, kind: Kind) -> Branch:
        """For a chunk with neither an id nor a tag."""
        candidates = [branch for branch, item in self._chunked.items() if item.kind == kind]
        if ROOT in candidates:
            return ROOT
        if len(candidates) != 1:
            raise ValueError("its chunk has no id, and could continue several or none")
        return candidates[0]

    def _owner(self, kind: Kind, id: str, event: JsonObject) -> Branch:
        """A continuation may have no tag, so the owner is remembered by id."""
        known = self._owners.of_call if kind == "call" else self._owners.of_message
        if id in known:
            return known[id]
        holder = string(event.get("parentMessageId"))
        if not event.get("subagentRunId") and holder in self._owners.of_message:
            return self._owners.of_message[holder]
        return self._owners.tagged(event)

    def _start(self, kind: Kind, id: str, event: JsonObject) -> _OpenItem:
        if not id:
            raise ValueError("it has no id")
        branch = self._owner(kind, id, event)
        item = _OpenItem(kind, id, branch, message_id=id)
        if kind == "call":
            item.name = string(event.get("toolCallName"))
            item.is_repeat = id in self.message_of_call
            item.message_id = string(event.get("parentMessageId")) or id
            self._owners.of_call[id] = branch
        elif kind == "text":
            item.role = string(event.get("role")) or "assistant"
            item.name = string(event.get("name"))
        self._open[kind, id] = item
        self._owners.of_message.setdefault(item.message_id, branch)
        return item

    def _add(self, item: _OpenItem, delta: str, origin: ev.Origin) -> Events:
        of_owner = on_branch(origin, item.branch)
        if item.kind == "call":
            if not item.pieces and not item.is_repeat:
                yield ev.Delta(**of_owner, message_id=item.message_id)  # Its message has begun.
            item.pieces.append(delta)
        elif item.role != "assistant":
            item.pieces.append(delta)
        elif item.kind == "text":
            of_owner["author"] = item.name or None
            yield ev.Delta(**of_owner, message_id=item.id, text=delta)
        else:
            yield ev.Delta(**of_owner, message_id=item.id, thinking=delta)

    def _end(self, item: _OpenItem, origin: ev.Origin) -> Events:
        self._open.pop((item.kind, item.id), None)
        of_owner = on_branch(origin, item.branch)
        text = "".join(item.pieces)
        if item.role == "user":
            yield ev.MessageDone(**of_owner, message=Message(item.id, "user", text=text))
        if item.role != "assistant" or item.is_repeat:
            return
        calls: tuple[ToolCall, ...] = ()
        if item.kind == "call":
            call = ToolCall.parse(item.id, item.name, text)
            self.message_of_call[call.id] = item.message_id
            self.calls[call.id] = call
            calls = (call,)
        yield ev.DeltasEnded(**of_owner, message_id=item.message_id, tool_calls=calls)
        if any(other.message_id == item.message_id for other in self._open.values()):
            yield ev.Delta(**of_owner, message_id=item.message_id)  # More of it is to come.
