"""The Host that runs a whole team in this process."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TypeVar

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch
from agent_cockpit.core.engine.history import Horizon, Recall
from agent_cockpit.core.engine.host import ChildSpec, Limits, Node, Result, short_id
from agent_cockpit.core.engine.runtime import Runtime
from agent_cockpit.core.errors import JournalError, describe
from agent_cockpit.core.messages import Finding, Json, Message
from agent_cockpit.core.models.base import Model
from agent_cockpit.core.store.codec import to_json
from agent_cockpit.core.store.journal import StepRecord

T = TypeVar("T")


@dataclass(slots=True)
class LocalHost:
    runtime: Runtime
    name: str
    path: str
    """The run's number, then each agent from the root down, with its slot in its parent."""
    branch: Branch
    horizon: Horizon
    steps: int = 0

    @property
    def limits(self) -> Limits:
        return self.runtime.team.limits

    def agent(self, name: str) -> Node:
        return self.runtime.team.agents[name]

    def model(self) -> Model:
        return self.runtime.models[self.name]

    @asynccontextmanager
    async def model_slot(self) -> AsyncIterator[None]:
        if self.runtime.model_slots.locked():
            self.emit(ev.Progress(**self.origin(), note="all model slots are in use", queued=True))
        async with self.runtime.model_slots:
            yield

    def origin(self, step: str | None = None, attempt: int = 0) -> ev.Origin:
        return {
            "branch": self.branch,
            "author": self.name,
            "time": self.runtime.clock(),
            "seq": self.runtime.next_seq(),
            "step": step,
            "attempt": attempt,
        }

    def is_own(self, event: ev.Event) -> bool:
        """Whether this node wrote the event, rather than relaying it from a sub-agent."""
        return event.author is None or event.author == self.name

    def emit(self, event: ev.Event) -> None:
        # A relayed event keeps its branch, and must not drag this node along to it.
        if self.is_own(event):
            self.branch = event.branch
        self.runtime.publish(event)

    def recall(self) -> Recall:
        return self.runtime.history.recall(self.name, self.branch, self.horizon)

    def next_step(self) -> str:
        self.steps += 1
        return f"{self.path}#{self.steps}"

    async def step(self, id: str, input: Json, action: Callable[[], Awaitable[Json]]) -> Json:
        # After a crash the journal must show what led to this step, as it may have had effects.
        await self.runtime.writer.flush()
        result = await action()
        await self.runtime.writer.record(StepRecord(id, short_id(to_json(input)), result))
        return result

    async def admit_child(self) -> bool:
        self.runtime.delegates_started += 1
        return self.runtime.delegates_started <= self.limits.children

    async def run(self) -> Result:
        """Run this host's agent. Its failure is a result; only the journal's ends the run."""
        try:
            return await self.agent(self.name).run(self)
        except JournalError:
            raise
        except Exception as error:
            failure = Finding(short_id(self.path), self.name, describe(error), failed=True)
            return Result((failure,), broke=True)

    async def run_in_turn(self, agents: Sequence[str]) -> Result:
        branch, last = self.branch, Result()
        writes: dict[str, Json] = {}
        for slot, name in enumerate(agents):
            host = LocalHost(self.runtime, name, f"{self.path}/{slot}:{name}", branch, self.horizon)
            last = await host.run()
            branch = host.branch
            writes |= last.writes
            if last.broke:
                break
        return Result(last.findings, writes, last.broke)

    async def run_children(self, children: Sequence[ChildSpec]) -> list[Result]:
        horizon = self.runtime.history.horizon_below(self.branch, self.horizon)
        return await _all([self._run_child(child, horizon) for child in children])

    async def gather(self, work: Iterable[Coroutine[None, None, None]]) -> None:
        await _all(work)

    async def _run_child(self, spec: ChildSpec, horizon: Horizon) -> Result:
        path, branch = f"{self.path}/{spec.slot}:{spec.agent}", self.branch + spec.segments
        host = LocalHost(self.runtime, spec.agent, path, branch, horizon)
        host.emit(ev.ChildStarted(**host.origin(), name=spec.agent, call_id=spec.call_id))
        if spec.brief is not None:
            brief = Message(short_id(f"{path} brief"), "user", self.name, spec.brief)
            host.emit(ev.MessageDone(**host.origin(), message=brief))
        ending: ev.Ending = "cancelled"
        handed_back = "It was stopped."
        try:
            result = await host.run()
            ending, handed_back = "failed" if result.failed else "complete", result.text(spec.agent)
            return result
        finally:
            origin = host.origin() | ev.Origin(branch=branch)
            self.runtime.publish(ev.ChildEnded(**origin, ending=ending, result=handed_back))


async def _all(work: Iterable[Coroutine[None, None, T]]) -> list[T]:
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(each) for each in work]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [task.result() for task in tasks]
