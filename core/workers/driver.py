"""Watches a thread on workers, and sends it commands. The run does not depend on this."""

import asyncio
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from functools import partial

from agent_cockpit.core import events as ev
from agent_cockpit.core.address import is_retained
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.driver import Ability, About, Answer, Sink
from agent_cockpit.core.engine.launch import check_root, new_thread_name
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.errors import CockpitError, InputError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Attachment
from agent_cockpit.core.run_status import STILL_READING, RunState, RunStatus
from agent_cockpit.core.store.journal import Thread, check_thread_name
from agent_cockpit.core.tasks import in_thread, spawn
from agent_cockpit.core.text.secrets import without_secrets
from agent_cockpit.core.workers import inbox, roster
from agent_cockpit.core.workers.commands import Command, Receipt, find_receipt
from agent_cockpit.core.workers.database import Database
from agent_cockpit.core.workers.journal import PostgresJournal, events_topic
from agent_cockpit.core.workers.queues import Queues

_RETRY_SECONDS = 0.3
_SILENT_SECONDS = 3
_SLOW_DATABASE_SECONDS = 1.5


class WorkersDriver:
    """A WorkersDriver reads a thread's events from PostgreSQL, and posts commands to its inbox."""

    def __init__(
        self, url: str, team: Team | None, name: str | None, *, must_exist: bool = False
    ) -> None:
        """With no team, the thread goes on with the one that it last ran on."""
        with ExitStack() as undo:
            self.database = undo.enter_context(closing(Database(url)))
            self._journal = PostgresJournal(self.database)
            self._thread: Thread | None = None
            """None until the first command has made it."""
            self._parts: dict[str, str] = {}
            if team is None:
                self.about = self._rejoin(name or "")
            else:
                self.about = self._bring(team, name, must_exist)
            self._queues = undo.enter_context(Queues(self.database))
            self._undo = undo.pop_all()
        self.allowed: frozenset[str] = frozenset()
        """The tools that need no approval in a run that is sent or resumed from here."""
        self._status = RunStatus()
        self._sink: Sink | None = None
        self._attended = False
        self._is_open = False
        self._has_left = False
        self._seq = 0
        """That of the last event."""
        self._settled_at = 0
        """That of the last event at which the run ended or came to wait."""
        self._open_questions: set[str] = set()
        self._changed = asyncio.Event()
        self._failure: CockpitError | None = None
        self._watcher: asyncio.Task[None] | None = None
        self._chores: set[asyncio.Task[None]] = set()
        self._in_order = asyncio.Lock()

    def _rejoin(self, name: str) -> About:
        self._thread = self._journal.get(name)
        self._parts = self._thread.settings["parts"]
        return About("cockpit", name, self._thread.root, self._thread.settings["model_name"])

    def _bring(self, team: Team, name: str | None, must_exist: bool) -> About:
        if must_exist:
            self._journal.get(name or "")
        if name is None:
            name = new_thread_name(team.root)
        check_thread_name(name)
        self._thread = self._journal.find(name)
        check_root(self._thread, team.root)
        self._parts = roster.parts_of(team)
        worker = roster.serving(self.database, self._parts)
        return About("cockpit", name, team.root, worker.model)

    @property
    def is_running(self) -> bool:
        return self._status.is_running

    @property
    def _is_idle(self) -> bool:
        return self._status.state is RunState.IDLE

    @property
    def _is_paused(self) -> bool:
        """A run that waits for an answer counts as paused if nobody here can give one."""
        return self._is_idle and not self._attended

    @property
    def _is_at_rest(self) -> bool:
        return self._is_paused or not self.is_running

    def refusal(self, ability: Ability, branch: Branch = ROOT) -> str | None:
        """As far as can be told from here. The conducting worker has the last word."""
        if not self._is_open:
            return STILL_READING
        if ability == "delete" and is_retained(branch):
            return None
        if ability in ("send", "resume"):
            # A message to a retained agent joins a run that is going.
            return self._status.refusal(ability, is_busy=not (branch or self._is_at_rest))
        return self._status.refusal(ability, is_busy=self.is_running)

    async def open(self, sink: Sink, *, attended: bool = False) -> None:
        self._sink = sink
        self._attended = attended
        if self._thread:
            await self._catch_up()
            self._watcher = spawn(self._watch())
        self._is_open = True

    async def send(
        self,
        text: str,
        to: Branch = ROOT,
        *,
        create: bool = False,
        attachments: tuple[Attachment, ...] = (),
        state: dict[str, Json] | None = None,
    ) -> None:
        joins_a_run = not self._is_at_rest
        command = Command(
            "send",
            to,
            text,
            create,
            leaves_paused_run=self._is_paused,
            attachments=attachments,
            state=state,
            allowed=tuple(self.allowed),
        )
        receipt = await self._command(command)
        if not joins_a_run:
            await self._see_out(after=receipt.seq)

    async def resume(self, answers: Mapping[str, Answer]) -> None:
        """A run that is going is only watched, once it has these answers."""
        # A run learns what is allowed as it starts, so one that waits is paused and started again.
        restarts = self._is_idle and bool(self.allowed)
        if answers or restarts or not self.is_running:
            command = Command(
                "resume",
                answers=dict(answers),
                leaves_paused_run=restarts,
                allowed=tuple(self.allowed),
            )
            receipt = await self._command(command)
            await self._see_out(after=receipt.seq)
        elif self._is_idle:
            # The last event, at which the run came to wait, counts too.
            await self._see_out(after=self._seq - 1)
        else:
            await self._see_out(after=self._seq)

    def steer(self, text: str, branch: Branch = ROOT) -> None:
        self._order(Command("steer", branch, text))

    def answer(self, question_id: str, answer: Answer) -> None:
        if question_id not in self._open_questions:
            raise InputError(f"The question {question_id!r} is no longer open.")
        self._open_questions.remove(question_id)
        self._order(Command("answer", answers={question_id: answer}))

    def stop(self, branch: Branch = ROOT) -> None:
        self._order(Command("stop", branch))

    async def stop_and_wait(self) -> None:
        """Return once the run has ended."""
        await self._command(Command("stop"))

    def retry(self, branch: Branch) -> None:
        self._order(Command("retry", branch))

    async def delete(self, branch: Branch) -> None:
        await self._command(Command("delete", branch))
        await self._catch_up()

    def leave(self) -> None:
        self._has_left = True
        self._changed.set()

    async def close(self) -> None:
        """Commands that have been given still go out."""
        if self._chores:
            await asyncio.wait(self._chores, timeout=_SILENT_SECONDS)
        self.leave()
        tasks = [task for task in (self._watcher, *self._chores) if task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._undo.close()

    def _order(self, command: Command) -> None:
        """For what a key sets off, which has no caller to raise to."""
        chore = spawn(self._command_or_warn(command))
        self._chores.add(chore)
        chore.add_done_callback(self._chores.discard)

    async def _command_or_warn(self, command: Command) -> None:
        try:
            await self._command(command)
        except CockpitError as error:
            self._open_questions.update(command.answers)
            if command.text:
                self._warn(f"{error} Not sent: {command.text}")
            else:
                self._warn(str(error))

    async def _command(self, command: Command) -> Receipt:
        """Return once a conductor has obeyed the command. Its refusal is an InputError."""
        if self.database.version == 1 and (command.attachments or command.state or command.allowed):
            raise InputError(
                "These workers are too old for files, state and allowed tools. Upgrade them."
            )
        async with self._in_order:
            worker = await in_thread(roster.serving, self.database, self._parts)
            thread = await self._thread_for(worker)
            post = partial(inbox.post, self.database, thread.id, command, is_command=True)
            token = await in_thread(post)
        # The last conductor may be just leaving, so one is called until the command is taken.
        while not self._has_left:
            self._changed.clear()
            receipt = await in_thread(find_receipt, self._journal, thread, token)
            if receipt and receipt.refusal:
                raise InputError(receipt.refusal)
            if receipt:
                return receipt
            await in_thread(self._queues.call_conductor, thread, worker.team)
            with suppress(TimeoutError):
                async with asyncio.timeout(_RETRY_SECONDS):
                    await self._changed.wait()
        return Receipt(None, self._seq)

    async def _thread_for(self, worker: roster.WorkerRecord) -> Thread:
        """Between runs, the thread is made or is moved to this team."""
        name = self.about.thread
        if self._thread is None or not self.is_running:
            settings = {"parts": self._parts, "model_name": worker.model}
            self._thread = await in_thread(self._journal.create, name, self.about.root, settings)
            if self._watcher is None:
                self._watcher = spawn(self._watch())
        elif self._thread.settings["parts"] != self._parts:
            raise InputError(f"{name!r} has a run going with a different team. Wait for it.")
        return self._thread

    async def _see_out(self, after: int) -> None:
        """Wait until the run has settled at an event later than `after`."""
        while not self._has_left:
            # What was said too late for one run begins another at once.
            if self._settled_at > after and self._is_at_rest:
                break
            if self._failure:
                raise self._failure
            self._changed.clear()
            await self._changed.wait()
        if self._is_paused and self._sink:
            self._sink(ev.RunEnded(outcome="interrupted"))

    async def _watch(self) -> None:
        assert self._thread is not None
        try:
            with self.database.listening(events_topic(self._thread)) as has_events:
                await self._follow(has_events)
        except CockpitError as error:
            self._failure = error
            self._warn(f"No longer watching. {error}")
            self._changed.set()

    async def _follow(self, has_events: asyncio.Event) -> None:
        has_warned = False
        while True:
            has_events.clear()
            if await self._catch_up():
                has_warned = False
            self._changed.set()
            expects_more = self._status.state is RunState.RUNNING or self._chores or not self._seq
            try:
                async with asyncio.timeout(_SILENT_SECONDS if expects_more else None):
                    await has_events.wait()
            except TimeoutError:
                if not has_warned:
                    has_warned = await self._explain_silence()

    async def _explain_silence(self) -> bool:
        """Warn if the database or the workers are away. True if it is the workers."""
        asking = spawn(in_thread(roster.serving, self.database, self._parts))
        await asyncio.wait([asking], timeout=_SLOW_DATABASE_SECONDS)
        if not asking.done():
            self._warn(f"{self.database.shown} does not answer. Trying again for a minute.")
        try:
            await asking
        except InputError as error:
            self._warn(f"The run waits for a worker. {error}")
            return True
        return False

    async def _catch_up(self) -> bool:
        """Pass on the events that have been stored since the last. False if there were none."""
        assert self._thread is not None
        assert self._sink is not None
        before = self._seq
        while page := await in_thread(self._journal.page, self._thread, self._seq):
            for event in page:
                # Another caller may have passed on the same page meanwhile.
                if event.seq > self._seq:
                    self._note(event)
                    self._sink(event)
        return self._seq > before

    def _note(self, event: ev.Event) -> None:
        self._seq = event.seq
        self._status.apply(event)
        if isinstance(event, ev.RunEnded) or self._is_paused:
            self._settled_at = event.seq
        elif isinstance(event, ev.Asked):
            self._open_questions.add(event.question_id)
        elif isinstance(event, ev.Answered):
            self._open_questions.discard(event.question_id)

    def _warn(self, warning: str) -> None:
        if self._sink:
            self._sink(ev.Warned(warning=without_secrets(warning)))
