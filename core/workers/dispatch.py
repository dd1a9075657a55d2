"""Turns a run's model calls and tools into jobs, and their news back into its events."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field

from agent_cockpit.core import events as ev
from agent_cockpit.core.engine.host import Caller, CutOffError, Effect
from agent_cockpit.core.engine.limits import LimitError, Limits
from agent_cockpit.core.engine.step_ids import short_id
from agent_cockpit.core.engine.tools.outcome import Failed, Outcome
from agent_cockpit.core.errors import AgentError
from agent_cockpit.core.messages import Usage
from agent_cockpit.core.models.base import (
    ContextOverflowError,
    Listener,
    ModelReply,
    ModelRequest,
    NoAnswerError,
)
from agent_cockpit.core.store.codec import read_fields
from agent_cockpit.core.store.journal import Thread
from agent_cockpit.core.store.sealing import seal
from agent_cockpit.core.tasks import in_thread, spawn
from agent_cockpit.core.workers.inbox import Letter
from agent_cockpit.core.workers.jobs import Job, Spending, readable
from agent_cockpit.core.workers.news import (
    Began,
    Cautioned,
    CutOff,
    Done,
    Fact,
    JobOutcome,
    News,
    NoAnswer,
    Overflow,
    OverLimit,
    Retrying,
    Said,
    news_from_row,
)
from agent_cockpit.core.workers.queues import Kind, Queues, job_workflow_id

_QUEUED_AFTER_SECONDS = 0.5
_SUBMISSIONS_AT_ONCE = 3


@dataclass(slots=True)
class _Heard:
    """The news of one job that its caller has yet to take."""

    news: asyncio.Queue[News] = field(default_factory=asyncio.Queue)
    usage: Usage | None = None
    """Known once the job has ended, a moment before the run counts it."""


class Dispatcher:
    """A Dispatcher has one thread's calls made by the workers, and follows each to its end."""

    def __init__(self, queues: Queues, thread: Thread, team: str, limits: Limits) -> None:
        self.episode = ""
        self.is_abandoned = False
        """Once it is, another worker may be rejoining its jobs, so they are left running."""
        self._queues = queues
        self._thread = thread
        self._team = team
        self._has_spending_cap = limits.tokens is not None or limits.cost is not None
        self._heard: defaultdict[str, _Heard] = defaultdict(_Heard)
        self._last_letter = 0
        self._awaited: set[str] = set()
        self._submitting = asyncio.Semaphore(_SUBMISSIONS_AT_ONCE)

    def hear(self, letter: Letter) -> None:
        """After a takeover, news comes before its job is asked for again, and is kept till then."""
        self._last_letter = letter.id
        for news in map(news_from_row, letter.body):
            heard = self._heard[news.job]
            heard.news.put_nowait(news)
            if isinstance(news.fact, Done):
                heard.usage = news.fact.usage

    async def reply(
        self, host: Caller, step: str, request: ModelRequest, listener: Listener
    ) -> ModelReply:
        spending = await self._spending(host)
        job = Job(self._thread.id, self._job_id(step), host.name, request, spending=spending)
        outcome = await self._see_through("models", job, host, listener)
        if isinstance(outcome, Failed):
            raise AgentError(outcome.error)
        return read_fields(ModelReply, outcome.value)

    async def carry_out(self, host: Caller, id: str, effect: Effect) -> Outcome:
        job = Job(self._thread.id, self._job_id(id), host.name, effect=effect)
        return await self._see_through("tools", job, host, None)

    def _job_id(self, step: str) -> str:
        return short_id(f"{self.episode} {step}")

    async def _spending(self, host: Caller) -> Spending | None:
        """The job may wait long in its queue, so its worker checks the cap again from this."""
        if not self._has_spending_cap:
            return None
        usage = await host.spent()
        for id in self._awaited:
            usage += self._heard[id].usage or Usage()
        return Spending(usage, self._last_letter)

    async def _see_through(
        self, kind: Kind, job: Job, host: Caller, listener: Listener | None
    ) -> Outcome:
        workflow = job_workflow_id(self._thread, job.id)
        sealed = seal(job)
        await self._submitting.acquire()
        submitted = spawn(in_thread(self._queues.submit, kind, self._team, workflow, sealed))
        submitted.add_done_callback(lambda _: self._submitting.release())
        self._awaited.add(job.id)
        try:
            await asyncio.shield(submitted)
            outcome = readable(await _follow(self._heard[job.id].news, host, listener))
        except asyncio.CancelledError:
            if not self.is_abandoned:
                await submitted
                await in_thread(self._queues.cancel, [workflow])
            raise
        finally:
            self._awaited.discard(job.id)
            self._heard.pop(job.id, None)
        if isinstance(outcome, CutOff):
            raise CutOffError
        if isinstance(outcome, OverLimit):
            raise LimitError(outcome.error)
        if isinstance(outcome, Overflow):
            raise ContextOverflowError(outcome.error, outcome.context_window)
        if isinstance(outcome, NoAnswer):
            raise NoAnswerError(outcome.error, outcome.usage)
        return outcome


async def _follow(
    heard: asyncio.Queue[News], host: Caller, listener: Listener | None
) -> JobOutcome:
    """Pass on a job's news until it ends. Only a model call has a listener."""

    def say_queued() -> None:
        host.broadcast(ev.Progress(**host.origin(), note="no worker has a free slot", queued=True))

    queued = asyncio.get_running_loop().call_later(_QUEUED_AFTER_SECONDS, say_queued)
    latest_attempt = None
    try:
        while True:
            news = await heard.get()
            queued.cancel()
            if isinstance(news.fact, Done):
                return news.fact.outcome
            if isinstance(news.fact, Began):
                if latest_attempt and listener:
                    listener.retry("its worker died", None)
                latest_attempt = news.attempt
                note = "waiting for the model" if listener else ""
                host.broadcast(ev.Progress(**host.origin(), note=note, worker=news.fact.worker))
            # A worker that was given up for dead may yet say a little more.
            elif listener and news.attempt == latest_attempt:
                _tell(listener, news.fact)
    finally:
        queued.cancel()


def _tell(listener: Listener, fact: Fact) -> None:
    if isinstance(fact, Said):
        listener.delta(fact.text, fact.thinking)
    elif isinstance(fact, Retrying):
        listener.retry(fact.reason, fact.usage)
    elif isinstance(fact, Cautioned):
        listener.warn(fact.warning)
