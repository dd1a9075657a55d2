"""The parent's messages, which an AG-UI client must send again with every run."""

from dataclasses import replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.classifier import classify
from agent_cockpit.core.messages import Message
from agent_cockpit.core.sources.ag_ui.messages import write_message
from agent_cockpit.core.sources.decoding.loose_json import JsonObject


class Conversation:
    """This folds a thread's events into the history that goes back to its server."""

    def __init__(self) -> None:
        self._messages: dict[str, Message] = {}
        self._pieces: dict[str, list[str]] = {}
        """The text of each reply under way, by its id."""

    def apply(self, event: ev.Event) -> None:
        if classify(event) is not None:
            return
        if isinstance(event, ev.Delta):
            self._pieces.setdefault(event.message_id, []).append(event.text)
        elif isinstance(event, ev.DeltasEnded):
            self._extend_reply(event)
        elif isinstance(event, ev.MessageDone):
            self._pieces.pop(event.message.id, None)
            self._messages[event.message.id] = event.message
        elif isinstance(event, ev.Recapped):
            for message in event.messages:
                self._messages[message.id] = message

    def as_json(self) -> list[JsonObject]:
        # A result that came under two ids is sent once.
        distinct: dict[tuple[str, str], Message] = {}
        for message in self._messages.values():
            distinct[message.role, message.tool_call_id or message.id] = message
        return [write_message(message) for message in distinct.values() if _is_sent(message)]

    def _extend_reply(self, event: ev.DeltasEnded) -> None:
        """A reply ends several times: after its text, and after each of its calls."""
        id = event.message_id
        reply = self._messages.get(id, Message(id, "assistant"))
        text = reply.text + "".join(self._pieces.pop(id, []))
        calls = {call.id: call for call in reply.tool_calls + event.tool_calls}
        self._messages[id] = replace(reply, text=text, tool_calls=tuple(calls.values()))


def _is_sent(message: Message) -> bool:
    """Thoughts alone are not."""
    return bool(message.text or message.tool_calls) or message.role == "tool"
