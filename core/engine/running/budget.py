"""What one run has used of its limits."""

from collections.abc import Iterable

from agent_cockpit.core import events as ev
from agent_cockpit.core.messages import Usage


class Budget:
    """A Budget counts a run's usage and children, each once however often the run is resumed."""

    def __init__(self, earlier: Iterable[ev.Event]) -> None:
        self.spent = Usage()
        self._paid_steps: set[str | None] = set()
        self._children: set[str | None] = set()
        """Those that a model or code chose to start, by path."""
        self._created = 0
        """The retained agents that agents have made. One that the user made has no step."""
        self._started_earlier: set[str | None] = set()
        for event in earlier:
            self.apply(event)
            if isinstance(event, ev.ChildStarted):
                self._started_earlier.add(event.step)
                if event.call_id:
                    self._children.add(event.step)

    @property
    def children(self) -> int:
        return len(self._children) + self._created

    def apply(self, event: ev.Event) -> None:
        if isinstance(event, ev.MessageDone):
            self.pay(event.step, event.message.usage)
        elif isinstance(event, ev.Spent | ev.ModelEnded) and event.usage:
            # Attempts that gave no answer. Each has one event, however often its step is tried.
            self.spent += event.usage
        elif isinstance(event, ev.AgentCreated) and event.step:
            self._created += 1

    def pay(self, step: str | None, usage: Usage | None) -> None:
        if usage is not None and step not in self._paid_steps:
            self._paid_steps.add(step)
            self.spent += usage

    def started_earlier(self, path: str) -> bool:
        return path in self._started_earlier

    def count_child(self, path: str) -> None:
        self._children.add(path)
