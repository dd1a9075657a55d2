"""Stamps and sends one agent's events, and lets the agents above it relay them."""

from dataclasses import replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch
from agent_cockpit.core.engine.running.open_thread import OpenThread
from agent_cockpit.core.engine.running.outlet import Outlet
from agent_cockpit.core.engine.step_ids import StepId, short_id
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Message


class Emitter:
    """An Emitter sends the events of one agent, and knows where they have left that agent."""

    def __init__(
        self,
        name: str,
        path: StepId,
        branch: Branch,
        thread: OpenThread,
        outlet: Outlet,
        within: str | None = None,
    ) -> None:
        self.name = name
        self.path = path
        self.branch = branch
        """Where the agent is now."""
        self.first_branch = branch
        self.above: Emitter | None = None
        """That of the agent which runs this one on the same branch, and so relays its events."""
        self.directions: dict[str, str] = {}
        """The target of each action, such as `route`, with which it has said what comes next."""
        self.replies: list[Message] = []
        self.visit = within
        """The id of the innermost visit that is open here: its own, or else the one around it."""
        self._within = within
        self._thread = thread
        self._outlet = outlet
        self._counts: dict[tuple[str | None, type], int] = {}

    def origin(self, step: str | None = None, attempt: int = 0) -> ev.Origin:
        return {
            "branch": self.branch,
            "author": self.name,
            "time": self._thread.clock(),
            "seq": self._thread.next_seq(),
            "step": step or self.path,
            "attempt": attempt,
        }

    def emit(self, event: ev.Event) -> None:
        """Send an event of the agent's own logic, which a resumed run does not repeat."""
        self._emit_marked(replace(event, mark=self._next_mark(event)))

    def _emit_fresh(self, event: ev.Event) -> None:
        """Nobody else holds this event yet, so it needs no copy."""
        event.mark = self._next_mark(event)
        self._emit_marked(event)

    def _emit_marked(self, event: ev.Event) -> None:
        self._outlet.publish(event)
        self._relay(event)
        if not event.author:
            # To those above, it is this node's event even if it named no author.
            event = replace(event, author=self.name)
        above = self.above
        while above:
            above._relay(event)
            above = above.above

    def emit_on(self, branch: Branch, event: ev.Event) -> None:
        """Send the engine's own bookkeeping, which moves no node."""
        self._outlet.publish(replace(event, branch=branch, mark=self._next_mark(event)))

    def broadcast(self, event: ev.Event) -> None:
        """Send an event of something that is happening now, and that a re-run will not come to."""
        self._outlet.publish(event)

    def stream(self, step: str, attempt: int, message_id: str, text: str, thinking: str) -> None:
        thread = self._thread
        delta = ev.Delta(
            branch=self.branch,
            author=self.name,
            time=thread.clock(),
            seq=thread.next_seq(),
            step=step,
            attempt=attempt,
            message_id=message_id,
            text=text,
            thinking=thinking,
        )
        thread.publish_delta(delta)

    @property
    def brief_id(self) -> str:
        return short_id(f"{self.path} brief")

    def child_started(self, brief: str | None, sender: str, call_id: str | None = None) -> None:
        name = self.branch[-1].name if self.branch else None
        self._emit_fresh(ev.ChildStarted(**self.origin(), name=name, call_id=call_id))
        if brief is not None:
            said = Message(self.brief_id, "user", sender, brief)
            self._emit_fresh(ev.MessageDone(**self.origin(), message=said))

    def child_ended(self, ending: ev.Ending, result: str) -> None:
        ended = ev.ChildEnded(**self.origin(), ending=ending, result=result)
        ended.branch = self.first_branch
        ended.mark = self._next_mark(ended)
        self._outlet.publish(ended)

    def child_cancelled(self) -> None:
        ended = ev.ChildEnded(**self.origin(), ending="cancelled", result="It was stopped.")
        self.broadcast(replace(ended, branch=self.first_branch))

    def visit_started(self, input: Json) -> None:
        self.visit = short_id(self.path)
        started = ev.VisitStarted(
            **self.origin(), visit_id=self.visit, name=self.name, input=input, within=self._within
        )
        self.broadcast(started)

    def visit_ended(self, ending: ev.Ending, error: str | None = None) -> None:
        """End the agent's own visit, if that is open."""
        if self.visit is None or self.visit == self._within:
            return
        origin = self.origin()
        origin["branch"] = self.first_branch
        self.broadcast(ev.VisitEnded(**origin, visit_id=self.visit, ending=ending, error=error))
        self.visit = self._within

    def is_own(self, event: ev.Event) -> bool:
        """Whether this node wrote the event, rather than relaying it from a sub-agent."""
        if event.author is None:
            return True
        if event.author != self.name:
            return False
        # A node may run another of its own name.
        return event.step is None or StepId(event.step).path == self.path

    def _relay(self, event: ev.Event) -> None:
        # Only its own event moves a node, routes it or transfers it.
        if self.is_own(event):
            self.branch = event.branch
            if isinstance(event, ev.Directed):
                self.directions[event.action] = event.target
        if isinstance(event, ev.MessageDone) and event.message.role == "assistant":
            self.replies.append(event.message)

    def _next_mark(self, event: ev.Event) -> str:
        """A mark that is the same each time a run comes to it."""
        if isinstance(event, ev.MessageDone):
            return event.message.id
        kind = type(event)
        number = self._counts.get((event.step, kind), 0) + 1
        self._counts[event.step, kind] = number
        return short_id(f"{event.step} {kind.__name__} {number}")
