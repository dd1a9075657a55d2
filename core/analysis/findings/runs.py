"""Which run something happened in, across the pauses of that run."""

from bisect import bisect_right

from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.runs import Run


class Runs:
    """Runs places a moment, given as the view's count of events, among the runs of a thread.

    The view starts another `Run` at each resumption. Here those are the *parts* of one run.
    """

    def __init__(self, view: RunView) -> None:
        self._view = view
        self._openings: list[int] = []
        """For each part, when its whole run began."""

    def part_at(self, at: int) -> Run | None:
        begun = self._parts_begun_by(at)
        return self._view.runs[begun - 1] if begun else None

    def opening(self, at: int) -> int:
        """When the run began. Two moments of one run have the same."""
        self._catch_up()
        begun = self._parts_begun_by(at)
        return self._openings[begun - 1] if begun else 0

    def has_succeeded(self, at: int) -> bool:
        opening = self.opening(at)
        parts = bisect_right(self._openings, opening)
        return parts > 0 and self._view.runs[parts - 1].outcome == "success"

    def has_paused_between(self, earlier: int, later: int) -> bool:
        part = self.part_at(earlier)
        if part is None or part is self.part_at(later):
            return False
        return part.outcome == "interrupted" and self.opening(earlier) == self.opening(later)

    def _parts_begun_by(self, at: int) -> int:
        return bisect_right(self._view.runs, at, key=lambda part: part.began.number)

    def _catch_up(self) -> None:
        for part in self._view.runs[len(self._openings) :]:
            if part.resumed and self._openings:
                self._openings.append(self._openings[-1])
            else:
                self._openings.append(part.began.number)
