"""What a stream was doing when, in the thread's last run."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Literal, NamedTuple

from agent_cockpit.core.view.clock import Moment
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Entry

Doing = Literal["running", "tool", "children", "queued", "waiting"]
_DOING: dict[str, Doing] = {"running": "running", "queued": "queued", "waiting": "waiting"}
"""By a child's exact status. Once it has ended it is doing nothing."""


class Span(NamedTuple):
    start: float
    end: float
    doing: Doing


class Axis:
    """An Axis measures the last run in seconds, or in events where the source gives no times."""

    def __init__(self, view: RunView, now: float) -> None:
        self._first = view.run_began
        self._last = view.clock.moment()
        self.is_timed = self._first.time is not None
        if self.is_timed and view.running:
            self._last = Moment(self._last.number, max(now, self._last.time or 0))
        self.length = self.place(self._last)

    def place(self, moment: Moment | None) -> float:
        """None stands for what has not happened yet."""
        if moment is None:
            moment = self._last
        if self._first.time is None or moment.time is None:
            return max(moment.number - self._first.number, 0)
        return max(moment.time - self._first.time, 0)

    def spans(self, stream: Stream) -> list[Span]:
        """Later ones are drawn over earlier ones."""
        if not isinstance(stream, Child):
            return [Span(0, self.length, "running"), *self._calls(stream, None)]
        phases = list(self._phases(stream))
        ended = None
        if phases and stream.status != "running":
            ended = stream.phases[-1].began
        working = [span for span in phases if span.doing == "running"]
        waiting = [span for span in phases if span.doing != "running"]
        return [*working, *self._calls(stream, ended), *waiting]

    def _phases(self, child: Child) -> Iterator[Span]:
        ends = [phase.began for phase in child.phases[1:]]
        for phase, end in zip_longest(child.phases, ends):
            was_in_earlier_run = end is not None and end.number <= self._first.number
            if phase.exact_status in _DOING and not was_in_earlier_run:
                yield Span(self.place(phase.began), self.place(end), _DOING[phase.exact_status])

    def _calls(self, stream: Stream, stream_ended: Moment | None) -> Iterator[Span]:
        for item in reversed(stream.transcript.items):
            if not isinstance(item, Entry):
                continue
            if item.began.number < self._first.number:
                return
            for call in item.calls:
                ended = call.result.began if call.result else call.closed or stream_ended
                doing: Doing = "children" if call.children else "tool"
                yield Span(self.place(item.ended), self.place(ended), doing)
