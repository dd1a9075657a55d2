"""Turns a run's stored events into the public ones."""

from collections.abc import Iterator
from copy import deepcopy

from agent_cockpit.api.events import (
    ChildEvent,
    QuestionEvent,
    RetractEvent,
    StreamEvent,
    TextEvent,
    ToolCallEvent,
    ToolResultEvent,
)
from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import key_of
from agent_cockpit.core.classifier import classify
from agent_cockpit.core.messages import Message
from agent_cockpit.core.view.run_view import RunView


class Translator:
    """A Translator is given each event after the view, and says what a program hears of it."""

    def __init__(self, view: RunView) -> None:
        self._view = view
        self._streaming: set[str] = set()
        """The ids of the replies that have been told of in part."""

    def translate(self, event: ev.Event) -> Iterator[StreamEvent]:
        branch = classify(event)
        child = None if branch is None else key_of(branch)
        match event:
            case ev.Delta(message_id=id, text=text) if text and self._is_shown(id, child):
                self._streaming.add(id)
                yield TextEvent(child=child, agent=event.author, message_id=id, text=str(text))
            case ev.MessageDone(message=message) if self._is_shown(message.id, child):
                yield from self._whole_message(message, child)
            case ev.MessageRetracted(message_id=id) | ev.ModelEnded(message_id=id, error=str()):
                if id in self._streaming:
                    self._streaming.remove(id)
                    yield RetractEvent(child=child, message_id=id)
            case ev.ChildStarted() if branch:
                yield ChildEvent(child=child, name=branch[-1].name, status="running")
            case ev.ChildEnded() if branch:
                yield ChildEvent(child=child, name=branch[-1].name, status=event.ending)
            case ev.Asked():
                yield QuestionEvent(
                    child=child,
                    id=event.question_id,
                    question=event.question,
                    is_approval=event.kind == "approval",
                    args=deepcopy(event.args),
                )

    def _is_shown(self, message_id: str, child: str | None) -> bool:
        """What a hidden agent says stays out of the stream, as it does out of the transcript."""
        if child is not None:
            return True
        entry = self._view.parent.transcript.by_id.get(message_id)
        return entry is not None and not entry.hidden

    def _whole_message(self, message: Message, child: str | None) -> Iterator[StreamEvent]:
        if message.role == "tool":
            yield ToolResultEvent(
                child=child,
                call_id=message.tool_call_id,
                result=message.text,
                failed=message.failed,
            )
        if message.role != "assistant":
            return
        agent = message.author
        if message.text and message.id not in self._streaming:
            yield TextEvent(child=child, agent=agent, message_id=message.id, text=message.text)
        self._streaming.discard(message.id)
        for call in message.tool_calls:
            args = deepcopy(call.args)
            yield ToolCallEvent(
                child=child, agent=agent, call_id=call.id, name=call.name, args=args
            )
