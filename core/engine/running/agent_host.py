"""The Host that runs a whole team in this process."""

import asyncio
from collections.abc import Awaitable, Collection, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import TypeVar

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch, Segment
from agent_cockpit.core.engine.history import Horizon, Recall
from agent_cockpit.core.engine.host import ChildSpec, short_id
from agent_cockpit.core.engine.limits import Limits
from agent_cockpit.core.engine.results import Result
from agent_cockpit.core.engine.running.children import Handle, Order, Siblings
from agent_cockpit.core.engine.running.replay import ORDER
from agent_cockpit.core.engine.running.steps import LocalSteps
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.errors import AgentError, JournalError, MismatchError, describe
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Handback, Message
from agent_cockpit.core.store.codec import as_stored
from agent_cockpit.core.tasks import spawn_all

T = TypeVar("T")
_STOPPED = "The user stopped it."


@dataclass(slots=True)
class Scope:
    """The state of the parent, or of one attempt of a child, which its agents share."""

    branch: Branch
    values: dict[str, Json]
    writes: dict[str, Json] = field(default_factory=dict)


@dataclass(eq=False, kw_only=True)
class AgentHost(LocalSteps):
    scope: Scope
    horizon: Horizon = field(default_factory=dict)
    above: "AgentHost | None" = None
    """The agent that relays this one's events: the one that runs it on the same branch."""
    depth: int = 0
    part: Json = None
    _directions: dict[str, str] = field(default_factory=dict)
    _replies: list[Message] = field(default_factory=list)

    @property
    def team(self) -> Team:
        return self.current.runtime.team

    @property
    def root_name(self) -> str:
        return self.team.root

    @property
    def state_keys(self) -> Collection[str]:
        return self.team.state_keys

    def description_of(self, agent: str) -> str:
        return self.team.agents[agent].description

    @property
    def limits(self) -> Limits:
        return self.team.limits

    @property
    def state(self) -> Mapping[str, Json]:
        return self.scope.values

    def write_state(self, values: dict[str, Json]) -> None:
        if values := as_stored(values):
            self.scope.values |= values
            self.scope.writes |= values
            self._emit_on(self.scope.branch, ev.StateUpdated(**self.origin(), values=values))

    def stored(self, branch: Branch) -> dict[str, Json]:
        return self.current.history.storage(self.name, branch)

    def store(self, branch: Branch, key: str, held: list[Json]) -> None:
        self._emit_on(branch, ev.Stored(**self.origin(), key=key, held=as_stored(held)))

    def recall(self) -> Recall:
        return self.current.history.recall(self.name, self.branch, self.horizon)

    def is_own(self, event: ev.Event) -> bool:
        """Whether this node wrote the event, rather than relaying it from a sub-agent."""
        written_here = (event.step or self.path).partition("#")[0] == self.path
        return event.author is None or (event.author == self.name and written_here)

    def emit(self, event: ev.Event) -> None:
        super().emit(event)
        host: AgentHost | None = self
        while host:
            host._relay(event)
            # From here up, it is this node's event even if it named no author.
            event = event if event.author else replace(event, author=self.name)
            host = host.above

    def _relay(self, event: ev.Event) -> None:
        # Only its own event moves a node, routes it or transfers it.
        if self.is_own(event):
            self.branch = event.branch
            if isinstance(event, ev.Directed):
                self._directions[event.action] = event.target
        if isinstance(event, ev.MessageDone) and event.message.role == "assistant":
            self._replies.append(event.message)

    def _emit_on(self, branch: Branch, event: ev.Event) -> None:
        """Emit the Host's own bookkeeping, which moves no node."""
        self.current.publish(self.marked(replace(event, branch=branch)))

    async def run(self) -> Result:
        """Run this host's agent. Its failure is a result; only the journal's ends the run."""
        agent = self.team.agents[self.name]
        try:
            if self.depth > self.limits.depth:
                raise AgentError(self.team.too_deep(self.name))
            result = await agent.run(self)
            if target := self._directions.get("transfer"):
                result = (await self.run_here(target, self.next_slot(), dynamic=True)).handed_on()
            if agent.output and self.part is None and not result.broke:
                self.write_state({agent.output: result.value})
        except (JournalError, MismatchError):
            raise
        except (Exception, SystemExit) as error:
            result = self._failure(self.name, describe(error))
        return replace(
            result,
            branch=self.branch,
            route=self._directions.get("route"),
            exits_loop=result.exits_loop or "exit_loop" in self._directions,
            messages=tuple(self._replies),
        )

    async def run_here(
        self, agent: str, slot: str, after: Result | None = None, *, dynamic: bool = False
    ) -> Result:
        host = self._below(agent, slot, after.branch if after else self.branch, dynamic)
        host.above = self
        result = await host.run()
        self.failures |= host.failures
        return result

    async def run_children(self, children: Sequence[ChildSpec]) -> list[Result]:
        return await self._run_all(children, self.branch)

    async def fan_out(
        self, group: Segment, arms: Sequence[ChildSpec], after: Result | None = None
    ) -> tuple[Result, list[Result]]:
        fork = after.branch if after else self.branch
        results = await self._run_all(
            [replace(a, segments=(group, *a.segments)) for a in arms], fork
        )
        # In declared order, so that nothing later depends on which arm ended first.
        findings = tuple(
            replace(finding, author=arm.label) if arm.label else finding
            for arm, result in zip(arms, results, strict=True)
            for finding in result.findings
        )
        self._emit_on(fork, ev.Joined(**self.origin(), group=(*fork, group), findings=findings))
        self.write_state({key: value for each in results for key, value in each.writes.items()})
        values, exits = [each.value for each in results], any(each.exits_loop for each in results)
        return Result(findings, values, exits_loop=exits, branch=fork), results

    async def gather(self, work: Iterable[Coroutine[None, None, None]]) -> None:
        outer, self._failures_before_calls = self._failures_before_calls, self.built_on
        try:
            await _all(work)
        finally:
            self._failures_before_calls = outer

    def _below(self, agent: str, slot: str, branch: Branch, dynamic: bool) -> "AgentHost":
        return AgentHost(
            current=self.current,
            name=agent,
            path=self.path.below(slot, agent),
            branch=branch,
            failures=self.failures,
            scope=self.scope,
            horizon=self.horizon,
            depth=self.depth + dynamic,
        )

    def _failure(self, author: str, why: str) -> Result:
        return Result((Handback(short_id(self.path), author, why, failed=True),), broke=True)

    async def _run_all(self, children: Sequence[ChildSpec], fork: Branch) -> list[Result]:
        # What the children begin with, however much later one of them is retried.
        start = replace(
            self,
            failures=self.built_on,
            horizon=self.current.history.horizon_below(fork, self.horizon),
            scope=Scope(fork, dict(self.state)),
        )
        siblings = Siblings(len(children))
        ended = await _all([start._supervise(child, siblings) for child in children])
        self.failures = self.failures.union(*(failures for _, failures in ended))
        return [result for result, _ in ended]

    async def _supervise(
        self, spec: ChildSpec, siblings: Siblings
    ) -> tuple[Result, frozenset[str]]:
        branch = self.scope.branch + spec.segments
        with self.current.children.watching(branch, siblings) as handle:
            for attempt in count():
                host = self._below(spec.agent, spec.slot, branch, spec.dynamic)
                host.path = self.path.below(spec.slot, spec.agent, attempt)
                host.scope, host.part = Scope(branch, {**self.state, **spec.state}), spec.part
                outcome = await host._attempt(spec, self.name, handle)
                if outcome == "stop":
                    await host._discard("stop", self.failures)
                    outcome = host._failure(branch[-1].name, _STOPPED)
                    host.end("cancelled", _STOPPED)
                if isinstance(outcome, Result) and not await handle.is_retried():
                    return outcome, host.failures
                await host._discard("retry", self.failures)
        raise AssertionError("count() never ends")

    async def _attempt(self, spec: ChildSpec, parent: str, handle: Handle) -> Result | Order:
        if ordered := self.current.ledger.records.get(self.path + ORDER):
            return "stop" if ordered.result == "stop" else "retry"
        self.announce(spec.brief, parent, spec.call_id)
        outcome = await self.run_as_child(handle.attempt(self.run()))
        if isinstance(outcome, Result):
            name = self.scope.branch[-1].name
            self.end("failed" if outcome.failed else "complete", outcome.text(name))
            return replace(outcome, writes=self.scope.writes)
        return outcome

    def announce(self, brief: str | None, sender: str, call_id: str | None) -> None:
        name = self.branch[-1].name if self.branch else None
        self.emit(ev.ChildStarted(**self.origin(), name=name, call_id=call_id))
        if brief is not None:
            said = Message(short_id(f"{self.path} brief"), "user", sender, brief)
            self.emit(ev.MessageDone(**self.origin(), message=said))

    async def run_as_child(self, work: Awaitable[T]) -> T:
        try:
            return await work
        except BaseException:
            if not self.current.pausing:
                origin = self.origin() | ev.Origin(branch=self.scope.branch)
                self.broadcast(
                    ev.ChildEnded(**origin, ending="cancelled", result="It was stopped.")
                )
            raise

    async def _discard(self, order: Order, inherited: frozenset[str]) -> None:
        self.failures = inherited
        ordered = self.current.ledger.records.get(self.path + ORDER)
        if ordered is None or ordered.result != order:
            await self.flag(self.path + ORDER, order)
        origin = self.origin(f"{self.path}#{order}")
        self._emit_on(self.scope.branch, ev.ChildDiscarded(**origin, retried=order == "retry"))

    def end(self, ending: ev.Ending, result: str) -> None:
        ended = ev.ChildEnded(**self.origin(), ending=ending, result=result)
        self._emit_on(self.scope.branch, ended)


async def _all(work: Iterable[Coroutine[None, None, T]]) -> list[T]:
    try:
        async with asyncio.TaskGroup() as group:
            tasks = spawn_all(group, work)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [task.result() for task in tasks]
