"""The questions that wait for the user."""

from collections.abc import Container, Mapping
from dataclasses import dataclass

from agent_cockpit.core.driver import Answer
from agent_cockpit.core.errors import InputError, suggest
from agent_cockpit.core.events import Answered, Asked
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.children import Children
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Call, Notice


@dataclass(frozen=True, slots=True)
class OpenQuestion:
    id: str
    stream: Stream
    asker: str | None
    text: str
    kind: str | None
    args: dict[str, Json] | None
    call: Call | None

    @property
    def child(self) -> Child | None:
        return self.stream if isinstance(self.stream, Child) else None


class Questions:
    def __init__(self, children: Children, changes: Changes) -> None:
        self.pending: dict[str, OpenQuestion] = {}
        self._children, self._changes = children, changes
        self._notices: dict[str, tuple[OpenQuestion, Notice]] = {}
        """Of unanswered questions. One that is asked again after a pause keeps its place."""

    def ask(self, stream: Stream, event: Asked) -> None:
        # Each ancestor may repeat a question on its way up, so the first to ask is the asker.
        if (id := event.question_id) in self.pending:
            return
        call = stream.transcript.calls.get(event.call_id or "")
        question = OpenQuestion(
            id, stream, event.author, event.question, event.kind, event.args, call
        )
        self.pending[id], stream.note = question, question.text
        if id not in self._notices:
            notice = Notice("", "warning", is_question=True)
            stream.transcript.items.append(notice)
            self._notices[id], self._changes.items[notice] = (question, notice), stream
        self._set_waiting(question, True)

    def answer(self, event: Answered) -> None:
        if question := self.pending.pop(event.question_id, None):
            self._set_waiting(question, False)
        if asked := self._notices.pop(event.question_id, None):
            question, notice = asked
            notice.text, notice.level = f"{question.text} — {event.answer}", "note"
            self._changes.items[notice] = question.stream

    def drop(self, *, keep_answerable: bool) -> None:
        for question in list(self.pending.values()):
            if not (keep_answerable and question.kind):
                self._set_waiting(self.pending.pop(question.id), False)

    def drop_those_of(self, streams: Container[Stream]) -> None:
        for id in [id for id, question in self.pending.items() if question.stream in streams]:
            del self.pending[id]

    def _set_waiting(self, question: OpenQuestion, waiting: bool) -> None:
        if asked := self._notices.get(question.id):
            notice = asked[1]
            notice.text = f"{'Waiting for an answer' if waiting else 'Asked'}: {question.text}"
            notice.level = "warning" if waiting else "note"
            self._changes.items[notice] = asked[0].stream
        if question.call:
            question.call.waiting = waiting
            self._changes.items[question.call.entry] = question.stream
        if child := question.child:
            child.open_questions += 1 if waiting else -1
            if not waiting:
                child.note = ""
            if child.status == "running":
                self._children.wake(child)


def check_answers(pending: Mapping[str, OpenQuestion], answers: Mapping[str, Answer]) -> None:
    for id, answer in answers.items():
        if id not in pending:
            hint = suggest(id, pending) or "None is open, so resume without an answer."
            raise InputError(f"No open question has the id {id!r}. {hint}")
        if pending[id].kind == "question" and answer.approve and not answer.text:
            raise InputError(f"{id} is a question, and needs words: --answer {id}=TEXT")
        if pending[id].kind == "approval" and answer.approve and answer.text:
            raise InputError(f"{id} is an approval. Use --approve {id} or --deny {id}.")
