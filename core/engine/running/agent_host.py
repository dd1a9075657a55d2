"""The one implementation of Host, made of the other parts in this folder."""

import asyncio
from collections.abc import (
    AsyncIterator,
    Callable,
    Collection,
    Coroutine,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from contextlib import asynccontextmanager, contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch, Segment
from agent_cockpit.core.driver import Answer
from agent_cockpit.core.engine.agents.perform import perform
from agent_cockpit.core.engine.agents.state import as_data_like
from agent_cockpit.core.engine.history import Horizon, Recall
from agent_cockpit.core.engine.host import (
    Action,
    ChildSpec,
    Dispatch,
    Effect,
    Precedent,
    Question,
    RetainedAgents,
    Sent,
)
from agent_cockpit.core.engine.limits import LimitError, Limits, too_deep
from agent_cockpit.core.engine.registry import Registry
from agent_cockpit.core.engine.results import Result
from agent_cockpit.core.engine.running.children import Children
from agent_cockpit.core.engine.running.emitter import Emitter
from agent_cockpit.core.engine.running.joins import arms_by_key, join, why_dead
from agent_cockpit.core.engine.running.phases import Phase
from agent_cockpit.core.engine.running.restored import RestoredValues
from agent_cockpit.core.engine.running.reuse import content as contents
from agent_cockpit.core.engine.running.run import Run
from agent_cockpit.core.engine.running.steps import Steps
from agent_cockpit.core.engine.step_ids import StepId, short_id
from agent_cockpit.core.engine.tools.mcp import McpConnections
from agent_cockpit.core.engine.tools.outcome import Outcome
from agent_cockpit.core.errors import JournalError, MismatchError, describe
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Handback, Message, Usage
from agent_cockpit.core.models.base import (
    Listener,
    Model,
    ModelReply,
    ModelRequest,
    context_window_of,
)
from agent_cockpit.core.store.codec import as_stored
from agent_cockpit.core.tasks import spawn, wind_up


@dataclass(slots=True)
class Scope:
    """A Scope is the state of the parent, or of one attempt of a child, which its agents share."""

    branch: Branch
    values: dict[str, Json]
    writes: dict[str, Json] = field(default_factory=dict)


class AgentHost:
    """An AgentHost runs one agent once, and is that agent's Host, which documents the methods."""

    def __init__(
        self,
        run: Run,
        name: str,
        path: StepId,
        scope: Scope,
        *,
        branch: Branch | None = None,
        failures: frozenset[str] = frozenset(),
        horizon: Horizon | None = None,
        depth: int = 0,
        part: Json = None,
        brief: str | None = None,
        within: str | None = None,
    ) -> None:
        """`brief` is the message that it starts from, and `within` the visit that runs it."""
        if branch is None:
            branch = scope.branch
        self.name = name
        self.path = path
        self.depth = depth
        self.part = part
        self.emitter = Emitter(name, path, branch, run.thread, run.outlet, within)
        self.steps = Steps(failures, run.replay, run.outlet, run.activity)
        self._run = run
        self._thread = run.thread
        self._scope = scope
        self._brief = brief
        self._horizon = horizon or {}
        self._slots = 0
        self._running_here = 0
        self._calls = 0
        """The steps, agents and children that it has begun, and that have not ended."""
        self._call_ended = asyncio.Event()

    # Running the agent

    def announce(self, sender: str, spec: ChildSpec | None = None) -> None:
        """Say that this child, or this turn of a retained agent, starts from its brief."""
        brief = self._brief
        if brief is not None:
            said = Message(self.emitter.brief_id, "user", sender, brief)
            self._brief = self.as_edited(said).text
        if spec and self._brief != brief:
            # The brief of a map's child is its item, which the child also finds in its state.
            for key, item in spec.state.items():
                self._scope.values[key] = as_data_like(item, self._brief or "")
        self.emitter.child_started(self._brief, sender, spec.call_id if spec else None)

    def start(self) -> asyncio.Task[Result]:
        """Run the agent in a task of its own, which `result_of` reads."""
        return self._run.activity.spawn(self.run())

    def result_of(self, task: asyncio.Task[Result]) -> Result:
        """For a task that has ended, and that the engine did not cancel."""
        if task.cancelled():
            return self.failure(f"Something that {self.name} was waiting for was cancelled.")
        return task.result()

    async def run_apart(self) -> Result:
        """Run the agent so that a cancellation of its own making is only its failure."""
        task = self.start()
        try:
            with self._run.activity.waiting():
                await asyncio.wait([task])
        finally:
            await wind_up(task)
        return self.result_of(task)

    async def run(self) -> Result:
        """Run the agent. Its failure is a result; only the journal's ends the run."""
        # An arm of a graph is only a part of that graph's visit.
        if self.part is None:
            self.emitter.visit_started(self._input())
        try:
            result = await self._run_to_result()
        except asyncio.CancelledError:
            if self._run.phases.current is not Phase.PAUSING:
                self.emitter.visit_ended("cancelled")
            raise
        self._end_visit(result)
        return result

    def _input(self) -> dict[str, Json]:
        """The state that the agent is known to read, and its brief. The conversation is apart."""
        values = self._scope.values
        keys = list(self._thread.team.agents[self.name].keys_read())
        input = {key: values[key] for key in keys if key in values}
        if self._brief is not None:
            input.setdefault("input", self._brief)
        if "input" in keys and "input" not in input:
            input["input"] = self.recall().latest
        return input

    def _end_visit(self, result: Result) -> None:
        if not result.failed:
            self.emitter.visit_ended("complete")
        elif result.handbacks[0].id == short_id(self.path):
            self.emitter.visit_ended("failed", result.handbacks[0].text)
        else:
            # The error shows on the agent that raised it, and not on each that hands it on.
            self.emitter.visit_ended("failed")

    async def _run_to_result(self) -> Result:
        try:
            result = await self._run_agent()
        except (JournalError, MismatchError):
            raise
        except BaseException as error:
            if _is_being_cancelled(error):
                raise
            if isinstance(error, LimitError):
                self.block(str(error))
            result = self.failure(self.steps.setbacks.blocker or describe(error))
        blocker = self.steps.setbacks.blocker
        if blocker:
            await self._finish_calls()
            result = replace(result, broke=True) if result.failed else self.failure(blocker)
        directions = self.emitter.directions
        return replace(
            result,
            branch=self.branch,
            route=directions.get("route"),
            exits_loop=result.exits_loop or "exit_loop" in directions,
            messages=tuple(self.emitter.replies),
        )

    def failure(self, why: str, author: str | None = None) -> Result:
        handback = Handback(short_id(self.path), author or self.name, why, failed=True)
        return Result((handback,), broke=True)

    def block(self, reason: str) -> None:
        """Let this agent, and each one above it, begin nothing more. The run then fails."""
        if self._run.replay.went_past_blocks:
            warning = f"This run had already gone on past a failure, which stands: {reason}"
            self.emitter.emit_on(self.branch, ev.Warned(**self.origin(), warning=warning))
        else:
            self.steps.block(reason)

    async def _run_agent(self) -> Result:
        agent = self._thread.team.agents[self.name]
        if self.depth > self.limits.depth:
            raise LimitError(too_deep(self.limits, self.name))
        result = await agent.run(self)
        target = self.emitter.directions.get("transfer")
        if target:
            if not agent.output:  # Otherwise it has yet to write what its successor hands back.
                self._end_visit(result)
            transferred = await self.run_here(target, self.next_slot(), dynamic=True)
            result = transferred.handed_on()
        has_output = not (result.broke or self.steps.setbacks.blocker)
        if agent.output and has_output and self.part is None:
            self.write_state({agent.output: result.value})
        return result

    @contextmanager
    def _calling(self) -> Iterator[None]:
        self._calls += 1
        try:
            yield
        finally:
            self._calls -= 1
            self._call_ended.set()

    async def _finish_calls(self) -> None:
        """A block breaks off an `asyncio.gather`, but what had begun there may finish."""
        while self._calls:
            self._call_ended.clear()
            with self._run.activity.waiting():
                await self._call_ended.wait()

    # The team

    @property
    def root_name(self) -> str:
        return self._thread.team.root

    @property
    def state_keys(self) -> Collection[str]:
        return self._thread.team.state_keys

    @property
    def deps(self) -> Any:
        return self._thread.team.deps

    def description_of(self, agent: str) -> str:
        return self._thread.team.agents[agent].description

    @property
    def limits(self) -> Limits:
        return self._run.limits

    # Events

    @property
    def branch(self) -> Branch:
        return self.emitter.branch

    def origin(self, step: str | None = None, attempt: int = 0) -> ev.Origin:
        return self.emitter.origin(step, attempt)

    def emit(self, event: ev.Event) -> None:
        self.emitter.emit(event)

    def broadcast(self, event: ev.Event) -> None:
        self.emitter.broadcast(event)

    def stream(self, step: str, attempt: int, message_id: str, text: str, thinking: str) -> None:
        self.emitter.stream(step, attempt, message_id, text, thinking)

    # State, storage and history

    @property
    def state(self) -> Mapping[str, Json]:
        return RestoredValues(self._scope.values)

    @property
    def writes(self) -> dict[str, Json]:
        return self._scope.writes

    def write_state(
        self, values: dict[str, Json], joined: dict[str, tuple[Branch, ...]] | None = None
    ) -> None:
        """At a join, `joined` gives the arms that wrote each key."""
        if not values:
            return
        values = as_stored(values)
        self._scope.values |= values
        self._scope.writes |= values
        holder = self._scope.branch
        writer = None if self.branch == holder else self.branch
        updated = ev.StateUpdated(**self.origin(), values=values, writer=writer, joined=joined)
        self.emitter.emit_on(holder, updated)

    def stored(self, branch: Branch) -> Mapping[str, Json]:
        return RestoredValues(self._run.history.storage(self.name, branch))

    def store(self, branch: Branch, key: str, held: list[Json]) -> None:
        self.emitter.emit_on(branch, ev.Stored(**self.origin(), key=key, held=as_stored(held)))

    def recall(self) -> Recall:
        return self._run.history.recall(self.name, self.branch, self._horizon)

    # Steps

    def next_slot(self) -> str:
        self._slots += 1
        return str(self._slots)

    def next_step(self) -> StepId:
        return self.path.step(self.next_slot())

    def is_recorded(self, id: StepId) -> bool:
        return self.steps.is_recorded(id)

    async def step(
        self, id: StepId, input: Mapping[str, Json], action: Action, *, note: bool = False
    ) -> Json:
        rerun = self._run.rerun
        with self._calling():
            if rerun and not self.is_recorded(id):
                if not note:
                    await rerun.pacing.wait_for_turn(id)
                action = rerun.calls.action_for(id, input, action)
            return await self.steps.take(id, input, action, note=note)

    def precedent(
        self,
        step: StepId,
        name: str,
        args: Mapping[str, Json],
        function: Callable[..., Any] | None,
        *,
        reads_state: bool,
    ) -> Precedent:
        rerun = self._run.rerun
        if self.is_recorded(step):
            return "new"
        content = contents.of_call(self.name, name, args, function)
        if reads_state:
            content["state"] = contents.hash_of(dict(sorted(self._scope.values.items())))
        self.steps.describe(step, content)
        if rerun is None:
            return "new"
        return rerun.calls.precedent(self.emitter, step, content, name, args)

    def as_edited(self, message: Message) -> Message:
        rerun = self._run.rerun
        return rerun.as_edited(self.emitter, message) if rerun else message

    async def begin(self, id: StepId, effect: Effect) -> bool:
        if self._run.rerun and self._run.rerun.calls.is_answered(id.subject):
            return True
        dispatch = self._dispatch_of(effect)
        return await self.steps.begin(id, dispatch.episode if dispatch else None)

    async def gather(self, work: Iterable[Coroutine[None, None, None]]) -> None:
        with self.steps.together():
            await self._run.activity.run_all(work)

    async def carry_out(self, id: str, effect: Effect, call: Action) -> Outcome:
        if self._run.rerun:
            self._run.rerun.calls.note_real_call(self.emitter, StepId(id).subject, effect)
        dispatch = self._dispatch_of(effect)
        if dispatch:
            return await dispatch.carry_out(self, id, effect)
        return await perform(effect, call, self.limits)

    def _dispatch_of(self, effect: Effect) -> Dispatch | None:
        """A closure exists only in this process."""
        return None if effect.kind == "closure" else self._thread.dispatch

    # The user

    async def ask(self, id: StepId, question: Question) -> Answer:
        async def wait_for_user() -> Json:
            content = contents.of_question(self.name, question)
            self.steps.describe(id, content)
            rerun = self._run.rerun
            recorded = rerun.calls.answer(id, content, question) if rerun else None
            if recorded is not None:
                return recorded
            return asdict(await self._run.questions.ask(self.emitter, id, question))

        input = {"question": question.text, "arguments": question.args}
        answer = Answer(**await self.step(id, input, wait_for_user))
        if answer.approve and answer.always and question.tool:
            self._run.questions.allow(question.tool)
        return answer

    def has_mail(self) -> bool:
        return self._run.mail.waits_for(self.branch)

    async def receive(self, step: StepId, *, always: bool = False) -> list[str]:
        async def collect() -> Json:
            return self._run.mail.take(self.branch)

        if self._run.rerun:
            self._run.rerun.steer_before(self.emitter, step)
        # Most steps have no mail and so no note: a recorded step without one had none.
        has_new_mail = self.has_mail() and not self.is_recorded(step)
        if not (always or has_new_mail or self.is_recorded(step.inbox())):
            return []
        texts = []
        for id, sender, text in await self.step(step.inbox(), {}, collect, note=True):
            message = self.as_edited(Message(id, "user", sender, text))
            self.emit(ev.MessageDone(**self.origin(step), message=message))
            texts.append(message.text)
        return texts

    # Other agents

    async def run_here(
        self, agent: str, slot: str, after: Result | None = None, *, dynamic: bool = False
    ) -> Result:
        path = self.path.below(slot, agent)
        self.steps.require_unblocked(path)
        self._note_any_overlap()
        host = AgentHost(
            self._run,
            agent,
            path,
            self._scope,
            branch=after.branch if after else self.branch,
            failures=self.steps.setbacks.failures,
            horizon=self._horizon,
            depth=self._depth_below(dynamic),
            within=self.emitter.visit,
        )
        host.emitter.above = self.emitter
        self._running_here += 1
        try:
            with self._calling():
                result = await host.run()
        finally:
            self._running_here -= 1
        self.steps.setbacks |= host.steps.setbacks
        return result

    async def run_children(self, children: Sequence[ChildSpec]) -> list[Result]:
        return await self._run_children(children, self.branch)

    async def fan_out(
        self, group: Segment, arms: Sequence[ChildSpec], after: Result | None = None
    ) -> tuple[Result, list[Result]]:
        start = after.branch if after else self.branch
        grouped = [replace(arm, segments=(group, *arm.segments)) for arm in arms]
        results = await self._run_children(grouped, start)
        joined = join(arms, results, start)
        published = ev.Joined(**self.origin(), group=(*start, group), findings=joined.handbacks)
        self.emitter.emit_on(start, published)
        writes: dict[str, Json] = {}
        for result in results:
            writes |= result.writes
        self.write_state(writes, arms_by_key(grouped, results, start))
        dead = why_dead(group.name, results, joined, self._run.orders.stopped)
        if dead:
            self.block(dead)
        return joined, results

    async def _run_children(self, specs: Sequence[ChildSpec], start: Branch) -> list[Result]:
        self.steps.require_unblocked(*(self.path.below(spec.slot, spec.agent) for spec in specs))
        self._note_any_overlap()
        # What the children begin with, however much later one of them is retried.
        state = dict(self._scope.values)
        failures = self.steps.built_on.failures
        horizon = self._run.history.horizon_below(start, self._horizon)

        def prepare(spec: ChildSpec, retries: int) -> AgentHost:
            return AgentHost(
                self._run,
                spec.agent,
                self.path.below(spec.slot, spec.agent, retries),
                Scope(start + spec.segments, state | spec.state),
                failures=failures,
                horizon=horizon,
                depth=self._depth_below(spec.dynamic),
                part=spec.part,
                brief=spec.brief,
                within=self.emitter.visit,
            )

        with self._calling():
            ended = await Children(self._run, self.name, start, prepare).run(specs)
        for child in ended:
            self.steps.setbacks |= child.setbacks
        return [child.result for child in ended]

    def _depth_below(self, dynamic: bool) -> int:
        return self.depth + 1 if dynamic else self.depth

    def _note_any_overlap(self) -> None:
        """Work that begins while another agent speaks here sees what timing lets it see."""
        if self._running_here:
            self._run.outlet.flag(StepId.overlap(self._run.number))

    def registry(self) -> Registry:
        return self._thread.registry

    def retained_agents(self) -> RetainedAgents:
        return self._run.retained

    # Models and MCP servers

    def model(self) -> Model:
        return self._thread.models[self.name]

    async def context_window(self, step: StepId) -> int | None:
        rerun = self._run.rerun
        recorded = rerun.calls.recorded_window(step, self.model().name) if rerun else None
        if recorded:
            return recorded.tokens
        return await context_window_of(self.model())

    @asynccontextmanager
    async def model_slot(self) -> AsyncIterator[None]:
        slots = self._thread.model_slots
        if slots.locked():
            note = "all model slots are in use"
            self.broadcast(ev.Progress(**self.origin(), note=note, queued=True))
        async with slots:
            yield

    async def reply(self, step: str, request: ModelRequest, listener: Listener) -> ModelReply:
        id = StepId(step)
        rerun = self._run.rerun
        content = contents.of_request(request, self.model())
        self.steps.describe(id, content)
        reply = rerun.calls.reply(self.emitter, id, content, request) if rerun else None
        if reply is None:
            reply = await self._call_model(step, request, listener)
        if rerun:
            rerun.steer_during(self.emitter, id, reply)
        # Now, while the slot is still held: the call that gets it next must know of this one.
        self._run.budget.pay(step, reply.usage)
        return reply

    async def _call_model(self, step: str, request: ModelRequest, listener: Listener) -> ModelReply:
        dispatch = self._thread.dispatch
        if dispatch:
            return await dispatch.reply(self, step, request, listener)
        # In a task of its own, or each token would wake every agent above this one in turn.
        return await spawn(self.model().reply(request, listener))

    async def spent(self) -> Usage:
        return self._run.budget.spent

    def earlier_attempts(self, step: str) -> int:
        return self._run.attempts[step]

    def previous_request(self) -> Sent:
        return self._thread.last_request(self.branch, self.name)

    def mcp(self) -> McpConnections:
        return self._thread.mcp


def _is_being_cancelled(error: BaseException) -> bool:
    """An agent may also let out a CancelledError of its own, or of something that it awaited."""
    if not isinstance(error, asyncio.CancelledError):
        return False
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0
