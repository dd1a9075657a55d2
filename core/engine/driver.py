"""The Driver of a team that runs in this process."""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.address import address_of, is_retained
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.driver import Ability, About, Answer, Sink
from agent_cockpit.core.engine.host import Dispatch
from agent_cockpit.core.engine.retained.guards import admit
from agent_cockpit.core.engine.run_loop import DirectMessage, Prompt, RunLoop
from agent_cockpit.core.engine.running.kept_open import KeptOpen
from agent_cockpit.core.engine.running.kept_open import close_models as close_models
from agent_cockpit.core.engine.running.open_thread import Absorbed, OpenThread
from agent_cockpit.core.engine.running.phases import Phase
from agent_cockpit.core.engine.running.reuse.plan import PlannedRun
from agent_cockpit.core.engine.running.run import Run
from agent_cockpit.core.engine.step_ids import StepId, short_id
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.errors import InputError, JournalError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Attachment
from agent_cockpit.core.models.base import Model
from agent_cockpit.core.run_status import STILL_READING, RunState
from agent_cockpit.core.store.hiding import hiding
from agent_cockpit.core.store.journal import Revision
from agent_cockpit.core.store.playback import play
from agent_cockpit.core.store.writer import ThreadWriter
from agent_cockpit.core.tasks import spawn

_STOP_POLL_SECONDS = 0.25


class TeamDriver:
    """A TeamDriver runs a team on one thread, one run at a time, and passes commands to it."""

    def __init__(
        self,
        team: Team,
        models: Mapping[str, Model],
        writer: ThreadWriter,
        clock: Callable[[], float] = time.time,
        dispatch: Dispatch | None = None,
        kept_open: KeptOpen | None = None,
    ) -> None:
        self.about = About("cockpit", writer.thread.name, team.root, model_names(models))
        self.owns_process = False
        """Whether every subprocess is a tool's, so that stopping the run may end them all."""
        self.before_run: Callable[[], None] | None = None
        """Called once a message or a resume has been accepted, before any event of it is stored."""
        self.allowed: frozenset[str] = frozenset()
        """The tools that need no approval. A run reads this when it starts or resumes."""
        self._kept_open = kept_open
        self._team = team
        self._models = models
        self._writer = writer
        self._clock = clock
        self._dispatch = dispatch
        self._attended = False
        self._thread: OpenThread | None = None
        self._run_loop: RunLoop | None = None
        """That of the run under way."""
        self._run_task: asyncio.Task[None] | None = None
        """It lasts until the run, and any that follows straight on, has been stored."""
        self._stopping = asyncio.Event()
        self._aborts: list[asyncio.Task[None]] = []

    @property
    def thread(self) -> OpenThread:
        assert self._thread is not None
        return self._thread

    def refusal(self, ability: Ability, branch: Branch = ROOT) -> str | None:
        if self._thread is None:
            return STILL_READING
        if is_retained(branch):
            return self._refusal_for_retained(ability, branch)
        status = self._thread.status
        if ability == "resume" and self._is_new_fork() and not self._is_busy():
            return None
        if ability in ("send", "resume"):
            return status.refusal(ability, is_busy=self._is_busy())
        if ability == "delete" or self._run_loop is None:
            return status.refusal(ability, is_busy=False)
        if ability == "retry" and not branch:
            return "Select a child to retry."
        if ability != "answer" and branch:
            return self._run().orders.refusal("retry" if ability == "retry" else "stop", branch)
        return None

    def _refusal_for_retained(self, ability: Ability, branch: Branch) -> str | None:
        if ability == "retry":
            return f"A retained agent is not retried. Ask it again with @{address_of(branch)}."
        is_working = self._run_loop and self._run_loop.turns.working_in(branch)
        if ability in ("stop", "steer") and not is_working:
            return "That agent is not working."
        return None

    async def open(self, sink: Sink, *, attended: bool = False) -> None:
        writer = self._writer
        thread = self._new_thread(sink)
        thread.read_fork()
        await play(writer.journal.pages(writer.thread, restored=True), thread.absorb, ev.CUT_OFF)
        thread.allowed = lambda: self.allowed
        self._thread = thread
        self._attended = attended

    def reopen(self, sink: Sink, earlier: Absorbed) -> None:
        """As `open`, for a thread whose `revision` has not changed since. Nothing is read."""
        self._thread = self._new_thread(sink)
        self._thread.carry_on_from(earlier)

    def revision(self) -> Revision | None:
        """Ask only between runs."""
        return self._writer.journal.revision(self._writer.thread)

    def _new_thread(self, sink: Sink) -> OpenThread:
        mcp = self._kept_open.mcp if self._kept_open else None
        return OpenThread(
            self._team, self._models, self._writer, hiding(sink), self._clock, self._dispatch, mcp
        )

    async def send(
        self,
        text: str,
        to: Branch = ROOT,
        *,
        create: bool = False,
        attachments: tuple[Attachment, ...] = (),
        state: dict[str, Json] | None = None,
    ) -> None:
        self._require("send", to)
        if to and attachments:
            raise InputError("Files go only to the root agent. Leave out the files or the address.")
        if to:
            await self._send_to_retained(text, to, create)
        else:
            id = short_id(f"{self.thread.status.runs + 1} prompt")
            await self._drive(self._new_run(), [Prompt(id, text, attachments, state or {})])

    async def _send_to_retained(self, text: str, to: Branch, create: bool) -> None:
        """The message joins the run under way. If that is ending, it begins a run of its own."""
        admitted = await admit(self._team, self.thread.registry, None, to, text, create=create)
        message = DirectMessage(to, admitted or "")
        while self._run_task and not self._run_task.done():
            run_loop = self._run_loop
            if run_loop is None or run_loop.run.phases.current is Phase.ABANDONED:
                await asyncio.wait([self._run_task])
                continue
            phases = run_loop.run.phases
            if phases.current is Phase.LIVE:
                run_loop.turns.accept(message.to, message.text)
                return
            await phases.until_not(phases.current)
        await self._drive(self._new_run(), [], direct=message)

    async def resume(self, answers: Mapping[str, Answer], taken_over_by: str | None = None) -> None:
        self._require("resume")
        if self._is_new_fork():
            await self._begin_fork()
            return
        prompts = []
        for event in self.thread.last_run:
            if isinstance(event, ev.MessageDone) and StepId(event.step or "").is_prompt:
                said = event.message
                prompts.append(Prompt(said.id, said.text, said.attachments))
            elif isinstance(event, ev.StateUpdated) and StepId(event.step or "").is_prompt:
                prompts[-1] = replace(prompts[-1], state=event.values)
        run = Run.resumed(self.thread, answers)
        if self.before_run:
            self.before_run()
        await self._drive(run, prompts, taken_over_by=taken_over_by)

    def _is_new_fork(self) -> bool:
        return self.thread.fork is not None and self.thread.status.runs == 0

    async def _begin_fork(self) -> None:
        thread = self.thread
        assert thread.fork is not None
        if self.before_run:
            self.before_run()
        lineage = thread.fork.lineage
        thread.publish(
            ev.ForkedFrom(seq=thread.next_seq(), thread=lineage.origin, file=lineage.file)
        )
        planned = thread.fork.plan.runs[0]
        await self._drive(Run.new(thread, planned), _prompts_of(planned))

    def steer(self, text: str, branch: Branch = ROOT) -> None:
        self._require("steer", branch)
        seq = self.thread.next_seq()
        # With the thread's name, since a fork also holds what was said in its origin.
        id = short_id(f"{self.about.thread} {seq}")
        message = ev.Steered(branch=branch, time=self._clock(), seq=seq, message_id=id, text=text)
        self._run().mail.send(message)

    def answer(self, question_id: str, answer: Answer) -> None:
        self._require("answer")
        self._run().questions.answer(question_id, answer)

    def stop(self, branch: Branch = ROOT) -> None:
        if not branch:
            self._stopping.set()
            return
        self._require("stop", branch)
        assert self._run_loop is not None
        if is_retained(branch):
            self._aborts.append(spawn(self._run_loop.turns.abort(branch)))
            self._run().activity.note_progress()
        else:
            self._run().orders.give("stop", branch)

    def leave(self) -> None:
        self.stop()

    def retry(self, branch: Branch) -> None:
        self._require("retry", branch)
        self._run().orders.give("retry", branch)

    async def delete(self, branch: Branch) -> None:
        self._require("delete", branch)
        if self._run_loop:
            await self._run_loop.turns.delete(branch)
        else:
            self.thread.erase(branch)
        await self._writer.flush()

    async def close(self) -> None:
        try:
            self.stop()
            if self._run_task is not None:
                await asyncio.wait([self._run_task])
            if self._thread is not None:
                await self._thread.close_mcp()
            # A worker's models outlast this, as do those that a program keeps open.
            if self._dispatch is None and self._kept_open is None:
                await close_models(self._models)
        finally:
            await self._writer.close()

    def _require(self, ability: Ability, branch: Branch = ROOT) -> None:
        refusal = self.refusal(ability, branch)
        if refusal:
            raise InputError(refusal)

    def _is_busy(self) -> bool:
        return self._run_task is not None and not self._run_task.done()

    def _run(self) -> Run:
        assert self._run_loop is not None
        return self._run_loop.run

    def _new_run(self) -> Run:
        thread = self.thread
        if self.before_run:
            self.before_run()
        if thread.status.state is RunState.PAUSED:
            left = "The paused run was left for a new message, and its questions with it."
            thread.publish(ev.RunEnded(seq=thread.next_seq(), outcome="aborted", error=left))
        return Run.new(thread)

    async def _drive(
        self,
        run: Run,
        prompts: list[Prompt],
        direct: DirectMessage | None = None,
        taken_over_by: str | None = None,
    ) -> None:
        self._stopping = asyncio.Event()
        run_loop = self._take_up(run, prompts)
        self._run_task = spawn(self._see_out(run_loop, direct, taken_over_by))
        # Whatever happens to the caller, the run's end is recorded.
        await asyncio.shield(self._run_task)

    def _take_up(self, run: Run, prompts: list[Prompt]) -> RunLoop:
        self._run_loop = RunLoop(
            run, prompts, attended=self._attended, owns_process=self.owns_process
        )
        return self._run_loop

    async def _see_out(
        self, run_loop: RunLoop, direct: DirectMessage | None, taken_over_by: str | None
    ) -> None:
        listening = spawn(self._stop_when_asked())
        try:
            outcome = await run_loop.see_out(self._stopping, direct, taken_over_by)
            while following := self._following(run_loop.run, outcome):
                run_loop = following
                outcome = await run_loop.see_out(self._stopping)
        except asyncio.CancelledError:
            # Only the end of the event loop gets here. Workers would take such a run over.
            if self._dispatch is None and self.thread.status.is_running:
                self._publish_stop()
            raise
        finally:
            listening.cancel()
            self._run_loop = None
            await asyncio.gather(*self._aborts)
            self._aborts.clear()
            # If this fails, `close` tries again and says so.
            with suppress(JournalError):
                await self._writer.flush()

    def _publish_stop(self) -> None:
        seq = self.thread.next_seq()
        error = "The run was stopped, because its program ended."
        self.thread.publish(
            ev.RunEnded(seq=seq, time=self._clock(), outcome="aborted", error=error)
        )

    async def _stop_when_asked(self) -> None:
        """By another process, such as `cockpit stop`."""
        writer = self._writer
        writer.journal.take_stop_request(writer.thread)  # Any such was meant for an earlier run.
        while not writer.journal.take_stop_request(writer.thread):
            await asyncio.sleep(_STOP_POLL_SECONDS)
        self.stop()

    def _following(self, run: Run, outcome: ev.Outcome) -> RunLoop | None:
        """The run that follows straight on from this one, if any does."""
        # What the user said too late for any step begins the next run.
        late = run.mail.from_user_to_root() if outcome == "success" else []
        prompts = [Prompt(message.message_id, message.text) for message in late]
        planned = None if self._stopping.is_set() else self._next_planned(run, outcome)
        if planned:
            prompts = _prompts_of(planned) + prompts
        elif not prompts:
            return None
        return self._take_up(Run.new(self.thread, planned), prompts)

    def _next_planned(self, run: Run, outcome: ev.Outcome) -> PlannedRun | None:
        """A fork goes on to the next run of its origin, unless something new has gone wrong."""
        thread = self.thread
        if thread.fork is None or run.rerun is None or not run.rerun.may_go_on_after(outcome):
            return None
        if run.number < len(thread.fork.plan.runs):
            return thread.fork.plan.runs[run.number]
        for id in thread.fork.unmade_edits:
            warning = f"The edit of {id} was not made, because the fork never came to that message."
            thread.publish(ev.Warned(seq=thread.next_seq(), warning=warning))
        if outcome == "success":
            thread.end_fork()
        return None


def _prompts_of(planned: PlannedRun) -> list[Prompt]:
    prompts = [Prompt(said.id, said.text, said.attachments) for said in planned.prompts]
    if prompts:
        prompts[0] = replace(prompts[0], state=planned.state)
    return prompts


def model_names(models: Mapping[str, Model]) -> str:
    return ", ".join(dict.fromkeys(model.name for model in models.values()))
