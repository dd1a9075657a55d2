"""A worker: DBOS hands it threads to conduct and jobs to do, and it watches over its peers."""

import asyncio
import contextvars
import logging
import threading
import time
import uuid
from collections.abc import AsyncIterator, Coroutine, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import (
    ExitStack,
    asynccontextmanager,
    closing,
    contextmanager,
    nullcontext,
    suppress,
)
from functools import partial
from typing import TypeVar

from dbos import DBOS, DBOSPortableJSONSerializer

from agent_cockpit.core.engine.driver import close_models, model_names
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.errors import JournalError, crash_report, describe
from agent_cockpit.core.models.base import Model
from agent_cockpit.core.tasks import in_thread, spawn, wind_up
from agent_cockpit.core.workers import roster
from agent_cockpit.core.workers.conductor import Conductor, WorkerResources
from agent_cockpit.core.workers.database import Database
from agent_cockpit.core.workers.jobs import Jobs
from agent_cockpit.core.workers.journal import PostgresJournal
from agent_cockpit.core.workers.queues import APPLICATION, CONDUCT, JOB, Kind, Queues, queue_name

T = TypeVar("T")
_POLL_SECONDS = 0.05
_LAST_POLL_SECONDS = 0.25
_REPORTING_SECONDS = 5
"""How long a leaving worker waits for the database to take what its tools have returned."""
log = logging.getLogger("cockpit.worker")


class Worker:
    """A Worker is one process that does a team's work for any cockpit on the same database."""

    def __init__(self, url: str, name: str, team: Team, models: Mapping[str, Model]) -> None:
        parts = roster.parts_of(team)
        self._record = roster.WorkerRecord(
            name, team.root, roster.digest_of(parts), parts, model_names(models)
        )
        self.dismissed = asyncio.Event()
        """Set if the others have given it up for dead. It must then end at once."""
        self._url = url
        self._team = team
        self._models = models
        self._id = str(uuid.uuid4())
        self._leaving = threading.Event()
        self._is_ready = False
        self._beating = threading.Lock()
        self._dbos: DBOS | None = None
        self._jobs: Jobs | None = None
        self._unreported_tools = 0
        self._tasks: set[asyncio.Task[object]] = set()
        self._left_pending: list[asyncio.Task[object]] = []

    @asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        """On leaving, what it had under way goes to the others, as if it had died."""
        with ExitStack() as undo:
            database = undo.enter_context(closing(Database(self._url, is_worker=True)))
            jobs = Jobs(self._record.name, self._team, self._models, database)
            self._jobs = jobs
            # Listed before it claims anything, so that no work can die with it unnoticed.
            roster.join(database, self._id, self._record)
            loop = asyncio.get_running_loop()
            threading.Thread(target=self._keep_watch, args=(database, loop), daemon=True).start()
            try:
                await self._launch(database, jobs, undo)
                yield
            finally:
                await self._leave(database)
                await jobs.mcp.close()
                await close_models(self._models)

    async def finish_tools(self) -> None:
        """Take no more work, and return once the tools under way have reported their outcomes.

        A model call can simply be made again elsewhere, but a tool that is cut off cannot.
        """
        assert self._dbos is not None
        assert self._jobs is not None
        self._is_ready = False
        # DBOS has no call that only stops its queues. `destroy` begins with this.
        for stop in self._dbos.background_thread_stop_events:
            stop.set()
        # A poll that was under way may yet bring a job.
        await asyncio.sleep(_LAST_POLL_SECONDS)
        last_ran = time.monotonic()
        while self._unreported_tools and time.monotonic() < last_ran + _REPORTING_SECONDS:
            await asyncio.sleep(_POLL_SECONDS)
            if self._jobs.tools_running:
                last_ran = time.monotonic()

    async def _leave(self, database: Database) -> None:
        self._leaving.set()
        database.patience = 0
        await wind_up(*self._tasks)
        await in_thread(partial(DBOS.destroy, destroy_registry=True))
        # DBOS had made its own the default, and has now shut that down.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor())
        await wind_up(*self._left_pending)
        with suppress(JournalError):
            roster.resign(database, self._id)

    async def _launch(self, database: Database, jobs: Jobs, undo: ExitStack) -> None:
        limits = self._team.limits
        has_resources = asyncio.Event()
        slots: dict[Kind, int | None] = {
            "runs": None,
            "models": limits.model_calls,
            "tools": limits.tool_calls,
        }
        self._dbos = DBOS(
            config={
                "name": APPLICATION,
                "system_database_url": database.url,
                "executor_id": self._id,
                "application_version": self._record.team,
                "serializer": DBOSPortableJSONSerializer(),
                "sys_db_pool_size": 8,
                # So that a worker which freezes holds no lock for long.
                "sys_db_idle_transaction_timeout_sec": 5,
                "enable_otlp": False,
                "log_level": "ERROR",
            }
        )

        @DBOS.step(name="cockpit_do", preemptible=True)
        async def do(job: str) -> str:
            return await self._apart(jobs.do(job))

        @DBOS.workflow(name=JOB, max_recovery_attempts=None)
        async def do_and_report(job: str) -> None:
            with self._counting_tool() if jobs.is_tool(job) else nullcontext():
                outcome = await do(job)
                await self._apart(jobs.report(job, outcome))

        @DBOS.workflow(name=CONDUCT, max_recovery_attempts=None)
        async def conduct(thread: str) -> None:
            await has_resources.wait()
            await self._apart(self._conduct(resources, thread))

        DBOS.listen_queues([queue_name(kind, self._record.team) for kind in slots])
        try:
            DBOS.launch()
        except Exception as error:
            raise database.problem(describe(error)) from None
        queues = undo.enter_context(await in_thread(partial(Queues, database, is_worker=True)))
        resources = WorkerResources(self._record, self._team, self._models, database, queues)
        has_resources.set()
        for kind, most in slots.items():
            await DBOS.register_queue_async(
                queue_name(kind, self._record.team),
                worker_concurrency=most,
                polling_interval_sec=_POLL_SECONDS,
                on_conflict="always_update",
            )
        self._is_ready = True
        await in_thread(partial(self._beat, database))

    def _beat(self, database: Database) -> bool:
        """One at a time, or a slow beat from before it was ready could be written last."""
        with self._beating:
            return roster.beat(database, self._id, is_ready=self._is_ready)

    @contextmanager
    def _counting_tool(self) -> Iterator[None]:
        self._unreported_tools += 1
        try:
            yield
        finally:
            self._unreported_tools -= 1

    async def _apart(self, work: Coroutine[None, None, T]) -> T:
        """Outside DBOS's context, which neither a team's code nor a run's many tasks may use."""
        task = spawn(work, context=contextvars.Context())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        try:
            if self._leaving.is_set():
                task.cancel()
            return await task
        finally:
            # DBOS must record no end for work that was dropped, so that it can be recovered.
            caller = asyncio.current_task()
            if caller and self._leaving.is_set():
                self._left_pending.append(caller)
                await asyncio.Future()

    async def _conduct(self, resources: WorkerResources, name: str) -> None:
        """If it fails, as on a full disk, the run stays as it stood, and is taken up again."""
        journal = PostgresJournal(resources.database)
        while not self.dismissed.is_set():
            try:
                thread = await in_thread(journal.find, name)
                if thread:
                    conductor = await in_thread(Conductor, resources, thread)
                    await conductor.until_idle()
                return
            except Exception as error:
                log.error("The thread %r will be tried again.\n%s", name, crash_report(error))
                await asyncio.sleep(roster.DEAD_AFTER_SECONDS)

    def _keep_watch(self, database: Database, loop: asyncio.AbstractEventLoop) -> None:
        """In a thread, so that a tool which blocks the event loop is not taken for a death."""
        last_beat = time.monotonic()
        steady_since = last_beat
        while not self._leaving.wait(roster.BEAT_SECONDS):
            try:
                if not self._beat(database):
                    loop.call_soon_threadsafe(self.dismissed.set)
                    return
                now = time.monotonic()
                # If this one could not reach the database, the others may not have either.
                if now - last_beat > 3 * roster.BEAT_SECONDS:
                    steady_since = now
                last_beat = now
                if self._is_ready:
                    is_steady = now - steady_since > roster.DEAD_AFTER_SECONDS
                    self._recover_the_dead(database, trusts_silence=is_steady)
            except Exception as error:
                if not self._leaving.is_set():
                    log.error("Cannot watch over the other workers: %s", describe(error))

    def _recover_the_dead(self, database: Database, *, trusts_silence: bool) -> None:
        dead = roster.declare_dead(database, self._record.team, trusts_silence=trusts_silence)
        if dead:
            DBOS.recover_workflows(dead)
            roster.remove(database, dead)
