"""Rebuilds the history and the state of a thread whose journal has no notes of them.

The first release stored only what it showed, so media and encrypted values are gone.
"""

import json

from agent_cockpit.core import events as ev
from agent_cockpit.core.classifier import classify
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Message, ToolCall
from agent_cockpit.core.sources.ag_ui.shown import Shown, is_reasoning
from agent_cockpit.core.sources.decoding.loose_json import JsonObject
from agent_cockpit.core.store.sealing import Unrestored, require_restored


class UnnotedThread:
    """This folds the parent's events into the history that goes back to the server."""

    def __init__(self) -> None:
        self.state: Json = {}
        self._shown = Shown()
        self._marked_pieces: dict[str, Unrestored] = {}
        """By the id of a reply, a piece of it in which the journal could not put a secret back."""

    def apply(self, event: ev.Event) -> None:
        if classify(event) is not None:
            return
        self._shown.apply(event)
        if isinstance(event, ev.Delta):
            for piece in (event.text, event.thinking):
                if isinstance(piece, Unrestored):  # Once it is joined to others, nothing tells.
                    self._marked_pieces[event.message_id] = piece
        elif isinstance(event, ev.Recapped) and event.values is not None:
            self.state = event.values
        elif isinstance(event, ev.Recapped) and event.messages:
            self._keep_only(event.messages)

    def history(self) -> list[JsonObject]:
        """Raises InputError rather than give a marker in place of what the server once had."""
        messages = list(self._shown.messages.values())
        require_restored([messages, self.state])
        require_restored([self._marked_pieces.get(message.id) for message in messages])
        return [_write_message(message) for message in messages if _says_something(message)]

    def _keep_only(self, listed: tuple[Message, ...]) -> None:
        """That release stored each snapshot whole, but for calls that had streamed apart."""
        ids = {message.id for message in listed}
        listed_calls = {call.id for message in listed for call in message.tool_calls}
        answered = {message.tool_call_id for message in listed} - listed_calls
        spares_reasoning = not any(is_reasoning(message) for message in listed)
        by_call: dict[str, Message] = {}
        before: dict[str, list[Message]] = {}
        thoughts: list[Message] = []
        for message in self._shown.messages.values():
            calls = {call.id: message for call in message.tool_calls if call.id in answered}
            if message.id in ids or calls:
                by_call |= calls
                before[message.id] = thoughts
                thoughts = []
            elif spares_reasoning and is_reasoning(message):
                thoughts.append(message)
        kept = []
        for message in listed:
            if holder := by_call.get(message.tool_call_id or ""):
                kept += [*before.get(holder.id, []), holder]
            kept += [*before.get(message.id, []), message]
            self._marked_pieces.pop(message.id, None)
        self._shown.messages = {message.id: message for message in kept + thoughts}


def _says_something(message: Message) -> bool:
    return bool(message.text or message.thinking or message.tool_calls) or message.role == "tool"


def _write_message(message: Message) -> JsonObject:
    if is_reasoning(message):
        return {"id": message.id, "role": "reasoning", "content": message.thinking}
    fields: JsonObject = {"id": message.id, "role": message.role, "content": message.text}
    if message.role == "tool":
        fields["toolCallId"] = message.tool_call_id or ""
    if message.failed:
        fields["error"] = message.text or "error"
    if message.tool_calls:
        fields["toolCalls"] = [_write_call(call) for call in message.tool_calls]
    return fields


def _write_call(call: ToolCall) -> JsonObject:
    function = {"name": call.name, "arguments": call.malformed or json.dumps(call.args)}
    return {"id": call.id, "type": "function", "function": function}
