"""Agents that only arrange other agents."""

from collections import Counter, abc
from dataclasses import dataclass

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Segment
from agent_cockpit.core.engine.host import ChildSpec, Host, Node, Result, name_of


@dataclass(frozen=True)
class Sequence(Node):
    """Runs agents one after another on the same branch, and stops at one that fails."""

    sequence: abc.Sequence[Node | str]

    def members(self) -> tuple[str, abc.Sequence[Node | str]]:
        return "sequence", self.sequence

    async def run(self, host: Host) -> Result:
        return await host.run_in_turn([name_of(member) for member in self.sequence])


@dataclass(frozen=True)
class Parallel(Node):
    """Runs agents at once, each on a branch of its own, then publishes what they found."""

    parallel: abc.Sequence[Node | str]

    def members(self) -> tuple[str, abc.Sequence[Node | str]]:
        return "parallel", self.parallel

    async def run(self, host: Host) -> Result:
        group, arms = Segment("group", self.name), []
        listed: Counter[str] = Counter()
        for number, name in enumerate(map(name_of, self.parallel)):
            listed[name] += 1
            twin = str(listed[name]) if listed[name] > 1 else ""
            arms.append(ChildSpec(name, str(number), (group, Segment("branch", name, twin))))
        # Results come in declared order, so nothing later depends on which arm ended first.
        results = await host.run_children(arms)
        findings = tuple(finding for result in results for finding in result.findings)
        writes = {key: value for result in results for key, value in result.writes.items()}
        host.emit(ev.Joined(**host.origin(), group=self.name, findings=findings))
        if writes:
            host.emit(ev.StateUpdated(**host.origin(), values=writes))
        return Result(findings, writes)
