"""Reads one of the two threads of a comparison without its ids."""

from collections import defaultdict
from collections.abc import Iterable

from agent_cockpit.core.analysis.diff.retold import is_lost_in_retelling, visits_retold
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Message, ToolCall
from agent_cockpit.core.view.requests import Request, Sent
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Entry

_SHORTEST_ID = 8
"""A shorter one, such as `1`, may well be data too."""


class ComparedThread:
    """A ComparedThread looks up what a view's ids stand for, and takes them out of values."""

    def __init__(self, view: RunView, *, other: RunView) -> None:
        self.view = view
        self._retold = visits_retold(view, other)
        self._originals = {twin: visit for visit, twin in visits_retold(other, view).items()}
        self._entries: dict[str, Entry] = {}
        self._ids: set[str] = set()
        self._lines: dict[str, str] = {}
        """By message id. Every child of a map may be sent the same long message."""
        for stream in view.streams():
            self._entries.update(stream.transcript.by_id)
            self._ids.update(stream.transcript.by_id, stream.transcript.calls)
        self._requests: defaultdict[Stream, list[Request]] = defaultdict(list)
        for request in view.requests.all:
            if request.charge and request.charge.visit in self._retold:
                continue
            # A call that was made again is the same call.
            if view.requests.by_reply.get(request.reply_id, request) is request:
                self._requests[request.stream].append(request)

    def requests_of(self, stream: Stream) -> list[Request]:
        return self._requests.get(stream, [])

    def is_unknown_to_other(self, entry: Entry) -> bool:
        twin = self._retold.get(entry.visit) if entry.visit else None
        return twin is not None and is_lost_in_retelling(entry, twin)

    def brief_of(self, child: Child) -> str:
        """A retold child was given what the original was."""
        if child.brief or not child.visits:
            return child.brief
        original = self._originals.get(child.visits[0])
        if original and isinstance(original.stream, Child):
            return original.stream.brief
        return ""

    def summary_of(self, child: Child) -> Json:
        return {"brief": self.brief_of(child), "status": child.exact_status, "result": child.answer}

    def messages_of(self, sent: Iterable[Sent]) -> list[str]:
        """Each as a line that starts with its role."""
        return [self._message_as_text(each) for each in sent]

    def without_ids(self, value: Json) -> Json:
        if isinstance(value, str):
            is_id = len(value) >= _SHORTEST_ID and value in self._ids
            return "(an id)" if is_id else value
        if isinstance(value, list | tuple):
            return [self.without_ids(item) for item in value]
        if isinstance(value, dict):
            return {key: self.without_ids(item) for key, item in value.items()}
        return value

    def _message_as_text(self, sent: Sent) -> str:
        if isinstance(sent, Message):
            return self._line(sent.role, sent.text, sent.tool_calls)
        if sent not in self._lines:
            self._lines[sent] = self._recorded_line(sent)
        return self._lines[sent]

    def _recorded_line(self, message_id: str) -> str:
        handback = self.view.requests.published.get(message_id)
        if handback:
            return self._line(handback.author, handback.text, ())
        entry = self._entries.get(message_id)
        if entry is None:
            return "(a message that is not on record)"
        return self._line(entry.role, str(entry.text), [call.request for call in entry.calls])

    def _line(self, role: str, text: str, calls: Iterable[ToolCall]) -> str:
        parts = [f"{role}:", text] if text else [f"{role}:"]
        for call in calls:
            args = self.without_ids(dict(sorted(call.args.items())))
            parts.append(f"{call.name} {as_text(args)}")
        return " ".join(parts)
