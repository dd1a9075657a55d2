"""The Host: all that an agent may do to the world, wherever it runs."""

from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from agent_cockpit.core.branch import Branch, Segment
from agent_cockpit.core.driver import Answer
from agent_cockpit.core.engine.history import Recall
from agent_cockpit.core.engine.limits import Limits
from agent_cockpit.core.engine.registry import Registry
from agent_cockpit.core.engine.results import Result
from agent_cockpit.core.engine.step_ids import StepId
from agent_cockpit.core.engine.tools.mcp import McpConnections
from agent_cockpit.core.engine.tools.outcome import Outcome
from agent_cockpit.core.events import Event, ModelCalled, Origin
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Message, Usage
from agent_cockpit.core.models.base import Listener, Model, ModelReply, ModelRequest

Action = Callable[[], Awaitable[Json]]
Precedent = Literal["new", "answered", "repeat"]
"""Of a call in a fork: the origin's record answers it, or it would repeat one that was made."""


@dataclass(frozen=True, slots=True)
class ChildSpec:
    """A child to start."""

    agent: str
    slot: str
    """Tells it from its parent's other children in step ids; see `Host.next_slot`."""
    segments: tuple[Segment, ...]
    """What its branch adds to its parent's."""
    brief: str | None = None
    call_id: str | None = None
    state: dict[str, Json] = field(default_factory=dict)
    """Keys that it can read besides its parent's."""
    label: str | None = None
    """Stands for its name in what it hands back, where its siblings share that name."""
    part: Json = None
    """For a graph's arm, which part of the graph to run."""
    dynamic: bool = False
    """Whether a model or code chose it, so that it counts towards `depth` and `children`."""


@dataclass(frozen=True, slots=True)
class Question:
    """What an agent asks the user."""

    kind: Literal["approval", "question"]
    text: str
    args: dict[str, Json] | None = None
    call_id: str | None = None
    on_edit: str = "approved with other arguments"
    """What an answer with other arguments does, in a few words."""
    tool: str | None = None
    """For an approval that the user may give for the rest of the run, the tool's name."""
    preview: Callable[[], str] | None = None
    """Says what the call would do. It is called only if the user is really asked."""


class Effect(NamedTuple):
    """A call of the user's code, named so that any process with the team could make it."""

    kind: Literal["tool", "function", "closure"]
    """An agent's tool; a function that is an agent; or what a custom agent passed to `step`."""
    name: str
    args: dict[str, Json]
    repeatable: bool
    key: str
    server: str | None = None
    """For an MCP tool."""
    state: dict[str, Json] | None = None
    """For a tool that takes a context."""


class CutOffError(Exception):
    """The process that was making a call has died."""


class BlockedError(BaseException):
    """An agent tried to go on after a limit, or after a fan-out in which every arm failed.

    It is no Exception, so that an agent's own loop of retries does not swallow it.
    """


class Caller(Protocol):
    """What a Dispatch needs of the host whose call it has made elsewhere."""

    name: str

    def origin(self, step: str | None = None, attempt: int = 0) -> Origin: ...

    def broadcast(self, event: Event) -> None: ...

    async def spent(self) -> Usage: ...


class Dispatch(Protocol):
    """Has model calls and tools done in other processes."""

    episode: str
    """Changes when the user sends or resumes. Until then, work that has begun can be rejoined."""

    async def reply(
        self, host: Caller, step: str, request: ModelRequest, listener: Listener
    ) -> ModelReply: ...

    async def carry_out(self, host: Caller, id: str, effect: Effect) -> Outcome: ...


class Sent(NamedTuple):
    """A model request: the ids of its messages, its instruction and its tools' names."""

    ids: tuple[str, ...] = ()
    instruction: str = ""
    tools: tuple[str, ...] = ()

    def followed_by(self, called: ModelCalled) -> "Sent":
        """The event holds only what has changed since the agent's last request."""
        instruction = self.instruction if called.instruction is None else called.instruction
        tools = self.tools if called.tools is None else called.tools
        return Sent(self.ids[: called.kept] + called.added, instruction, tools)


class RetainedAgents(Protocol):
    """The way to retained agents, for a caller that passes its own Host.

    A refusal is an InputError. A failed turn is an AgentError, and so is a limit.
    """

    async def reach(self, caller: Any, target: Branch, text: str | None, create: bool) -> Json: ...

    async def ask(
        self, caller: Any, step: str, target: Branch, text: str, create: bool
    ) -> Json: ...

    async def post(self, caller: Any, step: str, target: Branch, text: str) -> None: ...

    async def abort(self, top: Branch) -> None: ...

    async def delete(self, top: Branch) -> None: ...


class Host(Protocol):
    """One agent's handle on its run. A resumed run calls it again, in the same order.

    Once a limit has stopped this agent or one below it, or every arm of a fan-out has failed, the
    agent is blocked: to begin a step, an agent or a child raises BlockedError.
    """

    name: str
    path: StepId
    """The run's number, then each agent from the root down, with its slot in its parent."""
    depth: int
    """How many dynamic starts lie above this agent."""
    part: Json

    @property
    def branch(self) -> Branch: ...

    @property
    def root_name(self) -> str: ...

    @property
    def state_keys(self) -> Collection[str]:
        """The keys that the team's agents are known to write."""

    @property
    def deps(self) -> Any:
        """The caller's own objects."""

    def description_of(self, agent: str) -> str: ...

    @property
    def limits(self) -> Limits: ...

    @property
    def state(self) -> Mapping[str, Json]: ...

    def write_state(self, values: dict[str, Json]) -> None: ...

    def origin(self, step: str | None = None, attempt: int = 0) -> Origin:
        """The fields for this agent's next event."""

    def emit(self, event: Event) -> None:
        """Emit an event of the agent's own logic. A resumed run does not repeat it."""

    def recall(self) -> Recall:
        """What this agent may know of the conversation."""

    def next_slot(self) -> str:
        """Reserve a place for a step or sub-agent. Reserve in a fixed order, then run at once."""

    def next_step(self) -> StepId: ...

    async def step(
        self, id: StepId, input: Mapping[str, Json], action: Action, *, note: bool = False
    ) -> Json:
        """Run `action` once, and return its JSON result when that is durable.

        An AgentError is recorded too. A `note` is a step that would be cheap to redo.
        """

    def precedent(
        self,
        step: StepId,
        name: str,
        args: Mapping[str, Json],
        function: Callable[..., Any] | None,
        *,
        reads_state: bool,
    ) -> Precedent:
        """Say which call this step is to make, before anyone is asked to approve it."""

    def as_edited(self, message: Message) -> Message:
        """The message that is about to be said, or in a fork what the user has put in its place."""

    async def begin(self, id: StepId, effect: Effect) -> bool:
        """Durably flag that a call is beginning. False if it had begun, and is out of reach."""

    def is_recorded(self, id: StepId) -> bool: ...

    async def ask(self, id: StepId, question: Question) -> Answer:
        """Wait for the user. It is a step, and holds up only this agent."""

    async def receive(self, step: StepId, *, always: bool = False) -> list[str]:
        """Put this branch's mail into its history, before that step, and give the texts.

        Unless `always`, the step must go on to be recorded.
        """

    def stored(self, branch: Branch) -> Mapping[str, Json]:
        """This agent's private storage on that branch."""

    def store(self, branch: Branch, key: str, held: list[Json]) -> None: ...

    def registry(self) -> Registry:
        """Ids can be had from it at any time. Read the rest inside a step."""

    async def run_here(
        self, agent: str, slot: str, after: Result | None = None, *, dynamic: bool = False
    ) -> Result:
        """Run an agent on this branch, or on the one where its predecessor ended."""

    async def run_children(self, children: Sequence[ChildSpec]) -> list[Result]:
        """Run children at once. A failure is that child's result, and stops no other."""

    async def fan_out(
        self, group: Segment, arms: Sequence[ChildSpec], after: Result | None = None
    ) -> tuple[Result, list[Result]]:
        """Run arms under a group and join them. Gives the join's result, and each arm's."""

    async def gather(self, work: Iterable[Coroutine[None, None, None]]) -> None:
        """Wait for several of this agent's own steps at once."""

    # The rest is for use inside a step's action.

    def broadcast(self, event: Event) -> None:
        """Emit an event of a step that is running now."""

    def stream(self, step: str, attempt: int, message_id: str, text: str, thinking: str) -> None:
        """Emit more of a reply. Every token comes this way."""

    def reply(
        self, step: str, request: ModelRequest, listener: Listener
    ) -> Awaitable[ModelReply]: ...

    async def carry_out(self, id: str, effect: Effect, call: Action) -> Outcome:
        """Make the call, here or on a worker. May raise CutOffError."""

    def model(self) -> Model: ...

    async def context_window(self, step: StepId) -> int | None:
        """How many tokens the agent's model can hold, if that is known."""

    def model_slot(self) -> AbstractAsyncContextManager[None]:
        """Hold one of the model calls that may be in flight."""

    def retained_agents(self) -> RetainedAgents: ...

    def mcp(self) -> McpConnections: ...

    def earlier_attempts(self, step: str) -> int: ...

    def previous_request(self) -> Sent:
        """This agent's last request on this branch."""

    def has_mail(self) -> bool:
        """Whether a message waits for this branch."""

    async def spent(self) -> Usage:
        """What the run has used so far, with every reply that has come."""
