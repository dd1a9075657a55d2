"""Agents written in Python: function nodes, and custom agents that run others."""

import asyncio
import inspect
from collections import Counter
from collections.abc import (
    Awaitable,
    Callable,
    Iterable,
    Iterator,
    Mapping,
    MutableMapping,
    Sequence,
)
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

from agent_cockpit.core import events as ev
from agent_cockpit.core.address import home_of
from agent_cockpit.core.branch import Segment
from agent_cockpit.core.engine.agents.agent_ref import AgentRef
from agent_cockpit.core.engine.agents.delegation import briefed_child
from agent_cockpit.core.engine.agents.node import Member, Node, Problem, name_of, names_of
from agent_cockpit.core.engine.agents.once import allow_repeat, key_of_step, run_once, with_context
from agent_cockpit.core.engine.agents.state import as_data_like, copy_of
from agent_cockpit.core.engine.agents.storage import Storage
from agent_cockpit.core.engine.agents.workflows import arm_segment, arms_for
from agent_cockpit.core.engine.host import Action, BlockedError, ChildSpec, Effect, Host, Question
from agent_cockpit.core.engine.results import Reply, Result
from agent_cockpit.core.engine.step_ids import StepId, short_id
from agent_cockpit.core.engine.tools.builtin import make_tool
from agent_cockpit.core.engine.tools.calling import as_json, call_function
from agent_cockpit.core.engine.tools.outcome import Failed, failure_of
from agent_cockpit.core.errors import AgentError, CockpitError, InputError, suggest
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Handback, Message


class Context:
    """A Context is a custom agent's handle on its run.

    A resumed run calls the agent again from the top, so use the clock, randomness and I/O
    only through `step`.
    """

    def __init__(self, host: Host, agents: Sequence[str]) -> None:
        self.input = host.recall().latest
        """The last thing said before this agent began."""
        self.me = AgentRef(host, home_of(host.branch))
        """The retained agent that this one is, or is part of; else the root."""
        self.storage: MutableMapping[str, Any] = Storage(host)
        self.deps: Any = host.deps
        """The caller's own objects."""
        self._host = host
        self._agents = agents
        self._branched: Counter[str] = Counter()
        self._result = Result()

    @property
    def state(self) -> Mapping[str, Any]:
        return copy_of(self._host.state)

    def set(self, key: str, value: Any) -> None:
        self._host.write_state({key: as_json(value)})

    def say(self, text: str, *, branch: str | None = None) -> None:
        """Reply. With `branch`, move to a branch of that name below this one first."""
        host = self._host
        step = host.next_step()
        origin = host.origin(step)
        if branch is not None:
            origin["branch"] += (Segment("branch", branch),)
        message = host.as_edited(Message(short_id(step), "assistant", host.name, str(text)))
        host.emit(ev.MessageDone(**origin, message=message))
        self._result = Result((Handback(message.id, host.name, message.text),), message.text)

    def run(
        self, agent: Node | str, *, branch: bool = False, brief: str | None = None
    ) -> Awaitable[Reply]:
        """Run an agent here; or as a child, with this history (`branch`) or only a `brief`."""
        host = self._host
        name = self._listed(agent)
        # Not a coroutine function, so that places go in call order however they are awaited.
        if brief is not None:
            return self._child(briefed_child(name, host.next_step(), brief))
        if not branch:
            return self._here(name, host.next_slot())
        self._branched[name] += 1
        segments = (Segment("group", host.name), arm_segment(name, self._branched[name]))
        return self._child(ChildSpec(name, host.next_slot(), segments, dynamic=True))

    async def parallel(self, agents: Iterable[Node | str]) -> list[Reply]:
        """Fan out and join, as a `parallel` agent does."""
        arms = arms_for(self._host, [self._listed(agent) for agent in agents], dynamic=True)
        self._result, results = await self._host.fan_out(Segment("group", self._host.name), arms)
        return [Reply.of(arm.agent, result) for arm, result in zip(arms, results, strict=True)]

    def restamp(self, reply: Reply) -> None:
        """Lift a child's final reply onto this branch. Its tool calls stay where they were."""
        host = self._host
        result = reply._result
        final_ids = {handback.id for handback in result.handbacks}
        for message in result.messages:
            is_final = message.id in final_ids and not message.tool_calls
            if is_final and result.branch != host.branch:
                moved = ev.MessageMoved(
                    **host.origin(), message_id=message.id, source=result.branch
                )
                host.emit(moved)
        self._result = result.handed_on()

    def route(self, name: str) -> None:
        """Choose the routed edge that leads on from this node."""
        self._host.emit(ev.Directed(**self._host.origin(), action="route", target=str(name)))

    def transfer(self, agent: Node | str) -> None:
        """Hand the turn to another agent, once this one returns."""
        target = self._listed(agent)
        self._host.emit(ev.Directed(**self._host.origin(), action="transfer", target=target))

    def exit_loop(self) -> None:
        self._host.emit(ev.Directed(**self._host.origin(), action="exit_loop"))

    def step(
        self, function: Callable[..., Any], *args: Any, repeatable: bool = False
    ) -> Awaitable[Any]:
        """Call a function once, and get its result as JSON data, on resuming too."""
        name = getattr(function, "__name__", "a step")
        call = partial(call_function, partial(function, *args))
        step = self._host.next_step()
        key = key_of_step(self._host, step)
        effect = Effect("closure", name, {"args": as_json(args)}, repeatable, key)
        return _value_of_call(self._host, step, effect, call, function)

    def ask(self, question: str) -> Awaitable[str | None]:
        """Ask the user. None if they decline."""
        return self._ask(self._host.next_step(), question)

    def receive(self) -> Awaitable[list[str]]:
        """What the user has said, or other agents have posted, to this branch since last time."""
        return self._host.receive(self._host.next_step(), always=True)

    async def _ask(self, step: StepId, question: str) -> str | None:
        answer = await self._host.ask(step, Question("question", question))
        return answer.text if answer.approve else None

    async def _here(self, name: str, slot: str) -> Reply:
        result = await self._host.run_here(name, slot, dynamic=True)
        self._result = result.handed_on()
        return Reply.of(name, result)

    async def _child(self, spec: ChildSpec) -> Reply:
        (result,) = await self._host.run_children([spec])
        return Reply.of(spec.agent, result)

    def _listed(self, agent: Node | str) -> str:
        name = name_of(agent)
        if name not in self._agents:
            hint = suggest(name, self._agents)
            problem = (
                f"{name!r} is not under 'agents' of {self._host.name!r}. List it there. {hint}"
            )
            raise AgentError(problem.strip())
        return name


async def _value_of_call(
    host: Host, step: StepId, effect: Effect, call: Action, function: Callable[..., Any]
) -> Json:
    """Call the user's function as a step. Its failure is an AgentError."""

    async def make_call(job: StepId) -> Json:
        outcome = await host.carry_out(job, effect, call)
        if not isinstance(outcome, Failed):
            return outcome.value
        if outcome.traceback:
            host.broadcast(_raised(host.origin(step), effect.name, outcome))
        raise AgentError(outcome.error)

    reads_state = effect.state is not None
    precedent = host.precedent(step, effect.name, effect.args, function, reads_state=reads_state)
    is_repeat = precedent == "repeat"
    if (is_repeat and not effect.repeatable) or host.is_recorded(step.approval(0)):
        await allow_repeat(host, step, effect)
    return await run_once(host, step, effect, make_call)


def _raised(origin: ev.Origin, name: str, failure: Failed) -> ev.Warned:
    """Shows the user where their code raised. Other agents are told only the error."""
    warning = f"{name} failed: {failure.error}"
    return ev.Warned(**origin, warning=warning, traceback=failure.traceback)


def _is_being_stopped(error: BaseException) -> bool:
    task = asyncio.current_task()
    return isinstance(error, asyncio.CancelledError) and task is not None and task.cancelling() > 0


@dataclass(frozen=True)
class Python(Node):
    """A Python node is a function that acts as an agent. What it returns is its reply.

    `async def f(ctx)` is a custom agent. Any other function runs as one step, with its
    parameters filled from the state, and `input` with the last thing said. Returning None
    says nothing.
    """

    python: Callable[..., Any]
    _: KW_ONLY
    agents: Sequence[Node | str] = ()
    """Those that it may run or transfer to."""
    retains: Sequence[Node | str] = ()
    guard: Callable[..., Any] | None = None
    repeatable: bool = False

    def members(self) -> Iterator[Member]:
        yield from self._listed("agents", certain=False)
        yield from self._listed("retains", certain=False)

    def check(self) -> Iterator[Problem]:
        where = ("python",)
        if not callable(self.python):
            yield Problem(where, f"{self.python!r} is not a function.")
        elif not self._takes_context():
            try:
                make_tool(self.python)
            except InputError as error:
                yield Problem(where, str(error))
        elif not inspect.iscoroutinefunction(self.python):
            yield Problem(where, f"{self.name!r} takes a context, so write it with 'async def'.")

    def keys_read(self) -> Iterable[str]:
        if self._takes_context():
            return ()
        return list(make_tool(self.python).spec.parameters["properties"])

    def _takes_context(self) -> bool:
        parameters = list(inspect.signature(self.python).parameters.values())
        if not parameters:
            return False
        first = parameters[0]
        return first.name == "ctx" or first.annotation in (Context, "Context")

    async def run(self, host: Host) -> Result:
        context = Context(host, names_of(self.agents))
        if self._takes_context():
            value = await self._run_custom(host, context)
        else:
            value = await self._call_function(host, context.input)
        if isinstance(value, Reply):
            return value._result.handed_on()
        if value is None:
            return context._result.handed_on()
        output = as_json(value)
        context.say(as_text(output))
        said = context._result.value
        if said != as_text(output):  # In a fork, the user has edited the reply.
            output = as_data_like(output, said)
        return Result(context._result.handbacks, output)

    async def _run_custom(self, host: Host, context: Context) -> Any:
        try:
            return await self.python(context)
        except (CockpitError, BlockedError, GeneratorExit):
            raise  # These come from Cockpit or Python, and are no bug in the agent.
        except BaseException as error:
            if _is_being_stopped(error):
                raise
            failure = failure_of(error)
            host.emit(_raised(host.origin(), self.name, failure))
            raise AgentError(failure.error) from error

    async def _call_function(self, host: Host, input: str) -> Json:
        tool = make_tool(self.python)
        args = {}
        for key in tool.spec.parameters["properties"]:
            if key in host.state:
                args[key] = host.state[key]
            elif key == "input":
                args[key] = input
        for key in tool.spec.parameters.get("required", ()):
            if key not in args:
                hint = suggest(key, ["input", *host.state])
                raise AgentError(f"{self.name!r} needs {key!r} from the state. {hint}")
        step = host.next_step()
        effect = Effect("function", self.name, args, self.repeatable, key_of_step(host, step))
        effect, call = with_context(host, tool, effect)
        return await _value_of_call(host, step, effect, call, self.python)
