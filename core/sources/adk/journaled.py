"""Which of a session's events the journal has already."""

from agent_cockpit.core import events as ev
from agent_cockpit.core.messages import Message
from agent_cockpit.core.sources.adk.event import AdkEvent
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, string


class JournaledEvents:
    """This knows events by their marks. A message that Cockpit sent has an id of its own."""

    def __init__(self) -> None:
        self._marks: set[str] = set()
        self._sent_before: dict[str, Message] = {}
        """By mark, the user's message that came right before that event."""
        self._sent_last: Message | None = None
        """The user's message after the last mark, if there is one."""

    def recall(self, event: ev.Event) -> None:
        if event.mark:
            self._marks.add(event.mark)
            if self._sent_last:
                self._sent_before[event.mark] = self._sent_last
            self._sent_last = None
        elif isinstance(event, ev.MessageDone) and _is_from_user(event.message):
            self._sent_last = event.message

    def has(self, event: JsonObject) -> bool:
        return string(event.get("id")) in self._marks

    def count_in(self, stored: list[JsonObject]) -> int:
        known = len(stored)
        while known and not self.has(stored[known - 1]):
            known -= 1
        if known < len(stored) and _is_copy(stored[known], self._sent_last):
            known += 1
        return known

    def with_own_ids(self, known: list[JsonObject]) -> list[JsonObject]:
        """The same events, with the user's messages under the ids that the journal has."""
        renamed = []
        sent = self._sent_last
        for event in reversed(known):
            sent = self._sent_before.get(string(event.get("id")), sent)
            if sent and _is_copy(event, sent):
                renamed.append(event | {"id": sent.id})
                sent = None
            else:
                renamed.append(event)
        renamed.reverse()
        return renamed


def _is_from_user(message: Message) -> bool:
    return message.role == "user" and message.author == "user"


def _is_copy(stored: JsonObject, sent: Message | None) -> bool:
    event = AdkEvent(stored)
    return sent is not None and event.author == "user" and event.text == sent.text
