"""Runs and records one agent's steps, and keeps track of what they are built on."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from agent_cockpit.core.engine.host import Action, BlockedError
from agent_cockpit.core.engine.limits import LimitError
from agent_cockpit.core.engine.running.activity import Activity
from agent_cockpit.core.engine.running.outlet import Outlet
from agent_cockpit.core.engine.running.replay import Replay, hashes_of
from agent_cockpit.core.engine.running.reuse.content import Content, as_hashes
from agent_cockpit.core.engine.step_ids import StepId
from agent_cockpit.core.errors import AgentError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.store.codec import as_stored
from agent_cockpit.core.store.journal import StepKind, StepRecord


@dataclass(frozen=True, slots=True)
class Setbacks:
    """Setbacks are what has gone wrong on the way to a point in a run."""

    failures: frozenset[str] = frozenset()
    """The failed steps. Once finished work is built on one, resuming does not try it again."""
    blocker: str | None = None
    """The limit, or the fan-out with no arm left, on which no work may be built."""

    def __or__(self, other: "Setbacks") -> "Setbacks":
        return Setbacks(self.failures | other.failures, self.blocker or other.blocker)


class Steps:
    """Steps makes each step of one agent happen once, however often its run is resumed."""

    def __init__(
        self, failures: frozenset[str], replay: Replay, outlet: Outlet, activity: Activity
    ) -> None:
        self.setbacks = Setbacks(failures)
        self._before_calls: Setbacks | None = None
        self._contents: dict[StepId, Content] = {}
        self._replay = replay
        self._outlet = outlet
        self._activity = activity

    @property
    def built_on(self) -> Setbacks:
        """What work begun now may depend on, which leaves out the calls made together with it."""
        return self._before_calls or self.setbacks

    @contextmanager
    def together(self) -> Iterator[None]:
        """The calls made meanwhile do not depend on each other."""
        outer = self._before_calls
        self._before_calls = self.built_on
        try:
            yield
        finally:
            self._before_calls = outer

    def block(self, reason: str) -> None:
        self.setbacks |= Setbacks(blocker=reason)

    def require_unblocked(self, *paths: StepId) -> None:
        """Raise rather than begin new work, or the agents at these paths, after a block."""
        blocker = self.built_on.blocker
        # Recorded work began before the block, although a re-run may come to it later.
        if blocker and not any(map(self._replay.expects_steps_under, paths)):
            raise BlockedError(blocker)

    def is_recorded(self, id: StepId) -> bool:
        return id in self._replay.records

    def describe(self, id: StepId, content: Content) -> None:
        """Have the step's record say what its call was given, so that a fork can reuse it."""
        self._contents[id] = content

    async def take(
        self, id: StepId, input: Mapping[str, Json], action: Action, *, note: bool = False
    ) -> Json:
        """The step's result, from the record if it has one, and else from running `action`."""
        record = self._replay.answer(id, input)
        self._outlet.open_if_caught_up()
        if record is None:
            self.require_unblocked()
            record = await self._run(id, input, action, "note" if note else "done")
        if record.kind == "failed":
            failures = self.setbacks.failures | {id}
            self.setbacks = replace(self.setbacks, failures=failures)
            raise AgentError(record.result)
        return record.result

    async def begin(self, id: StepId, episode: str | None) -> bool:
        """Flag that a call is beginning. False if it had begun, and cannot be rejoined."""
        begun = self._replay.records.get(id)
        if begun is not None:
            return episode is not None and begun.result == episode
        self.require_unblocked()
        await self.flag(id, episode)
        return True

    async def flag(self, id: StepId, value: Json) -> None:
        """Return once the flag is on disk."""
        await self._outlet.until_open()
        with self._activity.working():
            self._outlet.flag(id, value, self.built_on.failures)
            await self._outlet.flush()

    async def _run(
        self, id: StepId, input: Mapping[str, Json], action: Action, kind: StepKind
    ) -> StepRecord:
        after_failures = sorted(self.built_on.failures)
        await self._outlet.until_open()
        with self._activity.working():
            # After a crash the journal must show what led to this step.
            await self._outlet.flush()
            try:
                result = await action()
            except AgentError as error:
                kind = "failed"
                result = str(error)
                if isinstance(error, LimitError):
                    self.block(result)
            hashes = hashes_of(input) | as_hashes(self._contents.pop(id, {}))
            record = StepRecord(id, kind, hashes, as_stored(result), after_failures)
            await self._outlet.record(record)
        return record
