"""AG-UI's text, reasoning and tool events, and their chunk forms.

Text, reasoning and tool calls each stream as a START, some content and an END. The chunk form
has only content, and ends when anything else comes from the same branch.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.messages import Message, ToolCall
from agent_cockpit.core.sources.ag_ui.calls import Calls, KnownCall
from agent_cockpit.core.sources.ag_ui.memory import Memory
from agent_cockpit.core.sources.ag_ui.messages import cutoff_in, read_message
from agent_cockpit.core.sources.ag_ui.owners import Owners, tag_of
from agent_cockpit.core.sources.ag_ui.violations import Violations
from agent_cockpit.core.sources.decoding.decoder import Events, on_branch
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mapping, string

Kind = Literal["text", "reasoning", "call"]
KINDS: dict[str, Kind] = {
    "TEXT_MESSAGE": "text",
    "REASONING_MESSAGE": "reasoning",
    "THINKING_TEXT_MESSAGE": "reasoning",
    "TOOL_CALL": "call",
}
"""By the start of an event's type. The type ends with one of the phases."""
PHASES = ("START", "CONTENT", "ARGS", "END", "CHUNK")
_OTHER_ROLES = ("user", "system", "developer")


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
    parent_id: str = ""
    """The message that a call names as its own, if any."""
    pieces: list[str] = field(default_factory=list)
    metadata: JsonObject = field(default_factory=dict)
    encrypted_value: str | None = None
    earlier: KnownCall | None = None
    """The waiting call that this one may repeat. Nothing is shown until its end tells."""

    def message_fields(self) -> JsonObject:
        fields = {"id": self.message_id, "role": self.role} | tag_of(self.branch)
        if self.kind == "text" and self.name:
            fields["name"] = self.name
        return fields

    def extras(self) -> JsonObject:
        extras: JsonObject = {}
        if self.metadata:
            extras["metadata"] = self.metadata
        if self.encrypted_value is not None:
            extras["encryptedValue"] = self.encrypted_value
        return extras


class MessageStreams:
    """This follows the messages and calls that are streaming, into events and into the history."""

    def __init__(
        self, owners: Owners, calls: Calls, memory: Memory, violations: Violations
    ) -> None:
        self._owners = owners
        self._calls = calls
        self._memory = memory
        self._violations = violations
        self._open: dict[tuple[Kind, str], _OpenItem] = {}
        self._open_parts: Counter[str] = Counter()
        """By the id of a message, how many of its items are open."""
        self._chunked: dict[Branch, _OpenItem] = {}
        """The item that each branch is sending in the chunk form."""
        self._unnamed_thought = ""

    @property
    def under_way(self) -> set[str]:
        """The ids of the messages that are streaming."""
        return {item.message_id for item in self._open.values()}

    def read(self, kind: Kind, phase: str, event: JsonObject, origin: ev.Origin) -> Events:
        id = string(event.get("toolCallId" if kind == "call" else "messageId"))
        if phase == "CHUNK":
            yield from self._chunk(kind, id, event, origin)
            return
        if not id and kind == "reasoning":  # Before 1.0, thoughts had no ids.
            if phase == "START":
                self._unnamed_thought = self._owners.unused_id("thought")
            id = self._unnamed_thought
        item = self._open.get((kind, id))
        self._check_order(item, id, phase, event)
        if item is None and phase == "END":
            return
        branch = item.branch if item else self._owner(kind, id, event)
        self._check_owner(id, branch, event)
        if item is None or self._chunked.get(branch) is not item:
            yield from self.close_chunk(branch, origin)
        if item is None:
            item = self._start(kind, id, branch, event)
        item.metadata |= mapping(event.get("metadata"))
        if phase == "END":
            yield from self._end(item, origin)
        else:
            yield from self._add(item, string(event.get("delta")), origin)

    def result(self, event: JsonObject, origin: ev.Origin) -> Events:
        call_id = string(event.get("toolCallId"))
        yield from self.close_chunk(self._owners.tagged(event), origin)
        if still_open := self._open.get(("call", call_id)):
            yield from self.close_chunk(still_open.branch, origin)
        known = self._calls.get(call_id)
        branch = known.branch if known else self._owners.tagged(event)
        id = string(event.get("messageId"))
        # Some servers give a result the id of its call, or of the message that made the call.
        is_sent_again = known is not None and known.result_id == id
        if not id or (id in self._owners.of_message and not is_sent_again):
            id = self._owners.unused_id(f"result-{call_id}")
        raw = {"id": id, "role": "tool", "toolCallId": call_id, "content": event.get("content", "")}
        if "metadata" in event:
            raw["metadata"] = event["metadata"]
        self._memory.put_streamed(raw | tag_of(branch))
        self._owners.of_message[id] = branch
        if message := read_message(raw):
            self._calls.learn([message], branch)
            yield ev.MessageDone(**on_branch(origin, branch), message=message)

    def encrypted_value(self, event: JsonObject) -> None:
        id = string(event.get("entityId"))
        value = string(event.get("encryptedValue"))
        subtype = string(event.get("subtype"))
        if subtype == "tool-call" and ("call", id) in self._open:
            self._open["call", id].encrypted_value = value
            return
        is_kept = False
        if subtype == "tool-call":
            is_kept = self._memory.seal_call(id, value)
        elif subtype == "message":
            is_kept = self._memory.seal_message(id, value)
        if not is_kept:
            self._violations.warn(
                f"An encrypted value names the {subtype} {id!r}, which is unknown. It is not kept."
            )

    def close_chunk(self, branch: Branch, origin: ev.Origin) -> Events:
        if item := self._chunked.get(branch):
            yield from self._end(item, origin)

    def close_chunks(self, origin: ev.Origin) -> Events:
        for branch in list(self._chunked):
            yield from self.close_chunk(branch, origin)

    def check_all_ended(self) -> None:
        for item in self._open.values():
            what = "call" if item.kind == "call" else "message"
            self._violations.broke(f"the run finishes before the {what} {item.id!r} does")

    def close_all(self, origin: ev.Origin) -> Events:
        for item in list(self._open.values()):
            yield from self._end(item, origin)

    def abandon(self, branch: Branch) -> None:
        """Forget what this child left open."""
        for item in list(self._open.values()):
            if item.branch == branch:
                self._forget(item)

    def abandon_all(self) -> None:
        for item in list(self._open.values()):
            self._forget(item)

    # What the protocol forbids.

    def _check_order(self, item: _OpenItem | None, id: str, phase: str, event: JsonObject) -> None:
        if item is None and phase != "START":
            self._violations.broke(f"{event['type']} names {id!r}, which is not open")
        elif item and phase == "START":
            self._violations.broke(f"{event['type']} names {id!r}, which is open already")
        elif item and self._chunked and self._chunked.get(item.branch) is item:
            self._violations.broke(f"{event['type']} names {id!r}, which comes in chunks")

    def _check_owner(self, id: str, branch: Branch, event: JsonObject) -> None:
        if event.get("subagentRunId") and self._owners.tagged(event) != branch:
            self._violations.broke(f"it gives {id!r} two owners, of which the first is kept")

    def _check_repeated_fields(self, item: _OpenItem, event: JsonObject) -> None:
        opened_with = {
            "role": item.role,
            "name": item.name,
            "toolCallName": item.name,
            "parentMessageId": item.parent_id,
        }
        for key, value in opened_with.items():
            if event.get(key, value) != value:
                self._violations.broke(f"the chunks of {item.id!r} disagree about its {key}")

    # The life of an item.

    def _chunk(self, kind: Kind, id: str, event: JsonObject, origin: ev.Origin) -> Events:
        item = self._open.get((kind, id))
        if item:
            branch = item.branch
        elif id or event.get("subagentRunId"):
            branch = self._owner(kind, id, event)
        else:
            branch = self._branch_being_continued(kind)
        self._check_owner(id, branch, event)
        chunked = self._chunked.get(branch)
        if chunked and chunked.kind == kind and id in ("", chunked.id):
            item = chunked
            self._check_repeated_fields(item, event)
        elif item:
            self._violations.broke(f"{event['type']} names {id!r}, which does not come in chunks")
        else:
            if kind == "call" and not event.get("toolCallName"):
                self._violations.broke(f"the first chunk of the call {id!r} names no tool")
            yield from self.close_chunk(branch, origin)
            item = self._start(kind, id, branch, event)
            self._chunked[branch] = item
        item.metadata |= mapping(event.get("metadata"))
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
        """For an item that is not open. One that comes again may have no tag."""
        message_id = string(event.get("parentMessageId")) if kind == "call" else id
        if message_id in self._owners.of_message:
            return self._owners.of_message[message_id]
        waiting = self._calls.waiting(id, string(event.get("toolCallName")))
        if waiting and not event.get("subagentRunId"):
            return waiting.branch
        return self._owners.tagged(event)

    def _start(self, kind: Kind, id: str, branch: Branch, event: JsonObject) -> _OpenItem:
        if not id:
            raise ValueError("it has no id")
        item = _OpenItem(kind, id, branch, message_id=id)
        if kind == "call":
            self._describe_call(item, event)
        elif kind == "reasoning":
            item.role = "reasoning"
        else:
            item.name = string(event.get("name"))
            if event.get("role") in _OTHER_ROLES:
                item.role = event["role"]
        self._open[kind, id] = item
        self._open_parts[item.message_id] += 1
        if item.earlier is None:
            self._begin_message(item)
        return item

    def _describe_call(self, item: _OpenItem, event: JsonObject) -> None:
        item.name = string(event.get("toolCallName"))
        item.parent_id = string(event.get("parentMessageId"))
        waiting = self._calls.waiting(item.id, item.name)
        if waiting and waiting.branch == item.branch:
            item.earlier = waiting
        # One message cannot hold two calls with one id.
        namesake = self._calls.get(item.id)
        is_parent_taken = namesake is not None and namesake.message_id == item.parent_id
        if item.parent_id and not is_parent_taken:
            item.message_id = item.parent_id
        else:
            item.message_id = self._owners.unused_id(item.id)

    def _begin_message(self, item: _OpenItem) -> None:
        self._owners.of_message.setdefault(item.message_id, item.branch)
        self._memory.begin(item.message_fields())
        if item.role == "assistant" and not item.branch:
            self._calls.parent_spoke()

    def _add(self, item: _OpenItem, delta: str, origin: ev.Origin) -> Events:
        is_first = not item.pieces
        item.pieces.append(delta)
        of_owner = on_branch(origin, item.branch)
        if item.kind == "reasoning":
            yield ev.Delta(**of_owner, message_id=item.id, thinking=delta)
        elif item.kind == "text" and item.role == "assistant":
            of_owner["author"] = item.name or None
            yield ev.Delta(**of_owner, message_id=item.id, text=delta)
        elif item.kind == "call" and is_first and item.earlier is None:
            yield ev.Delta(**of_owner, message_id=item.message_id)  # Its message has begun.

    def _forget(self, item: _OpenItem) -> None:
        del self._open[item.kind, item.id]
        self._open_parts[item.message_id] -= 1
        if not self._open_parts[item.message_id]:
            del self._open_parts[item.message_id]
        if self._chunked.get(item.branch) is item:
            del self._chunked[item.branch]

    def _end(self, item: _OpenItem, origin: ev.Origin) -> Events:
        self._forget(item)
        of_owner = on_branch(origin, item.branch)
        if item.kind == "call":
            yield from self._end_call(item, of_owner)
            return
        text = self._memory.extend(item.message_fields() | item.extras(), "".join(item.pieces))
        if item.role in _OTHER_ROLES:
            role: Literal["user", "system"] = "user" if item.role == "user" else "system"
            message = Message(item.id, role, author=item.name or None, text=text)
            yield ev.MessageDone(**of_owner, message=message)
        else:
            yield from self._end_part(item, (), of_owner)

    def _end_call(self, item: _OpenItem, origin: ev.Origin) -> Events:
        arguments = "".join(item.pieces)
        earlier = item.earlier
        if earlier and earlier.is_reopened_by(item.parent_id):
            item.message_id = earlier.message_id
            arguments = (earlier.arguments or "") + arguments
        elif earlier:
            if earlier.is_resent_by(ToolCall.parse(item.id, item.name, arguments), item.parent_id):
                return
            self._begin_message(item)
            yield ev.Delta(**origin, message_id=item.message_id)
        call = ToolCall.parse(item.id, item.name, arguments)
        self._calls.add(KnownCall(call, item.branch, item.message_id, arguments))
        function = {"name": item.name, "arguments": arguments}
        raw = {"id": item.id, "type": "function", "function": function} | item.extras()
        self._memory.put_call(item.message_fields(), raw)
        yield from self._end_part(item, (call,), origin)

    def _end_part(self, item: _OpenItem, calls: tuple[ToolCall, ...], origin: ev.Origin) -> Events:
        cutoff = cutoff_in(item.metadata)
        yield ev.DeltasEnded(**origin, message_id=item.message_id, tool_calls=calls, cutoff=cutoff)
        if item.message_id in self._open_parts:
            yield ev.Delta(**origin, message_id=item.message_id)  # More of it is to come.
