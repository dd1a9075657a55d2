"""Each run of a graph node, and each turn of an agent."""

from collections.abc import Container

from agent_cockpit.core import events as ev
from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.clock import Clock
from agent_cockpit.core.view.facts import Facts
from agent_cockpit.core.view.streams import Child, Stream, Visit, VisitStatus


class Visits:
    """Visits holds every visit of a thread in order, and says which one an event belongs to."""

    def __init__(self, clock: Clock, changes: Changes, facts: Facts) -> None:
        self.all: list[Visit] = []
        self._clock = clock
        self._changes = changes
        self._facts = facts
        self._by_id: dict[str, Visit] = {}
        """The latest, where an id has come again."""
        self._running: dict[Visit, None] = {}
        self._latest_named: dict[tuple[Stream, str | None], Visit] = {}
        """By stream and name, in this run."""
        self._paused: dict[Visit, None] = {}
        """Those that have paused since the last start of a run."""
        self._paused_with_run: list[Visit] = []
        """Those of them whose source did not say so, and so will not say that they go on."""

    def start(self, stream: Stream, event: ev.VisitStarted) -> None:
        visit = self._by_id.get(event.visit_id)
        goes_on = visit is not None and visit.status in ("running", "paused")
        if visit is None or not goes_on or visit.stream is not stream:
            visit = self._add(stream, event)
        self._set_status(visit, "running")

    def end(self, event: ev.VisitEnded) -> Visit | None:
        visit = self._by_id.get(event.visit_id)
        if visit:
            self._set_status(visit, event.ending, event.error)
        return visit

    def end_those_of(self, stream: Stream, ending: ev.Ending, result: str) -> None:
        """Its stream has ended, and nothing was said of these."""
        error = None if ending == "complete" else result or None
        for visit in list(stream.running_visits):
            self._set_status(visit, ending, error)

    def run_paused(self) -> None:
        self._paused_with_run = list(self._running)
        for visit in self._paused_with_run:
            self._set_status(visit, "paused")

    def run_started(self, *, resumed: bool) -> None:
        if resumed:
            for visit in self._paused_with_run:
                if visit.status == "paused":
                    self._set_status(visit, "running")
            self._paused.clear()
        else:
            self._latest_named.clear()
        self._paused_with_run = []

    def cancel_passed_over(self, before: int) -> None:
        """A new turn is over, and did not go on with the visits that had paused before it."""
        for visit in list(self._paused):
            if visit.ended and visit.ended.number < before:
                self._set_status(visit, "cancelled")

    def owner_of(self, stream: Stream, node: str | None, author: str | None) -> Visit | None:
        """The visit to which an event of this node and author belongs."""
        if not self.all:
            return None
        for name in (node, author):
            named = self._latest_named.get((stream, name))
            if named:  # Even if it has ended, as a node's update may follow its end.
                return named
        if stream.running_visits:
            return next(reversed(stream.running_visits))
        if isinstance(stream, Child) and not stream.visits:
            return self._that_runs(stream)
        return None

    def find(self, id: str | None) -> Visit | None:
        return self._by_id.get(id or "")

    def is_running(self, id: str) -> bool:
        return id in self._by_id and self._by_id[id].status == "running"

    def note_change(self, visit: Visit) -> None:
        self._changes.visits[visit] = None
        self._facts.visits.add(visit)

    def drop_those_of(self, deleted: Container[Stream]) -> None:
        for visit in self.all:
            if visit.stream in deleted:
                self._by_id.pop(visit.id, None)
                self._running.pop(visit, None)
                self._paused.pop(visit, None)
        self.all[:] = [visit for visit in self.all if visit.stream not in deleted]

    def _that_runs(self, child: Child) -> Visit | None:
        """For a child with no visits of its own, such as a model that a tool calls."""
        named = self._by_id.get(child.invocation)
        if named:
            return named
        running = child.owner.running_visits
        return next(iter(running)) if len(running) == 1 else None

    def _add(self, stream: Stream, event: ev.VisitStarted) -> Visit:
        visit = Visit(
            number=self.all[-1].number + 1 if self.all else 1,
            id=event.visit_id,
            name=event.name,
            stream=stream,
            input=event.input,
            superstep=event.superstep,
            within=self.find(event.within),
            began=self._clock.moment(),
        )
        self.all.append(visit)
        stream.visits.append(visit)
        self._by_id[visit.id] = visit
        return visit

    def _set_status(self, visit: Visit, status: VisitStatus, error: str | None = None) -> None:
        visit.status = status
        visit.error = error
        self._paused.pop(visit, None)
        if status == "paused":
            self._paused[visit] = None
        if status == "running":
            visit.ended = None
            self._running[visit] = None
            visit.stream.running_visits[visit] = None
            self._latest_named[visit.stream, visit.name] = visit
        else:
            visit.ended = self._clock.moment()
            self._running.pop(visit, None)
            visit.stream.running_visits.pop(visit, None)
        self.note_change(visit)
