"""Matches the messages of a request with those that the transcripts hold."""

from dataclasses import replace

from agent_cockpit.core.messages import Handback, Message, ToolCall
from agent_cockpit.core.view.facts import OwnedMessage
from agent_cockpit.core.view.requests import Request, Sent
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.transcript import Entry

Got = Entry | Handback | Message
"""An entry if a transcript holds it just as it was sent. A Message if none does."""
AS_SENT = "~sent"
"""Ends the id of a message that was sent otherwise than its transcript holds it."""
_Likeness = tuple[str, str, str | None, tuple[str, ...]]


class Said:
    """Said finds, for any number of requests, what each of their messages is in the view."""

    def __init__(self, view: RunView) -> None:
        self.by_id: dict[str, OwnedMessage] = {}
        """Of a message that several streams hold, the first."""
        self._published = view.requests.published
        self._by_likeness: dict[_Likeness, Entry] = {}
        for stream in view.streams():
            for id, entry in stream.transcript.by_id.items():
                self.by_id.setdefault(id, OwnedMessage(stream, entry))
                self._by_likeness.setdefault(_likeness_of_entry(entry), entry)

    def find(self, sent: Sent, request: Request) -> Got | None:
        """None for an id whose message is on no record."""
        if isinstance(sent, str):
            known = self.by_id.get(sent)
            if known is None:
                return self._published.get(sent)
            return _as_heard(known.entry, request)
        known = self.by_id.get(sent.id)
        if known and _is_same(sent, known.entry):
            return known.entry
        if known:  # It was trimmed or rewritten on its way, so its id would mislead.
            return replace(sent, id=sent.id + AS_SENT)
        twin = self._by_likeness.get(_likeness_of(sent))
        if twin and _is_same(sent, twin):
            return twin
        return sent

    def got_by(self, request: Request) -> list[Got]:
        found = (self.find(sent, request) for sent in request.sent())
        return [each for each in found if each is not None]


def calls_of(message: Entry | Message) -> list[ToolCall]:
    if isinstance(message, Message):
        return list(message.tool_calls)
    return [call.request for call in message.calls]


def _as_heard(entry: Entry, request: Request) -> Got:
    """In Cockpit's own teams, an agent is told what another said, but not what it called."""
    author = entry.author
    if not entry.calls or not request.is_exact or author in (None, request.call.author):
        return entry
    said = Handback(entry.id, author or "", str(entry.text))
    return Message(entry.id, "user", author, said.attributed())


def _likeness_of(message: Message) -> _Likeness:
    call_ids = tuple(call.id for call in message.tool_calls)
    return message.role, message.text, message.tool_call_id, call_ids


def _likeness_of_entry(entry: Entry) -> _Likeness:
    call_ids = tuple(call.request.id for call in entry.calls)
    return entry.role, str(entry.text), entry.tool_call_id, call_ids


def _is_same(message: Message, entry: Entry) -> bool:
    if message.role != entry.role or message.text != str(entry.text):
        return False
    return calls_of(message) == calls_of(entry)
