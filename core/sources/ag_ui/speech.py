"""AG-UI's text, reasoning and tool events, their chunk forms, and message snapshots."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Message, Role, ToolCall
from agent_cockpit.core.sources.ag_ui.owners import Owners
from agent_cockpit.core.sources.decoding.loose_json import mapping, mappings, string

Events = Iterator[ev.Event]
Kind = Literal["TEXT_MESSAGE", "REASONING_MESSAGE", "TOOL_CALL"]
KINDS: dict[str, Kind] = {
    "TEXT_MESSAGE": "TEXT_MESSAGE",
    "REASONING_MESSAGE": "REASONING_MESSAGE",
    "THINKING_TEXT_MESSAGE": "REASONING_MESSAGE",
    "TOOL_CALL": "TOOL_CALL",
}
_ROLES: dict[str, Role] = {
    "user": "user",
    "assistant": "assistant",
    "reasoning": "assistant",
    "tool": "tool",
}


@dataclass(slots=True)
class _Open:
    """A message or call between its start and its end."""

    kind: Kind
    id: str
    branch: Branch
    message_id: str
    role: str = "assistant"
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    is_repeat: bool = False


class Speech:
    def __init__(self, owners: Owners) -> None:
        self.shown_in: dict[str, str] = {}
        """By call id, the message that holds the call."""
        self.calls: dict[str, ToolCall] = {}
        self._owners = owners
        self._open: dict[tuple[Kind, str], _Open] = {}
        self._chunks: dict[Branch, _Open] = {}
        self._unnamed = 0

    def read(self, kind: Kind, phase: str, event: dict[str, Json], origin: ev.Origin) -> Events:
        id = string(event.get("toolCallId" if kind == "TOOL_CALL" else "messageId"))
        if phase == "CHUNK":
            yield from self._chunk(kind, id, event, origin)
            return
        if not id and kind == "REASONING_MESSAGE":  # Before 1.0, thoughts had no ids.
            self._unnamed += phase == "START"
            id = f"thought-{self._unnamed}"
        part = self._open.get((kind, id))
        if part is None and phase == "END":
            return
        branch = part.branch if part else self._owner(kind, id, event)
        if event.get("subagentRunId") and self._owners.tagged(event) != branch:
            yield ev.Warned(warning=f"The server gave {id!r} two owners. It stays with the first.")
        yield from self.close_chunk(branch, origin)
        if part is None:
            part = self._start(kind, id, event)
        if phase == "END":
            yield from self._end(part, origin)
        else:
            yield from self._add(part, string(event.get("delta")), origin)

    def close_chunk(self, branch: Branch, origin: ev.Origin) -> Events:
        if part := self._chunks.pop(branch, None):
            yield from self._end(part, origin)

    def close_chunks(self, origin: ev.Origin) -> Events:
        for branch in list(self._chunks):
            yield from self.close_chunk(branch, origin)

    def abandon(self, branch: Branch | None = None) -> None:
        """Forget what this child, or anyone, left open."""
        self._open = {k: p for k, p in self._open.items() if branch not in (None, p.branch)}
        self._chunks = {b: p for b, p in self._chunks.items() if branch not in (None, b)}

    def result(self, event: dict[str, Json], origin: ev.Origin) -> Events:
        call_id = string(event.get("toolCallId"))
        branch = self._owners.of_call.get(call_id, self._owners.tagged(event))
        yield from self.close_chunk(branch, origin)
        id = string(event.get("messageId")) or f"result-{call_id}"
        # Some servers give a result the id of the message that made the call.
        id = f"result-{call_id}" if id == self.shown_in.get(call_id) else id
        if message := read_message(event | {"id": id, "role": "tool"}):
            self._owners.of_message[id] = branch
            yield ev.MessageDone(**origin | ev.Origin(branch=branch), message=message)

    def snapshot(self, listed: Json, origin: ev.Origin) -> Events:
        """It adds and corrects. What it leaves out, such as a child's history, is kept."""
        yield from self.close_chunks(origin)
        under_way = {part.message_id for part in self._open.values()}
        by_owner: defaultdict[Branch, list[Message]] = defaultdict(list)
        for raw in mappings(listed):
            message = read_message(raw)
            if message is None or not message.id or message.id in under_way:
                continue
            tagged = self._owners.of_call.get(message.tool_call_id or "", self._owners.tagged(raw))
            branch = self._owners.of_message.setdefault(message.id, tagged)
            calls = tuple(
                call
                for call in message.tool_calls
                if self.shown_in.setdefault(call.id, message.id) == message.id
            )
            self._owners.of_call |= dict.fromkeys((call.id for call in calls), branch)
            if calls or message.text or not message.tool_calls:
                by_owner[branch].append(replace(message, tool_calls=calls))
        for branch, messages in by_owner.items():
            yield ev.Recapped(**origin | ev.Origin(branch=branch), messages=tuple(messages))

    def _chunk(self, kind: Kind, id: str, event: dict[str, Json], origin: ev.Origin) -> Events:
        if id or event.get("subagentRunId"):
            branch = self._owner(kind, id, event)
        else:
            alike = [branch for branch, part in self._chunks.items() if part.kind == kind]
            if ROOT not in alike and len(alike) != 1:
                raise ValueError("its chunk has no id, and could continue several or none")
            branch = ROOT if ROOT in alike else alike[0]
        part = self._chunks.get(branch)
        if part is None or part.kind != kind or id not in ("", part.id):
            yield from self.close_chunk(branch, origin)
            part = self._chunks[branch] = self._start(kind, id, event)
        yield from self._add(part, string(event.get("delta")), origin)

    def _owner(self, kind: Kind, id: str, event: dict[str, Json]) -> Branch:
        """A continuation may have no tag, so the owner is remembered by id."""
        owners = self._owners
        known = (owners.of_call if kind == "TOOL_CALL" else owners.of_message).get(id)
        if known is None and not event.get("subagentRunId"):
            known = owners.of_message.get(string(event.get("parentMessageId")))
        return owners.tagged(event) if known is None else known

    def _start(self, kind: Kind, id: str, event: dict[str, Json]) -> _Open:
        if not id:
            raise ValueError("it has no id")
        branch = self._owner(kind, id, event)
        part = self._open[kind, id] = _Open(kind, id, branch, id)
        if kind == "TOOL_CALL":
            # A resumed run sends its calls again.
            part.name, part.is_repeat = string(event.get("toolCallName")), id in self.shown_in
            part.message_id = string(event.get("parentMessageId")) or id
            self._owners.of_call[id] = branch
        elif kind == "TEXT_MESSAGE":
            part.role, part.name = (
                string(event.get("role")) or "assistant",
                string(event.get("name")),
            )
        self._owners.of_message.setdefault(part.message_id, branch)
        return part

    def _add(self, part: _Open, delta: str, origin: ev.Origin) -> Events:
        owned = origin | ev.Origin(branch=part.branch)
        if part.kind == "TOOL_CALL" or part.role != "assistant":
            if not (part.pieces or part.is_repeat) and part.role == "assistant":
                yield ev.Delta(**owned, message_id=part.message_id)
            part.pieces.append(delta)
        elif part.kind == "TEXT_MESSAGE":
            owned["author"] = part.name or None
            yield ev.Delta(**owned, message_id=part.id, text=delta)
        else:
            yield ev.Delta(**owned, message_id=part.id, thinking=delta)

    def _end(self, part: _Open, origin: ev.Origin) -> Events:
        self._open.pop((part.kind, part.id), None)
        owned, text = origin | ev.Origin(branch=part.branch), "".join(part.pieces)
        if part.role == "user":
            yield ev.MessageDone(**owned, message=Message(part.id, "user", text=text))
        elif part.role == "assistant" and not part.is_repeat:
            calls = (ToolCall.parse(part.id, part.name, text),) if part.kind == "TOOL_CALL" else ()
            for call in calls:
                self.shown_in[call.id], self.calls[call.id] = part.message_id, call
            yield ev.DeltasEnded(**owned, message_id=part.message_id, tool_calls=calls)
            if any(other.message_id == part.message_id for other in self._open.values()):
                yield ev.Delta(**owned, message_id=part.message_id)


def read_message(raw: dict[str, Json]) -> Message | None:
    """None for system prompts and activity."""
    role = _ROLES.get(string(raw.get("role")))
    if role is None:
        return None
    content = raw.get("content")
    if parts := mappings(content):
        content = "".join(string(p.get("text")) or f"[{string(p.get('type'))}]" for p in parts)
    text, is_thought = as_text(content or ""), raw["role"] == "reasoning"
    calls = [
        (string(c.get("id")), mapping(c.get("function"))) for c in mappings(raw.get("toolCalls"))
    ]
    return Message(
        id=string(raw.get("id")),
        role=role,
        author=string(raw.get("name")) or None,
        text="" if is_thought else text,
        thinking=text if is_thought else "",
        tool_calls=tuple(
            ToolCall.parse(id, string(function.get("name")), as_text(function.get("arguments", "")))
            for id, function in calls
        ),
        tool_call_id=string(raw.get("toolCallId")) or None,
        failed=bool(raw.get("error")),
    )
