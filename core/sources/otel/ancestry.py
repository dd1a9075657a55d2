"""The tree of a trace's spans, as far as they have come."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar

from agent_cockpit.core.sources.otel.conventions import Work

CLOCK_SLACK = 1_000_000
"""Nanoseconds. JavaScript starts its spans on whole milliseconds."""
_DEEPEST_SPAN = 1000


class Timed(Protocol):
    @property
    def start(self) -> int: ...

    @property
    def end(self) -> int: ...


Item = TypeVar("Item")


class Ancestry:
    """Ancestry answers what lies above a span. It gives spans in the order of their starts."""

    def __init__(self, works: Iterable[Work]) -> None:
        self.works = sorted(works, key=lambda work: (work.span.start, work.span.end, work.span.id))
        self._by_id = {work.span.id: work for work in self.works}
        self._last_round = {
            work.span.parent_id: work for work in self.works if work.is_round_of_agent
        }
        tops = [work for work in self.works if work.span.parent_id not in self._by_id]
        self.roots = [work for work in tops if not self._awaits_parent(work)]
        has_local_root = any(not work.span.parent_id for work in self.roots)
        self.is_whole = has_local_root or 0 < len(self.roots) == len(tops)
        """Whether the run has ended. Of one that spans processes, only a part may have."""

    def above(self, work: Work) -> Iterator[Work]:
        """From its parent up. The limit also ends a cycle."""
        for _ in range(min(_DEEPEST_SPAN, len(self.works) - 1)):
            if work.span.parent_id not in self._by_id:
                return
            work = self._by_id[work.span.parent_id]
            yield work

    def nearest(self, work: Work, is_wanted: Callable[[Work], bool]) -> Work | None:
        return next(filter(is_wanted, self.above(work)), None)

    def top(self, work: Work) -> Work:
        return [work, *self.above(work)][-1]

    def error_of(self, work: Work) -> str | None:
        """Its span's own, or that of the round on which it ended, as when a guardrail trips."""
        last_round = self._last_round.get(work.span.id)
        if last_round and not work.span.error:
            return last_round.span.error
        return work.span.error

    def missing_above(self, work: Work) -> str:
        """The id of the ancestor that has not come, or nothing if the way to a root is known."""
        top = self.top(work)
        return top.span.parent_id if self._awaits_parent(top) else ""

    def in_parallel(self, works: list[Work]) -> set[Work]:
        """Those that run beside another of them, or lie in a span that does."""
        below: dict[str, dict[Work, None]] = defaultdict(dict)
        for work in works:
            for each in (work, *self.above(work)):
                below[each.span.parent_id][each] = None
        arms: set[Work] = set()
        for siblings in below.values():
            arms |= overlapping(siblings, lambda work: work.span)
        return {work for work in works if not arms.isdisjoint((work, *self.above(work)))}

    @staticmethod
    def _awaits_parent(top: Work) -> bool:
        return bool(top.span.parent_id) and not top.span.has_remote_parent


def overlapping(items: Iterable[Item], times_of: Callable[[Item], Timed]) -> set[Item]:
    found: set[Item] = set()
    longest: Item | None = None
    for item in sorted(items, key=lambda item: times_of(item).start):
        times = times_of(item)
        if longest is not None:
            shared = min(times.end, times_of(longest).end) - times.start
            if shared > min(CLOCK_SLACK, (times.end - times.start) // 2):
                found |= {item, longest}
        if longest is None or times.end > times_of(longest).end:
            longest = item
    return found
