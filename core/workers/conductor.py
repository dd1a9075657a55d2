"""One worker's charge of one thread: it runs the agents' own logic, and obeys commands.

That takes no slot. It is the same driver as in one process, so it gives the same ids and requests.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from agent_cockpit.core import events as ev
from agent_cockpit.core.driver import Answer
from agent_cockpit.core.engine.driver import TeamDriver
from agent_cockpit.core.engine.step_ids import StepId
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.errors import CockpitError, JournalError, MismatchError, describe
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.models.base import Model
from agent_cockpit.core.store.codec import read_fields
from agent_cockpit.core.store.journal import StepRecord, Thread
from agent_cockpit.core.store.sealing import require_restored
from agent_cockpit.core.store.writer import ThreadWriter
from agent_cockpit.core.tasks import in_thread, spawn, spawn_all
from agent_cockpit.core.workers import inbox, roster
from agent_cockpit.core.workers.commands import Command, Receipt, find_receipt
from agent_cockpit.core.workers.database import Database
from agent_cockpit.core.workers.dispatch import Dispatcher
from agent_cockpit.core.workers.journal import PostgresJournal
from agent_cockpit.core.workers.queues import Queues

_TAKEOVER = "takeover"
"""Stands for a command's token when no command began the run."""
_BATCH_SECONDS = 0.02
"""Tokens come in batches already."""


@dataclass(frozen=True, slots=True)
class WorkerResources:
    """What a worker gives each thread that it conducts."""

    record: roster.WorkerRecord
    team: Team
    models: Mapping[str, Model]
    database: Database
    queues: Queues


class Conductor:
    """A Conductor drives one thread on a worker, for as long as it has a run or a command."""

    def __init__(self, worker: WorkerResources, thread: Thread) -> None:
        self._worker = worker
        self._thread = thread
        self._journal = PostgresJournal(worker.database)
        self._dispatcher = Dispatcher(worker.queues, thread, worker.record.team, worker.team.limits)
        self._writer = ThreadWriter(self._journal, thread, _BATCH_SECONDS)
        self._driver = TeamDriver(
            worker.team, worker.models, self._writer, dispatch=self._dispatcher
        )
        self._commands: asyncio.Queue[inbox.Letter | None] = asyncio.Queue()
        """None says that one of the run tasks has ended."""
        self._run_tasks: set[asyncio.Task[None]] = set()
        self._last_letter = 0
        self._unconfirmed: str | None = None
        """The token of the command whose run has neither begun nor been refused yet."""
        self._confirmed = asyncio.Event()

    async def until_idle(self) -> None:
        database = self._worker.database
        with database.listening(inbox.inbox_topic(self._thread.id)) as has_mail:
            await self._driver.open(self._see, attended=True)
            commands = await self._read_inbox()
            try:
                await self._conduct(commands, has_mail)
            except BaseException:
                await self._abandon()
                raise
        # A command that came at the last moment is kept for the next conductor.
        done_with = self._last_letter if self._commands.empty() else 0
        await self._driver.close()
        await in_thread(inbox.clear, database, self._thread.id, done_with)
        await in_thread(self._worker.queues.clear_jobs, self._thread)

    async def _conduct(self, commands: list[inbox.Letter], has_mail: asyncio.Event) -> None:
        async with asyncio.TaskGroup() as group:
            chores = spawn_all(group, [self._listen(has_mail), self._match_workers()])
            await self._take_over(commands)
            while self._run_tasks or not self._commands.empty():
                letter = await self._commands.get()
                if letter:
                    await self._obey(letter)
            for chore in chores:
                chore.cancel()

    async def _abandon(self) -> None:
        """Fall silent as a dead worker would, so that another finds the run as it stood."""
        self._dispatcher.is_abandoned = True
        self._journal.is_frozen = True
        with suppress(JournalError):
            await self._driver.close()

    async def _read_inbox(self) -> list[inbox.Letter]:
        """Hand out the new letters, and give those that are commands."""
        database = self._worker.database
        letters = await in_thread(inbox.read, database, self._thread.id, self._last_letter)
        for letter in letters:
            self._last_letter = letter.id
            if letter.is_command:
                self._commands.put_nowait(letter)
            else:
                self._dispatcher.hear(letter)
        return [letter for letter in letters if letter.is_command]

    async def _listen(self, has_mail: asyncio.Event) -> None:
        while True:
            await has_mail.wait()
            has_mail.clear()
            await self._read_inbox()

    async def _take_over(self, commands: list[inbox.Letter]) -> None:
        """Go on with the run of a conductor that has died, if there is one."""
        if not await in_thread(self._journal.is_driven, self._thread):
            return
        episode = await in_thread(self._journal.step, self._thread, StepId.episode())
        if episode:
            self._dispatcher.episode = episode.result
        # An answer may have been taken, and its step not yet stored.
        answers: dict[str, Answer] = {}
        for letter in commands:
            receipt = await self._receipt(letter)
            command = read_fields(Command, letter.body)
            if receipt and receipt.refusal is None:
                answers |= command.answers
            if letter.token == self._dispatcher.episode:
                self._driver.allowed = frozenset(command.allowed)
        resume = partial(self._driver.resume, answers, self._worker.record.name)
        await self._start(resume, _TAKEOVER)

    async def _receipt(self, letter: inbox.Letter) -> Receipt | None:
        return await in_thread(find_receipt, self._journal, self._thread, letter.token)

    async def _obey(self, letter: inbox.Letter) -> None:
        if await self._receipt(letter):
            return
        command = read_fields(Command, letter.body)
        try:
            # A secret that only the cockpit knows arrives as a marker, which is not what was said.
            require_restored(command)
        except MismatchError as error:
            refusal = f"The worker's environment differs from this one. {error}"
            self._flag(
                StepId.receipt(letter.token), Receipt(refusal, self._driver.thread.next_seq())
            )
        else:
            await self._carry_out(command, letter.token)
        await self._writer.flush()

    async def _carry_out(self, command: Command, token: str) -> None:
        if command.leaves_paused_run:
            await self._stop()
        if command.do == "send":
            self._begin_episode(command, token)
            send = partial(
                self._driver.send,
                command.text,
                command.branch,
                create=command.create,
                attachments=command.attachments,
                state=command.state,
            )
            await self._start(send, token)
        elif command.do == "resume" and not self._run_tasks:
            self._begin_episode(command, token)
            await self._start(partial(self._driver.resume, command.answers), token)
        else:
            await self._give_order(command, token)

    def _begin_episode(self, command: Command, token: str) -> None:
        """A message that joins a run under way stays in that run's episode."""
        if not self._run_tasks:
            self._dispatcher.episode = token
            self._driver.allowed = frozenset(command.allowed)
            self._flag(StepId.episode(), token)

    async def _give_order(self, command: Command, token: str) -> None:
        seq = self._driver.thread.next_seq()
        refusal = None
        try:
            await self._apply(command)
        except CockpitError as error:
            refusal = str(error)
        self._flag(StepId.receipt(token), Receipt(refusal, seq))

    async def _apply(self, command: Command) -> None:
        driver = self._driver
        for id, answer in command.answers.items():
            driver.answer(id, answer)
        if command.do == "steer":
            driver.steer(command.text, command.branch)
        elif command.do == "retry":
            driver.retry(command.branch)
        elif command.do == "delete":
            await driver.delete(command.branch)
        elif command.do == "stop" and command.branch:
            driver.stop(command.branch)
        elif command.do == "stop":
            await self._stop()

    async def _stop(self) -> None:
        self._driver.stop()
        await asyncio.gather(*self._run_tasks)

    async def _start(self, run: Callable[[], Awaitable[None]], token: str) -> None:
        """Return once the run has begun, or has been refused."""
        self._unconfirmed = token
        self._confirmed.clear()
        self._run_tasks.add(spawn(self._see_out(run, token)))
        await self._confirmed.wait()

    async def _see_out(self, run: Callable[[], Awaitable[None]], token: str) -> None:
        refusal = None
        try:
            await run()
        except Exception as error:
            refusal = describe(error)
            # A run that is open must end on record, or its watchers would wait for ever.
            if token == _TAKEOVER or self._unconfirmed != token:
                self._end_in_error(refusal)
        if self._unconfirmed == token:
            self._confirm(refusal)
        self._run_tasks.discard(asyncio.current_task())
        self._commands.put_nowait(None)

    def _see(self, event: ev.Event) -> None:
        if isinstance(event, ev.RunStarted) and self._unconfirmed:
            self._confirm(None)

    def _confirm(self, refusal: str | None) -> None:
        assert self._unconfirmed is not None
        receipt = Receipt(refusal, self._driver.thread.next_seq())
        self._flag(StepId.receipt(self._unconfirmed), receipt)
        self._unconfirmed = None
        self._confirmed.set()

    async def _match_workers(self) -> None:
        """Submit no more model calls than could run, so that limits on spending bite in time."""
        worker = self._worker
        counted = 1
        while True:
            living = await in_thread(roster.living, worker.database)
            peers = [record for record in living if record.team == worker.record.team]
            newcomers = len(peers) - counted
            for _ in range(newcomers * worker.team.limits.model_calls):
                self._driver.thread.model_slots.release()
            counted = max(counted, len(peers))
            await asyncio.sleep(roster.DEAD_AFTER_SECONDS)

    def _flag(self, id: str, value: Json) -> None:
        self._writer.note(StepRecord(id, "flag", {}, value, []))

    def _end_in_error(self, error: str) -> None:
        thread = self._driver.thread
        thread.publish(
            ev.RunEnded(seq=thread.next_seq(), time=thread.clock(), outcome="error", error=error)
        )
