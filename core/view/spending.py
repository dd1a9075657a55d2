"""Adds up tokens and cost: by stream, subtree, visit, agent and model, and for the last run."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce

from agent_cockpit.core.events import Spent
from agent_cockpit.core.messages import Usage, add_usage, known_usage
from agent_cockpit.core.prices import cost_of
from agent_cockpit.core.view.streams import Child, Stream, Visit

_UNCOUNTED_CALL = Usage(calls=1, uncounted=1, unpriced=1)


@dataclass(slots=True, eq=False)
class Charge:
    """A Charge is what one model call used, however many events tell of that call."""

    stream: Stream
    agent: str | None
    visit: Visit | None
    run: int
    model: str | None = None
    error: str | None = None
    reported: Usage | None = None
    """As the source gave it."""
    counted: Usage | None = None
    """What it adds to the totals. None while the call is under way."""

    is_covered: bool = False
    """The source's own total includes it, so a count that came now would be counted twice."""
    merged_into: "Charge | None" = None

    def current(self) -> "Charge":
        """Itself, unless it has turned out to be the same call as another."""
        return self.merged_into.current() if self.merged_into else self

    @property
    def usage(self) -> Usage | None:
        """With its cost, if that is known."""
        return self.counted if self.reported else None


class Spending:
    """Spending counts each model call once, on the stream that first told of it.

    A call that ends with no count of its tokens makes every total above it incomplete.
    """

    def __init__(self) -> None:
        self._charges: dict[Charge, None] = {}
        self._by_id: dict[str, Charge] = {}
        """By the id of the reply. A sync may copy a child's reply to the parent, usage and all."""
        self._run = 0
        self._in_last_run: dict[Stream, Usage | None] = {}
        self._without_count: dict[Charge, None] = {}
        """Since the last start or resumption."""

    @property
    def of_last_run(self) -> Usage | None:
        return known_usage(reduce(add_usage, self._in_last_run.values(), None))

    def by_agent(self) -> dict[str | None, Usage]:
        return self._totals_by(_agent_of)

    def by_model(self) -> dict[str | None, Usage]:
        return self._totals_by(lambda charge: charge.model)

    def start_run(self) -> None:
        self._run += 1
        self._in_last_run.clear()

    def end_run(self) -> None:
        for charge in self._without_count:
            self.close(charge)
        self._without_count.clear()

    def find(self, id: str) -> Charge | None:
        charge = self._by_id.get(id)
        return charge.current() if charge else None

    def release_id(self, id: str) -> None:
        """Another call takes this id. The earlier one is over, and still counts."""
        charge = self._by_id.pop(id, None)
        if charge:
            self.close(charge.current())

    def open(self, id: str, stream: Stream, agent: str | None, visit: Visit | None) -> Charge:
        """The charge of the call whose reply has this id. It is made if there is none."""
        charge = self.find(id)
        if charge is None:
            charge = self._add(stream, agent, visit)
            self._by_id[id] = charge
            self._without_count[charge] = None
        return charge

    def report(self, charge: Charge, usage: Usage) -> None:
        """Record what a call used, or correct it."""
        if charge.reported and usage.model is None:
            usage = replace(usage, model=charge.reported.model, provider=charge.reported.provider)
        if usage == charge.reported or charge.is_covered:
            return
        charge.reported = usage
        charge.model = usage.model or charge.model
        self._without_count.pop(charge, None)
        self._count(charge, _priced(usage))

    def close(self, charge: Charge) -> None:
        """The call is over. Its count may still come."""
        if charge.counted is None:
            self._count(charge, _UNCOUNTED_CALL)

    def join(self, id: str, other_id: str) -> None:
        """Two ids have turned out to mean one call."""
        charge = self.find(id) or self.find(other_id)
        if charge is None:
            return
        twin = self.find(other_id) or charge
        self._by_id[id] = charge
        self._by_id[other_id] = charge
        if twin is charge:
            return
        twin.merged_into = charge
        del self._charges[twin]
        self._without_count.pop(twin, None)
        if twin.counted:
            self._count(twin, Usage())
        charge.model = charge.model or twin.model
        if twin.reported and not charge.reported:
            self.report(charge, twin.reported)

    def spend(self, stream: Stream, visit: Visit | None, model: str | None, event: Spent) -> None:
        charge = self._add(stream, event.author, visit)
        charge.model = model
        if event.usage is None:
            self.close(charge)
            return
        self.report(charge, event.usage)
        if event.covers_run:
            # It is no call of its own, and does not say how many it includes.
            self._count(charge, replace(_priced(event.usage), calls=0))
            self._cover_run(stream)

    def refund(self, gone: list[Child]) -> None:
        """Forget the usage of a removed subtree, whose top comes first, as a replay would."""
        deleted = set(gone)
        for child in gone:
            self._in_last_run.pop(child, None)
        for charge in list(self._charges):
            if charge.stream in deleted:
                del self._charges[charge]
                self._without_count.pop(charge, None)
        for id, charge in list(self._by_id.items()):
            if charge.current().stream in deleted:
                del self._by_id[id]
        gone[0].owner.recount_usage()

    def _add(self, stream: Stream, agent: str | None, visit: Visit | None) -> Charge:
        charge = Charge(stream, agent, visit, self._run)
        self._charges[charge] = None
        return charge

    def _cover_run(self, stream: Stream) -> None:
        """The totals of this stream's subtree are whole. Those of its parts still lack a count."""
        missing = [charge for charge in self._without_count if stream in charge.stream.lineage()]
        for charge in missing:
            self.close(charge)
            charge.is_covered = True
            del self._without_count[charge]
        found = Usage(uncounted=-len(missing), unpriced=-len(missing))
        self._add_to_subtrees(stream, found, self._run)
        stream.covered = add_usage(stream.covered, found)

    def _count(self, charge: Charge, usage: Usage) -> None:
        if charge.is_covered:
            return
        more = usage - charge.counted if charge.counted else usage
        charge.counted = usage
        stream = charge.stream
        stream.spent = add_usage(stream.spent, more)
        if charge.visit:
            charge.visit.spent = add_usage(charge.visit.spent, more)
        self._add_to_subtrees(stream, more, charge.run)

    def _add_to_subtrees(self, stream: Stream, more: Usage, run: int) -> None:
        if run == self._run:
            self._in_last_run[stream] = add_usage(self._in_last_run.get(stream), more)
        for above in stream.lineage():
            above.subtree_spent = add_usage(above.subtree_spent, more)

    def _totals_by(self, name_of: Callable[[Charge], str | None]) -> dict[str | None, Usage]:
        totals: defaultdict[str | None, Usage] = defaultdict(Usage)
        for charge in self._charges:
            if charge.counted:
                totals[name_of(charge)] += charge.counted
        return dict(totals)


def _priced(usage: Usage) -> Usage:
    cost = usage.cost
    if cost is None and usage.model:
        cost = cost_of(usage, usage.model, usage.provider)
    return replace(usage, cost=cost, calls=1, uncounted=0, unpriced=1 if cost is None else 0)


def _agent_of(charge: Charge) -> str | None:
    stream = charge.stream
    if isinstance(stream, Child) and (charge.agent is None or stream.inherits(charge.agent)):
        return stream.name
    return charge.agent
