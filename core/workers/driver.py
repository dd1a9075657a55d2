"""Watches a thread on workers, and sends it commands. The run does not depend on this."""

import asyncio
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress

from agent_cockpit.core import events as ev
from agent_cockpit.core.address import is_retained
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.driver import Ability, About, Answer, Sink
from agent_cockpit.core.engine.launch import check_root, new_thread_name
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.errors import CockpitError, InputError
from agent_cockpit.core.store.journal import check_thread_name
from agent_cockpit.core.tasks import spawn
from agent_cockpit.core.workers import inbox, roster
from agent_cockpit.core.workers.commands import Command, Receipt, receipt_id
from agent_cockpit.core.workers.database import Database
from agent_cockpit.core.workers.journal import PostgresJournal, events_topic
from agent_cockpit.core.workers.queues import Queues

_RETRY_SECONDS = 0.3
_SILENT_SECONDS = 3


class WorkersDriver:
    def __init__(
        self, url: str, team: Team | None, name: str | None, *, must_exist: bool = False
    ) -> None:
        """With no team, the thread goes on with the one that it last ran on."""
        with ExitStack() as undo:
            self.database = undo.enter_context(closing(Database(url)))
            self._journal = PostgresJournal(self.database)
            if team is None or must_exist:
                self._journal.get(name or "")
            check_thread_name(
                name := new_thread_name(team.root) if team and name is None else name or ""
            )
            self._thread = thread = self._journal.find(name)
            settings = thread.settings if thread else {}
            root = team.root if team else thread.root if thread else ""
            check_root(thread, root)
            self._parts = roster.parts_of(team) if team else settings["parts"]
            model = (
                roster.serving(self.database, self._parts).model if team else settings["model_name"]
            )
            self._queues = undo.enter_context(Queues(self.database))
            self._undo = undo.pop_all()
        self.about = About("cockpit", name, root, model)
        self.is_running = False
        self._sink: Sink | None = None
        self._attended = self._is_open = self._is_idle = self._has_left = False
        self._outcome: ev.Outcome | None = None
        self._seq = self._settled_at = 0
        """The last event, and the last at which the run ended or came to wait."""
        self._open_questions: set[str] = set()
        self._changed = asyncio.Event()
        self._failure: CockpitError | None = None
        self._watcher: asyncio.Task[None] | None = None
        self._chores: set[asyncio.Task[None]] = set()
        self._in_order = asyncio.Lock()

    def refusal(self, ability: Ability, branch: Branch = ROOT) -> str | None:
        """As far as can be told from here. The conducting worker has the last word."""
        if not self._is_open:
            return "The thread is still being read."
        if ability == "delete":
            return None if is_retained(branch) else "Only a retained agent can be deleted."
        if ability not in ("send", "resume"):
            return None if self.is_running else "Nothing is running."
        if not (branch or self._is_at_rest):
            return "The team is still working. Wait for it, or stop it first."
        if ability == "resume" and not self.is_running and self._outcome in (None, "success"):
            return "There is nothing to resume: the last run finished."
        return None

    async def open(self, sink: Sink, *, attended: bool = False) -> None:
        self._sink, self._attended = sink, attended
        if self._thread:
            await self._catch_up()
            self._watcher = spawn(self._watch())
        self._is_open = True

    async def send(self, text: str, to: Branch = ROOT, *, create: bool = False) -> None:
        is_paused, joins_a_run = self.is_running and self._is_at_rest, not self._is_at_rest
        receipt = await self._command(
            Command("send", to, text, create, leaves_paused_run=is_paused)
        )
        if not joins_a_run:
            await self._see_out(receipt.seq)

    async def resume(self, answers: Mapping[str, Answer]) -> None:
        """A run that is going is only watched, once it has these answers."""
        if answers or not self.is_running:
            await self._see_out((await self._command(Command("resume", answers=dict(answers)))).seq)
        else:
            await self._see_out(self._seq - self._is_idle)

    def steer(self, text: str, branch: Branch = ROOT) -> None:
        self._order(Command("steer", branch, text))

    def answer(self, question_id: str, answer: Answer) -> None:
        if question_id not in self._open_questions:
            raise InputError(f"The question {question_id!r} is no longer open.")
        self._open_questions.remove(question_id)
        self._order(Command("answer", answers={question_id: answer}))

    def stop(self, branch: Branch = ROOT) -> None:
        self._order(Command("stop", branch))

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
        async def give() -> None:
            try:
                await self._command(command)
            except CockpitError as error:
                self._open_questions |= command.answers.keys()
                self._warn(f"{error} {command.text and f'Not sent: {command.text}'}".strip())

        self._chores.add(task := spawn(give()))
        task.add_done_callback(self._chores.discard)

    async def _command(self, command: Command) -> Receipt:
        journal, about = self._journal, self.about
        async with self._in_order:
            member = await asyncio.to_thread(roster.serving, self.database, self._parts)
            if self._thread is None or not self.is_running:
                settings = {"parts": self._parts, "model_name": member.model}
                self._thread = await asyncio.to_thread(
                    journal.create, about.thread, about.root, settings
                )
                self._watcher = self._watcher or spawn(self._watch())
            elif self._thread.settings["parts"] != self._parts:
                raise InputError(
                    f"{about.thread!r} has a run going with a different team. Wait for it."
                )
            thread = self._thread
            token = await asyncio.to_thread(
                inbox.post, self.database, thread.id, command, is_command=True
            )
        # The last conductor may be just leaving, so one is called until the command is taken.
        while not self._has_left:
            self._changed.clear()
            if record := await asyncio.to_thread(journal.step, thread, receipt_id(token)):
                if refusal := (receipt := Receipt(*record.result)).refusal:
                    raise InputError(refusal)
                return receipt
            await asyncio.to_thread(self._queues.call_conductor, thread, member.team)
            with suppress(TimeoutError):
                async with asyncio.timeout(_RETRY_SECONDS):
                    await self._changed.wait()
        return Receipt(None, self._seq)

    async def _see_out(self, after: int) -> None:
        # What was said too late for one run begins another at once.
        while not (self._has_left or (self._settled_at > after and self._is_at_rest)):
            if self._failure:
                raise self._failure
            self._changed.clear()
            await self._changed.wait()
        if self._is_idle and self._sink and not self._attended:
            self._sink(ev.RunEnded(outcome="interrupted"))

    @property
    def _is_at_rest(self) -> bool:
        return not self.is_running or (self._is_idle and not self._attended)

    async def _watch(self) -> None:
        assert self._thread is not None
        try:
            with self.database.listening(events_topic(self._thread)) as news:
                has_warned = False
                while True:
                    news.clear()
                    has_warned &= not await self._catch_up()
                    self._changed.set()
                    is_due = (
                        (self.is_running and not self._is_idle) or self._chores or not self._seq
                    )
                    try:
                        async with asyncio.timeout(_SILENT_SECONDS if is_due else None):
                            await news.wait()
                    except TimeoutError:
                        has_warned = has_warned or await self._explain_silence()
        except CockpitError as error:
            self._failure = error
            self._warn(f"No longer watching. {error}")
            self._changed.set()

    async def _explain_silence(self) -> bool:
        asking = spawn(asyncio.to_thread(roster.serving, self.database, self._parts))
        if not (await asyncio.wait([asking], timeout=1.5))[0]:
            self._warn(f"{self.database.shown} does not answer. Trying again for a minute.")
        try:
            await asking
        except InputError as error:
            self._warn(f"The run waits for a worker. {error}")
            return True
        return False

    async def _catch_up(self) -> bool:
        assert self._thread is not None
        assert self._sink is not None
        before = self._seq
        while page := await asyncio.to_thread(self._journal.page, self._thread, self._seq):
            for event in page:
                if event.seq > self._seq:
                    self._note(event)
                    self._sink(event)
        return self._seq > before

    def _note(self, event: ev.Event) -> None:
        self._seq, self._is_idle = event.seq, isinstance(event, ev.Idled)
        if isinstance(event, ev.RunStarted):
            self.is_running = True
        elif isinstance(event, ev.RunEnded):
            self.is_running, self._outcome, self._settled_at = False, event.outcome, event.seq
        elif isinstance(event, ev.Asked):
            self._open_questions.add(event.question_id)
        elif isinstance(event, ev.Answered):
            self._open_questions.discard(event.question_id)
        elif self._is_idle and not self._attended:
            self._settled_at = event.seq

    def _warn(self, warning: str) -> None:
        if self._sink:
            self._sink(ev.Warned(warning=warning))
