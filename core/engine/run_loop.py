"""Takes one run from its start to its outcome."""

import asyncio
from dataclasses import dataclass, field
from typing import Any, NoReturn

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.engine.results import Result
from agent_cockpit.core.engine.retained.turn import Turn, TurnDone, TurnFailed
from agent_cockpit.core.engine.retained.turns import Turns
from agent_cockpit.core.engine.running.agent_host import AgentHost, Scope
from agent_cockpit.core.engine.running.phases import Phase, Trigger
from agent_cockpit.core.engine.running.replay import mismatch
from agent_cockpit.core.engine.running.run import Run
from agent_cockpit.core.engine.step_ids import StepId
from agent_cockpit.core.engine.tools.processes import descendants, kill_all
from agent_cockpit.core.errors import JournalError, MismatchError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Attachment, Message
from agent_cockpit.core.tasks import spawn, wind_up

PATIENCE_BEFORE_PAUSING = 10.0
"""Seconds for which a question waits on agents that only sleep. They sleep again on resuming."""
PATIENCE_BEFORE_REFUSING = 5.0
"""Seconds for which a resumed run waits on such agents, beyond twice what it first took."""


@dataclass(frozen=True, slots=True)
class Prompt:
    """A message from the user to the root."""

    id: str
    text: str
    attachments: tuple[Attachment, ...] = ()
    state: dict[str, Json] = field(default_factory=dict)
    """What the user writes to the state with it."""


@dataclass(frozen=True, slots=True)
class DirectMessage:
    """A message from the user to a retained agent."""

    to: Branch
    text: str


@dataclass(frozen=True, slots=True)
class _End:
    outcome: ev.Outcome
    error: str | None = None
    output: Json = None


class RunLoop:
    """A RunLoop begins a run, and waits for it to finish, pause, be stopped or be refused."""

    def __init__(
        self, run: Run, prompts: list[Prompt], *, attended: bool, owns_process: bool
    ) -> None:
        """A run for a retained agent has no prompts, and the root takes no part in it."""
        self.run = run
        self.turns = Turns(run, root_is_busy=bool(prompts))
        run.retained = self.turns
        self._prompts = prompts
        self._attended = attended
        self._owns_process = owns_process
        root = run.thread.team.root
        scope = Scope(ROOT, dict(run.history.states[ROOT]))
        for prompt in prompts:
            scope.values |= prompt.state
        self._root = AgentHost(run, root, StepId.of_root(run.number, root), scope)

    async def see_out(
        self,
        stop: asyncio.Event,
        direct: DirectMessage | None = None,
        taken_over_by: str | None = None,
    ) -> ev.Outcome:
        self._begin(direct, taken_over_by)
        try:
            end = await self._wait_for_end(stop)
        except JournalError as problem:
            end = _End("error", str(problem))
        except MismatchError as problem:
            if not self.run.phases.may_store:
                raise
            end = _End("error", str(problem))
        finally:
            self.run.phases.advance(Trigger.WOUND_UP)
        origin = self._root.origin() | ev.Origin(branch=ROOT)
        ended = ev.RunEnded(**origin, outcome=end.outcome, error=end.error, output=end.output)
        self.run.outlet.publish(ended)
        return end.outcome

    def _begin(self, direct: DirectMessage | None, taken_over_by: str | None) -> None:
        run = self.run
        root = self._root
        started = ev.RunStarted(
            **root.origin(),
            hidden=run.thread.team.hidden(),
            resumed=run.is_resumed,
            taken_over_by=taken_over_by,
        )
        run.outlet.publish(started)
        for prompt in self._prompts:
            message = Message(
                prompt.id, "user", "user", prompt.text, attachments=prompt.attachments
            )
            message = root.as_edited(message)
            root.emit(ev.MessageDone(**root.origin(root.path.prompt()), message=message))
            if prompt.state:
                origin = root.origin(root.path.prompt()) | ev.Origin(author="user")
                root.emitter.emit_on(ROOT, ev.StateUpdated(**origin, values=prompt.state))
        run.outlet.open_if_caught_up()
        self.turns.restart()
        if direct:
            self.turns.accept(direct.to, direct.text)

    async def _wait_for_end(self, stop: asyncio.Event) -> _End:
        run = self.run
        other_processes = descendants() if self._owns_process else set()
        work = run.activity.spawn(self._work())
        watchers: list[asyncio.Future[Any]] = [
            spawn(stop.wait()),
            spawn(self._watch()),
            self.turns.broken,
        ]
        if run.rerun:
            watchers.append(spawn(run.rerun.pacing.until_the_stop()))
        try:
            await asyncio.wait([work, *watchers], return_when=asyncio.FIRST_COMPLETED)
            for each in (work, *watchers):
                if each.done():
                    each.result()  # It raises if the journal has failed, or no longer fits.
            # To stop a run that only waits for its user is to pause it.
            if self._only_waits_for_user():
                run.phases.advance(Trigger.PAUSE)
        finally:
            await self._wind_up(watchers)

        if run.phases.current is Phase.FINISHING:
            await run.outlet.flush()
            return work.result()
        if run.phases.current is Phase.PAUSING:
            return _End("interrupted")
        await run.thread.close_mcp()
        if self._owns_process:
            kill_all(descendants() - other_processes)
        return _End("aborted", "The run was stopped.")

    async def _wind_up(self, watchers: list[asyncio.Future[Any]]) -> None:
        run = self.run
        if run.phases.is_going:
            run.phases.advance(Trigger.STOP)
        if run.phases.current is Phase.FINISHING:
            await wind_up(*watchers)
        else:
            await wind_up(*watchers, *run.activity.tasks)

    async def _work(self) -> _End:
        run = self.run
        result = await self._root.run_apart() if self._prompts else None
        await run.outlet.until_open()
        await self.turns.drain()
        if run.phases.is_going:
            run.phases.advance(Trigger.WORK_DONE)
        if run.rerun and run.rerun.calls.first_miss:
            raise run.rerun.calls.first_miss
        error = self._blocker() or self._error(result)
        if error is not None:
            return _End("error", error)
        return _End("success", output=self._output(result))

    def _blocker(self) -> str | None:
        """A blocked retained turn fails the run too, although nobody may be waiting for it."""
        if self._root.steps.setbacks.blocker:
            return self._root.steps.setbacks.blocker
        for turn in self.turns.all:
            if isinstance(turn.outcome, TurnFailed) and turn.outcome.blocker:
                return turn.outcome.blocker
        return None

    def _error(self, root_result: Result | None) -> str | None:
        """Why the agent that the user spoke to failed, if it did."""
        if root_result is not None:
            return root_result.text(self._root.name) if root_result.failed else None
        turn = self._users_turn()
        if turn is None:
            return "The agent that this run was for is gone. Send it a new message."
        return turn.outcome.error if isinstance(turn.outcome, TurnFailed) else None

    def _output(self, root_result: Result | None) -> Json:
        """The answer of the agent that the user spoke to."""
        if root_result is not None:
            return root_result.value
        turn = self._users_turn()
        if turn and isinstance(turn.outcome, TurnDone):
            return turn.outcome.value
        return None

    def _users_turn(self) -> Turn | None:
        """The turn of a retained agent for which this run was begun."""
        return next((turn for turn in self.turns.all if turn.asked_by is None), None)

    async def _watch(self) -> None:
        """Raise if the team no longer fits the journal, and return if the run is to pause."""
        await self._require_catching_up()
        if self.run.thread.dispatch:
            await self._tell_of_idling()
        elif self._attended:
            await asyncio.Future()
        else:
            await self._until_it_only_waits()
            self.run.phases.advance(Trigger.PAUSE)

    async def _require_catching_up(self) -> None:
        run = self.run
        if run.phases.current is not Phase.CATCHING_UP:
            return
        caught_up = spawn(run.phases.until_not(Phase.CATCHING_UP))
        at_rest = spawn(self._until_it_comes_no_further())
        try:
            await asyncio.wait([caught_up, at_rest], return_when=asyncio.FIRST_COMPLETED)
        finally:
            await wind_up(caught_up, at_rest)
        if run.replay.unvisited:
            raise mismatch(next(iter(run.replay.unvisited)), "the team never comes to it")

    async def _until_it_comes_no_further(self) -> None:
        """However slow a re-run is, it is not refused while it still comes to recorded steps."""
        run = self.run
        patience = 2 * run.seconds_so_far() + PATIENCE_BEFORE_REFUSING
        while True:
            steps_left = len(run.replay.unvisited)
            await run.activity.until_at_rest(patience)
            if len(run.replay.unvisited) == steps_left:
                return

    async def _until_it_only_waits(self) -> None:
        while True:
            await self.run.questions.until_any_open()
            await self.run.activity.until_at_rest(PATIENCE_BEFORE_PAUSING)
            if self._only_waits_for_user():
                return

    async def _tell_of_idling(self) -> NoReturn:
        """A run on workers does not pause. It says when it has come to wait, and stays open."""
        thread = self.run.thread
        while True:
            await self._until_it_only_waits()
            thread.publish(ev.Idled(seq=thread.next_seq(), time=thread.clock()))
            await self.run.activity.until_progress()

    def _only_waits_for_user(self) -> bool:
        run = self.run
        is_live = run.phases.current is Phase.LIVE
        return is_live and run.questions.any_open and not run.activity.is_working
