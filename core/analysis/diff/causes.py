"""Tells the differences that are causes from those that followed from an earlier one."""

from bisect import bisect_right
from itertools import pairwise
from typing import Literal

from agent_cockpit.core.analysis.diff.lining_up import Row, Section
from agent_cockpit.core.analysis.diff.points import Point, Position
from agent_cockpit.core.view.requests import Request
from agent_cockpit.core.view.streams import Child
from agent_cockpit.core.view.transcript import Call

Side = Literal["a", "b"]
_UNDER_WAY = ("running", "queued", "waiting")


def ordered_by_cause(sections: list[Section]) -> list[Row]:
    """Mark the causes, and list the differences: first those that nothing came before."""
    differences = [row for section in sections for row in section.rows if row.differs]
    sides = _Upstream(differences, "a"), _Upstream(differences, "b")
    inputs = _Inputs(sections)
    earliest = []
    other_causes = []
    effects = []
    for row in differences:
        if not any(side.differs_before(row) for side in sides):
            earliest.append(row)
        elif inputs.are_known_equal(row):
            other_causes.append(row)
        else:
            effects.append(row)
    for row in earliest + other_causes:
        row.is_cause = True
    return earliest + other_causes + sorted(effects, key=lambda row: row.point.at)


class _Upstream:
    """Upstream knows, by one thread's order of events, whether a difference could reach a point."""

    def __init__(self, differences: list[Row], side: Side) -> None:
        self._side = side
        self._first: dict[Section, Position] = {}
        """Of any difference in a section or below it."""
        self._starts: dict[Child, list[int]] = {}
        for row in differences:
            point = self._point_of(row)
            if point:
                self._note(row.section, point.at)

    def differs_before(self, row: Row) -> bool:
        point = self._point_of(row)
        if point is None:
            return False
        section: Section | None = row.section
        moment = point.at
        while section:
            first = self._first.get(section)
            if first is not None and first < moment:
                return True
            # A child knows nothing of what happens above and beside it while it runs.
            stream = section.a if self._side == "a" else section.b
            if isinstance(stream, Child):
                moment = Position(self._start_before(stream, moment.event), 0)
            section = section.above
        return False

    def _point_of(self, row: Row) -> Point | None:
        return row.a if self._side == "a" else row.b

    def _note(self, section: Section | None, moment: Position) -> None:
        while section and moment <= self._first.get(section, moment):
            self._first[section] = moment
            section = section.above

    def _start_before(self, child: Child, event: int) -> int:
        """When the child last began or reopened, as of that event."""
        if child not in self._starts:
            self._starts[child] = _starts_of(child)
        starts = self._starts[child]
        return starts[max(bisect_right(starts, event) - 1, 0)]


def _starts_of(child: Child) -> list[int]:
    if not child.phases:
        return [child.began.number]
    starts = [child.phases[0].began.number]
    for before, phase in pairwise(child.phases):
        if before.exact_status not in _UNDER_WAY and phase.exact_status in _UNDER_WAY:
            starts.append(phase.began.number)
    return starts


class _Inputs:
    """Inputs knows the requests and calls that are recorded as equal in both threads."""

    def __init__(self, sections: list[Section]) -> None:
        self._equal_requests: set[Request] = set()
        self._equal_calls: set[Call] = set()
        self._does_state_differ = False
        for section in sections:
            self._read(section)

    def are_known_equal(self, row: Row) -> bool:
        if row.a is None or row.b is None:
            return False
        point = row.a
        if point.kind == "message":
            return point.agent == "user"
        if point.kind in ("model", "tools"):
            return True
        if point.kind == "instruction":
            return not self._does_state_differ  # State may have been filled into it.
        if point.kind in ("reply", "call"):
            return point.request in self._equal_requests
        if point.kind == "result" and point.call:
            return point.call in self._equal_calls and not point.call.children
        return False

    def _read(self, section: Section) -> None:
        differently_set_up = set()
        for row in section.rows:
            point = row.point
            if row.differs:
                self._does_state_differ |= point.kind == "state"
                if point.kind in ("instruction", "model", "tools"):
                    differently_set_up.add(point.request)
            elif point.kind == "call" and point.call:
                self._equal_calls.add(point.call)
            elif point.kind == "request" and point.request:
                is_set_up_alike = point.request not in differently_set_up
                if is_set_up_alike and self._starts_equal(point.request):
                    self._equal_requests.add(point.request)

    def _starts_equal(self, request: Request) -> bool:
        if not request.is_exact:
            return False
        return request.call.kept == 0 or request.earlier in self._equal_requests
