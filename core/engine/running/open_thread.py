"""What lasts from one run of a thread to the next in this process."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeGuard

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch, is_within
from agent_cockpit.core.driver import Sink
from agent_cockpit.core.engine.history import History
from agent_cockpit.core.engine.host import Dispatch, Sent
from agent_cockpit.core.engine.registry import Registry
from agent_cockpit.core.engine.running.reuse.open_fork import OpenFork
from agent_cockpit.core.engine.running.reuse.plan import lineage_in, plan_in
from agent_cockpit.core.engine.step_ids import StepId
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.engine.tools.mcp import McpConnections
from agent_cockpit.core.models.base import Model
from agent_cockpit.core.run_status import RunStatus
from agent_cockpit.core.store.writer import ThreadWriter


@dataclass(frozen=True, slots=True)
class Absorbed:
    """All that an OpenThread has made of its events. It holds no team, model or journal."""

    registry: Registry
    status: RunStatus
    last_run: list[ev.Event]
    before_last_run: list[ev.Event]
    history: History | None
    posts: dict[str, ev.Steered]
    fork: OpenFork | None
    requests: dict[Branch, dict[str | None, Sent]]
    seq: int


class OpenThread:
    """An OpenThread is a thread that this process drives, with all that its runs need of it."""

    def __init__(
        self,
        team: Team,
        models: Mapping[str, Model],
        writer: ThreadWriter,
        sink: Sink,
        clock: Callable[[], float],
        dispatch: Dispatch | None = None,
        shared_mcp: McpConnections | None = None,
    ) -> None:
        self.team = team
        self.models = models
        self.writer = writer
        self.clock = clock
        self.dispatch = dispatch
        self.mcp = shared_mcp or McpConnections(team.mcp)
        self.model_slots = asyncio.Semaphore(team.limits.model_calls)
        self.registry = Registry(writer.thread.uuid, team.root)
        self.status = RunStatus()
        self.last_run: list[ev.Event] = []
        """Its events, without deltas."""
        self.before_last_run: list[ev.Event] = []
        """Those events of the runs before it that an agent may need."""
        self.history: History | None = None
        """The last run's, while it is known to equal a fold of the whole thread."""
        self.posts: dict[str, ev.Steered] = {}
        """Those not yet delivered, by id."""
        self.fork: OpenFork | None = None
        """Until a fork has been through all the runs of its origin."""
        self.allowed: Callable[[], frozenset[str]] = frozenset
        """Gives the tools that run without asking. A run reads it when it starts or resumes."""
        self._requests: dict[Branch, dict[str | None, Sent]] = {}
        self._owns_mcp = shared_mcp is None
        self._sink = sink
        self._seq = 0

    def read_fork(self) -> None:
        """Do this before any event is absorbed."""
        records = self.writer.journal.steps(self.writer.thread, StepId.lineage())
        lineage = lineage_in(records)
        if lineage is None:
            return
        self.registry.make_paths_as(lineage.first_uuid)
        plan = plan_in(records)
        if plan is not None:
            self.fork = OpenFork(lineage, plan)

    def absorbed(self) -> Absorbed:
        """Ask only once this is closed."""
        return Absorbed(
            registry=self.registry,
            status=self.status,
            last_run=self.last_run,
            before_last_run=self.before_last_run,
            history=self.history,
            posts=self.posts,
            fork=self.fork,
            requests=self._requests,
            seq=self._seq,
        )

    def carry_on_from(self, earlier: Absorbed) -> None:
        """In place of reading a journal that has not changed since."""
        self.registry = earlier.registry
        self.status = earlier.status
        self.last_run = earlier.last_run
        self.before_last_run = earlier.before_last_run
        self.history = earlier.history
        self.posts = earlier.posts
        self.fork = earlier.fork
        self._requests = earlier.requests
        self._seq = earlier.seq

    async def close_mcp(self) -> None:
        """Servers that other threads share stay open."""
        if self._owns_mcp:
            await self.mcp.close()

    def end_fork(self) -> None:
        """From here on a fork is a thread like any other, and keeps no copy of its origin."""
        if self.fork is not None:
            self.fork = None
            self.writer.forget([StepId.fork_plan()])

    def next_seq(self) -> int:
        self._seq += 1
        return self._seq

    def last_request(self, branch: Branch, agent: str | None) -> Sent:
        return self._requests.get(branch, {}).get(agent, Sent())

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

    def erase(self, top: Branch) -> None:
        """Wipe a retained agent and all below it, here and in the journal."""
        if not self.registry.has(top):
            return
        ids = {self.registry.path_id_of(branch) for branch in (top, *self.registry.below(top))}
        self.writer.erase(top, lambda step: StepId(step).retained_id in ids)
        self._forget(top)
        deleted = ev.AgentDeleted(time=self.clock(), seq=self.next_seq(), target=top)
        if self.dispatch:  # Those who watch from elsewhere must hear of it.
            self.writer.append(deleted)
        self.registry.apply(deleted)
        self._sink(deleted)

    def _forget(self, top: Branch) -> None:
        def is_kept(branch: Branch) -> bool:
            return not is_within(branch, top)

        self.history = None
        self.posts = {id: post for id, post in self.posts.items() if is_kept(post.branch)}
        self.last_run = [event for event in self.last_run if is_kept(event.branch)]
        self.before_last_run = [event for event in self.before_last_run if is_kept(event.branch)]
        self._requests = {at: sent for at, sent in self._requests.items() if is_kept(at)}

    def _note(self, event: ev.Event) -> None:
        if isinstance(event, ev.RunStarted) and not event.resumed:
            self.before_last_run += [each for each in self.last_run if each.mark or is_post(each)]
            self.last_run = []
        elif isinstance(event, ev.MessageDone):
            self.posts.pop(event.message.id, None)
        elif isinstance(event, ev.ModelCalled):
            self._note_request(event)
        elif isinstance(event, ev.Edited) and self.fork:
            self.fork.unmade_edits.pop(event.replaces or event.message_id, None)
        elif is_post(event):
            self.posts[event.message_id] = event
        self.status.apply(event)
        self.registry.apply(event)
        self.last_run.append(event)

    def _note_request(self, called: ev.ModelCalled) -> None:
        sent = self.last_request(called.branch, called.author).followed_by(called)
        self._requests.setdefault(called.branch, {})[called.author] = sent


def is_post(event: ev.Event) -> TypeGuard[ev.Steered]:
    return isinstance(event, ev.Steered) and event.sender is not None
