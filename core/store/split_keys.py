"""Hides a key in a streaming reply, even when no single delta holds all of it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from agent_cockpit.core.branch import Branch, is_within
from agent_cockpit.core.events import (
    ChildEnded,
    Delta,
    Event,
    Progress,
    RunEnded,
    Spent,
    Steered,
    Warned,
)
from agent_cockpit.core.text.secrets import (
    KEY_START,
    Occurrence,
    Secrets,
    known_secrets,
    with_markers,
)

_ASIDES = (Progress, Spent, Steered, Warned)
"""Events that say nothing of whether a reply has ended."""


class MaskedText(str):
    """A delta's text with markers in it. It knows what they stand for, so it can be sealed."""

    original: str
    occurrences: list[Occurrence]


def _masked(text: str, occurrences: list[Occurrence]) -> str:
    if not occurrences:
        return text
    masked = MaskedText(with_markers(text, occurrences))
    masked.original = text
    masked.occurrences = occurrences
    return masked


@dataclass(slots=True)
class _Channel:
    """The text of one reply, or its thinking."""

    passed: str = ""
    """The end of what has been passed on, in case a key began there."""
    waiting: str = ""

    def unfinished(self, secrets: Secrets) -> int:
        """How many of the waiting characters may be the start of a key."""
        length = secrets.unfinished_key(self.passed + self.waiting)
        return min(length, len(self.waiting))

    def take(self, secrets: Secrets, leaving: int = 0) -> str:
        """The waiting text with its secrets hidden, apart from its last few characters."""
        text = self.passed + self.waiting
        start = len(self.passed)
        end = len(text) - leaving
        occurrences = []
        for found in secrets.find(text):
            if found.end > end:
                end = min(end, max(found.start, start))
            elif found.end > start:
                first = max(found.start - start, 0)
                begun = text[found.start : start]
                occurrences.append(Occurrence(first, found.end - start, found.marker, begun))
        remembered = max(secrets.unfinished_key(text[:end]), KEY_START - 1)
        self.passed = text[:end][-remembered:]
        self.waiting = text[end:]
        return _masked(text[start:end], occurrences)


@dataclass(slots=True)
class _Reply:
    text: _Channel = field(default_factory=_Channel)
    thinking: _Channel = field(default_factory=_Channel)
    held: Delta | None = None
    """The delta that will carry what is waiting, if no other follows."""


class SplitKeys:
    """Passes events on, but holds back a delta that ends as a key starts until the next is seen.

    It hides the secrets in deltas only. No text is lost, and no sequence number is used twice.
    """

    def __init__(self, sink: Callable[[Event], None]) -> None:
        self._sink = sink
        self._secrets = known_secrets()
        self._replies: dict[Branch, dict[str, _Reply]] = {}
        self._holding: dict[int, _Reply] = {}
        """The replies that hold a delta, by their identity."""

    def add(self, event: Event) -> None:
        if type(event) is Delta:
            self.add_delta(event)
            return
        self.add_other(event, known_secrets())

    def add_other(self, event: Event, secrets: Secrets) -> None:
        """Any event but a delta, with the secrets that are known now."""
        self._secrets = secrets
        if not isinstance(event, _ASIDES):
            if self._holding:
                self.release(event.branch)
            self._forget_ended(event)
        self._sink(event)

    def add_delta(self, delta: Delta) -> None:
        secrets = self._secrets
        if not secrets.spellings:
            self._sink(delta)
            return
        if delta.raw and secrets.may_be_in(delta.raw):
            delta = replace(delta, raw=secrets.hide(delta.raw))
        reply = self._reply_of(delta)
        text = reply.text.passed + delta.text
        thinking = reply.thinking.passed + delta.thinking
        if reply.held or secrets.may_start_in(text) or secrets.may_start_in(thinking):
            self._inspect(reply, delta)
            return
        reply.text.passed = text[1 - KEY_START :]
        reply.thinking.passed = thinking[1 - KEY_START :]
        self._sink(delta)

    def release(self, top: Branch) -> None:
        """Pass on what is held on and below a branch, whose replies may have ended."""
        for reply in list(self._holding.values()):
            if reply.held and is_within(reply.held.branch, top):
                self._pass_on(reply, reply.held)

    def _reply_of(self, delta: Delta) -> _Reply:
        try:
            return self._replies[delta.branch][delta.message_id]
        except KeyError:
            reply = _Reply()
            self._replies.setdefault(delta.branch, {})[delta.message_id] = reply
            return reply

    def _inspect(self, reply: _Reply, delta: Delta) -> None:
        reply.text.waiting += delta.text
        reply.thinking.waiting += delta.thinking
        unfinished_text = reply.text.unfinished(self._secrets)
        unfinished_thinking = reply.thinking.unfinished(self._secrets)
        if not (unfinished_text or unfinished_thinking):
            self._pass_on(reply, delta)
            return
        if reply.held:
            # The delta that was held carries what has proved safe, so that little ever waits.
            self._pass_on(reply, reply.held, unfinished_text, unfinished_thinking)
        reply.held = delta
        self._holding[id(reply)] = reply

    def _pass_on(
        self, reply: _Reply, carrier: Delta, leaving_text: int = 0, leaving_thinking: int = 0
    ) -> None:
        reply.held = None
        self._holding.pop(id(reply), None)
        text = reply.text.take(self._secrets, leaving_text)
        thinking = reply.thinking.take(self._secrets, leaving_thinking)
        if (text, thinking) == (carrier.text, carrier.thinking):
            self._sink(carrier)
        elif text or thinking:
            self._sink(replace(carrier, text=text, thinking=thinking))

    def _forget_ended(self, event: Event) -> None:
        if isinstance(event, RunEnded) and not event.branch:
            self._replies.clear()
        elif isinstance(event, ChildEnded):
            self._replies.pop(event.branch, None)
