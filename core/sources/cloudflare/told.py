"""Keeps a thread from saying anything twice, though its server repeats itself on every socket."""

from agent_cockpit.core import events as ev
from agent_cockpit.core.messages import Message

NAMELESS = "reply-"
"""Begins the id of a reply whose stream did not say under which id it is stored."""


class Told:
    """This knows what the thread's events have said so far, in this process or an earlier one."""

    def __init__(self) -> None:
        self.asked: set[str] = set()
        self._open_questions: set[str] = set()
        self.is_unfinished = False
        """Whether the last run paused, or was left before its end."""
        self.was_left = False
        self.of_parent: dict[str, None] = {}
        """The ids of the parent's messages, whole or not."""
        self._whole: dict[str, Message] = {}
        self._streamed: set[str] = set()
        self._closed: set[str] = set()
        """What the parent streamed in turns that failed or were cancelled. It stays as it is."""
        self._marks: set[str] = set()
        self._nameless: dict[str, Message] = {}
        self._streamed_as: dict[str, str] = {}

    def note(self, event: ev.Event) -> None:
        if isinstance(event, ev.Delta):
            if not event.branch:
                self.of_parent[event.message_id] = None
                self._streamed.add(event.message_id)
            return
        if event.mark:
            self._marks.add(event.mark)
        if isinstance(event, ev.MessageDone):
            self._note_message(event, event.message)
        elif isinstance(event, ev.Recapped):
            for message in event.messages:
                self._note_message(event, message)
        elif isinstance(event, ev.Asked):
            self.asked.add(event.question_id)
            self._open_questions.add(event.question_id)
        elif isinstance(event, ev.Answered):
            self._open_questions.discard(event.question_id)
        elif isinstance(event, ev.RunEnded):
            self.was_left = event.mark is None
            self.is_unfinished = self.was_left or event.outcome == "interrupted"
            if not self.was_left and event.outcome in ("error", "aborted"):
                self._closed |= self._streamed
            if not self.was_left:
                self._streamed.clear()

    def is_news(self, event: ev.Event) -> bool:
        if isinstance(event, ev.Delta):
            return event.message_id not in self._whole and event.message_id not in self._closed
        if isinstance(event, ev.MessageDone):
            if event.message.id in self._closed:
                return False
            known = self._whole.get(event.message.id)
            return known is None or _says_more(event.message, known)
        if isinstance(event, ev.Answered):
            return event.question_id in self._open_questions
        return event.mark not in self._marks

    def id_of_stored(self, reply: Message) -> str:
        """The id that a stored reply goes by: its own, unless it was streamed without one."""
        if reply.id not in self._streamed_as and reply.id not in self.of_parent:
            for id, streamed in self._nameless.items():
                if streamed.text == reply.text and streamed.tool_calls == reply.tool_calls:
                    self._streamed_as[reply.id] = id
                    del self._nameless[id]
                    break
        return self._streamed_as.get(reply.id, reply.id)

    def _note_message(self, event: ev.Event, message: Message) -> None:
        self._whole[message.id] = message
        if event.branch:
            return
        self.of_parent[message.id] = None
        if message.role == "assistant" and message.id.startswith(NAMELESS):
            self._nameless[message.id] = message


def _says_more(message: Message, known: Message) -> bool:
    return (
        len(message.text) > len(known.text)
        or len(message.thinking) > len(known.thinking)
        or len(message.tool_calls) > len(known.tool_calls)
        or (message.cutoff is not None and known.cutoff is None)
    )
