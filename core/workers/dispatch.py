"""Turns a run's model calls and tools into jobs, and their news back into its events."""

import asyncio
from collections import defaultdict

from agent_cockpit.core import events as ev
from agent_cockpit.core.engine.host import Caller, CutOffError, Effect
from agent_cockpit.core.engine.step_ids import short_id
from agent_cockpit.core.errors import AgentError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.models.base import Listener, ModelReply, ModelRequest
from agent_cockpit.core.store.codec import read_fields, to_json
from agent_cockpit.core.store.journal import Thread
from agent_cockpit.core.tasks import spawn
from agent_cockpit.core.workers.queues import Kind, Queues

_QUEUED_AFTER_SECONDS = 0.5


class Dispatcher:
    def __init__(self, queues: Queues, thread: Thread, team: str) -> None:
        self.episode = ""
        self.is_abandoned = False
        """Once it is, another worker may be rejoining its jobs, so they are left running."""
        self._queues, self._thread, self._team = queues, thread, team
        self._news: defaultdict[str, asyncio.Queue[list[Json]]] = defaultdict(asyncio.Queue)
        self._submitting = asyncio.Semaphore(3)

    def hear(self, items: list[list[Json]]) -> None:
        """After a takeover, news comes before its job is asked for again, and is kept till then."""
        for job, *news in items:
            self._news[job].put_nowait(news)

    async def reply(
        self, host: Caller, step: str, request: ModelRequest, listener: Listener
    ) -> ModelReply:
        outcome = await self._see_through("models", host, step, {"request": request}, listener)
        if "error" in outcome:
            raise AgentError(outcome["error"])
        return read_fields(ModelReply, outcome["value"])

    async def carry_out(self, host: Caller, id: str, effect: Effect) -> Json:
        outcome = await self._see_through("tools", host, id, {"effect": effect}, None)
        if "cut_off" in outcome:
            raise CutOffError
        return outcome

    async def _see_through(
        self, kind: Kind, host: Caller, step: str, work: Json, listener: Listener | None
    ) -> Json:
        id = short_id(f"{self.episode} {step}")
        workflow = f"{self._thread.uuid}/job/{id}"
        job = to_json(work | {"thread": self._thread.id, "id": id, "agent": host.name})
        await self._submitting.acquire()
        submitted = spawn(asyncio.to_thread(self._queues.submit, kind, self._team, workflow, job))
        submitted.add_done_callback(lambda _: self._submitting.release())
        try:
            await asyncio.shield(submitted)
            return await self._follow(self._news[id], host, listener)
        except asyncio.CancelledError:
            if not self.is_abandoned:
                await submitted
                await asyncio.to_thread(self._queues.cancel, [workflow])
            raise
        finally:
            self._news.pop(id, None)

    async def _follow(
        self, news: "asyncio.Queue[list[Json]]", host: Caller, listener: Listener | None
    ) -> Json:
        def say_queued() -> None:
            host.broadcast(
                ev.Progress(**host.origin(), note="no worker has a free slot", queued=True)
            )

        queued, latest = (
            asyncio.get_running_loop().call_later(_QUEUED_AFTER_SECONDS, say_queued),
            None,
        )
        try:
            while True:
                attempt, kind, *values = await news.get()
                queued.cancel()
                if kind == "done":
                    return values[0]
                if kind == "began":
                    if latest and listener:
                        listener.retry("its worker died")
                    latest, note = attempt, "waiting for the model" if listener else ""
                    host.broadcast(ev.Progress(**host.origin(), note=note, worker=values[0]))
                # A worker that was given up for dead may yet say a little more.
                elif attempt == latest and listener:
                    getattr(listener, kind)(*values)
        finally:
            queued.cancel()
