"""The turns of ADK's agents and nodes, of which ADK marks neither the start nor the end."""

from collections import defaultdict
from dataclasses import dataclass

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.adk.event import AdkEvent, Speaker
from agent_cockpit.core.sources.decoding.decoder import Events


@dataclass(slots=True, eq=False)
class Visit:
    """This is one turn, which lasts from its first event to its last word, output or error."""

    id: str
    """That of its first event."""
    speaker: Speaker
    node_path: str
    has_spoken: bool = False
    """Otherwise it has only written state, as a callback does, and nothing will show its end."""


class Visits:
    """These are the visits that are open, and the last that began on each branch."""

    def __init__(self) -> None:
        self._open: defaultdict[Branch, list[Visit]] = defaultdict(list)
        self._latest: dict[Branch, Visit] = {}

    def open_on(self, branch: Branch) -> list[Visit]:
        return list(self._open.get(branch, ()))

    def all_open(self) -> list[Visit]:
        return [visit for visits in self._open.values() for visit in visits]

    def is_first_on(self, branch: Branch) -> bool:
        """Whether this run has had no visit there yet."""
        return branch not in self._latest

    def find(self, event: AdkEvent, branch: Branch) -> Visit | None:
        """The open visit that an event on this branch belongs to."""
        at_node = [visit for visit in self.open_on(branch) if visit.node_path == event.node_path]
        for visit in at_node:
            if visit.speaker.author == event.writer:
                return visit
        # A workflow reports the error of a node, whichever of that node's agents raised it.
        if at_node and event.error_code and event.writer != event.author:
            return at_node[-1]
        return None

    def has_just_ended(self, event: AdkEvent, branch: Branch) -> bool:
        """Whether the last visit here was its writer's, whose callback may yet add to it."""
        latest = self._latest.get(branch)
        if latest is None:
            return False
        return latest.speaker.author == event.writer and latest.node_path == event.node_path

    def start(self, visit: Visit, given: Json, within: str | None, origin: ev.Origin) -> Events:
        self._open[visit.speaker.branch].append(visit)
        self._latest[visit.speaker.branch] = visit
        yield ev.VisitStarted(
            **_of(visit, origin),
            visit_id=visit.id,
            name=visit.speaker.author,
            input=given,
            within=within,
        )

    def end(self, visit: Visit, origin: ev.Origin, error: str | None = None) -> Events:
        self._open[visit.speaker.branch].remove(visit)
        ending: ev.VisitEnding = "failed" if error else "complete"
        yield ev.VisitEnded(**_of(visit, origin), visit_id=visit.id, ending=ending, error=error)

    def clear(self) -> None:
        """The view ends them with their run."""
        self._open.clear()
        self._latest.clear()


def _of(visit: Visit, origin: ev.Origin) -> ev.Origin:
    return origin | ev.Origin(branch=visit.speaker.branch, author=visit.speaker.author)
