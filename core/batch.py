"""Gathers events, and merges each reply's deltas until anything else happens."""

from dataclasses import dataclass, replace

from agent_cockpit.core.branch import Branch
from agent_cockpit.core.events import Delta, Event


@dataclass(slots=True)
class _Reply:
    """The deltas of one reply, which are stored as one in the place of the first."""

    first: Delta
    texts: list[str]
    thoughts: list[str]

    def merged(self) -> Delta:
        if len(self.texts) == 1:
            return self.first
        return replace(self.first, text="".join(self.texts), thinking="".join(self.thoughts))


class Batch:
    """A batch is the events since it was last taken, with fewer deltas and the same text."""

    def __init__(self) -> None:
        self._entries: list[Event | _Reply] = []
        self._open: dict[tuple[Branch, str], _Reply] = {}
        """By branch and message id, as two children may give their replies the same id."""
        self._latest: dict[str, _Reply] = {}
        """By message id alone. It spares most tokens the hashing of their whole branch."""

    def add(self, event: Event) -> None:
        if type(event) is not Delta:
            self._close_replies()
            self._entries.append(event)
            return
        reply = self._latest.get(event.message_id)
        if reply is None or reply.first.branch is not event.branch:
            reply = self._reply_of(event)
        reply.texts.append(event.text)
        if event.thinking:
            reply.thoughts.append(event.thinking)

    def take(self) -> list[Event]:
        entries = self._entries
        self._entries = []
        self._close_replies()
        return [entry.merged() if isinstance(entry, _Reply) else entry for entry in entries]

    def _reply_of(self, delta: Delta) -> _Reply:
        key = (delta.branch, delta.message_id)
        reply = self._open.get(key)
        if reply is None:
            reply = _Reply(delta, [], [])
            self._open[key] = reply
            self._latest[delta.message_id] = reply
            self._entries.append(reply)
        return reply

    def _close_replies(self) -> None:
        self._open.clear()
        self._latest.clear()
