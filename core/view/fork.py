"""Where a forked thread came from, and which of its messages cost nothing."""

from agent_cockpit.core import events as ev
from agent_cockpit.core.messages import Usage
from agent_cockpit.core.view.transcript import Provenance


class ForkFacts:
    """ForkFacts is what a thread owes to its origin. A thread that is no fork owes nothing."""

    def __init__(self) -> None:
        self.origin: str | None = None
        """The name of the thread that it was forked from."""
        self.file: str | None = None
        """The export that held that thread."""
        self.provenance: dict[str, Provenance] = {}
        """By message id."""
        self.reused_usage = Usage()
        """The part of the thread's usage that was paid for in the origin."""
        self._reused: set[str] = set()

    @property
    def reused_calls(self) -> int:
        """Of models, tools and functions."""
        return len(self._reused)

    def ids_of(self, provenance: Provenance) -> list[str]:
        return [id for id, each in self.provenance.items() if each == provenance]

    def summary(self) -> str:
        calls = _counted(self.reused_calls, "call")
        tokens = _counted(self.reused_usage.total_tokens, "token")
        return f"Forked from {self.origin}, and reused {calls} and {tokens}."

    def forked(self, event: ev.ForkedFrom) -> None:
        self.origin = event.thread
        self.file = event.file

    def reused(self, event: ev.Reused) -> None:
        # A run that was cut off may tell of a call twice.
        if event.message_id in self._reused:
            return
        self._reused.add(event.message_id)
        self.provenance.setdefault(event.message_id, "reused")
        if event.usage:
            self.reused_usage += event.usage

    def edited(self, event: ev.Edited) -> None:
        self.provenance[event.message_id] = "edited"


def _counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
