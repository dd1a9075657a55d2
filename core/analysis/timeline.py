"""What a stream was doing when, in the thread's last run."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from agent_cockpit.core.view.clock import Moment
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Entry

Doing = Literal["running", "tool", "children", "queued", "waiting"]
_WAITS: dict[str, Doing] = {"queued": "queued", "waiting": "waiting"}


class Span(NamedTuple):
    start: float
    end: float
    doing: Doing


class Axis:
    """In seconds, or in events where the source gives no times."""

    def __init__(self, view: RunView, now: float) -> None:
        self._first, self._last = view.run_began, view.clock.moment()
        self.is_timed = self._first.time is not None
        if self.is_timed and view.running:
            self._last = Moment(self._last.number, max(now, self._last.time or 0))
        self.length = self.place(self._last)

    def place(self, moment: Moment | None) -> float:
        """None stands for what has not happened yet."""
        moment, first = moment or self._last, self._first
        if first.time is None or moment.time is None:
            return max(moment.number - first.number, 0)
        return max(moment.time - first.time, 0)

    def spans(self, stream: Stream) -> list[Span]:
        """Later ones are drawn over earlier ones."""
        if not isinstance(stream, Child):
            return [Span(0, self.length, "running"), *self._calls(stream, None)]
        phases = [
            (word, Span(self.place(start), self.place(end), _WAITS.get(word, "running")))
            for (start, word), (end, _) in pairwise([*stream.phases, (None, "")])
            if (word == "running" or word in _WAITS)
            and (not end or end.number > self._first.number)
        ]
        ended = None if stream.status == "running" or not phases else stream.phases[-1][0]
        return [
            *(span for word, span in phases if word == "running"),
            *self._calls(stream, ended),
            *(span for word, span in phases if word != "running"),
        ]

    def _calls(self, stream: Stream, ended: Moment | None) -> Iterator[Span]:
        for item in reversed(stream.transcript.items):
            if not isinstance(item, Entry):
                continue
            if item.began.number < self._first.number:
                return
            for call in item.calls:
                end = self.place(call.result.began if call.result else ended)
                yield Span(self.place(item.ended), end, "children" if call.children else "tool")
