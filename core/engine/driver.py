"""Drives a team on one thread, a turn at a time."""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from agent_cockpit.core import events as ev
from agent_cockpit.core.address import address_of, is_retained
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.driver import Ability, About, Answer, Sink
from agent_cockpit.core.engine.host import Dispatch, short_id
from agent_cockpit.core.engine.retained.guards import route
from agent_cockpit.core.engine.retained.turns import Mailboxes
from agent_cockpit.core.engine.run_loop import Prompts, RunLoop
from agent_cockpit.core.engine.running.open_thread import OpenThread
from agent_cockpit.core.engine.running.run import Run
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.errors import InputError, JournalError
from agent_cockpit.core.models.base import Model
from agent_cockpit.core.store.playback import play
from agent_cockpit.core.store.writer import ThreadWriter
from agent_cockpit.core.tasks import spawn


class TeamDriver:
    def __init__(
        self,
        team: Team,
        models: Mapping[str, Model],
        writer: ThreadWriter,
        clock: Callable[[], float] = time.time,
        dispatch: Dispatch | None = None,
    ) -> None:
        self.about = About("cockpit", writer.thread.name, team.root, model_names(models))
        self.owns_process = False
        """Whether every subprocess is a tool's, so that stopping the run may end them all."""
        self.before_run: Callable[[], None] | None = None
        """Called once a message or a resume has been accepted, before any event of it is stored."""
        self._team, self._models, self._writer, self._clock = team, models, writer, clock
        self._dispatch = dispatch
        self._runtime: OpenThread | None = None
        self._run: Run | None = None
        self._turn: asyncio.Task[None] | None = None
        self._stopping = asyncio.Event()
        self._attended = False
        self._mailboxes: Mailboxes
        self._aborts: list[asyncio.Task[None]] = []

    @property
    def runtime(self) -> OpenThread:
        assert self._runtime is not None
        return self._runtime

    @property
    def run(self) -> Run | None:
        """The one under way."""
        return self._run

    def refusal(self, ability: Ability, branch: Branch = ROOT) -> str | None:
        runtime, run = self._runtime, self._run
        if runtime is None:
            return "The thread is still being read."
        if is_retained(branch):
            return self._refusal_for_retained(ability, branch)
        if ability == "delete":
            return "Only a retained agent can be deleted."
        unfinished = runtime.runs > 0 and runtime.outcome != "success"
        if ability in ("send", "resume"):
            if self._turn and not self._turn.done():
                return "The team is still working. Wait for it, or stop it first."
            if ability == "resume" and not unfinished:
                return "There is nothing to resume: the last run finished."
            return None
        if run is None:
            return "Nothing is running." + " Resume the run first." * unfinished
        if ability == "retry" and not branch:
            return "Select a child to retry."
        if ability != "answer" and branch:
            return run.children.refusal("retry" if ability == "retry" else "stop", branch)
        return None

    def _refusal_for_retained(self, ability: Ability, branch: Branch) -> str | None:
        if ability == "retry":
            return f"A retained agent is not retried. Ask it again with @{address_of(branch)}."
        if ability in ("stop", "steer") and not (self._run and self._mailboxes.working_in(branch)):
            return "That agent is not working."
        return None

    async def open(self, sink: Sink, *, attended: bool = False) -> None:
        runtime = OpenThread(
            self._team, self._models, self._writer, sink, self._clock, self._dispatch
        )
        await play(self._writer.journal.pages(self._writer.thread), runtime.absorb, ev.CUT_OFF)
        self._runtime, self._attended = runtime, attended

    async def send(self, text: str, to: Branch = ROOT, *, create: bool = False) -> None:
        runtime = self._allowed("send", to)
        if to:
            text = await route(self._team, runtime.registry, None, to, text, create=create) or ""
            while self._turn and not self._turn.done():
                if self._run and self._run.caught_up.is_set() and self._mailboxes.is_open:
                    self._mailboxes.accept(to, text, None, None)
                    return
                await asyncio.wait([self._turn], timeout=0.05)
        if self.before_run:
            self.before_run()
        if runtime.outcome == "interrupted":
            left = "The paused run was left for a new message, and its questions with it."
            runtime.publish(ev.RunEnded(seq=runtime.next_seq(), outcome="aborted", error=left))
        prompts = [] if to else [(short_id(f"{runtime.runs + 1} prompt"), text)]
        await self._drive(Run(runtime), prompts, (to, text) if to else None)

    async def resume(self, answers: Mapping[str, Answer], taken_over_by: str | None = None) -> None:
        runtime = self._allowed("resume")
        prompts = [
            (event.message.id, event.message.text)
            for event in runtime.last_run
            if isinstance(event, ev.MessageDone) and (event.step or "").endswith("#prompt")
        ]
        run = Run(runtime, answers)
        run.taken_over_by = taken_over_by
        if self.before_run:
            self.before_run()
        await self._drive(run, prompts)

    def steer(self, text: str, branch: Branch = ROOT) -> None:
        runtime = self._allowed("steer", branch)
        assert self._run is not None
        seq = runtime.next_seq()
        mail = ev.Steered(
            branch=branch, time=self._clock(), seq=seq, message_id=short_id(f"{seq}"), text=text
        )
        self._run.mail.append(mail)
        self._run.publish(mail)

    def answer(self, question_id: str, answer: Answer) -> None:
        self._allowed("answer")
        assert self._run is not None
        self._run.answer(question_id, answer)

    def stop(self, branch: Branch = ROOT) -> None:
        if is_retained(branch):
            self._allowed("stop", branch)
            self._aborts.append(spawn(self._mailboxes.abort(branch)))
        elif branch:
            self._allowed("stop", branch)
            assert self._run is not None
            self._run.children.give("stop", branch)
        else:
            self._stopping.set()

    def leave(self) -> None:
        self.stop()

    def retry(self, branch: Branch) -> None:
        self._allowed("retry", branch)
        assert self._run is not None
        self._run.children.give("retry", branch)

    async def delete(self, branch: Branch) -> None:
        runtime = self._allowed("delete", branch)
        if self._run:
            await self._mailboxes.delete(branch)
        else:
            runtime.erase(branch)
        await self._writer.flush()

    async def close(self) -> None:
        try:
            self.stop()
            if self._turn is not None:
                await asyncio.wait([self._turn])
            if self._runtime is not None:
                await self._runtime.mcp.close()
            if self._dispatch is None:  # Otherwise they are the worker's, and outlast this.
                await close_models(self._models)
        finally:
            await self._writer.close()

    def _allowed(self, ability: Ability, branch: Branch = ROOT) -> OpenThread:
        if refusal := self.refusal(ability, branch):
            raise InputError(refusal)
        return self.runtime

    async def _drive(
        self, run: Run, prompts: Prompts, direct: tuple[Branch, str] | None = None
    ) -> None:
        self._stopping = asyncio.Event()
        self._turn = spawn(self._converse(self._begin(run, prompts), direct))
        # Whatever happens to the caller, the turn's end is recorded.
        await asyncio.shield(self._turn)

    def _begin(self, run: Run, prompts: Prompts) -> RunLoop:
        conductor = RunLoop(run, prompts, attended=self._attended, owns_process=self.owns_process)
        self._run, self._mailboxes = run, conductor.mailboxes
        return conductor

    async def _converse(self, conductor: RunLoop, direct: tuple[Branch, str] | None) -> None:
        try:
            while await conductor.see_out(self._stopping, direct) == "success":
                # What the user said too late for any step begins the next turn.
                late = [mail for mail in conductor.run.mail if not (mail.branch or mail.sender)]
                if not late:
                    break
                prompts = [(mail.message_id, mail.text) for mail in late]
                conductor, direct = self._begin(Run(conductor.run.runtime), prompts), None
        finally:
            self._run = None
            await asyncio.gather(*self._aborts)
            self._aborts.clear()
            # If this fails, `close` tries again and says so.
            with suppress(JournalError):
                await self._writer.flush()


async def close_models(models: Mapping[str, Model]) -> None:
    for model in {id(model): model for model in models.values()}.values():
        await model.close()


def model_names(models: Mapping[str, Model]) -> str:
    return ", ".join(dict.fromkeys(model.name for model in models.values()))
