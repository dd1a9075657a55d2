"""Runs retained agents' turns: one at a time for each, in the order they were asked.

A turn does not run inside its caller. It has a path and records of its own, so a resumed run
takes finished turns as they stand and restarts the others, whoever is waiting for them.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Collection

from agent_cockpit.core import events as ev
from agent_cockpit.core.address import address_of, home_of, parse_address
from agent_cockpit.core.branch import ROOT, Branch, is_within
from agent_cockpit.core.engine.limits import LimitError, too_deep, too_many
from agent_cockpit.core.engine.retained.guards import admit
from agent_cockpit.core.engine.retained.turn import (
    Turn,
    TurnDone,
    TurnFailed,
    TurnOutcome,
    recorded_turns,
)
from agent_cockpit.core.engine.running.agent_host import AgentHost, Scope
from agent_cockpit.core.engine.running.phases import Phase
from agent_cockpit.core.engine.running.reuse.plan import DirectAsk
from agent_cockpit.core.engine.running.run import Run
from agent_cockpit.core.engine.step_ids import StepId, short_id
from agent_cockpit.core.errors import AgentError, InputError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.tasks import wind_up


class Turns:
    """Turns queues and runs what retained agents are asked in one run."""

    def __init__(self, run: Run, *, root_is_busy: bool) -> None:
        self.all = recorded_turns(run.replay)
        self.broken: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        """Gets the error, such as the journal's, that no turn can report as its own."""
        self._run = run
        self._registry = run.thread.registry
        self._root_is_busy = root_is_busy
        self._by_asker = {turn.asked_by: turn for turn in self.all}
        self._queues: defaultdict[Branch, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._waits: defaultdict[Branch, Counter[Branch]] = defaultdict(Counter)
        """For each agent, those whose answers it is waiting for."""
        self._planned_asks: list[DirectAsk] = []
        """In a fork, what the user asked in the origin and has not yet asked here."""
        if run.rerun:
            asked = {turn.path.ticket for turn in self.all}
            asks = run.rerun.planned.asks
            self._planned_asks = [ask for ask in asks if StepId(ask.path).ticket not in asked]
        run.take_as_done([turn.path for turn in self.all if turn.outcome])

    def restart(self) -> None:
        for turn in self.working_in(ROOT):
            self._start(turn)
        self._ask_as_planned(after={None, *(turn.path for turn in self.all)})

    def _ask_as_planned(self, after: Collection[str | None]) -> None:
        """Ask what the user asked in the origin, once the turn before it has been asked."""
        due = [ask for ask in self._planned_asks if ask.after in after]
        self._planned_asks = [ask for ask in self._planned_asks if ask not in due]
        for ask in due:
            self.accept(parse_address(ask.address), ask.text, ticket=StepId(ask.path).ticket)

    def working_in(self, top: Branch) -> list[Turn]:
        return [turn for turn in self.all if turn.outcome is None and is_within(turn.branch, top)]

    async def drain(self) -> None:
        self._ask_as_planned(after={ask.after for ask in self._planned_asks})
        while unfinished := self.working_in(ROOT):
            with self._run.activity.waiting():
                await unfinished[-1].ended.wait()

    def accept(
        self,
        branch: Branch,
        text: str,
        caller: AgentHost | None = None,
        step: str | None = None,
        *,
        ticket: str | None = None,
    ) -> Turn:
        """Queue a message that the guards have admitted, creating the agents on its way."""
        run = self._run
        made = self._create(branch)
        ticket = ticket or short_id(step or f"{run.thread.next_seq()} {text}")
        agent_id = self._registry.path_id_of(branch)
        path = StepId.of_turn(run.number, agent_id, ticket, self._kind_of(branch))
        turn = Turn(path, branch, text, "user", step, made=made)
        if caller:
            turn.sender = _sender(caller)
            turn.failures = caller.steps.built_on.failures
        self.all.append(turn)
        self._by_asker[step] = turn
        run.outlet.flag(path.asked(), turn.as_json(), turn.failures)
        self._start(turn)
        self._ask_as_planned(after={path})
        return turn

    async def reach(
        self, caller: AgentHost, target: Branch, text: str | None, create: bool
    ) -> Json:
        """Take an agent's request past the guards, and give the message as they let it through."""
        run = self._run
        address = address_of(target)
        if len(target) > run.limits.depth:
            raise LimitError(too_deep(run.limits, address))
        home = home_of(caller.branch)
        text = await admit(run.thread.team, self._registry, home, target, text, create=create)
        if not self._registry.has(target):
            if not create:
                raise InputError(f"{address!r} has been deleted.")
            if run.budget.children >= run.limits.children:
                raise LimitError(too_many(run.limits, address))
            self._create(target, caller.path)
        return text

    async def ask(
        self, caller: AgentHost, step: str, target: Branch, text: str, create: bool
    ) -> Json:
        home = home_of(caller.branch)
        turn = self._by_asker.get(step)
        if turn is None:
            # An ask that is tried again must bring back the agent that its failure removed.
            create = create or step in self._run.replay.dropped
            text = await self.reach(caller, target, text, create)
            self._refuse_deadlock(home, target)
            turn = self.accept(target, text, caller, step)
        outcome = await self._wait_for(turn, home)
        if isinstance(outcome, TurnDone):
            return outcome.as_json()
        if outcome.blocker:
            caller.block(outcome.blocker)
        raise AgentError(outcome.error)

    async def post(self, caller: AgentHost, step: str, target: Branch, text: str) -> None:
        text = await self.reach(caller, target, text, create=False)
        sender = _sender(caller)
        origin = caller.origin(step) | ev.Origin(branch=target)
        said = f"[{sender}] posted:\n{text}"
        message = ev.Steered(**origin, message_id=short_id(step), text=said, sender=sender)
        self._run.mail.send(message)

    async def abort(self, top: Branch, why: str = "It was aborted.") -> None:
        while turns := self.working_in(top):
            await self._cancel(turns, why)

    async def delete(self, top: Branch) -> None:
        await self.abort(top, "It was deleted.")
        self._run.history.erase(top)
        self._run.mail.erase(top)
        self._run.thread.erase(top)
        self._run.activity.note_progress()

    def _kind_of(self, branch: Branch) -> str:
        return branch[-1].name if branch else self._registry.root

    def _create(self, branch: Branch, creator: StepId | None = None) -> Branch | None:
        """Make the agent and any parents that it lacks. Gives the topmost that was made."""
        thread = self._run.thread
        topmost = None
        for length in range(1, len(branch) + 1):
            agent = branch[:length]
            if not self._registry.has(agent):
                created = ev.AgentCreated(
                    branch=agent, time=thread.clock(), seq=thread.next_seq(), step=creator
                )
                self._run.outlet.publish(created)
                topmost = topmost or agent
        return topmost

    async def _wait_for(self, turn: Turn, waiter: Branch) -> TurnOutcome:
        self._waits[waiter][turn.branch] += 1
        try:
            with self._run.activity.waiting():
                await turn.ended.wait()
        except asyncio.CancelledError:
            if self._run.phases.is_going:
                await self._cancel([turn], "Whoever asked it was stopped.")
            raise
        finally:
            self._waits[waiter][turn.branch] -= 1
        assert turn.outcome is not None
        return turn.outcome

    def _refuse_deadlock(self, home: Branch, target: Branch) -> None:
        chain = self._chain_of_waits(target, home)
        if chain:
            names = [address_of(agent) or self._registry.root for agent in (home, *chain)]
            raise InputError(
                f"This ask would wait for ever: {' waits for '.join(names)}. "
                "Put it in the reply, or use post."
            )
        if target == ROOT and self._root_is_busy:
            raise InputError("The root takes no other turn in a run that it began. Use post.")

    def _chain_of_waits(self, first: Branch, last: Branch) -> list[Branch] | None:
        """The shortest line of agents between these two in which each waits for the next."""
        chains = [[first]]
        seen = {first}
        for chain in chains:
            if chain[-1] == last:
                return chain
            for awaited, asks in self._waits[chain[-1]].items():
                if asks > 0 and awaited not in seen:
                    seen.add(awaited)
                    chains.append([*chain, awaited])
        return None

    def _start(self, turn: Turn) -> None:
        turn.task = self._run.activity.spawn(self._take(turn))
        turn.task.add_done_callback(self._report_error)

    def _report_error(self, task: asyncio.Task[None]) -> None:
        if task.cancelled():
            return
        error = task.exception()
        if error and not self.broken.done():
            self.broken.set_exception(error)

    async def _take(self, turn: Turn) -> None:
        queue = self._queues[turn.branch]
        with self._run.activity.waiting():
            await queue.acquire()
        try:
            outcome = await self._run_agent(turn)
            self._end(turn, outcome)
            if isinstance(outcome, TurnFailed):
                await self._undo_first_start(turn, outcome.error)
        finally:
            queue.release()

    async def _run_agent(self, turn: Turn) -> TurnOutcome:
        run = self._run
        kind = self._kind_of(turn.branch)
        scope = Scope(turn.branch, dict(run.history.states[turn.branch]))
        host = AgentHost(run, kind, turn.path, scope, failures=turn.failures, brief=turn.text)
        host.announce(turn.sender)
        try:
            result = await host.run_apart()
        except BaseException:
            if run.phases.current is not Phase.PAUSING:
                host.emitter.child_cancelled()
            raise
        text = result.text(kind)
        if result.failed:
            host.emitter.child_ended("failed", text)
            return TurnFailed(text, blocker=host.steps.setbacks.blocker)
        host.emitter.child_ended("complete", text)
        return TurnDone(text, result.value)

    async def _undo_first_start(self, turn: Turn, why: str) -> None:
        """A first start that fails leaves nothing, not even the parents made on its way."""
        for top in (turn.made, turn.branch):
            if top and not self._registry.has_started(top):
                await self.abort(top, why)
                await self.delete(top)
                return

    async def _cancel(self, turns: list[Turn], why: str) -> None:
        tasks = [turn.task for turn in turns if turn.task]
        try:
            await wind_up(*tasks)
        finally:
            for turn in turns:
                if turn.outcome is None:
                    self._end(turn, TurnFailed(why, is_final=True))

    def _end(self, turn: Turn, outcome: TurnOutcome) -> None:
        self._run.outlet.flag(turn.path.ended(), outcome.as_json(), turn.failures)
        turn.end(outcome)


def _sender(caller: AgentHost) -> str:
    return address_of(home_of(caller.branch)) or caller.name
