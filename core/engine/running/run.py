"""What the agents of one run share: its steps, its history, and its waits for the user."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch
from agent_cockpit.core.driver import Answer
from agent_cockpit.core.engine.history import History
from agent_cockpit.core.engine.host import RetainedAgents
from agent_cockpit.core.engine.running.children import Supervisor
from agent_cockpit.core.engine.running.open_thread import OpenThread, is_post
from agent_cockpit.core.engine.running.replay import Replay, mismatch
from agent_cockpit.core.engine.step_ids import run_prefix
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Usage, add_usage
from agent_cockpit.core.store.codec import as_stored
from agent_cockpit.core.store.journal import StepRecord

INBOX = "!inbox"
"""Ends the id of the note of what the user said before a step."""
_STILL_TURNS = 50


class Run:
    mailboxes: RetainedAgents

    def __init__(self, runtime: OpenThread, answers: Mapping[str, Answer] | None = None) -> None:
        """A new run or, given answers (even none), the thread's last run resumed."""
        resuming = answers is not None
        earlier = list(runtime.last_run) if resuming else []
        journal, thread = runtime.writer.journal, runtime.writer.thread
        self.runtime, self.number = runtime, runtime.runs + (not resuming)
        self.ledger = Replay(journal.steps(thread, run_prefix(self.number)) if resuming else ())
        if resuming:
            past = runtime.past(resuming=True)
            self.history, runtime.history, posts = History(past), None, _undelivered_posts(past)
        else:
            self.history = runtime.history = runtime.history or History(
                runtime.past(resuming=False)
            )
            posts = list(runtime.posts.values())
        self.children = Supervisor()
        self.answers = dict(answers or {})
        self.questions: dict[str, asyncio.Future[Answer]] = {}
        self._left_open = {e.question_id for e in earlier if isinstance(e, ev.Asked)}
        self._left_open -= {e.question_id for e in earlier if isinstance(e, ev.Answered)}
        self.mail = self._undelivered([*posts, *earlier])
        self._earlier = earlier
        self.attempts = Counter(e.step for e in earlier if isinstance(e, ev.ModelCalled))
        self.delegates = len(
            {e.mark for e in earlier if isinstance(e, ev.ChildStarted) and e.call_id}
        )
        self.spent = Usage()
        for event in earlier:
            self._count_usage(event)
        self.halting = self.pausing = False
        self.taken_over_by: str | None = None
        self.caught_up = asyncio.Event()
        """Set once every recorded step has been come to. Until then nothing is stored."""
        self._held: list[ev.Event] = []
        self._emitted = {event.mark: _content(event) for event in earlier if event.mark}
        self._stirred_branches: set[Branch] = set()
        self._busy = self._activity = 0
        self._went_idle = asyncio.Event()

    def publish(self, event: ev.Event) -> None:
        self._activity += 1
        if event.mark:
            self.history.apply(event)
            if self._is_repeat(event):
                return
        self._count_usage(event)
        if self._emitted:
            self._stirred_branches.update(event.branch[: n + 1] for n in range(len(event.branch)))
        if self.caught_up.is_set():
            self.runtime.publish(event)
        else:
            self._held.append(event)

    def take_as_done(self, paths: list[str]) -> None:
        """Take these retained turns from the journal, rather than running them again."""
        self.ledger.excuse(paths)
        by_path: dict[str, list[ev.Event]] = {path: [] for path in paths}
        for event in self._earlier:
            # A retained turn's path has three parts: the run, the agent and the turn.
            path = "/".join((event.step or "").partition("#")[0].split("/")[:3])
            if event.mark and path in by_path:
                by_path[path].append(event)
        for event in chain(*by_path.values()):
            self.history.apply(event)

    def flag(self, id: str, value: Json, failures: Iterable[str]) -> None:
        self.runtime.writer.note(StepRecord(id, "flag", {}, as_stored(value), sorted(failures)))

    def answer(self, question_id: str, answer: Answer) -> None:
        waiting = self.questions.pop(question_id, None)
        if waiting and not waiting.done():
            waiting.set_result(answer)
        elif question_id in self._left_open:
            self.answers[question_id] = answer  # The resumed run has yet to come back to it.
        else:
            raise InputError(f"The question {question_id!r} is no longer open.")
        self._left_open.discard(question_id)

    def check_progress(self) -> None:
        """Start storing, once the re-run is known to fit the journal."""
        self._activity += 1
        if not (self.ledger.unvisited or self.caught_up.is_set()):
            self.caught_up.set()
            self.runtime.writer.forget(self.ledger.dropped)
            for event in self._held:
                self.runtime.publish(event)

    def work(self, change: int) -> None:
        """Count a step that begins (1) or stops (-1) doing something other than waiting."""
        self._busy += change
        self._activity += 1
        if not self._busy:
            self._went_idle.set()

    @property
    def only_waits(self) -> bool:
        return bool(self.questions) and not self._busy

    async def has_come_to_wait(self) -> bool:
        return self.only_waits and await self._stays_still(0.02)

    async def until_it_only_waits(self) -> None:
        while not await self.has_come_to_wait():
            if not self.only_waits:
                self._went_idle.clear()
                await self._went_idle.wait()

    async def require_catching_up(self) -> None:
        """Raise if the re-run comes to rest short of a recorded step."""
        while not self.caught_up.is_set():
            if await self._stays_still(0.3) and not self.caught_up.is_set():
                raise mismatch(next(iter(self.ledger.unvisited)), "the team never comes to it")

    async def _stays_still(self, seconds: float) -> bool:
        # Between two steps, agents only pass results along, a few turns of the loop apart.
        before = self._activity
        await asyncio.sleep(seconds)
        for _ in range(_STILL_TURNS):
            await asyncio.sleep(0)
        return self._activity == before

    def _is_repeat(self, event: ev.Event) -> bool:
        if isinstance(event, ev.ChildEnded) and event.branch in self._stirred_branches:
            return False  # The child has been reopened, so it must be ended again.
        return event.mark in self._emitted and self._emitted[event.mark] == _content(event)

    def _count_usage(self, event: ev.Event) -> None:
        if isinstance(event, ev.MessageDone):
            self.spent = add_usage(self.spent, event.message.usage) or self.spent

    def _undelivered(self, earlier: list[ev.Event]) -> list[ev.Steered]:
        notes = (r.result for id, r in self.ledger.records.items() if id.endswith(INBOX))
        delivered = {id for note in notes for id, *_ in note}
        return [e for e in earlier if isinstance(e, ev.Steered) and e.message_id not in delivered]


def _undelivered_posts(events: list[ev.Event]) -> list[ev.Steered]:
    delivered = {event.mark for event in events if isinstance(event, ev.MessageDone)}
    return [event for event in events if is_post(event) and event.message_id not in delivered]


def _content(event: ev.Event) -> ev.Event:
    return replace(event, seq=0, time=None, attempt=0)
