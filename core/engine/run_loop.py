"""Sees one run out: begins it, waits for it to end, pause or be stopped, and says which."""

import asyncio
from typing import Any

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.engine.retained.turns import Mailboxes
from agent_cockpit.core.engine.running.agent_host import AgentHost, Scope
from agent_cockpit.core.engine.running.run import Run
from agent_cockpit.core.engine.step_ids import StepId
from agent_cockpit.core.engine.tools.processes import descendants, kill_all
from agent_cockpit.core.errors import JournalError
from agent_cockpit.core.messages import Message
from agent_cockpit.core.tasks import spawn, wind_up

Prompts = list[tuple[str, str]]
"""The user's messages to the root, each with its id. Empty in a run for a retained agent."""


class RunLoop:
    def __init__(self, run: Run, prompts: Prompts, *, attended: bool, owns_process: bool) -> None:
        self.run, self._prompts = run, prompts
        self.mailboxes = run.mailboxes = Mailboxes(run, root_is_busy=bool(prompts))
        self._attended, self._owns_process = attended, owns_process
        root, scope = run.runtime.team.root, Scope(ROOT, dict(run.history.states[ROOT]))
        path = StepId.of_root(run.number, root)
        self._root = AgentHost(current=run, name=root, path=path, branch=ROOT, scope=scope)

    async def see_out(self, stop: asyncio.Event, direct: tuple[Branch, str] | None) -> ev.Outcome:
        run, root = self.run, self._root
        resumed = run.number == run.runtime.runs
        run.publish(
            ev.RunStarted(
                **root.origin(),
                hidden=root.team.hidden(),
                resumed=resumed,
                taken_over_by=run.taken_over_by,
            )
        )
        for id, text in self._prompts:
            origin = root.origin(f"{root.path}#prompt")
            root.emit(ev.MessageDone(**origin, message=Message(id, "user", "user", text)))
        run.check_progress()
        self.mailboxes.restart()
        if direct:
            self.mailboxes.accept(*direct, None, None)
        try:
            outcome, error = await self._outcome(stop)
        except JournalError as problem:
            outcome, error = "error", str(problem)
        origin = root.origin() | ev.Origin(branch=ROOT)
        run.publish(ev.RunEnded(**origin, outcome=outcome, error=error))
        return outcome

    async def _work(self) -> str | None:
        """Why the run failed, if it did."""
        result = await self._root.run() if self._prompts else None
        await self.mailboxes.drain()
        if result is not None:
            return result.text(self._root.name) if result.failed else None
        turns = [turn for turn in self.mailboxes.turns.values() if turn.asked_by is None]
        if not turns:
            return "The agent that this run was for is gone. Send it a new message."
        error: str | None = turns[0].outcome.get("error")
        return error

    async def _outcome(self, stop: asyncio.Event) -> tuple[ev.Outcome, str | None]:
        run = self.run
        others = descendants() if self._owns_process else set()
        work = spawn(self._work())
        fit = spawn(run.require_catching_up())
        ends: list[asyncio.Future[Any]] = [work, spawn(stop.wait())]
        if not self._attended:
            ends.append(spawn(run.until_it_only_waits()))
        checks: list[asyncio.Future[None]] = [fit, self.mailboxes.broken]
        try:
            while not any(end.done() for end in ends):
                waiting = [*ends, *(check for check in checks if not check.done())]
                await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
                for check in checks:
                    if check.done():
                        check.result()
            if work.done():
                error = work.result()
                if not run.caught_up.is_set():
                    await fit
                await run.runtime.writer.flush()
                return "success" if error is None else "error", error
            run.pausing = run.only_waits
        finally:
            run.halting = True
            await wind_up(*ends, fit, *self.mailboxes.halt())
        if run.pausing:
            return "interrupted", None
        await run.runtime.mcp.close()
        if self._owns_process:
            kill_all(descendants() - others)
        return "aborted", "The run was stopped."
