"""Keeps a resumed run from reporting the same visit twice."""

from collections.abc import Sequence

from agent_cockpit.core import events as ev
from agent_cockpit.core.engine.step_ids import StepId


class RepeatedVisits:
    """RepeatedVisits withholds the visits that a resumed run only passes through again.

    Whether an agent will do anything new is not known when it starts. So the start of a visit
    that has ended before is kept back, until something new happens in it or below it.
    """

    def __init__(self, earlier: Sequence[ev.Event]) -> None:
        self._began_without_visits = _began_without_visits(earlier)
        self._started: set[str] = set()
        self._ends: dict[str, ev.VisitEnded] = {}
        """Of the visits that are over. One that was paused or cut off has none, and goes on."""
        self._withheld: dict[str | None, ev.VisitStarted] = {}
        """By the agent's path."""
        for event in earlier:
            if isinstance(event, ev.VisitStarted):
                self._started.add(event.visit_id)
                self._ends.pop(event.visit_id, None)
            elif isinstance(event, ev.VisitEnded):
                self._ends[event.visit_id] = event

    def withholds(self, event: ev.Event, *, is_catching_up: bool) -> bool:
        """Whether this is the start or end of a visit in which nothing new has happened."""
        if isinstance(event, ev.VisitStarted) and self._may_be_over(event, is_catching_up):
            self._withheld[event.step] = event
            return True
        if isinstance(event, ev.VisitEnded) and self._ends_as_before(event):
            del self._withheld[event.step]
            return True
        return False

    def released_by(self, news: ev.Event) -> list[ev.VisitStarted]:
        """The withheld starts that must go out before this event, the outermost first."""
        if not self._withheld or not news.step or isinstance(news, ev.RunEnded):
            return []
        paths = StepId(news.step).paths_down()
        return [self._withheld.pop(path) for path in paths if path in self._withheld]

    def _may_be_over(self, start: ev.VisitStarted, is_catching_up: bool) -> bool:
        if start.visit_id in self._started:
            return start.visit_id in self._ends
        return self._began_without_visits and is_catching_up

    def _ends_as_before(self, end: ev.VisitEnded) -> bool:
        if end.step not in self._withheld:
            return False
        before = self._ends.get(end.visit_id)
        return before is None or (before.ending == end.ending and before.error == end.error)


def _began_without_visits(earlier: Sequence[ev.Event]) -> bool:
    """The first release reported none. What it did gets none later, as its times are unknown."""
    for event in earlier:
        if isinstance(event, ev.VisitStarted):
            return False
        if isinstance(event, ev.RunStarted) and event.resumed:
            break
    return True
