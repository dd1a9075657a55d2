"""Drives a thread on another framework's server, and journals all that it hears."""

import asyncio
from collections.abc import Awaitable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NoReturn

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.driver import Ability, About, Answer, Sink
from agent_cockpit.core.errors import CockpitError, InputError, JournalError, ServerError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.live.answers import GivenAnswer
from agent_cockpit.core.sources.live.client import Client, Follow
from agent_cockpit.core.sources.live.repeats import Repeats
from agent_cockpit.core.store.playback import play
from agent_cockpit.core.store.writer import ThreadWriter
from agent_cockpit.core.tasks import spawn

QUIET_SECONDS = 15.0
_CANCEL_SECONDS = 5.0
_PROTOCOLS = {"langgraph": "LangGraph", "adk": "ADK", "ag-ui": "AG-UI"}
_CANNOT = {
    "steer": "takes no message while a run is going. Wait for it, or stop it with ctrl+c.",
    "stop": "cannot stop one child. ctrl+c stops the whole run.",
    "retry": "cannot retry one child.",
    "delete": "has no retained agents to delete.",
    "send": "has no retained agents to address.",
}


class ServerDriver:
    def __init__(
        self, client: Client, writer: ThreadWriter, *, is_new: bool, watch: bool = False
    ) -> None:
        self.about = About(client.SOURCE, writer.thread.name, client.agent)
        self.client, self.is_empty = client, True
        self._writer, self._is_new, self._watch = writer, is_new, watch
        self._sink: Sink | None = None
        self._attended = self._is_open = self._running = False
        self._seq = self._runs = 0
        self._repeats = Repeats()
        self._questions: dict[str, ev.Asked] = {}
        self._answers: dict[str, tuple[ev.Asked, Answer]] = {}
        """Given, and not yet sent."""
        self._turn: asyncio.Task[None] | None = None
        self._watcher: asyncio.Task[None] | None = None
        self._chores: set[asyncio.Task[None]] = set()
        self._stopped = False
        self._quiet: asyncio.TimerHandle | None = None
        self._heard_at = 0.0
        client.emit = self._emit

    def refusal(self, ability: Ability, branch: Branch = ROOT) -> str | None:
        if ability in ("steer", "retry", "delete") or (branch and ability in _CANNOT):
            return f"{_PROTOCOLS[self.about.source]} {_CANNOT[ability]}"
        if not self._is_open:
            return "The thread is still being read."
        if ability == "stop":
            return None if self._is_busy else "Nothing is running."
        if ability == "answer":
            return None if self._questions else "Nothing here can be answered from Cockpit."
        if ability == "resume":
            return "An attached run goes on when you answer its questions, or send a message."
        return "The run is still going. Wait for it, or stop it first." if self._is_busy else None

    async def open(self, sink: Sink, *, attended: bool = False) -> None:
        self._sink, self._attended = sink, attended
        await play(self._writer.journal.pages(self._writer.thread), self._replayed, ev.CUT_OFF)
        if self._watch:
            self._watcher = spawn(self._guarded(self.client.watch()))
        elif not self._is_new:
            try:
                if follow := await self.client.catch_up():
                    self._start(follow)
            except CockpitError as error:
                self.client.finish(error)
                raise
        self._is_open = True

    async def wait(self) -> None:
        """Until the run under way has ended or, if watching, until told to stop."""
        for task in (self._turn, self._watcher):
            if task:
                await asyncio.wait([task])
                if not task.cancelled():
                    task.result()

    async def send(self, text: str, to: Branch = ROOT, *, create: bool = False) -> None:
        self._allowed("send", to)
        self._answers.clear()
        request = self.client.message(text)
        await asyncio.shield(self._start(lambda: self.client.run(request)))

    async def resume(self, answers: Mapping[str, Answer]) -> None:
        replies = [(self._question(id), answer) for id, answer in answers.items()]
        if self.client.ANSWERS_TOGETHER and (left := self._questions.keys() - answers.keys()):
            raise InputError(
                f"{_PROTOCOLS[self.about.source]} takes all answers at once. "
                f"Answer these too: {', '.join(sorted(left))}"
            )
        self.client.answers([GivenAnswer(*reply) for reply in replies])
        self._answers |= {asked.question_id: (asked, answer) for asked, answer in replies}
        await asyncio.shield(self._start(self._send_answers))

    def answer(self, question_id: str, answer: Answer) -> None:
        reply = self._question(question_id), answer
        self.client.answers([GivenAnswer(*reply)])
        self._answers[question_id] = reply
        self._emit([_answered(*reply)])
        if not self._is_busy:
            self._chore(self._start(self._send_answers))

    def stop(self, branch: Branch = ROOT) -> None:
        if branch:
            self._allowed("stop", branch)
        if self._is_busy:
            self._chore(self._cancel())

    def leave(self) -> None:
        if self._watcher:
            self._watcher.cancel()  # A run that was only being watched is not ours to cancel.
        else:
            self.stop()

    def steer(self, text: str, branch: Branch = ROOT) -> NoReturn:
        raise InputError(self.refusal("steer"))

    def retry(self, branch: Branch) -> NoReturn:
        raise InputError(self.refusal("retry"))

    async def delete(self, branch: Branch) -> NoReturn:
        raise InputError(self.refusal("delete"))

    async def close(self) -> None:
        try:
            tasks = [task for task in (self._turn, self._watcher, *self._chores) if task]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await self.client.server.close()
        finally:
            await self._writer.close()

    @property
    def _is_busy(self) -> bool:
        return self._running or bool(self._turn and not self._turn.done())

    def _allowed(self, ability: Ability, branch: Branch = ROOT) -> None:
        if refusal := self.refusal(ability, branch):
            raise InputError(refusal)

    def _question(self, id: str) -> ev.Asked:
        if id not in self._questions:
            raise InputError("That question cannot be answered from Cockpit, or no longer waits.")
        return self._questions[id]

    def _start(self, work: Follow) -> asyncio.Task[None]:
        async def converse() -> None:
            await self._guarded(work())
            # Answers that were given while the run was still going.
            while self._answers and self._can_send_answers and not self._running:
                await self._guarded(self._send_answers())

        self._stopped, self._turn = False, spawn(converse())
        return self._turn

    async def _guarded(self, work: Awaitable[None]) -> None:
        """However a stream ends, its run ends on record, and what had arrived is kept."""
        try:
            await work
        except asyncio.CancelledError:
            self.client.finish(ev.CANCELLED if self._stopped else self.client.hang_up())
        except (ServerError, InputError) as error:
            if not self._running:
                if not (self._attended and asyncio.current_task() is self._watcher):
                    raise
                self._emit([ev.Warned(warning=f"No longer watching. {error}")])
            self.client.finish(error)
        finally:
            with suppress(JournalError):  # If this fails, `close` tries again and says so.
                await self._writer.flush()

    @property
    def _can_send_answers(self) -> bool:
        return not (self.client.ANSWERS_TOGETHER and self._questions.keys() - self._answers.keys())

    async def _send_answers(self) -> None:
        if not self._can_send_answers:
            return
        replies, runs = list(self._answers.values()), self._runs
        self._answers.clear()
        self._emit(
            _answered(*reply) for reply in replies if reply[0].question_id in self._questions
        )
        try:
            await self.client.run(self.client.answers([GivenAnswer(*reply) for reply in replies]))
        except CockpitError:
            if self._runs == runs:
                self._emit(asked for asked, _ in replies)  # Refused, so they are still open.
            raise

    async def _cancel(self) -> None:
        turn = self._turn
        try:
            if await self.client.cancel():
                if turn:
                    await asyncio.wait([turn], timeout=_CANCEL_SECONDS)
            else:
                self._stopped = True
        finally:
            if turn:
                turn.cancel()

    def _chore(self, work: Awaitable[Json]) -> None:
        """For what a key sets off, which has no caller to raise to."""

        async def carry_out() -> None:
            try:
                await work
            except CockpitError as error:
                self._emit([ev.Warned(warning=str(error))])

        task = spawn(carry_out())
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)

    def _replayed(self, event: ev.Event) -> None:
        self._seq = max(self._seq, event.seq)
        if event.seq:
            self._repeats.note(event)
            self._publish(event)
        else:  # The end that `play` gives a run which was cut off.
            self._emit([event])

    def _emit(self, events: Iterable[ev.Event]) -> None:
        for heard in events:
            if isinstance(heard, ev.Asked) and heard.question_id in self._answers:
                continue
            for event in self._repeats.without(heard):
                self._record(event)
        self._heard_at = asyncio.get_running_loop().time()
        if self._quiet is None and self._running and not self.client.HAS_HEARTBEAT:
            self._check_quiet()

    def _record(self, event: ev.Event) -> None:
        self._seq += 1
        stamped = replace(event, seq=self._seq)
        self._writer.append(stamped)
        self._publish(stamped)

    def _publish(self, event: ev.Event) -> None:
        assert self._sink is not None
        self.is_empty = False
        if isinstance(event, ev.RunStarted | ev.RunEnded):
            self._running = isinstance(event, ev.RunStarted)
            self._runs += self._running
            if isinstance(event, ev.RunStarted) or event.outcome == "success":
                self._questions.clear()
        elif isinstance(event, ev.Asked) and event.kind:
            self._questions.setdefault(event.question_id, event)
        elif isinstance(event, ev.Answered):
            self._questions.pop(event.question_id, None)
        self.client.recall(event)
        self._sink(event)

    def _check_quiet(self) -> None:
        """A slow tool and a hung server look alike here, so say so once and keep waiting."""
        loop, self._quiet = asyncio.get_running_loop(), None
        if not self._running:
            return
        if loop.time() < (due := self._heard_at + QUIET_SECONDS):
            self._quiet = loop.call_at(due, self._check_quiet)
            return
        warning = f"The server has sent nothing for {QUIET_SECONDS:g} s. Ctrl+C stops the run."
        self._record(ev.Warned(warning=warning))


def _answered(asked: ev.Asked, answer: Answer) -> ev.Answered:
    if not answer.approve:
        verdict = f"denied: {answer.text}" if answer.text else "denied"
    elif asked.kind == "question":
        verdict = f"answered: {answer.text}"
    else:
        verdict = "approved" if answer.args is None else "approved with other arguments"
    return ev.Answered(question_id=asked.question_id, answer=verdict)
