"""A job is one model call or tool call. Any worker with the team can do it."""

import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from agent_cockpit.core.branch import ROOT
from agent_cockpit.core.engine.agents.perform import perform
from agent_cockpit.core.engine.agents.python import Python
from agent_cockpit.core.engine.agents.state import copy_of
from agent_cockpit.core.engine.host import Action, Effect
from agent_cockpit.core.engine.limits import LimitError, check_spending
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.engine.tools.builtin import make_tool
from agent_cockpit.core.engine.tools.context import ToolContext
from agent_cockpit.core.engine.tools.mcp import McpConnections, McpTool
from agent_cockpit.core.engine.tools.outcome import Failed, Returned
from agent_cockpit.core.errors import MismatchError, describe
from agent_cockpit.core.events import Delta, Event
from agent_cockpit.core.messages import Usage
from agent_cockpit.core.models.base import (
    ContextOverflowError,
    Model,
    ModelReply,
    ModelRequest,
    NoAnswerError,
    ToolSpec,
)
from agent_cockpit.core.store.codec import read_fields
from agent_cockpit.core.store.sealing import require_restored, seal, unseal
from agent_cockpit.core.store.split_keys import SplitKeys
from agent_cockpit.core.tasks import in_thread
from agent_cockpit.core.workers import inbox
from agent_cockpit.core.workers.database import Connection, Database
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
    job_outcome_from_json,
    job_outcome_to_json,
)
from agent_cockpit.core.workers.tables import only_value

_MOST_ATTEMPTS = 4
"""A job that kills whoever does it must not kill them all."""


@dataclass(frozen=True, slots=True)
class Spending:
    """What a run had used by the time its conductor had read up to one letter of the inbox."""

    usage: Usage
    letter: int


@dataclass(frozen=True, slots=True)
class Job:
    """A Job is what DBOS's queues hold, by these field names. It has a request or an effect."""

    thread: int
    id: str
    agent: str
    request: ModelRequest | None = None
    effect: Effect | None = None
    spending: Spending | None = None
    """Given with a request, if the team has a cap on tokens or cost."""


class _Relay:
    """Hears a model for one attempt, and passes that on with no key in it, even a split one."""

    def __init__(self, tell: Callable[[Fact], None]) -> None:
        self._tell = tell
        self._split_keys = SplitKeys(self._pass_on)

    def delta(self, text: str = "", thinking: str = "") -> None:
        self._split_keys.add_delta(Delta(message_id="", text=text, thinking=thinking))

    def retry(self, reason: str, usage: Usage | None) -> None:
        self._split_keys = SplitKeys(self._pass_on)
        self._tell(Retrying(reason, usage))

    def warn(self, warning: str) -> None:
        self._tell(Cautioned(warning))

    def finish(self) -> None:
        self._split_keys.release(ROOT)

    def _pass_on(self, delta: Event) -> None:
        assert isinstance(delta, Delta)
        self._tell(Said(delta.text, delta.thinking))


class Jobs:
    """Jobs does the jobs that DBOS hands to one worker. What DBOS stores of them is sealed."""

    def __init__(
        self, worker: str, team: Team, models: Mapping[str, Model], database: Database
    ) -> None:
        self.mcp = McpConnections(team.mcp)
        self.tools_running = 0
        """How many calls are in the user's code now."""
        self._worker = worker
        self._team = team
        self._models = models
        self._database = database
        self._outbox = inbox.Outbox(database)

    async def do(self, sealed_job: str) -> str:
        """Make one attempt, and give its sealed outcome."""
        job = read_fields(Job, unseal(sealed_job))
        try:
            return seal(job_outcome_to_json(await self._attempt(job)))
        except Exception as error:
            return seal(job_outcome_to_json(Failed(describe(error))))

    def is_tool(self, sealed_job: str) -> bool:
        """Whether the job runs the user's code, and not a model."""
        return read_fields(Job, unseal(sealed_job)).effect is not None

    async def report(self, sealed_job: str, sealed_outcome: str) -> None:
        """Tell the conductor how the job ended. Another worker may have done it."""
        job = read_fields(Job, unseal(sealed_job))
        outcome = readable(job_outcome_from_json(unseal(sealed_outcome)))
        usage = None
        if job.request and isinstance(outcome, Returned):
            usage = read_fields(ModelReply, outcome.value).usage
        elif isinstance(outcome, NoAnswer):
            usage = outcome.usage
        self._outbox.add(job.thread, News(job.id, "", Done(outcome, usage)))
        await self._outbox.flush()

    async def _attempt(self, job: Job) -> JobOutcome:
        attempt = uuid.uuid4().hex[:12]

        def tell(fact: Fact) -> None:
            self._outbox.add(job.thread, News(job.id, attempt, fact))

        attempts = await in_thread(self._database.run, partial(_count_attempt, job, attempt))
        if attempts > 1 and job.effect and not job.effect.repeatable:
            return CutOff()
        if attempts > _MOST_ATTEMPTS:
            return Failed(f"{_MOST_ATTEMPTS} workers died in turn while doing this.")
        tell(Began(self._worker))
        require_restored(job)
        if job.effect:
            call = self._call_of(job.agent, job.effect)
            self.tools_running += 1
            try:
                return await perform(job.effect, call, self._team.limits)
            finally:
                self.tools_running -= 1
        return await self._ask_model(job, _Relay(tell))

    async def _ask_model(self, job: Job, relay: _Relay) -> JobOutcome:
        assert job.request is not None
        if job.spending:
            since = await in_thread(
                inbox.usage_since, self._database, job.thread, job.spending.letter
            )
            try:
                check_spending(self._team.limits, job.spending.usage + since, job.agent)
            except LimitError as error:
                return OverLimit(str(error))
        try:
            return Returned(await self._models[job.agent].reply(job.request, relay))
        except ContextOverflowError as error:
            return Overflow(describe(error), error.context_window)
        except NoAnswerError as error:
            return NoAnswer(describe(error), error.usage)
        finally:
            relay.finish()

    def _call_of(self, agent_name: str, effect: Effect) -> Action:
        agent = self._team.agents[agent_name]
        context = ToolContext(agent_name, copy_of(effect.state or {}), self._team.deps)
        if isinstance(agent, Python):
            return partial(make_tool(agent.python).call, effect.args, context)
        if effect.server:
            spec = ToolSpec(effect.name, "", {})
            return partial(McpTool(self.mcp, effect.server, spec, effect.name).call, effect.args)
        tools = {tool.spec.name: tool for tool in map(make_tool, getattr(agent, "tools", ()))}
        return partial(tools[effect.name].call, effect.args, context)


def readable(outcome: JobOutcome) -> JobOutcome:
    """A value with a secret that this worker lacks is a failure: its marker is not the data."""
    if isinstance(outcome, Returned):
        try:
            require_restored(outcome.value)
        except MismatchError as error:
            return Failed(f"The workers' environments differ. {error}")
    return outcome


def _count_attempt(job: Job, attempt: str, db: Connection) -> int:
    """This attempt is on record before it has any effect. Gives how many there have been."""
    db.execute(
        "INSERT INTO cockpit.attempts VALUES (%s, %s, %s) ON CONFLICT DO NOTHING",
        (job.thread, job.id, attempt),
    )
    query = "SELECT count(*) FROM cockpit.attempts WHERE thread = %s AND job = %s"
    return int(only_value(db, query, job.thread, job.id))
