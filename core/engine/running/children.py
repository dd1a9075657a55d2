"""Starts an agent's children, and sees each one through the user's stops and retries."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Protocol

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch
from agent_cockpit.core.engine.host import ChildSpec
from agent_cockpit.core.engine.limits import too_deep, too_many
from agent_cockpit.core.engine.results import Result
from agent_cockpit.core.engine.running.emitter import Emitter
from agent_cockpit.core.engine.running.orders import Handle, Siblings
from agent_cockpit.core.engine.running.phases import Phase
from agent_cockpit.core.engine.running.run import Run
from agent_cockpit.core.engine.running.steps import Setbacks, Steps
from agent_cockpit.core.engine.step_ids import Order, StepId
from agent_cockpit.core.formats.json import Json

_STOPPED = "The user stopped it."


class Attempt(Protocol):
    """One attempt at running a child: its host, as the parent sees it."""

    emitter: Emitter
    steps: Steps
    depth: int

    @property
    def writes(self) -> dict[str, Json]: ...

    def announce(self, sender: str, spec: ChildSpec | None = None) -> None: ...

    def start(self) -> asyncio.Task[Result]: ...

    def result_of(self, task: asyncio.Task[Result]) -> Result: ...

    def failure(self, why: str, author: str | None = None) -> Result: ...

    def block(self, reason: str) -> None: ...


@dataclass(frozen=True, slots=True)
class EndedChild:
    result: Result
    setbacks: Setbacks


class Children:
    """Children runs the children that one agent starts together, until all have ended."""

    def __init__(
        self, run: Run, parent: str, start: Branch, prepare: Callable[[ChildSpec, int], Attempt]
    ) -> None:
        """`prepare` makes the host of a child that has been retried so many times."""
        self._run = run
        self._parent = parent
        self._start = start
        self._prepare = prepare

    async def run(self, specs: Sequence[ChildSpec]) -> list[EndedChild]:
        siblings = Siblings(len(specs))
        return await self._run.activity.run_all(self._supervise(spec, siblings) for spec in specs)

    async def _supervise(self, spec: ChildSpec, siblings: Siblings) -> EndedChild:
        with self._run.orders.taking(self._start + spec.segments, siblings) as handle:
            for retries in count():
                attempt = self._prepare(spec, retries)
                inherited = attempt.steps.setbacks
                outcome = await self._outcome_of(attempt, spec, handle, is_first=retries == 0)
                if outcome == "stop":
                    outcome = await self._stop(attempt, inherited)
                if isinstance(outcome, Result) and not await handle.is_retried():
                    return EndedChild(outcome, attempt.steps.setbacks)
                await self._discard(attempt, "retry", inherited)
        raise AssertionError("count() never ends")

    async def _refusal(self, attempt: Attempt) -> str | None:
        """The limit that keeps this child from starting. If there is none, it is counted."""
        budget = self._run.budget
        limits = self._run.limits
        name = attempt.emitter.name
        path = attempt.emitter.path
        if not budget.started_earlier(path):
            if attempt.depth > limits.depth:
                return too_deep(limits, name)
            # Those that started before the run was resumed are counted first.
            await self._run.outlet.until_open()
            if budget.children >= limits.children:
                return too_many(limits, name)
        budget.count_child(path)
        return None

    async def _outcome_of(
        self, attempt: Attempt, spec: ChildSpec, handle: Handle, *, is_first: bool
    ) -> Result | Order:
        """The attempt's result, or the order that cut it short."""
        emitter = attempt.emitter
        if spec.dynamic and is_first:
            refusal = await self._refusal(attempt)
            if refusal:
                attempt.block(refusal)
                return attempt.failure(refusal)
        recorded = self._recorded_order(attempt)
        if recorded:
            return recorded
        attempt.announce(self._parent, spec)
        task = attempt.start()
        try:
            order = await handle.see_out(task)
            if order:
                return order
            result = attempt.result_of(task)
        except BaseException:
            if self._run.phases.current is not Phase.PAUSING:
                emitter.child_cancelled()
            raise
        ending: ev.Ending = "failed" if result.failed else "complete"
        emitter.child_ended(ending, result.text(emitter.first_branch[-1].name))
        return replace(result, writes=attempt.writes)

    async def _stop(self, attempt: Attempt, inherited: Setbacks) -> Result:
        await self._discard(attempt, "stop", inherited)
        attempt.emitter.child_ended("cancelled", _STOPPED)
        result = attempt.failure(_STOPPED, attempt.emitter.first_branch[-1].name)
        self._run.orders.stopped.add(result.handbacks[0].id)
        return result

    async def _discard(self, attempt: Attempt, order: Order, inherited: Setbacks) -> None:
        """Throw away the attempt's work, and with it whatever went wrong there."""
        emitter = attempt.emitter
        attempt.steps.setbacks = inherited
        if self._recorded_order(attempt) != order:
            await attempt.steps.flag(emitter.path.order(), order)
        origin = emitter.origin(emitter.path.discarded(order))
        emitter.emit_on(emitter.first_branch, ev.ChildDiscarded(**origin, retried=order == "retry"))
        for branch, ids in _messages_under(emitter.path, self._run.thread.last_run).items():
            origin = emitter.origin(emitter.path.discarded(order))
            removed = ev.MessagesRemoved(**origin, message_ids=tuple(ids), why="dead attempt")
            emitter.emit_on(branch, removed)

    def _recorded_order(self, attempt: Attempt) -> Order | None:
        record = self._run.replay.records.get(attempt.emitter.path.order())
        if record is None:
            return None
        return "stop" if record.result == "stop" else "retry"


def _messages_under(path: StepId, events: Sequence[ev.Event]) -> dict[Branch, dict[str, None]]:
    """By branch, the ids of all that the agent at this path and those below it began to say."""
    ids: defaultdict[Branch, dict[str, None]] = defaultdict(dict)
    for event in events:
        if not StepId(event.step or "").is_under(path):
            continue
        if isinstance(event, ev.MessageDone):
            ids[event.branch][event.message.id] = None
        elif isinstance(event, ev.ModelCalled | ev.MessageMoved):
            ids[event.branch][event.message_id] = None
    return ids
