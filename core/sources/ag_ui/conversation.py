"""The parent's messages, which an AG-UI client must send again with every run."""

import json
from dataclasses import replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.classifier import classify
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Message


class Conversation:
    def __init__(self) -> None:
        self._messages: dict[str, Message] = {}
        self._streaming: dict[str, list[str]] = {}

    def apply(self, event: ev.Event) -> None:
        if classify(event) is not None:
            return
        if isinstance(event, ev.Delta):
            self._streaming.setdefault(event.message_id, []).append(event.text)
        elif isinstance(event, ev.DeltasEnded):
            id = event.message_id
            known = self._messages.get(id, Message(id, "assistant"))
            calls = {call.id: call for call in (*known.tool_calls, *event.tool_calls)}
            text = known.text + "".join(self._streaming.pop(id, ()))
            self._messages[id] = replace(known, text=text, tool_calls=tuple(calls.values()))
        elif isinstance(event, ev.MessageDone):
            self._streaming.pop(event.message.id, None)
            self._messages[event.message.id] = event.message
        elif isinstance(event, ev.Recapped):
            self._messages |= {message.id: message for message in event.messages}

    def as_json(self) -> list[Json]:
        """A result that came under two ids is sent once."""
        once = {(m.role, m.tool_call_id or m.id): m for m in self._messages.values()}
        return [_as_json(m) for m in once.values() if m.text or m.tool_calls or m.role == "tool"]


def _as_json(message: Message) -> Json:
    fields: dict[str, Json] = {"id": message.id, "role": message.role, "content": message.text}
    if message.role == "tool":
        fields["toolCallId"] = message.tool_call_id or ""
    if message.tool_calls:
        fields["toolCalls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.args)},
            }
            for call in message.tool_calls
        ]
    return fields
