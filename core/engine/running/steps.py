"""The part of the local Host that records steps, and answers them again on resuming."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Mapping
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass, field, replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch
from agent_cockpit.core.driver import Answer
from agent_cockpit.core.engine.agents.once import outcome_of
from agent_cockpit.core.engine.host import (
    Action,
    Dispatch,
    Effect,
    Question,
    RetainedAgents,
    Sent,
    short_id,
)
from agent_cockpit.core.engine.registry import Registry
from agent_cockpit.core.engine.running.replay import hashes_of
from agent_cockpit.core.engine.running.run import INBOX, Run
from agent_cockpit.core.engine.step_ids import StepId
from agent_cockpit.core.engine.tools.mcp import McpConnections
from agent_cockpit.core.errors import AgentError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Message, Usage
from agent_cockpit.core.models.base import Listener, Model, ModelReply, ModelRequest
from agent_cockpit.core.store.codec import as_stored
from agent_cockpit.core.store.journal import StepKind, StepRecord
from agent_cockpit.core.tasks import spawn


@dataclass(eq=False, kw_only=True)
class LocalSteps:
    current: Run
    name: str
    path: StepId
    branch: Branch
    failures: frozenset[str] = frozenset()
    """The failed steps that have led up to here."""
    _failures_before_calls: frozenset[str] | None = None
    _slots: int = 0
    _emitted: Counter[tuple[str | None, type]] = field(default_factory=Counter)

    @property
    def built_on(self) -> frozenset[str]:
        """The failures that work begun now may depend on: not those of calls made with it."""
        before = self._failures_before_calls
        return self.failures if before is None else before

    def origin(self, step: str | None = None, attempt: int = 0) -> ev.Origin:
        runtime = self.current.runtime
        return {
            "branch": self.branch,
            "author": self.name,
            "time": runtime.clock(),
            "seq": runtime.next_seq(),
            "step": step or self.path,
            "attempt": attempt,
        }

    def emit(self, event: ev.Event) -> None:
        self.current.publish(self.marked(event))

    def marked(self, event: ev.Event) -> ev.Event:
        if isinstance(event, ev.MessageDone):
            return replace(event, mark=event.message.id)
        key = event.step, type(event)
        self._emitted[key] += 1
        mark = short_id(f"{event.step} {type(event).__name__} {self._emitted[key]}")
        return replace(event, mark=mark)

    def broadcast(self, event: ev.Event) -> None:
        self.current.publish(event)

    def stream(self, step: str, attempt: int, message_id: str, text: str, thinking: str) -> None:
        runtime = self.current.runtime
        # To call the class would first pack these into a dictionary, for every token.
        delta = ev.Delta.__new__(ev.Delta)
        ev.Delta.__init__(
            delta,
            branch=self.branch,
            author=self.name,
            time=runtime.clock(),
            seq=runtime.next_seq(),
            step=step,
            attempt=attempt,
            message_id=message_id,
            text=text,
            thinking=thinking,
        )
        runtime.publish_delta(delta)

    def next_slot(self) -> str:
        self._slots += 1
        return str(self._slots)

    def next_step(self) -> StepId:
        return self.path.step(self.next_slot())

    def is_recorded(self, id: str) -> bool:
        return id in self.current.ledger.records

    async def step(
        self, id: str, input: Mapping[str, Json], action: Action, *, note: bool = False
    ) -> Json:
        record, built_on = self.current.ledger.visit(id, input), self.built_on
        self.current.check_progress()
        if record is None:
            async with self._working():
                # After a crash the journal must show what led to this step.
                await self.current.runtime.writer.flush()
                kind: StepKind = "note" if note else "done"
                try:
                    result = await action()
                except AgentError as error:
                    kind, result = "failed", str(error)
                record = await self._record(id, kind, input, result, built_on)
        if record.kind == "failed":
            self.failures |= {id}
            raise AgentError(record.result)
        return record.result

    async def begin(self, id: str, effect: Effect) -> bool:
        dispatch = self._dispatch_of(effect)
        episode = dispatch and dispatch.episode
        if begun := self.current.ledger.records.get(id):
            return episode is not None and begun.result == episode
        await self.flag(id, episode)
        return True

    def reply(self, step: str, request: ModelRequest, listener: Listener) -> Awaitable[ModelReply]:
        if dispatch := self.current.runtime.dispatch:
            return dispatch.reply(self, step, request, listener)
        # In a task of its own, or each token would wake every agent above this one in turn.
        return spawn(self.model().reply(request, listener))

    async def carry_out(self, id: str, effect: Effect, call: Action) -> Json:
        if dispatch := self._dispatch_of(effect):
            return await dispatch.carry_out(self, id, effect)
        return await outcome_of(effect, call, self.current.runtime.team.limits)

    def _dispatch_of(self, effect: Effect) -> Dispatch | None:
        return None if effect.kind == "closure" else self.current.runtime.dispatch

    async def flag(self, id: str, value: Json) -> None:
        async with self._working():
            await self._record(id, "flag", {}, value, self.built_on)

    async def ask(self, id: str, question: Question) -> Answer:
        input = {"question": question.text, "arguments": question.args}
        return Answer(**await self.step(id, input, lambda: self._wait_for_user(id, question)))

    async def receive(self, step: str, *, always: bool = False) -> list[str]:
        async def collect() -> Json:
            mine = [mail for mail in self.current.mail if mail.branch == self.branch]
            self.current.mail = [mail for mail in self.current.mail if mail not in mine]
            return [(mail.message_id, mail.sender or "user", mail.text) for mail in mine]

        # Most steps have no mail and so no note: a recorded step without one had none.
        is_new = not self.is_recorded(step)
        if not (always or self.is_recorded(step + INBOX) or (is_new and self.has_mail())):
            return []
        received = await self.step(step + INBOX, {}, collect, note=True)
        for id, sender, text in received:
            self.emit(
                ev.MessageDone(**self.origin(step), message=Message(id, "user", sender, text))
            )
        return [text for _, _, text in received]

    def registry(self) -> Registry:
        return self.current.runtime.registry

    def mailboxes(self) -> RetainedAgents:
        return self.current.mailboxes

    def has_mail(self) -> bool:
        return any(mail.branch == self.branch for mail in self.current.mail)

    def model(self) -> Model:
        return self.current.runtime.models[self.name]

    @asynccontextmanager
    async def model_slot(self) -> AsyncIterator[None]:
        slots = self.current.runtime.model_slots
        if slots.locked():
            note = "all model slots are in use"
            self.broadcast(ev.Progress(**self.origin(), note=note, queued=True))
        async with slots:
            yield

    def mcp(self) -> McpConnections:
        return self.current.runtime.mcp

    def earlier_attempts(self, step: str) -> int:
        return self.current.attempts[step]

    def previous_request(self) -> Sent:
        return self.current.runtime.requests.get((self.branch, self.name), Sent())

    async def spent(self) -> Usage:
        return self.current.spent

    async def admit_child(self) -> bool:
        if self.current.delegates >= self.current.runtime.team.limits.children:
            return False
        self.current.delegates += 1
        return True

    @asynccontextmanager
    async def _working(self) -> AsyncIterator[None]:
        await self.current.caught_up.wait()
        self.current.work(1)
        try:
            yield
        finally:
            self.current.work(-1)

    async def _record(
        self,
        id: str,
        kind: StepKind,
        input: Mapping[str, Json],
        result: Json,
        built_on: frozenset[str],
    ) -> StepRecord:
        record = StepRecord(id, kind, hashes_of(input), as_stored(result), sorted(built_on))
        await self.current.runtime.writer.record(record)
        return record

    async def _wait_for_user(self, step: str, question: Question) -> Json:
        run, id = self.current, short_id(step)[:8]
        answer = run.answers.pop(id, None)
        if answer is None:
            waiting: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
            run.questions[id] = waiting
            self.broadcast(
                ev.Asked(
                    **self.origin(step),
                    question_id=id,
                    question=question.text,
                    kind=question.kind,
                    args=question.args,
                    call_id=question.call_id,
                )
            )
            run.work(-1)
            try:
                answer = await waiting
            finally:
                run.work(1)
                run.questions.pop(id, None)
                # When the whole run halts, the question stays open for `resume`.
                if answer is None and not run.halting:
                    self._answered(step, id, "withdrawn")
        self._answered(step, id, _in_words(answer, question))
        return asdict(answer)

    def _answered(self, step: str, id: str, words: str) -> None:
        self.broadcast(ev.Answered(**self.origin(step), question_id=id, answer=words))


def _in_words(answer: Answer, question: Question) -> str:
    if not answer.approve:
        return f"denied: {answer.text}" if answer.text else "denied"
    if question.kind == "question":
        return "answered"
    return "approved" if answer.args is None else question.on_edit
