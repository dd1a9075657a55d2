"""What passes between a run and its user: open questions, and messages not yet delivered."""

import asyncio
from collections.abc import Iterable, Mapping

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT, Branch, is_within
from agent_cockpit.core.driver import Answer
from agent_cockpit.core.engine.host import Question
from agent_cockpit.core.engine.running.activity import Activity
from agent_cockpit.core.engine.running.emitter import Emitter
from agent_cockpit.core.engine.running.outlet import Outlet
from agent_cockpit.core.engine.running.phases import Phases
from agent_cockpit.core.engine.running.replay import Replay
from agent_cockpit.core.engine.step_ids import StepId, short_id
from agent_cockpit.core.errors import InputError


class Questions:
    """Questions holds what a run's agents have asked the user, until it is answered."""

    def __init__(
        self,
        answers: Mapping[str, Answer],
        earlier: Iterable[ev.Event],
        phases: Phases,
        activity: Activity,
        allowed: Iterable[str] = (),
    ) -> None:
        self._allowed = set(allowed)
        """The tools that run without asking."""
        self._tool_of: dict[str, str | None] = {}
        """By the id of each open question."""
        self._answers = dict(answers)
        """For questions that the resumed run has yet to come back to."""
        self._left_open = _left_open(earlier)
        self._open: dict[str, asyncio.Future[Answer]] = {}
        self._asked = asyncio.Event()
        self._phases = phases
        self._activity = activity

    @property
    def any_open(self) -> bool:
        return bool(self._open)

    async def until_any_open(self) -> None:
        while not self._open:
            self._asked.clear()
            await self._asked.wait()

    async def ask(self, asker: Emitter, step: StepId, question: Question) -> Answer:
        id = short_id(step)[:8]
        answer = self._answers.pop(id, None)
        if answer is None and question.tool in self._allowed:
            answer = Answer()
            if id not in self._left_open:
                return answer
        if answer is None:
            answer = await self._wait_for_answer(asker, step, id, question)
        words = _in_words(answer, question)
        asker.broadcast(ev.Answered(**asker.origin(step), question_id=id, answer=words))
        return answer

    def allow(self, tool: str) -> None:
        """Approve the calls of this tool that wait, and all later ones."""
        self._allowed.add(tool)
        for id in list(self._open):
            if self._tool_of[id] == tool and not self._open[id].done():
                self.answer(id, Answer())

    def answer(self, question_id: str, answer: Answer) -> None:
        waiting = self._open.pop(question_id, None)
        if waiting and not waiting.done():
            waiting.set_result(answer)
        elif question_id in self._left_open:
            self._answers[question_id] = answer
        else:
            raise InputError(f"The question {question_id!r} is no longer open.")
        self._left_open.discard(question_id)
        self._activity.note_progress()

    async def _wait_for_answer(
        self, asker: Emitter, step: StepId, id: str, question: Question
    ) -> Answer:
        waiting: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._open[id] = waiting
        self._tool_of[id] = question.tool
        self._asked.set()
        asked = ev.Asked(
            **asker.origin(step),
            question_id=id,
            question=question.text,
            kind=question.kind,
            args=question.args,
            call_id=question.call_id,
            description=question.preview() if question.preview else "",
            tool=question.tool,
        )
        asker.broadcast(asked)
        try:
            with self._activity.waiting():
                return await waiting
        except asyncio.CancelledError:
            # When the whole run halts, the question stays open for `resume`.
            if self._phases.is_going:
                withdrawn = ev.Answered(**asker.origin(step), question_id=id, answer="withdrawn")
                asker.broadcast(withdrawn)
            raise
        finally:
            self._open.pop(id, None)
            del self._tool_of[id]


class Mail:
    """Mail holds what the user has said, or an agent has posted, until a step takes it."""

    def __init__(self, earlier: Iterable[ev.Event], replay: Replay, outlet: Outlet) -> None:
        delivered = _delivered(replay)
        sent = [event for event in earlier if isinstance(event, ev.Steered)]
        self._waiting = [message for message in sent if message.message_id not in delivered]
        self._outlet = outlet

    def send(self, message: ev.Steered) -> None:
        self._waiting.append(message)
        self._outlet.publish(message)

    def waits_for(self, branch: Branch) -> bool:
        return any(message.branch == branch for message in self._waiting)

    def take(self, branch: Branch) -> list[tuple[str, str, str]]:
        """Each message's id, sender and text, which is how an inbox note stores them."""
        taken = [message for message in self._waiting if message.branch == branch]
        self._waiting = [message for message in self._waiting if message.branch != branch]
        return [(each.message_id, each.sender or "user", each.text) for each in taken]

    def erase(self, top: Branch) -> None:
        self._waiting = [each for each in self._waiting if not is_within(each.branch, top)]

    def from_user_to_root(self) -> list[ev.Steered]:
        return [each for each in self._waiting if each.branch == ROOT and each.sender is None]


def _left_open(events: Iterable[ev.Event]) -> set[str]:
    ids = set()
    for event in events:
        if isinstance(event, ev.Asked):
            ids.add(event.question_id)
        elif isinstance(event, ev.Answered):
            ids.discard(event.question_id)
    return ids


def _delivered(replay: Replay) -> set[str]:
    ids = set()
    for id, record in replay.records.items():
        if id.is_inbox:
            for message_id, _sender, _text in record.result:
                ids.add(message_id)
    return ids


def _in_words(answer: Answer, question: Question) -> str:
    if not answer.approve:
        return f"denied: {answer.text}" if answer.text else "denied"
    if question.kind == "question":
        return "answered"
    if answer.args is None and answer.always and question.tool:
        return "allowed for the rest of the run"
    if answer.args is None:
        return "approved"
    return question.on_edit
