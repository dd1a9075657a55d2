"""Finds a stream's open calls without reading them all, however wide a batch is."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable

from agent_cockpit.core.view.transcript import Call

IsFree = Callable[[Call], bool]


class OpenCalls:
    """OpenCalls is an index of the calls that were open when it was made.

    A call that is found not to be free is left out from then on, until it is put back.
    """

    def __init__(self, calls: Iterable[Call]) -> None:
        self._calls = list(calls)
        self._positions = {call: position for position, call in enumerate(self._calls)}
        self._heap = list(range(len(self._calls)))
        self._heaps_by_text: defaultdict[str, list[int]] = defaultdict(list)
        for position, call in enumerate(self._calls):
            for text in call.texts:
                self._heaps_by_text[text].append(position)

    def put_back(self, call: Call) -> None:
        position = self._positions.get(call)
        if position is None:
            return
        heapq.heappush(self._heap, position)
        for text in call.texts:
            heapq.heappush(self._heaps_by_text[text], position)

    def oldest(self, is_free: IsFree) -> Call | None:
        position = self._first_free(self._heap, is_free)
        return None if position is None else self._calls[position]

    def oldest_with_one_of(self, texts: Iterable[str], is_free: IsFree) -> Call | None:
        firsts = [self._first_free(self._heaps_by_text.get(text, []), is_free) for text in texts]
        positions = [position for position in firsts if position is not None]
        return self._calls[min(positions)] if positions else None

    def _first_free(self, heap: list[int], is_free: IsFree) -> int | None:
        while heap and not is_free(self._calls[heap[0]]):
            heapq.heappop(heap)
        return heap[0] if heap else None
