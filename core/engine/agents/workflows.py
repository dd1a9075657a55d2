"""Agents that only arrange other agents."""

from collections import Counter, abc
from dataclasses import KW_ONLY, dataclass, replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Segment
from agent_cockpit.core.engine.agents.node import Member, Node, Problem, name_of, names_of
from agent_cockpit.core.engine.agents.state import as_data, keys_behind, look_up
from agent_cockpit.core.engine.host import ChildSpec, Host
from agent_cockpit.core.engine.limits import LimitError
from agent_cockpit.core.engine.results import Result
from agent_cockpit.core.engine.step_ids import short_id
from agent_cockpit.core.errors import AgentError, suggest
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.text.display import counted, one_line


async def _in_turn(host: Host, agents: abc.Iterable[Node | str], last: Result | None) -> Result:
    """Run agents one after another, going on from the result `last`."""
    for name in names_of(agents):
        result = await host.run_here(name, host.next_slot(), last)
        # One that only leaves the loop, or only routes, hands on what came before it.
        if last and not result.handbacks:
            result = replace(result, handbacks=last.handbacks, value=last.value)
        last = result
        if last.broke or last.exits_loop:
            break
    return last or Result(branch=host.branch)


def arm_segment(name: str, occurrence: int) -> Segment:
    """An agent's second arm, and each one after it, is told from the first by its number."""
    number = str(occurrence) if occurrence > 1 else ""
    return Segment("branch", name, number)


def arms_for(host: Host, agents: abc.Iterable[Node | str], *, dynamic: bool) -> list[ChildSpec]:
    """Arms whose branches are the same in every round and turn."""
    arms = []
    occurrences: Counter[str] = Counter()
    for name in names_of(agents):
        occurrences[name] += 1
        segment = arm_segment(name, occurrences[name])
        arms.append(ChildSpec(name, host.next_slot(), (segment,), dynamic=dynamic))
    return arms


@dataclass(frozen=True)
class Sequence(Node):
    """A Sequence runs agents one after another on the same branch, and stops at one that fails."""

    sequence: abc.Sequence[Node | str]

    def members(self) -> abc.Iterable[Member]:
        return self._listed("sequence", certain=True)

    async def run(self, host: Host) -> Result:
        last = await _in_turn(host, self.sequence, None)
        return last.handed_on()


@dataclass(frozen=True)
class Parallel(Node):
    """A Parallel runs agents at once, each on its own branch, then publishes their handbacks."""

    parallel: abc.Sequence[Node | str]

    def members(self) -> abc.Iterable[Member]:
        return self._listed("parallel", certain=True)

    async def run(self, host: Host) -> Result:
        arms = arms_for(host, self.parallel, dynamic=False)
        joined, _ = await host.fan_out(Segment("group", self.name), arms)
        return joined


@dataclass(frozen=True)
class Loop(Node):
    """A Loop repeats a sequence until an agent exits, `until` holds, or its rounds run out."""

    loop: abc.Sequence[Node | str]
    _: KW_ONLY
    until: str | None = None
    """A state key, which is read after each round."""
    max_rounds: int = 10

    def members(self) -> abc.Iterable[Member]:
        return self._listed("loop", certain=True)

    def check(self) -> abc.Iterator[Problem]:
        if not isinstance(self.max_rounds, int) or self.max_rounds < 1:
            yield Problem(("max_rounds",), "'max_rounds' must be a whole number, 1 or more.")

    async def run(self, host: Host) -> Result:
        last = await self._run_rounds(host)
        return replace(last.handed_on(), exits_loop=False)

    async def _run_rounds(self, host: Host) -> Result:
        last = None
        for _ in range(self.max_rounds):
            last = await _in_turn(host, self.loop, last)
            if last.broke or last.exits_loop or self._is_done(host):
                return last
        capped = f"{self.name!r} stopped at its cap of {counted(self.max_rounds, 'round')}."
        host.emit(ev.Warned(**host.origin(), warning=capped))
        return last or Result()

    def _is_done(self, host: Host) -> bool:
        if not self.until:
            return False
        try:
            value = look_up(host.state, self.until)
        except KeyError:
            return False
        # Any reply is truthy, so text has to say so.
        if isinstance(value, str):
            return value.strip(" \n.!*").lower() in ("yes", "true", "done")
        return bool(value)


@dataclass(frozen=True)
class Map(Node):
    """A Map runs one agent on every item of a list in the state, at once."""

    map: Node | str
    _: KW_ONLY
    over: str
    item: str = "item"
    """The state key under which each child finds its item."""

    def members(self) -> abc.Iterable[Member]:
        return [Member(("map",), self.map, certain=True)]

    def state_keys(self) -> abc.Iterable[str]:
        return [*super().state_keys(), self.item]

    def keys_read(self) -> abc.Iterable[str]:
        return keys_behind(self.over)

    async def run(self, host: Host) -> Result:
        arms = [self._arm_for(host, item) for item in self._items(host)]
        joined, _ = await host.fan_out(Segment("group", self.name), arms)
        return joined

    def _arm_for(self, host: Host, item: Json) -> ChildSpec:
        name = name_of(self.map)
        slot = host.next_slot()
        segment = Segment("branch", name, short_id(host.path.step(slot)))
        brief = as_text(item)
        label = f"{name}: {one_line(brief, 60)}"
        return ChildSpec(name, slot, (segment,), brief, state={self.item: item}, label=label)

    def _items(self, host: Host) -> list[Json]:
        about = f"{self.name!r} maps over {self.over!r}, which"
        try:
            items = as_data(look_up(host.state, self.over))
        except KeyError:
            hint = suggest(self.over, host.state) or "Give an earlier agent that 'output'."
            raise AgentError(f"{about} is not in the state. {hint}") from None
        if not isinstance(items, list):
            raise AgentError(
                f"{about} is not a list. Give the agent that writes it an output_type."
            )
        if len(items) > host.limits.children:
            raise LimitError(
                f"{about} has {len(items)} items. Raise limits.children to allow it, then resume."
            )
        return items
