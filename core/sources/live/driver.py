"""Drives a thread on another framework's server, and journals all that it hears."""

import asyncio
from collections.abc import Awaitable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NoReturn

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.driver import Ability, About, Answer, InputForm, Sink
from agent_cockpit.core.errors import CockpitError, InputError, JournalError, ServerError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.run_status import NOTHING_RUNNING, STILL_READING, RunStatus
from agent_cockpit.core.sources.live.answers import AnsweredQuestion
from agent_cockpit.core.sources.live.batches import answers_per_call
from agent_cockpit.core.sources.live.client import Client, Follow
from agent_cockpit.core.sources.live.inputs import RunInputs
from agent_cockpit.core.sources.live.questions import ServerQuestions
from agent_cockpit.core.sources.live.repeats import Repeats
from agent_cockpit.core.sources.live.silence import SilenceAlarm
from agent_cockpit.core.store.hiding import hiding
from agent_cockpit.core.store.playback import play
from agent_cockpit.core.store.writer import ThreadWriter
from agent_cockpit.core.tasks import spawn

_CANCEL_SECONDS = 5.0
"""How long a server is given to end a run's stream, once it has agreed to cancel the run."""
# Each of these follows the title of the source.
_NEVER = {
    "steer": "takes no message while a run is going. Wait for it, or stop it with ctrl+c.",
    "retry": "cannot retry one child.",
    "delete": "has no retained agents to delete.",
}
_NOT_TO_A_CHILD = {
    "stop": "cannot stop one child. ctrl+c stops the whole run.",
    "send": "has no retained agents to address.",
}


class ServerDriver:
    """This driver turns commands into a client's requests, and records what the client emits."""

    def __init__(
        self,
        client: Client,
        writer: ThreadWriter,
        *,
        title: str,
        advice: Mapping[str, str],
        is_new: bool,
        watch: bool = False,
    ) -> None:
        self.about = About(client.SOURCE, writer.thread.name, client.agent)
        self.client = client
        self.is_empty = True
        """Whether the thread has no event yet."""
        self._writer = writer
        self._title = title
        self._advice = advice
        self._is_new = is_new
        self._watch = watch
        self._sink: Sink | None = None
        self._attended = False
        self._is_open = False
        self._status = RunStatus()
        self._seq = 0
        self._repeats = Repeats()
        self._silence = SilenceAlarm(self._record)
        self._questions = ServerQuestions(all_together=client.ANSWERS_TOGETHER)
        self._inputs = RunInputs(client, title)
        self._run_task: asyncio.Task[None] | None = None
        self._watch_task: asyncio.Task[None] | None = None
        self._chores: set[asyncio.Task[None]] = set()
        self._hung_up_to_stop = False
        client.emit = self._emit

    # What a front end may ask.

    def refusal(self, ability: Ability, branch: Branch = ROOT) -> str | None:
        if ability in _NEVER:
            return f"{self._title} {_NEVER[ability]}"
        can_stop_child = ability == "stop" and self.client.STOPS_CHILDREN
        if branch and ability in _NOT_TO_A_CHILD and not can_stop_child:
            return f"{self._title} {_NOT_TO_A_CHILD[ability]}"
        if not self._is_open:
            return STILL_READING
        if ability == "answer":
            return None if self._questions.open else "Nothing here can be answered from Cockpit."
        if ability == "resume":
            return "An attached run goes on when you answer its questions, or send a message."
        if ability == "stop" and not self._is_busy:
            return NOTHING_RUNNING  # Without the usual advice to resume, which cannot be done.
        return self._status.refusal(ability, is_busy=self._is_busy)

    async def open(self, sink: Sink, *, attended: bool = False) -> None:
        # Servers may copy headers into a run. What goes back to one must stay as it was, so only
        # the front end and the journal get markers, and the journal hides for itself.
        self._sink = hiding(sink)
        self._attended = attended
        pages = self._writer.journal.pages(self._writer.thread, restored=True)
        await play(pages, self._replay, ev.CUT_OFF)
        self._emit(self._questions.never_sent())
        if self._watch:
            self._watch_task = spawn(self._to_a_recorded_end(self.client.watch()))
        elif not self._is_new:
            await self._catch_up()
        self._is_open = True

    async def wait(self) -> None:
        """Until the run under way has ended or, if watching, until told to stop."""
        for task in (self._run_task, self._watch_task):
            if task:
                await asyncio.wait([task])
                if not task.cancelled():
                    task.result()

    async def send(self, text: str, to: Branch = ROOT, *, create: bool = False) -> None:
        self._check_allowed("send", to)
        await asyncio.shield(self._start(partial(self._send_new, None, text)))

    async def check_options(self) -> None:
        """Raises InputError for a context, config or state that the server would not take."""
        await self._inputs.check_options()

    async def input_form(self) -> InputForm | None:
        return await self._inputs.form(is_first=not (self._status.starts or self._watch))

    async def check_input(self, value: Json) -> None:
        await self._inputs.check("input", value)

    async def send_input(self, value: Json, text: str = "") -> None:
        await self.check_input(value)
        self._check_allowed("send", ROOT)
        await asyncio.shield(self._start(partial(self._send_new, value, text)))

    async def begin_fork(self, request: Json) -> None:
        """Start the first run of a fork, with the request that its client has worked out."""
        if request is None:
            why = f"{self._title} starts no run from a reply"
            self._emit([ev.Warned(warning=f"{why}, so the fork waits for your next message.")])
            return
        await asyncio.shield(self._start(partial(self._run, request)))

    def answers_per_call(self, answers: Mapping[str, Answer]) -> dict[str, Answer]:
        """The same answers, with one to a whole batch given to each of its calls."""
        return answers_per_call(answers, self._questions.open.values())

    async def resume(self, answers: Mapping[str, Answer]) -> None:
        checked = {id: self._checked_answer(id, answer) for id, answer in answers.items()}
        if missing := self._questions.missing_from(checked):
            raise InputError(
                f"{self._title} takes these answers all at once. "
                f"Answer these too: {', '.join(missing)}"
            )
        self._questions.unsent |= checked
        await asyncio.shield(self._start(self._send_answers))

    def answer(self, question_id: str, answer: Answer) -> None:
        given = self._checked_answer(question_id, answer)
        self._questions.unsent[question_id] = given
        self._emit([given.as_event()])
        if not self._is_busy:
            self._do_chore(self._start(self._send_answers))

    def stop(self, branch: Branch = ROOT) -> None:
        if branch:
            self._check_allowed("stop", branch)
            self._do_chore(self.client.cancel_child(branch))
        elif self._is_busy:
            self._do_chore(self._cancel_run())

    def leave(self) -> None:
        if self._watch_task:
            self._watch_task.cancel()  # A run that was only being watched is not ours to cancel.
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
            tasks = [task for task in (self._run_task, self._watch_task, *self._chores) if task]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            self._take_back_unsent_answers()
            await self.client.server.close()
        finally:
            self._silence.stop()
            await self._writer.close()

    @property
    def _is_busy(self) -> bool:
        has_request_out = self._run_task is not None and not self._run_task.done()
        return self._status.is_running or has_request_out

    def _check_allowed(self, ability: Ability, branch: Branch) -> None:
        if refusal := self.refusal(ability, branch):
            raise InputError(refusal)

    # Starting and stopping runs.

    async def _catch_up(self) -> None:
        try:
            follow = await self.client.catch_up()
        except CockpitError as error:
            self.client.finish(error)
            raise
        if follow:
            self._start(follow)

    def _start(self, follow: Follow) -> asyncio.Task[None]:
        self._hung_up_to_stop = False
        self._run_task = spawn(self._follow_and_answer(follow))
        return self._run_task

    async def _send_new(self, value: Json, text: str) -> None:
        request = await self._inputs.request(value, text)
        self._questions.unsent.clear()
        await self._run(request)

    async def _run(self, request: Json) -> None:
        starts_before = self._status.starts
        try:
            await self.client.run(request)
        except CockpitError:
            if self._status.starts != starts_before:
                self._inputs.drop_state()
            raise
        self._inputs.drop_state()

    async def _follow_and_answer(self, follow: Follow) -> None:
        await self._to_a_recorded_end(follow())
        # Answers that were given while the run was still going.
        while self._questions.can_send and not self._status.is_running:
            await self._to_a_recorded_end(self._send_answers())

    async def _to_a_recorded_end(self, streaming: Awaitable[None]) -> None:
        """However a stream ends, its run ends on record, and what had arrived is kept."""
        try:
            await streaming
        except asyncio.CancelledError:
            self.client.finish(ev.CANCELLED if self._hung_up_to_stop else self.client.hang_up())
        except (ServerError, InputError) as error:
            if not self._status.is_running:
                # With no run to carry the error, only someone who watches the screen stays on.
                is_watcher = asyncio.current_task() is self._watch_task
                if not (is_watcher and self._attended):
                    raise
                self._emit([ev.Warned(warning=f"No longer watching. {error}")])
            self.client.finish(error)
        finally:
            with suppress(JournalError):  # If this fails, `close` tries again and says so.
                await self._writer.flush()

    async def _cancel_run(self) -> None:
        run_task = self._run_task
        try:
            server_cancels = await self.client.cancel()
            if not server_cancels:
                self._hung_up_to_stop = True
            elif run_task:
                await asyncio.wait([run_task], timeout=_CANCEL_SECONDS)
        finally:
            if run_task:
                run_task.cancel()

    def _do_chore(self, work: Awaitable[None]) -> None:
        """For what a key sets off, which has no caller to raise to."""
        task = spawn(self._warn_of_error(work))
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)

    async def _warn_of_error(self, work: Awaitable[None]) -> None:
        try:
            await work
        except CockpitError as error:
            self._emit([ev.Warned(warning=str(error))])

    # Answering.

    def _checked_answer(self, question_id: str, answer: Answer) -> AnsweredQuestion:
        if question_id not in self._questions.open:
            raise InputError("That question cannot be answered from Cockpit, or no longer waits.")
        given = AnsweredQuestion(self._questions.open[question_id], answer)
        given.refuse_markers()
        self.client.answers([given])  # It raises if the server could not take this.
        return given

    async def _send_answers(self) -> None:
        if not self._questions.can_send:
            return
        answers = list(self._questions.unsent.values())
        self._questions.unsent.clear()
        for given in answers:
            if given.asked.question_id in self._questions.open:
                self._emit([given.as_event()])
        starts_before = self._status.starts
        try:
            await self._run(self.client.answers(answers))
        except CockpitError:
            if self._status.starts == starts_before:
                self._emit(given.asked for given in answers)  # Refused, so they are still open.
            raise

    def _take_back_unsent_answers(self) -> None:
        """The server never got them, so the record must show their questions as open."""
        answers = list(self._questions.unsent.values())
        self._questions.unsent.clear()
        if answers:
            self._emit(given.asked for given in answers)

    # The path of an event: from the journal or the client, to the front end.

    def _replay(self, event: ev.Event) -> None:
        if event.seq:
            self._seq = max(self._seq, event.seq)
            self._repeats.note(event)
            self._publish(event)
        else:  # The end that `play` gives a run which was cut off.
            self._emit([event])

    def _emit(self, events: Iterable[ev.Event]) -> None:
        for heard in events:
            if isinstance(heard, ev.Asked) and heard.question_id in self._questions.unsent:
                continue
            for event in self._repeats.without(heard):
                self._record(event)
        if self._status.is_running and not self.client.has_heartbeat:
            self._silence.restart()
        else:
            self._silence.stop()

    def _record(self, event: ev.Event) -> None:
        self._seq += 1
        numbered = replace(event, seq=self._seq)
        self._writer.append(numbered)
        self._publish(numbered)

    def _publish(self, event: ev.Event) -> None:
        assert self._sink is not None
        self.is_empty = False
        self._status.apply(event)
        self._questions.apply(event)
        self.client.recall(event)
        if isinstance(event, ev.RunStarted):
            event = replace(event, advice=dict(self._advice))
        self._sink(event)
