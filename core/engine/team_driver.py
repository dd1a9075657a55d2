"""Drives a team on one thread, a turn at a time."""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT
from agent_cockpit.core.driver import Ability, About, Sink
from agent_cockpit.core.engine.host import Result, short_id
from agent_cockpit.core.engine.local_host import LocalHost
from agent_cockpit.core.engine.runtime import Runtime
from agent_cockpit.core.engine.team import Team
from agent_cockpit.core.errors import JournalError
from agent_cockpit.core.messages import Message
from agent_cockpit.core.models.base import Model
from agent_cockpit.core.store.saved_thread import play
from agent_cockpit.core.store.writer import ThreadWriter


class TeamDriver:
    def __init__(
        self,
        team: Team,
        models: Mapping[str, Model],
        writer: ThreadWriter,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.about = About("cockpit", writer.thread.name, team.root, model_names(models))
        self._team, self._models, self._writer, self._clock = team, models, writer, clock
        self._runtime: Runtime | None = None
        self._turn: asyncio.Task[None] | None = None
        self._work: asyncio.Task[Result] | None = None

    def refusal(self, ability: Ability) -> str | None:
        if self._runtime is None:
            return "The thread is still being read."
        if ability == "stop":
            return None if self._turn and not self._turn.done() else "Nothing is running."
        if self._turn and not self._turn.done():
            return "The team is still working. Send this when it has finished, or stop it first."
        return None

    async def open(self, sink: Sink) -> None:
        runtime = Runtime(self._team, self._models, self._writer, sink, self._clock)
        await play(self._writer.journal, self._writer.thread, runtime.absorb, ev.CUT_OFF)
        self._runtime = runtime

    async def send(self, text: str) -> None:
        if refusal := self.refusal("send"):
            raise RuntimeError(refusal)
        assert self._runtime is not None
        runtime, root = self._runtime, self._team.root
        host = LocalHost(runtime, root, f"{runtime.runs + 1}/{root}", ROOT, {})
        # These begin at the next await, but can be stopped from the first event on.
        self._work = asyncio.create_task(host.run())
        self._turn = asyncio.create_task(self._see_out(host, self._work))
        host.emit(ev.RunStarted(**host.origin(), hidden=self._team.hidden()))
        said = Message(short_id(f"{host.path} prompt"), "user", "user", text)
        host.emit(ev.MessageDone(**host.origin() | ev.Origin(author=None), message=said))
        # Whatever happens to the caller, the turn's end is recorded.
        await asyncio.shield(self._turn)

    def stop(self) -> None:
        if self._work is not None:
            self._work.cancel()

    async def close(self) -> None:
        try:
            self.stop()
            if self._turn is not None:
                await asyncio.wait([self._turn])
            for model in {id(model): model for model in self._models.values()}.values():
                await model.close()
        finally:
            await self._writer.close()

    async def _see_out(self, host: LocalHost, work: "asyncio.Task[Result]") -> None:
        outcome: ev.Outcome
        try:
            result = await work
            failure = result.text(host.name) if result.failed else None
            outcome, error = ("success", None) if failure is None else ("error", failure)
            await self._writer.flush()
        except asyncio.CancelledError:
            outcome, error = "aborted", "The run was stopped."
        except JournalError as problem:
            outcome, error = "error", str(problem)
        origin = host.origin() | ev.Origin(branch=ROOT)
        host.runtime.publish(ev.RunEnded(**origin, outcome=outcome, error=error))
        # If this fails too, `close` tries again and says so.
        with suppress(JournalError):
            await self._writer.flush()


def model_names(models: Mapping[str, Model]) -> str:
    return ", ".join(dict.fromkeys(model.name for model in models.values()))
