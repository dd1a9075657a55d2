"""Keeps track of the messages in view, to tell what a snapshot adds, changes and removes."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field, replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.messages import Message, Removal, ToolCall
from agent_cockpit.core.sources.decoding.decoder import Events

SERVER = "server"
"""The author of a message in the user's role that the user did not write, if it names none."""
_LANGCHAIN_SUMMARY = "Here is a summary of the conversation"


@dataclass(slots=True)
class _Pieces:
    text: list[str] = field(default_factory=list)
    thinking: list[str] = field(default_factory=list)


class Shown:
    """This folds the events of one branch into the messages that stand there."""

    def __init__(self) -> None:
        self.messages: dict[str, Message] = {}
        self._unended: defaultdict[str, _Pieces] = defaultdict(_Pieces)
        self._recapped: set[str] = set()
        """The ids of those that a snapshot has given."""
        self._of_this_run: set[str] = set()
        """The ids of those that were sent or have streamed in this run."""
        self._shown_as: dict[str, str] = {}
        """By a snapshot's id for a message, the other id under which it streamed."""

    def apply(self, event: ev.Event) -> None:
        if isinstance(event, ev.Delta):
            pieces = self._unended[event.message_id]
            pieces.text.append(event.text)
            pieces.thinking.append(event.thinking)
        elif isinstance(event, ev.DeltasEnded):
            self._extend_reply(event)
        elif isinstance(event, ev.MessageDone):
            self._put(event.message)
            self._of_this_run.add(event.message.id)
        elif isinstance(event, ev.Recapped):
            for message in event.messages:
                self._put(message)
                self._recapped.add(message.id)
        elif isinstance(event, ev.MessagesRemoved):
            for id in event.message_ids:
                self.messages.pop(id, None)
                self._unended.pop(id, None)
        elif isinstance(event, ev.RunStarted):
            self._of_this_run.clear()

    def as_shown(self, listed: list[Message]) -> list[Message]:
        """A snapshot's messages, with the ids and the calls that they have in view.

        A server may stream a message under one id and keep it under another. It may also stream
        a call apart from the message that it keeps the call in.
        """
        for likeness in (_by_content, _by_call_answered):
            self._find_twins(self._renamed(listed), likeness)
        return self._with_calls_apart(self._renamed(listed))

    def additions(self, listed: list[Message], origin: ev.Origin) -> Events:
        """Only what is new, so that the journal grows with the thread and not with its square."""
        news = []
        follows_a_new_one = False
        for message in self._with_authors(listed):
            held = self.messages.get(message.id)
            is_unchanged = held == message and message.id in self._recapped
            # The view puts a new message in before the next one that it knows.
            if follows_a_new_one or not is_unchanged:
                news.append(message)
            follows_a_new_one = held is None
        if news:
            yield ev.Recapped(**origin, messages=tuple(news))

    def removals(self, listed: list[Message], spared: Collection[str], origin: ev.Origin) -> Events:
        """Reasoning stays, unless the snapshot holds some."""
        lists_reasoning = any(is_reasoning(message) for message in listed)
        removed = []
        for message in self._missing_from(listed):
            if message.id not in spared and (lists_reasoning or not is_reasoning(message)):
                removed.append(message.id)
        if removed:
            yield ev.MessagesRemoved(**origin, message_ids=tuple(removed), why=self._why(listed))
        kept = {message.id for message in listed}
        dead = [id for id in self._unended if id not in kept and id not in spared]
        if dead:
            yield ev.MessagesRemoved(**origin, message_ids=tuple(dead), why="dead attempt")

    def _put(self, message: Message) -> None:
        self.messages[message.id] = message
        self._unended.pop(message.id, None)

    def _extend_reply(self, event: ev.DeltasEnded) -> None:
        """A reply ends several times: after its text, and after each of its calls."""
        id = event.message_id
        reply = self.messages.get(id, Message(id, "assistant"))
        pieces = self._unended.pop(id, _Pieces())
        calls = {call.id: call for call in reply.tool_calls + event.tool_calls}
        self.messages[id] = replace(
            reply,
            text=reply.text + "".join(pieces.text),
            thinking=reply.thinking + "".join(pieces.thinking),
            tool_calls=tuple(calls.values()),
        )
        self._of_this_run.add(id)

    def _missing_from(self, listed: list[Message]) -> list[Message]:
        ids = {message.id for message in listed}
        return [message for id, message in self.messages.items() if id not in ids]

    def _renamed(self, listed: list[Message]) -> list[Message]:
        ids = {message.id for message in listed}
        renamed = []
        for message in listed:
            other_id = self._shown_as.get(message.id)
            if other_id is None or other_id in ids:
                renamed.append(message)
            else:
                renamed.append(replace(message, id=other_id))
        return renamed

    def _find_twins(self, listed: list[Message], likeness: Callable[[Message], Hashable]) -> None:
        missing: defaultdict[Hashable, deque[str]] = defaultdict(deque)
        for message in self._missing_from(listed):
            missing[likeness(message)].append(message.id)
        for message in listed:
            if message.id not in self.messages and missing[likeness(message)]:
                self._shown_as[message.id] = missing[likeness(message)].popleft()

    def _with_calls_apart(self, listed: list[Message]) -> list[Message]:
        """A call that streamed as a message of its own stays in that message."""
        apart: defaultdict[Hashable, deque[Message]] = defaultdict(deque)
        for message in self._missing_from(listed):
            if len(message.tool_calls) == 1 and not message.text:
                apart[_of_call(message.tool_calls[0])].append(message)
        if not apart:
            return listed
        messages = []
        for message in listed:
            held = self.messages.get(message.id)
            own_calls = []
            holders = []
            for call in message.tool_calls:
                is_held_here = held is not None and call in held.tool_calls
                if apart[_of_call(call)] and not is_held_here:
                    holders.append(apart[_of_call(call)].popleft())
                else:
                    own_calls.append(call)
            if message.text or own_calls or not holders:
                messages.append(replace(message, tool_calls=tuple(own_calls)))
            messages += holders
        return messages

    def _with_authors(self, listed: list[Message]) -> list[Message]:
        """The user cannot have written what follows this run's start, or replaces the past."""
        last_known = -1
        if any(message.role == "user" for message in self._missing_from(listed)):
            known = [index for index, each in enumerate(listed) if each.id in self.messages]
            last_known = max(known, default=-1)
        messages = []
        is_within_run = False
        for index, message in enumerate(listed):
            held = self.messages.get(message.id)
            is_summary = _is_summary(message)
            author = message.author
            if message.role == "user" and not author:
                if held:
                    author = held.author
                elif is_within_run or is_summary or index < last_known:
                    author = SERVER
            messages.append(replace(message, author=author, is_summary=is_summary))
            is_within_run = is_within_run or message.id in self._of_this_run
        return messages

    def _why(self, listed: list[Message]) -> Removal:
        for message in listed:
            if _is_summary(message) and message.id not in self.messages:
                return "summarized"
        return "removed"


def is_reasoning(message: Message) -> bool:
    return bool(message.thinking) and not message.text and not message.tool_calls


def _is_summary(message: Message) -> bool:
    return message.role == "user" and message.text.startswith(_LANGCHAIN_SUMMARY)


def _by_content(message: Message) -> Hashable:
    calls = tuple(_of_call(call) for call in message.tool_calls)
    return (message.role, message.text, message.thinking, message.tool_call_id, calls)


def _by_call_answered(message: Message) -> Hashable:
    """A result may be written otherwise in a snapshot. Any other message is like itself alone."""
    return (message.role, message.tool_call_id or message.id)


def _of_call(call: ToolCall) -> Hashable:
    return (call.id, call.name, as_text(call.args))
