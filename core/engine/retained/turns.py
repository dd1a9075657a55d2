"""Runs retained agents' turns: one at a time for each, in the order they were asked.

A turn does not run inside its caller. It has a path and records of its own, so a resumed run
takes finished turns as they stand and restarts the others, whoever is waiting for them.
"""

import asyncio
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from agent_cockpit.core import events as ev
from agent_cockpit.core.address import address_of, home_of, parse_address
from agent_cockpit.core.branch import ROOT, Branch, is_within
from agent_cockpit.core.engine.history import is_under
from agent_cockpit.core.engine.host import short_id
from agent_cockpit.core.engine.retained.guards import route
from agent_cockpit.core.engine.running.agent_host import AgentHost, Scope
from agent_cockpit.core.engine.running.run import Run
from agent_cockpit.core.engine.step_ids import StepId
from agent_cockpit.core.errors import AgentError, InputError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.tasks import spawn, wind_up

_ASKED, _ENDED = "!asked", "!ended"


@dataclass(eq=False)
class Turn:
    path: str
    branch: Branch
    text: str
    sender: str
    asked_by: str | None
    """The step that waits for it; None for the user."""
    failures: frozenset[str] = frozenset()
    made: Branch | None = None
    """The topmost agent that was created to take it."""
    outcome: Json = None
    """Once it has ended: its `text` and `value`, or its `error`."""
    task: "asyncio.Task[None] | None" = None
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class Mailboxes:
    def __init__(self, run: Run, *, root_is_busy: bool) -> None:
        self.turns: dict[str, Turn] = {}
        self.is_open = True
        self.broken: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        """Gets the error, such as the journal's, that no turn can report as its own."""
        self._run, self._registry = run, run.runtime.registry
        self._root_is_busy = root_is_busy
        self._queues: defaultdict[Branch, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._waits: defaultdict[Branch, Counter[Branch]] = defaultdict(Counter)
        self._recover()

    def restart(self) -> None:
        for turn in self.turns.values():
            if not turn.ended.is_set():
                self._start(turn)

    async def drain(self) -> None:
        while waiting := [turn for turn in self.turns.values() if not turn.ended.is_set()]:
            await waiting[-1].ended.wait()
        self.is_open = False

    def halt(self) -> "list[asyncio.Task[None]]":
        """Take no more turns, and give the tasks to cancel. Their turns can be resumed."""
        self.is_open = False
        return [turn.task for turn in self.turns.values() if turn.task]

    def accept(self, branch: Branch, text: str, caller: AgentHost | None, step: str | None) -> Turn:
        """Queue a message that has been routed, creating the agents on its way."""
        made = self._create(branch)
        run, kind = self._run, branch[-1].name if branch else self._registry.root
        ticket = short_id(step or f"{run.runtime.next_seq()} {text}")
        path = f"{run.number}/@{self._registry.id_of(branch)}/{ticket}:{kind}"
        sender = _sender(caller) if caller else "user"
        failures = caller.built_on if caller else frozenset()
        turn = self.turns[path] = Turn(path, branch, text, sender, step, failures, made)
        self._flag(turn, _ASKED, [address_of(branch), text, sender, step])
        self._start(turn)
        return turn

    async def reach(
        self, caller: AgentHost, target: Branch, text: str | None, create: bool
    ) -> Json:
        """Route a request of an agent's, and give the message as the guards let it through."""
        home, team = home_of(caller.branch), caller.team
        text = await route(team, self._registry, home, target, text, create=create)
        if not self._registry.has(target):
            if not create:
                raise InputError(f"{address_of(target)!r} has been deleted.")
            if not await caller.admit_child():
                raise InputError(team.too_many(address_of(target)))
            self._create(target)
        return text

    async def ask(
        self, caller: AgentHost, step: str, target: Branch, text: str, create: bool
    ) -> Json:
        home = home_of(caller.branch)
        turn = next((each for each in self.turns.values() if each.asked_by == step), None)
        if turn is None:
            # An ask that is tried again must bring back the agent that its failure removed.
            create = create or step in self._run.ledger.dropped
            text = await self.reach(caller, target, text, create)
            self._refuse_deadlock(home, target)
            turn = self.accept(target, text, caller, step)
        self._waits[home][target] += 1
        self._run.work(-1)
        try:
            await turn.ended.wait()
        except asyncio.CancelledError:
            if not self._run.halting:
                await self._cancel([turn], "Whoever asked it was stopped.")
            raise
        finally:
            self._run.work(1)
            self._waits[home][target] -= 1
        if "error" in turn.outcome:
            raise AgentError(turn.outcome["error"])
        return turn.outcome

    async def post(self, caller: AgentHost, step: str, target: Branch, text: str) -> None:
        text = await self.reach(caller, target, text, create=False)
        sender = _sender(caller)
        origin = caller.origin(step) | ev.Origin(branch=target)
        said = f"[{sender}] posted:\n{text}"
        mail = ev.Steered(**origin, message_id=short_id(step), text=said, sender=sender)
        self._run.mail.append(mail)
        self._run.publish(mail)

    def working_in(self, top: Branch) -> list[Turn]:
        return [t for t in self.turns.values() if is_within(t.branch, top) and not t.ended.is_set()]

    async def abort(self, top: Branch, why: str = "It was aborted.") -> None:
        while turns := self.working_in(top):
            await self._cancel(turns, why)

    async def delete(self, top: Branch) -> None:
        await self.abort(top, "It was deleted.")
        self._run.history.erase(top)
        self._run.mail = [mail for mail in self._run.mail if not is_within(mail.branch, top)]
        self._run.runtime.erase(top)

    def _create(self, branch: Branch) -> Branch | None:
        runtime, path = self._run.runtime, [branch[:n] for n in range(1, len(branch) + 1)]
        missing = [each for each in path if not self._registry.has(each)]
        for each in missing:
            time, seq = runtime.clock(), runtime.next_seq()
            self._run.publish(ev.AgentCreated(branch=each, time=time, seq=seq))
        return missing[0] if missing else None

    def _refuse_deadlock(self, home: Branch, target: Branch) -> None:
        paths = [[target]]
        for path in paths:
            if path[-1] == home:
                names = [address_of(each) or self._registry.root for each in (home, *path)]
                raise InputError(
                    f"This ask would wait for ever: {' waits for '.join(names)}. "
                    "Put it in the reply, or use post."
                )
            seen = {known[-1] for known in paths}
            paths += [[*path, each] for each in +self._waits[path[-1]] if each not in seen]
        if target == ROOT and self._root_is_busy:
            raise InputError("The root takes no other turn in a run that it began. Use post.")

    def _start(self, turn: Turn) -> None:
        def report(task: "asyncio.Task[None]") -> None:
            if not task.cancelled() and (error := task.exception()) and not self.broken.done():
                self.broken.set_exception(error)

        turn.task = spawn(self._take(turn))
        turn.task.add_done_callback(report)

    async def _take(self, turn: Turn) -> None:
        run, branch = self._run, turn.branch
        async with self._queues[branch]:
            host = AgentHost(
                current=run,
                name=turn.path.rpartition(":")[2],
                path=StepId(turn.path),
                branch=branch,
                failures=turn.failures,
                scope=Scope(branch, dict(run.history.states[branch])),
            )
            host.announce(turn.text, turn.sender, None)
            result = await host.run_as_child(host.run())
            text = result.text(host.name)
            host.end("failed" if result.failed else "complete", text)
            outcome = {"error": text} if result.failed else {"text": text, "value": result.value}
            self._end(turn, outcome)
            # A first start that fails leaves nothing, not even the parents made on its way.
            tops = [top for top in (turn.made, branch) if top and result.failed]
            for top in [top for top in tops if not self._registry.has_started(top)][:1]:
                await self.abort(top, text)
                await self.delete(top)

    async def _cancel(self, turns: list[Turn], why: str) -> None:
        try:
            await wind_up(*(turn.task for turn in turns if turn.task))
        finally:
            for turn in turns:
                if not turn.ended.is_set():
                    self._end(turn, {"error": why, "final": True})

    def _end(self, turn: Turn, outcome: Json) -> None:
        turn.outcome = outcome
        self._flag(turn, _ENDED, outcome)
        turn.ended.set()

    def _flag(self, turn: Turn, suffix: str, value: Json) -> None:
        self._run.flag(turn.path + suffix, value, turn.failures)

    def _recover(self) -> None:
        """Read the turns of a resumed run from its ledger."""
        ledger = self._run.ledger
        for id, record in ledger.records.items():
            if id.endswith(_ASKED):
                address, text, sender, step = record.result
                branch, path = parse_address(address) if address else ROOT, id.removesuffix(_ASKED)
                failures = frozenset(record.after_failures)
                self.turns[path] = Turn(path, branch, text, sender, step, failures)
        built_on: set[Branch] = set()
        for turn in reversed(self.turns.values()):
            ended = ledger.records.get(turn.path + _ENDED)
            # A failed turn is taken up again, unless its caller or a later turn has moved on.
            stands = ended and (
                "error" not in ended.result
                or "final" in ended.result
                or turn.asked_by in ledger.records
                or turn.branch in built_on
            )
            if ended and stands:
                turn.outcome = ended.result
                turn.ended.set()
            else:
                ledger.dropped.add(turn.path + _ENDED)
            records = (r for id, r in ledger.records.items() if is_under(id, turn.path))
            if stands or any(record.kind != "flag" for record in records):
                built_on.add(turn.branch)
        self._run.take_as_done([path for path, turn in self.turns.items() if turn.ended.is_set()])


def _sender(caller: AgentHost) -> str:
    return address_of(home_of(caller.branch)) or caller.name
