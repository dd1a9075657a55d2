"""The questions that wait for the user."""

from collections.abc import Container
from dataclasses import dataclass

from agent_cockpit.core.events import Answered, Asked
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.children import Children
from agent_cockpit.core.view.facts import Facts
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Call, Level, Notice


@dataclass(frozen=True, slots=True)
class OpenQuestion:
    """An OpenQuestion waits for the user. One with no `kind` cannot be answered from here."""

    id: str
    stream: Stream
    asker: str | None
    text: str
    kind: str | None
    args: dict[str, Json] | None
    call: Call | None
    description: str = ""
    decisions: tuple[str, ...] | None = None
    """Those that are allowed, if the source says."""
    tool: str | None = None
    """The tool that an answer may allow for the rest of the run."""

    @property
    def child(self) -> Child | None:
        return self.stream if isinstance(self.stream, Child) else None


@dataclass(frozen=True, slots=True)
class _Mark:
    """Where a question was first asked, and the notice that stands for it there."""

    question: OpenQuestion
    notice: Notice


class Questions:
    """Questions keeps those that are open, and shows who and what waits for each."""

    def __init__(self, children: Children, changes: Changes, facts: Facts) -> None:
        self.pending: dict[str, OpenQuestion] = {}
        self._children = children
        self._changes = changes
        self._facts = facts
        self._marks: dict[str, _Mark] = {}
        """Of unanswered questions. One that is asked again after a pause keeps its place."""

    def ask(self, stream: Stream, event: Asked) -> None:
        # Each ancestor may repeat a question on its way up, so the first to ask is the asker.
        if event.question_id in self.pending:
            return
        question = OpenQuestion(
            id=event.question_id,
            stream=stream,
            asker=event.author,
            text=event.question,
            kind=event.kind,
            args=event.args,
            call=_call_asked_about(stream, event),
            description=event.description,
            decisions=event.decisions,
            tool=event.tool,
        )
        self.pending[question.id] = question
        if question.call:
            question.call.was_approved = False
        stream.note = question.text
        if question.id not in self._marks:
            notice = Notice("", "warning", is_question=True)
            stream.transcript.items.append(notice)
            self._marks[question.id] = _Mark(question, notice)
        self._reword(question.id, f"Waiting for an answer: {question.text}", "warning")
        self._set_waiting(question, True)

    def answer(self, event: Answered) -> None:
        id = event.question_id
        if id in self.pending:
            self._close(self.pending[id])
        if id in self._marks:
            question = self._marks[id].question
            if question.call:
                question.call.was_approved = event.is_approval
                self._facts.message_changed(question.stream, question.call.entry)
            self._reword(id, f"{question.text} — {event.answer}", "note")
            del self._marks[id]

    def drop(self, *, keep_answerable: bool) -> None:
        for question in list(self.pending.values()):
            is_answerable = question.kind is not None
            if not (keep_answerable and is_answerable):
                self._close(question)

    def drop_those_of(self, deleted: Container[Stream]) -> None:
        for question in list(self.pending.values()):
            if question.stream in deleted:
                del self.pending[question.id]

    def _close(self, question: OpenQuestion) -> None:
        del self.pending[question.id]
        self._reword(question.id, f"Asked: {question.text}", "note")
        self._set_waiting(question, False)

    def _reword(self, id: str, text: str, level: Level) -> None:
        mark = self._marks[id]
        mark.notice.text = text
        mark.notice.level = level
        self._changes.items[mark.notice] = mark.question.stream

    def _set_waiting(self, question: OpenQuestion, waiting: bool) -> None:
        if question.call:
            question.call.waiting = waiting
            question.call.was_asked = True
            self._changes.items[question.call.entry] = question.stream
            self._facts.message_changed(question.stream, question.call.entry)
        child = question.child
        if child is None:
            return
        if waiting:
            child.open_questions += 1
        else:
            child.open_questions -= 1
            child.note = ""
        if child.status == "running":
            self._children.wake(child)


def _call_asked_about(stream: Stream, event: Asked) -> Call | None:
    """By its id or, as some approvals give none, by its arguments."""
    transcript = stream.transcript
    if event.call_id:
        return transcript.find_call(event.call_id)
    for call in transcript.open_calls:
        if not call.waiting and call.request.args == event.args:
            return call
    return None
