"""The latest model request of each stream, and how full it left the model's context."""

from agent_cockpit.core.view.facts import RequestMade
from agent_cockpit.core.view.requests import Request
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Stream


class LatestRequests:
    """LatestRequests follows one view, and reads only what is new each time it is asked."""

    def __init__(self, view: RunView) -> None:
        self._view = view
        self._events_read = 0
        self._latest: dict[Stream, Request] = {}

    def of(self, stream: Stream) -> Request | None:
        if self._events_read != self._view.clock.count:
            self._read_on()
        return self._latest.get(stream)

    def context_fullness(self, stream: Stream) -> float | None:
        """From 0 to 1, after its last counted call. None unless the model's window is known."""
        request = self.of(stream)
        if request and request.usage is None:
            request = request.earlier  # The latest is counted only when it ends.
        if request is None or request.usage is None or not request.call.context_window:
            return None
        return request.usage.total_tokens / request.call.context_window

    def _read_on(self) -> None:
        for occurrence in self._view.facts.occurrences.since(self._events_read):
            if isinstance(occurrence, RequestMade):
                request = occurrence.request
                known = self._latest.get(request.stream)
                if known is None or known.position <= request.position:
                    self._latest[request.stream] = request
        self._events_read = self._view.clock.count
