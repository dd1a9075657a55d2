"""Drives a team on one thread, a turn at a time."""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.driver import Ability, About, Answer, Sink
from agent_cockpit.core.engine.host import short_id
from agent_cockpit.core.engine.local_host import LocalHost, Scope
from agent_cockpit.core.engine.node import Result
from agent_cockpit.core.engine.processes import descendants, kill_all
from agent_cockpit.core.engine.run import Run
from agent_cockpit.core.engine.runtime import Runtime
from agent_cockpit.core.engine.supervisor import wind_up
from agent_cockpit.core.engine.team import Team
from agent_cockpit.core.errors import InputError, JournalError
from agent_cockpit.core.messages import Message
from agent_cockpit.core.models.base import Model
from agent_cockpit.core.store.saved_thread import play
from agent_cockpit.core.store.writer import ThreadWriter

Prompts = list[tuple[str, str]]
"""The user's messages that begin a run, each with its id."""


class TeamDriver:
    def __init__(
        self,
        team: Team,
        models: Mapping[str, Model],
        writer: ThreadWriter,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.about = About("cockpit", writer.thread.name, team.root, model_names(models))
        self.owns_process = False
        """Whether every subprocess is a tool's, so that stopping the run may end them all."""
        self._team, self._models, self._writer, self._clock = team, models, writer, clock
        self._runtime: Runtime | None = None
        self._run: Run | None = None
        self._turn: asyncio.Task[None] | None = None
        self._stopping = asyncio.Event()
        self._attended = False

    def refusal(self, ability: Ability, branch: Branch = ROOT) -> str | None:
        runtime, run = self._runtime, self._run
        if runtime is None:
            return "The thread is still being read."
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

    async def open(self, sink: Sink, *, attended: bool = False) -> None:
        runtime = Runtime(self._team, self._models, self._writer, sink, self._clock)
        await play(self._writer.journal.pages(self._writer.thread), runtime.absorb, ev.CUT_OFF)
        self._runtime, self._attended = runtime, attended

    async def send(self, text: str) -> None:
        runtime = self._allowed("send")
        if runtime.outcome == "interrupted":
            left = "The paused run was left for a new message, and its questions with it."
            runtime.publish(ev.RunEnded(seq=runtime.next_seq(), outcome="aborted", error=left))
        await self._drive(Run(runtime), [(short_id(f"{runtime.runs + 1} prompt"), text)])

    async def resume(self, answers: Mapping[str, Answer]) -> None:
        runtime = self._allowed("resume")
        prompts = [
            (event.message.id, event.message.text)
            for event in runtime.last_run
            if isinstance(event, ev.MessageDone) and (event.step or "").endswith("#prompt")
        ]
        await self._drive(Run(runtime, answers), prompts)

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
        if branch:
            self._allowed("stop", branch)
            assert self._run is not None
            self._run.children.give("stop", branch)
        else:
            self._stopping.set()

    def retry(self, branch: Branch) -> None:
        self._allowed("retry", branch)
        assert self._run is not None
        self._run.children.give("retry", branch)

    async def close(self) -> None:
        try:
            self.stop()
            if self._turn is not None:
                await asyncio.wait([self._turn])
            if self._runtime is not None:
                await self._runtime.mcp.close()
            for model in {id(model): model for model in self._models.values()}.values():
                await model.close()
        finally:
            await self._writer.close()

    def _allowed(self, ability: Ability, branch: Branch = ROOT) -> Runtime:
        if refusal := self.refusal(ability, branch):
            raise InputError(refusal)
        assert self._runtime is not None
        return self._runtime

    async def _drive(self, run: Run, prompts: Prompts) -> None:
        self._run, self._stopping = run, asyncio.Event()
        self._turn = asyncio.create_task(self._converse(run, prompts))
        # Whatever happens to the caller, the turn's end is recorded.
        await asyncio.shield(self._turn)

    async def _converse(self, run: Run, prompts: Prompts) -> None:
        try:
            while await self._see_out(run, prompts) == "success":
                # What the user said too late for any step begins the next turn.
                prompts = [(mail.message_id, mail.text) for mail in run.mail if not mail.branch]
                if not prompts:
                    break
                run = self._run = Run(run.runtime)
        finally:
            self._run = None
            # If this fails, `close` tries again and says so.
            with suppress(JournalError):
                await self._writer.flush()

    async def _see_out(self, run: Run, prompts: Prompts) -> ev.Outcome:
        root, runtime = self._team.root, run.runtime
        scope = Scope(ROOT, dict(run.history.state))
        host = LocalHost(
            current=run, name=root, path=f"{run.number}/{root}", branch=ROOT, scope=scope
        )
        resumed = run.number == runtime.runs
        run.publish(ev.RunStarted(**host.origin(), hidden=self._team.hidden(), resumed=resumed))
        for id, text in prompts:
            origin = host.origin(f"{host.path}#prompt")
            host.emit(ev.MessageDone(**origin, message=Message(id, "user", "user", text)))
        run.check_progress()
        try:
            outcome, error = await self._outcome(run, asyncio.create_task(host.run()))
        except JournalError as problem:
            outcome, error = "error", str(problem)
        origin = host.origin() | ev.Origin(branch=ROOT)
        run.publish(ev.RunEnded(**origin, outcome=outcome, error=error))
        return outcome

    async def _outcome(
        self, run: Run, work: "asyncio.Task[Result]"
    ) -> tuple[ev.Outcome, str | None]:
        others = descendants() if self.owns_process else set()
        watchers: list[asyncio.Task[object]] = [asyncio.create_task(self._stopping.wait())]
        fit = asyncio.create_task(run.require_catching_up())
        if not self._attended:
            watchers.append(asyncio.create_task(run.until_it_only_waits()))
        try:
            while not (work.done() or any(watcher.done() for watcher in watchers)):
                pending: list[asyncio.Task[object]] = [
                    work,
                    *watchers,
                    *([] if fit.done() else [fit]),
                ]
                await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
                if fit.done():
                    fit.result()
            if work.done():
                result = work.result()
                if not run.caught_up.is_set():
                    await fit
                await self._writer.flush()
                return (
                    ("error", result.text(self._team.root)) if result.failed else ("success", None)
                )
            run.pausing = run.only_waits
        finally:
            run.halting = True
            for watcher in (*watchers, fit):
                watcher.cancel()
            await wind_up(work)
        if run.pausing:
            return "interrupted", None
        await run.runtime.mcp.close()
        if self.owns_process:
            kill_all(descendants() - others)
        return "aborted", "The run was stopped."


def model_names(models: Mapping[str, Model]) -> str:
    return ", ".join(dict.fromkeys(model.name for model in models.values()))
