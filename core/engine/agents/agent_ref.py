"""What Python code holds of a retained agent."""

import builtins
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from agent_cockpit.core.address import address_of, home_of, parse_address, retained
from agent_cockpit.core.branch import ROOT, Branch, is_within
from agent_cockpit.core.engine.host import Action, Host
from agent_cockpit.core.engine.results import Reply, Result
from agent_cockpit.core.engine.step_ids import StepId
from agent_cockpit.core.errors import AgentError, InputError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Handback


async def _request(host: Host, step: StepId, step_input: dict[str, Json], action: Action) -> Json:
    """Make a request of a retained agent, as a step.

    A refusal is recorded as its answer, and raised as InputError. A failure may be tried again.
    """

    async def attempt() -> Json:
        try:
            return {"result": await action()}
        except InputError as refusal:
            return {"refused": str(refusal)}

    record = await host.step(step, step_input, attempt)
    refusal = record.get("refused")
    if refusal is not None:
        raise InputError(refusal)
    return record["result"]


async def ask_agent(host: Host, step: StepId, target: Branch, text: str, *, create: bool) -> Json:
    """Give a retained agent a turn. Its answer has the keys `text` and `value`."""
    step_input = {"agent": address_of(target), "message": text}
    ask = partial(host.retained_agents().ask, host, step, target, text, create)
    return await _request(host, step, step_input, ask)


@dataclass(frozen=True, slots=True)
class AgentInfo:
    """An AgentInfo describes one agent of a listing, as it was then."""

    agent: "AgentRef"
    status: str
    last_activity: float | None
    usage: dict[str, Any] | None


class AgentRef:
    """An AgentRef stands for a retained agent, or the root. Holding one wakes nothing.

    Methods reserve their step when called, so they can be awaited in any order.
    """

    def __init__(self, host: Host, branch: Branch) -> None:
        self._host = host
        self._branch = branch
        self.id = host.registry().id_of(branch)
        self.address = address_of(branch)
        self.kind = branch[-1].name if branch else host.root_name
        self.name = branch[-1].id if branch else host.root_name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AgentRef) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"AgentRef({self.address or self.kind!r})"

    @property
    def parent(self) -> "AgentRef | None":
        if not self._branch:
            return None
        return AgentRef(self._host, self._branch[:-1])

    @property
    def root(self) -> "AgentRef":
        return AgentRef(self._host, ROOT)

    @property
    def parent_path(self) -> tuple[tuple[str, str], ...]:
        """The root's kind and namespace, then each retained ancestor's kind and name."""
        if not self._branch:
            return ()
        root = (self._host.root_name, str(self._host.registry().namespace))
        ancestors = [(hop.name, hop.id) for hop in self._branch[:-1]]
        return (root, *ancestors)

    def ancestor(self, kind: str) -> "AgentRef | None":
        """The nearest one of this kind."""
        above = self.parent
        while above and above.kind != kind:
            above = above.parent
        return above

    def child(self, kind: str, name: str) -> "Awaitable[AgentRef]":
        """Get or create a sub-agent."""
        target = (*self._branch, retained(kind, name))
        self._require_own(target, "create")
        return self._child(self._host.next_step(), target)

    def ask(self, text: str) -> Awaitable[Reply]:
        """Give it a turn, after those already asked for, and wait for its answer."""
        return self._ask(self._host.next_step(), text)

    def post(self, text: str) -> Awaitable[None]:
        """Leave a message for its next step, without giving it a turn or waiting for it."""
        host = self._host
        step = host.next_step()
        post = partial(host.retained_agents().post, host, step, self._branch, text)
        return _request(host, step, {"post": self.address}, post)

    def has(self, kind: str, name: str) -> Awaitable[bool]:
        target = (*self._branch, retained(kind, name))
        has_target = partial(self._host.registry().has, target)
        return self._read(self._host.next_step(), "has", has_target)

    def list(self, kind: str | None = None) -> Awaitable[builtins.list[AgentInfo]]:
        """Its direct children, the oldest first."""

        def is_wanted(branch: Branch) -> bool:
            is_child = branch[:-1] == self._branch
            return is_child and kind in (None, branch[-1].name)

        return self._listing(self._host.next_step(), "list", is_wanted)

    def walk(self) -> Awaitable[builtins.list[AgentInfo]]:
        """Everything below it, parents first."""
        return self._listing(self._host.next_step(), "walk", lambda _: True)

    def abort(self) -> Awaitable[None]:
        """Stop it and all below it. They keep their history and storage."""
        self._require_own(self._branch, "abort")
        abort = partial(self._host.retained_agents().abort, self._branch)
        return _request(self._host, self._host.next_step(), {"abort": self.address}, abort)

    def delete(self) -> Awaitable[None]:
        """Stop it and all below it, and wipe them. It is safe to repeat."""
        self._require_own(self._branch, "delete")
        delete = partial(self._host.retained_agents().delete, self._branch)
        return _request(self._host, self._host.next_step(), {"delete": self.address}, delete)

    async def _child(self, step: StepId, target: Branch) -> "AgentRef":
        host = self._host
        create = partial(host.retained_agents().reach, host, target, text=None, create=True)
        await _request(host, step, {"child": address_of(target)}, create)
        return AgentRef(host, target)

    async def _ask(self, step: StepId, text: str) -> Reply:
        try:
            answer = await ask_agent(self._host, step, self._branch, text, create=False)
        except AgentError as error:
            failure = Handback(step, self.kind, str(error), failed=True)
            return Reply.of(self.kind, Result((failure,), broke=True))
        said = Handback(step, self.kind, answer["text"])
        return Reply.of(self.kind, Result((said,), answer["value"]))

    def _require_own(self, target: Branch, verb: str) -> None:
        home = home_of(self._host.branch)
        if target == home or not is_within(target, home):
            whose = address_of(target) or self.kind
            raise InputError(
                f"Only an ancestor of {whose!r} may {verb} it. Ask or post to that one."
            )

    async def _read(self, step: StepId, verb: str, read: Callable[[], Json]) -> Json:
        """Read the registry as a step, so that a resumed run reads the same."""

        async def action() -> Json:
            return read()

        return await self._host.step(step, {verb: self.address}, action, note=True)

    async def _listing(
        self, step: StepId, verb: str, is_wanted: Callable[[Branch], bool]
    ) -> builtins.list[AgentInfo]:
        registry = self._host.registry()

        def describe_wanted() -> Json:
            wanted = filter(is_wanted, registry.below(self._branch))
            return [registry.describe(branch) for branch in wanted]

        rows = await self._read(step, verb, describe_wanted)
        return [self._info(row) for row in rows]

    def _info(self, row: Json) -> AgentInfo:
        agent = AgentRef(self._host, parse_address(row["address"]))
        return AgentInfo(agent, row["status"], row["last_activity"], row["usage"])
