"""What lasts from one run of a thread to the next in this process."""

import asyncio
from collections.abc import Callable, Mapping
from typing import TypeGuard

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch, is_within
from agent_cockpit.core.driver import Sink
from agent_cockpit.core.engine.history import History
from agent_cockpit.core.engine.host import Dispatch, Sent
from agent_cockpit.core.engine.registry import Registry
from agent_cockpit.core.engine.step_ids import StepId
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.engine.tools.mcp import McpConnections
from agent_cockpit.core.models.base import Model
from agent_cockpit.core.store.writer import ThreadWriter


class OpenThread:
    def __init__(
        self,
        team: Team,
        models: Mapping[str, Model],
        writer: ThreadWriter,
        sink: Sink,
        clock: Callable[[], float],
        dispatch: Dispatch | None = None,
    ) -> None:
        self.team, self.models, self.writer, self.clock = team, models, writer, clock
        self.dispatch = dispatch
        self.mcp = McpConnections(team.mcp)
        self.model_slots = asyncio.Semaphore(team.limits.model_calls)
        self.requests: dict[tuple[Branch, str | None], Sent] = {}
        """Each agent's last request on each branch."""
        self.registry = Registry(writer.thread.uuid, team.root)
        self.runs = 0
        self.outcome: ev.Outcome | None = None
        self.last_run: list[ev.Event] = []
        """Its events, without deltas."""
        self.history: History | None = None
        """The last run's, while it is known to equal a fold of the whole thread."""
        self.posts: dict[str, ev.Steered] = {}
        """Those not yet delivered, by id."""
        self._before: list[ev.Event] = []
        self._sink = sink
        self._seq = 0

    def next_seq(self) -> int:
        self._seq += 1
        return self._seq

    def past(self, *, resuming: bool) -> list[ev.Event]:
        """The events from before a new run, or from before the one being resumed."""
        return self._before + ([] if resuming else self.last_run)

    def erase(self, top: Branch) -> None:
        """Wipe a retained agent and all below it, here and in the journal."""
        if not self.registry.has(top):
            return
        ids = {self.registry.id_of(branch) for branch in (top, *self.registry.below(top))}
        self.writer.erase(top, lambda id: StepId(id).retained_id in ids)
        self.history = None
        self.posts = {id: p for id, p in self.posts.items() if not is_within(p.branch, top)}
        for events in (self._before, self.last_run):
            events[:] = [event for event in events if not is_within(event.branch, top)]
        self.requests = {k: ids for k, ids in self.requests.items() if not is_within(k[0], top)}
        deleted = ev.AgentDeleted(time=self.clock(), seq=self.next_seq(), target=top)
        if self.dispatch:  # Those who watch from elsewhere must hear of it.
            self.writer.append(deleted)
        self.registry.apply(deleted)
        self._sink(deleted)

    def publish(self, event: ev.Event) -> None:
        self.writer.append(event)
        self.absorb(event)

    def publish_delta(self, delta: ev.Delta) -> None:
        """No history, registry or resumed run needs to hear of one."""
        self.writer.append(delta)
        self._sink(delta)

    def absorb(self, event: ev.Event) -> None:
        """Take in an event, new or from the journal."""
        if not isinstance(event, ev.Delta):
            self._note(event)
        self._seq = max(self._seq, event.seq)
        self._sink(event)

    def _note(self, event: ev.Event) -> None:
        if isinstance(event, ev.RunStarted):
            self.outcome = None
            if not event.resumed:
                self._before += [
                    earlier for earlier in self.last_run if earlier.mark or is_post(earlier)
                ]
                self.runs, self.last_run = self.runs + 1, []
        elif isinstance(event, ev.RunEnded):
            self.outcome = event.outcome
        elif isinstance(event, ev.MessageDone):
            self.posts.pop(event.message.id, None)
        elif isinstance(event, ev.Steered) and is_post(event):
            self.posts[event.message_id] = event
        elif isinstance(event, ev.ModelCalled):
            key = event.branch, event.author
            before = self.requests.get(key, Sent())
            self.requests[key] = Sent(
                before.ids[: event.kept] + event.added,
                before.instruction if event.instruction is None else event.instruction,
                before.tools if event.tools is None else event.tools,
            )
        self.registry.apply(event)
        self.last_run.append(event)


def is_post(event: ev.Event) -> TypeGuard[ev.Steered]:
    return isinstance(event, ev.Steered) and event.sender is not None
