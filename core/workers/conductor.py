"""One worker's charge of one thread: it runs the agents' own logic, and obeys commands.

That takes no slot. It is the same driver as in one process, so it gives the same ids and requests.
"""

import asyncio
from collections.abc import Coroutine, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.engine.driver import TeamDriver
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.errors import CockpitError, JournalError, describe
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.models.base import Model
from agent_cockpit.core.store.journal import StepRecord, Thread
from agent_cockpit.core.store.writer import ThreadWriter
from agent_cockpit.core.tasks import spawn, spawn_all
from agent_cockpit.core.workers import inbox, roster
from agent_cockpit.core.workers.commands import Command, Receipt, read_command, receipt_id
from agent_cockpit.core.workers.database import Database
from agent_cockpit.core.workers.dispatch import Dispatcher
from agent_cockpit.core.workers.journal import PostgresJournal
from agent_cockpit.core.workers.queues import Queues

_EPISODE = "episode"
_BATCH_SECONDS = 0.02
"""Tokens come in batches already."""


@dataclass(frozen=True)
class Post:
    """What a worker gives each thread that it conducts."""

    member: roster.WorkerRecord
    team: Team
    models: Mapping[str, Model]
    database: Database
    queues: Queues


class Conducting:
    def __init__(self, post: Post, thread: Thread) -> None:
        self._post, self._thread, self._journal = post, thread, PostgresJournal(post.database)
        self._dispatcher = Dispatcher(post.queues, thread, post.member.team)
        self._writer = ThreadWriter(self._journal, thread, _BATCH_SECONDS)
        self._driver = TeamDriver(post.team, post.models, self._writer, dispatch=self._dispatcher)
        self._commands: asyncio.Queue[inbox.Letter | None] = asyncio.Queue()
        """None says that a turn has ended."""
        self._turns: set[asyncio.Task[None]] = set()
        self._read_to = 0
        self._unconfirmed: str | None = None
        self._confirmed = asyncio.Event()

    async def until_idle(self) -> None:
        with self._post.database.listening(inbox.inbox_topic(self._thread.id)) as news:
            await self._driver.open(self._see, attended=True)
            commands = await self._read_inbox()
            try:
                async with asyncio.TaskGroup() as group:
                    chores = self._listen(news), self._match_workers()
                    tasks = spawn_all(group, chores)
                    await self._take_over(commands)
                    while self._turns or not self._commands.empty():
                        if letter := await self._commands.get():
                            await self._obey(letter)
                    for task in tasks:
                        task.cancel()
            except BaseException:
                await self._abandon()
                raise
        read_to = self._read_to if self._commands.empty() else 0
        await self._driver.close()
        await asyncio.to_thread(inbox.clear, self._post.database, self._thread.id, read_to)
        await asyncio.to_thread(self._post.queues.clear_jobs, self._thread)

    async def _abandon(self) -> None:
        """Fall silent as a dead worker would, so that another finds the run as it stood."""
        self._dispatcher.is_abandoned = self._journal.is_frozen = True
        with suppress(JournalError):
            await self._driver.close()

    async def _read_inbox(self) -> list[inbox.Letter]:
        database, thread = self._post.database, self._thread.id
        letters = await asyncio.to_thread(inbox.read, database, thread, self._read_to)
        for letter in letters:
            self._read_to = letter.id
            if letter.is_command:
                self._commands.put_nowait(letter)
            else:
                self._dispatcher.hear(letter.body)
        return [letter for letter in letters if letter.is_command]

    async def _listen(self, news: asyncio.Event) -> None:
        while await news.wait():
            news.clear()
            await self._read_inbox()

    async def _take_over(self, commands: list[inbox.Letter]) -> None:
        if not await asyncio.to_thread(self._journal.is_driven, self._thread):
            return
        if episode := await asyncio.to_thread(self._journal.step, self._thread, _EPISODE):
            self._dispatcher.episode = episode.result
        # An answer may have been taken, and its step not yet stored.
        answers = {
            id: answer
            for letter in commands
            if (receipt := await self._receipt(letter)) and receipt.refusal is None
            for id, answer in read_command(letter.body).answers.items()
        }
        await self._start(self._driver.resume(answers, self._post.member.name), "takeover")

    async def _receipt(self, letter: inbox.Letter) -> Receipt | None:
        record = await asyncio.to_thread(self._journal.step, self._thread, receipt_id(letter.token))
        return Receipt(*record.result) if record else None

    async def _obey(self, letter: inbox.Letter) -> None:
        if await self._receipt(letter):
            return
        command, driver = read_command(letter.body), self._driver
        if command.leaves_paused_run:
            await self._stop()
        if command.do == "send" or (command.do == "resume" and not self._turns):
            if not self._turns:
                self._dispatcher.episode = letter.token
                self._flag(_EPISODE, letter.token)
            if command.do == "send":
                turn = driver.send(command.text, command.branch, create=command.create)
            else:
                turn = driver.resume(command.answers)
            await self._start(turn, letter.token)
        else:
            seq, refusal = driver.thread.next_seq(), None
            try:
                await self._apply(command)
            except CockpitError as error:
                refusal = str(error)
            self._flag(receipt_id(letter.token), Receipt(refusal, seq))
        await self._writer.flush()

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
        await asyncio.gather(*self._turns)

    async def _start(self, work: Coroutine[None, None, None], token: str) -> None:
        """Return once the turn has begun, or has been refused."""

        async def turn() -> None:
            refusal = None
            try:
                await work
            except Exception as error:
                refusal = describe(error)
                if token == "takeover" or self._unconfirmed != token:
                    self._tell(ev.RunEnded(outcome="error", error=refusal))
            if self._unconfirmed == token:
                self._confirm(refusal)
            self._turns.discard(task)
            self._commands.put_nowait(None)

        self._unconfirmed = token
        self._confirmed.clear()
        self._turns.add(task := spawn(turn()))
        await self._confirmed.wait()

    def _confirm(self, refusal: str | None) -> None:
        if self._unconfirmed:
            self._flag(
                receipt_id(self._unconfirmed), Receipt(refusal, self._driver.thread.next_seq())
            )
        self._unconfirmed = None
        self._confirmed.set()

    def _see(self, event: ev.Event) -> None:
        if isinstance(event, ev.RunStarted) and self._unconfirmed:
            self._confirm(None)

    async def _match_workers(self) -> None:
        """Submit no more model calls than could run, so that limits on spending bite in time."""
        post, granted = self._post, 1
        while True:
            members = await asyncio.to_thread(roster.living, post.database)
            workers = sum(member.team == post.member.team for member in members)
            for _ in range((workers - granted) * post.team.limits.model_calls):
                self._driver.thread.model_slots.release()
            granted = max(granted, workers)
            await asyncio.sleep(roster.DEAD_AFTER_SECONDS)

    def _flag(self, id: str, value: Json) -> None:
        self._writer.note(StepRecord(id, "flag", {}, value, []))

    def _tell(self, event: ev.Event) -> None:
        runtime = self._driver.thread
        runtime.publish(replace(event, seq=runtime.next_seq(), time=runtime.clock()))
