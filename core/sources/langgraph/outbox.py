"""Collects the events that one frame gives rise to."""

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch


class Outbox:
    """The Outbox knows which frame is being read, and holds its events until they are taken."""

    def __init__(self) -> None:
        self.frame = ev.Origin()
        self._events: list[ev.Event] = []

    def origin(
        self, branch: Branch, node: str | None = None, author: str | None = None
    ) -> ev.Origin:
        origin = self.frame.copy()
        origin["branch"] = branch
        origin["node"] = node
        origin["author"] = author
        return origin

    def add(self, event: ev.Event) -> None:
        self._events.append(event)

    def take(self) -> list[ev.Event]:
        events = self._events
        self._events = []
        return events
