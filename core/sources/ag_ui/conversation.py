"""The parent's messages, which an AG-UI client must send again with every run."""

from dataclasses import replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.classifier import classify
from agent_cockpit.core.messages import Message
from agent_cockpit.core.sources.ag_ui.messages import write_message
from agent_cockpit.core.sources.decoding.loose_json import JsonObject
from agent_cockpit.core.store.sealing import Unrestored, require_restored


class Conversation:
    """This folds a thread's events into the history that goes back to its server."""

    def __init__(self) -> None:
        self._messages: dict[str, Message] = {}
        self._pieces: dict[str, list[str]] = {}
        """The text of each reply under way, by its id."""
        self._marked_pieces: dict[str, Unrestored] = {}
        """By the id of a reply, a piece of it in which the journal could not put a secret back."""

    def apply(self, event: ev.Event) -> None:
        if classify(event) is not None:
            return
        if isinstance(event, ev.Delta):
            self._pieces.setdefault(event.message_id, []).append(event.text)
            if isinstance(event.text, Unrestored):  # Once it is joined to others, nothing tells.
                self._marked_pieces[event.message_id] = event.text
        elif isinstance(event, ev.DeltasEnded):
            self._extend_reply(event)
        elif isinstance(event, ev.MessageDone):
            self._pieces.pop(event.message.id, None)
            self._put_whole(event.message)
        elif isinstance(event, ev.Recapped):
            for message in event.messages:
                self._put_whole(message)

    def as_json(self) -> list[JsonObject]:
        """Raises InputError rather than give a marker in place of what the server once had."""
        # A result that came under two ids is sent once.
        distinct: dict[tuple[str, str], Message] = {}
        for message in self._messages.values():
            distinct[message.role, message.tool_call_id or message.id] = message
        messages = [message for message in distinct.values() if _is_sent(message)]
        for message in messages:
            require_restored([message.text, message.tool_calls])
            require_restored(self._marked_pieces.get(message.id))
        return [write_message(message) for message in messages]

    def _put_whole(self, message: Message) -> None:
        self._messages[message.id] = message
        self._marked_pieces.pop(message.id, None)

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
