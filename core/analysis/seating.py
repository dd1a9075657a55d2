"""Chooses the children that the wall has room for, and keeps each in its place."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child

BY_URGENCY = ("waiting", "failed", "lost", "running", "queued", "cancelled", "complete")


class Seating:
    """Seating follows the children of a view's last run. A frame costs the same for any number."""

    def __init__(self, view: RunView) -> None:
        self.seats: list[Child] = []
        self.pinned: dict[Child, None] = {}
        self._view = view
        self._run_began = view.run_began.number
        self._status_of: dict[Child, str] = {}
        self._by_status: dict[str, dict[Child, None]] = {status: {} for status in BY_URGENCY}
        self._note(view.children.all)

    def __len__(self) -> int:
        return len(self._status_of)

    def take_in(self, changes: Changes) -> None:
        if self._view.run_began.number != self._run_began:
            self._run_began = self._view.run_began.number
            self._note(list(self._status_of))
        self._note(changes.children)
        for child in changes.removed:
            self.pinned.pop(child, None)
            self._forget(child)

    def toggle_pin(self, child: Child) -> None:
        if child in self.pinned:
            del self.pinned[child]
        else:
            self.pinned[child] = None
        self._note([child])

    def seat(self, room: int) -> None:
        """Fill so many seats. A child leaves its seat only for one that is more urgent."""
        chosen: dict[Child, None] = {}
        for child in self._candidates(room):
            if len(chosen) == room:
                break
            chosen[child] = None
        newcomers = [child for child in chosen if child not in self.seats]
        seats = []
        for child in self.seats:
            if child in chosen:
                seats.append(child)
            elif newcomers:
                seats.append(newcomers.pop(0))
        self.seats = seats + newcomers

    def unseated(self) -> dict[str, int]:
        """How many of each status have no seat, the most urgent first."""
        seated = Counter(self._status_of.get(child) for child in self.seats)
        counts = {status: len(group) - seated[status] for status, group in self._by_status.items()}
        return {status: count for status, count in counts.items() if count}

    def _candidates(self, room: int) -> Iterator[Child]:
        yield from self.pinned
        for group in self._by_status.values():
            yield from (child for child in self.seats if child in group)
            yield from islice(group, room)

    def _note(self, children: Iterable[Child]) -> None:
        for child in children:
            if not self._belongs(child):
                self._forget(child)
            elif self._status_of.get(child) != child.exact_status:
                self._forget(child)
                self._status_of[child] = child.exact_status
                self._by_status[child.exact_status][child] = None

    def _belongs(self, child: Child) -> bool:
        if child in self.pinned or child.status == "running":
            return True
        return bool(child.phases) and child.phases[-1].began.number >= self._run_began

    def _forget(self, child: Child) -> None:
        status = self._status_of.pop(child, None)
        if status:
            del self._by_status[status][child]
