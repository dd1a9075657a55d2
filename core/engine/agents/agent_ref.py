"""What Python code holds of a retained agent, and its own private storage."""

import builtins
from collections.abc import Awaitable, Callable, Iterator, MutableMapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from agent_cockpit.core.address import address_of, home_of, parse_address, retained
from agent_cockpit.core.branch import ROOT, Branch, is_within
from agent_cockpit.core.engine.host import Host
from agent_cockpit.core.engine.results import Reply, Result
from agent_cockpit.core.engine.tools.function import as_json
from agent_cockpit.core.errors import AgentError, InputError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Handback


async def retained_step(
    host: Host, step: str, input: dict[str, Json], action: Callable[[], Awaitable[Json]]
) -> Json:
    """A refusal is a recorded answer, raised as InputError. A failure may be tried again."""

    async def attempt() -> Json:
        try:
            return {"result": await action()}
        except InputError as refusal:
            return {"refused": str(refusal)}

    outcome = await host.step(step, input, attempt)
    if "refused" in outcome:
        raise InputError(outcome["refused"])
    return outcome["result"]


async def ask_agent(host: Host, step: str, target: Branch, text: str, *, create: bool) -> Json:
    input = {"agent": address_of(target), "message": text}
    return await retained_step(
        host, step, input, lambda: host.mailboxes().ask(host, step, target, text, create)
    )


@dataclass(frozen=True, slots=True)
class AgentInfo:
    """One agent of a listing, as it was then."""

    agent: "AgentRef"
    status: str
    last_activity: float | None
    usage: dict[str, Any] | None


class AgentRef:
    """A retained agent, or the root. Holding one wakes nothing.

    Methods reserve their step when called, so they can be awaited in any order.
    """

    def __init__(self, host: Host, branch: Branch) -> None:
        self._host, self._branch = host, branch
        self.id, self.address = host.registry().id_of(branch), address_of(branch)
        self.kind = branch[-1].name if branch else host.team.root
        self.name = branch[-1].id if branch else host.team.root

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AgentRef) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"AgentRef({self.address or self.kind!r})"

    @property
    def parent(self) -> "AgentRef | None":
        return AgentRef(self._host, self._branch[:-1]) if self._branch else None

    @property
    def root(self) -> "AgentRef":
        return AgentRef(self._host, ROOT)

    @property
    def parent_path(self) -> tuple[tuple[str, str], ...]:
        """The root's kind and namespace, then each retained ancestor's kind and name."""
        head = self._host.team.root, str(self._host.registry().namespace)
        return (head, *((hop.name, hop.id) for hop in self._branch[:-1])) if self._branch else ()

    def ancestor(self, kind: str) -> "AgentRef | None":
        """The nearest one of this kind."""
        above = self.parent
        while above and above.kind != kind:
            above = above.parent
        return above

    def child(self, kind: str, name: str) -> "Awaitable[AgentRef]":
        """Get or create a sub-agent."""
        host, target = self._host, (*self._branch, retained(kind, name))
        self._require_own(target, "create")
        made = self._step(
            "child", target, lambda _: host.mailboxes().reach(host, target, None, True)
        )
        return _then(made, lambda _: AgentRef(host, target))

    def ask(self, text: str) -> Awaitable[Reply]:
        """Give it a turn, after those already asked for, and wait for its answer."""
        return self._ask(self._host.next_step(), text)

    def post(self, text: str) -> Awaitable[None]:
        """Leave a message for its next step, without giving it a turn or waiting for it."""
        host, target = self._host, self._branch
        return self._step(
            "post", target, lambda step: host.mailboxes().post(host, step, target, text)
        )

    def has(self, kind: str, name: str) -> Awaitable[bool]:
        target = (*self._branch, retained(kind, name))
        return self._read("has", lambda: self._host.registry().has(target))

    def list(self, kind: str | None = None) -> Awaitable[builtins.list[AgentInfo]]:
        """Its direct children, the oldest first."""
        depth = len(self._branch) + 1
        return self._listing("list", lambda b: len(b) == depth and kind in (None, b[-1].name))

    def walk(self) -> Awaitable[builtins.list[AgentInfo]]:
        """Everything below it, parents first."""
        return self._listing("walk", lambda _: True)

    def abort(self) -> Awaitable[None]:
        """Stop it and all below it. They keep their history and storage."""
        self._require_own(self._branch, "abort")
        return self._step(
            "abort", self._branch, lambda _: self._host.mailboxes().abort(self._branch)
        )

    def delete(self) -> Awaitable[None]:
        """Stop it and all below it, and wipe them. It is safe to repeat."""
        self._require_own(self._branch, "delete")
        return self._step(
            "delete", self._branch, lambda _: self._host.mailboxes().delete(self._branch)
        )

    async def _ask(self, step: str, text: str) -> Reply:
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

    def _step(
        self, verb: str, target: Branch, action: Callable[[str], Awaitable[Json]]
    ) -> Awaitable[Json]:
        step = self._host.next_step()
        return retained_step(self._host, step, {verb: address_of(target)}, lambda: action(step))

    def _read(self, verb: str, read: Callable[[], Json]) -> Awaitable[Json]:
        async def action() -> Json:
            return read()

        return self._host.step(self._host.next_step(), {verb: self.address}, action, note=True)

    def _listing(
        self, verb: str, wanted: Callable[[Branch], bool]
    ) -> Awaitable[builtins.list[AgentInfo]]:
        registry = self._host.registry()
        rows = self._read(
            verb, lambda: [registry.describe(b) for b in registry.below(self._branch) if wanted(b)]
        )
        return _then(rows, lambda found: [self._info(row) for row in found])

    def _info(self, row: Json) -> AgentInfo:
        agent = AgentRef(self._host, parse_address(row["address"]))
        return AgentInfo(agent, row["status"], row["last_activity"], row["usage"])


async def _then(result: Awaitable[Json], convert: Callable[[Json], Any]) -> Any:
    return convert(await result)


class Storage(MutableMapping[str, Any]):
    """JSON values that one agent keeps between turns and restarts, and no other can read."""

    def __init__(self, host: Host) -> None:
        self._host, self._branch = host, host.branch

    def __getitem__(self, key: str) -> Any:
        return deepcopy(self._values()[key])

    def __setitem__(self, key: str, value: Any) -> None:
        if not isinstance(key, str):
            raise TypeError(f"A storage key must be text, not {key!r}.")
        self._host.store(self._branch, key, [as_json(value)])

    def __delitem__(self, key: str) -> None:
        if key not in self:
            raise KeyError(key)
        self._host.store(self._branch, key, [])

    def __iter__(self) -> Iterator[str]:
        return iter(self._values())

    def __len__(self) -> int:
        return len(self._values())

    def _values(self) -> dict[str, Json]:
        return self._host.stored(self._branch)
