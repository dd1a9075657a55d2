"""Reads steps as visits, and the calls that lead from one to the next as hand-overs."""

from dataclasses import dataclass, replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch, key_of
from agent_cockpit.core.messages import ToolCall
from agent_cockpit.core.sources.ag_ui.violations import Violations
from agent_cockpit.core.sources.decoding.decoder import Events
from agent_cockpit.core.sources.decoding.loose_json import string


class Steps:
    """This follows the steps of each agent.

    ag-ui-langgraph finishes a step before it says that the step failed or is waiting. So with that
    server, a step's end is held back until what comes next.
    """

    def __init__(self, violations: Violations) -> None:
        self._violations = violations
        self._open: dict[Branch, list[str]] = {}
        self._held: dict[Branch, ev.VisitEnded] = {}

    def latest(self, branch: Branch) -> str | None:
        names = self._open.get(branch)
        return names[-1] if names else None

    def started(self, name: str, origin: ev.Origin, *, is_shown: bool) -> Events:
        names = self._open.setdefault(origin["branch"], [])
        if name in names:
            self._violations.broke(f"the step {name!r} starts while it is going")
            return
        names.append(name)
        if is_shown:
            yield from self.release(origin["branch"])
            yield ev.VisitStarted(**origin, visit_id=_visit_id(name, origin), name=name)
            yield ev.Progress(**origin, note=name)

    def finished(self, name: str, origin: ev.Origin, *, is_shown: bool, hold: bool) -> Events:
        branch = origin["branch"]
        if name not in self._open.get(branch, []):
            self._violations.broke(f"the step {name!r} finishes, though it has not started")
            return
        self._open[branch].remove(name)
        if is_shown:
            yield from self.release(branch)
            self._held[branch] = ev.VisitEnded(**origin, visit_id=_visit_id(name, origin))
            if not hold:
                yield from self.release(branch)

    def release(
        self, branch: Branch, ending: ev.VisitEnding = "complete", error: str | None = None
    ) -> Events:
        if held := self._held.pop(branch, None):
            yield replace(held, ending=ending, error=error)

    def abandon(self, branch: Branch) -> None:
        self._open.pop(branch, None)

    def check_all_ended(self) -> None:
        for names in self._open.values():
            for name in names:
                self._violations.broke(f"the run finishes before the step {name!r} does")

    def end_run(self, ending: ev.VisitEnding, error: str | None) -> Events:
        self._open.clear()
        for branch in list(self._held):
            yield from self.release(branch, ending, error)


def _visit_id(name: str, origin: ev.Origin) -> str:
    return f"step:{key_of(origin['branch'])}:{name}"


@dataclass(frozen=True, slots=True)
class _Offer:
    giver: str | None
    call: ToolCall


class HandOvers:
    """This finds hand-overs, for which the protocol has no event.

    Frameworks make one by a call such as `transfer_to_billing`. It counts once `billing` starts a
    step or speaks, so a tool that merely has such a name is none.
    """

    def __init__(self) -> None:
        self._offers: dict[tuple[Branch, str], _Offer] = {}
        """By branch and target."""
        self._holders: dict[Branch, str] = {}
        """Who has the turn on each branch, where that is known."""

    def called(self, call: ToolCall, branch: Branch, step: str | None) -> None:
        if target := _target_of(call):
            self._offers[branch, target] = _Offer(self._holders.get(branch, step), call)

    def began(self, name: str, origin: ev.Origin, *, is_agent: bool) -> Events:
        """A step of this name has started or, if `is_agent`, a reply that bears it."""
        branch = origin["branch"]
        offer = self._offers.pop((branch, name.lower()), None)
        if offer or is_agent:
            self._holders[branch] = name
        if offer:
            of_giver = origin.copy()
            of_giver["author"] = offer.giver
            yield ev.Directed(**of_giver, action="transfer", target=name, call_id=offer.call.id)

    def end_run(self) -> None:
        self._offers.clear()
        self._holders.clear()


def _target_of(call: ToolCall) -> str:
    if call.name == "transfer_to_agent":
        return string(call.args.get("agent_name")).lower()
    for prefix in ("transfer_to_", "transfer_back_to_"):
        if call.name.startswith(prefix):
            return call.name.removeprefix(prefix).lower()
    return ""
