"""Carries out one order of a program: opens the thread, sees the run out, and reports on it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from agent_cockpit.api import warm
from agent_cockpit.api.events import StreamEvent
from agent_cockpit.api.orders import Resume, Send
from agent_cockpit.api.translation import Translator
from agent_cockpit.core.analysis.answers import check_answers
from agent_cockpit.core.analysis.findings.review import Review
from agent_cockpit.core.analysis.report import report
from agent_cockpit.core.engine.driver import TeamDriver
from agent_cockpit.core.engine.launch import Choice, launch
from agent_cockpit.core.engine.running.kept_open import KeptOpen
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.events import Event
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.tasks import in_thread
from agent_cockpit.core.text.secrets import known_secrets
from agent_cockpit.core.view.run_view import RunView

if TYPE_CHECKING:
    from agent_cockpit.core.workers.driver import WorkersDriver


@dataclass(frozen=True, slots=True)
class Setup:
    """A Setup says which team runs, and on what."""

    team: Team
    model: Choice | None
    base_url: str | None
    workers: str | None
    kept_open: KeptOpen | None = None


@dataclass(frozen=True, slots=True)
class Options:
    """What both a message and a resume may be given."""

    allowed: frozenset[str]
    with_requests: bool


class Call:
    """A Call is one `run` or `resume`, from the opening of its thread to its report."""

    def __init__(self, setup: Setup, order: Send | Resume, options: Options) -> None:
        self.order = order
        self.is_left = False
        """Whether the program has lost interest, so that the run is stopping."""
        self.listener: Callable[[StreamEvent], None] | None = None
        self._setup = setup
        self._options = options
        self._review = Review(RunView())
        self._translator: Translator | None = None
        """None while the thread's past is being read, of which a listener hears nothing."""
        self._running: TeamDriver | WorkersDriver | None = None

    async def carry_out(self) -> dict[str, Any]:
        if self._setup.workers is None:
            driver = await self._here()
        else:
            driver = await self._on_workers(self._setup.workers)
        made = report(
            self._review.view,
            driver.about,
            with_requests=self._options.with_requests,
            review=self._review,
        )
        _detach(made)
        return made

    def leave(self) -> None:
        """Stop the run, or keep it from starting."""
        if self._running and not self.is_left:
            self._running.stop()
        self.is_left = True

    async def _here(self) -> "TeamDriver | WorkersDriver":
        setup = self._setup
        driver = launch(
            setup.team,
            model=setup.model,
            base_url=setup.base_url,
            thread=self.order.thread,
            must_exist=self.order.needs_thread,
            kept_open=setup.kept_open,
        )
        driver.allowed = self._options.allowed
        secrets = known_secrets()
        try:
            earlier = warm.take(driver.revision())
            if earlier:
                self._review = earlier.review
                driver.reopen(self._take_event, earlier.absorbed)
            else:
                await driver.open(self._take_event)
            await self._see_out(driver)
            revision = driver.revision()
        finally:
            await driver.close()
        if revision:
            warm.keep(warm.WarmThread(revision, secrets, driver.thread.absorbed(), self._review))
        return driver

    async def _on_workers(self, url: str) -> "WorkersDriver":
        from agent_cockpit.core.workers.driver import WorkersDriver

        order = self.order
        connect = partial(WorkersDriver, must_exist=order.needs_thread)
        driver = await in_thread(connect, url, self._setup.team, order.thread)
        driver.allowed = self._options.allowed
        try:
            await driver.open(self._take_event)
            await self._see_out(driver)
        finally:
            await driver.close()
        return driver

    async def _see_out(self, driver: "TeamDriver | WorkersDriver") -> None:
        if self.is_left:
            return
        if self.listener:
            self._translator = Translator(self._review.view)
        self._running = driver
        try:
            await self._give_order(driver)
        except asyncio.CancelledError:
            driver.stop()  # The program is ending, and a run on workers would outlive it.
            raise
        finally:
            self._running = None

    async def _give_order(self, driver: "TeamDriver | WorkersDriver") -> None:
        order = self.order
        if isinstance(order, Send):
            await driver.send(
                order.prompt,
                order.to,
                create=order.create,
                attachments=order.attachments,
                state=order.state,
            )
            return
        view = self._review.view
        check_answers(view.pending, order.answers)
        # On workers the run may still be going, and is then watched to its end.
        if view.running or driver.refusal("resume") is None:
            await driver.resume(order.answers)

    def _take_event(self, event: Event) -> None:
        self._review.view.apply(event)
        if self.listener and self._translator:
            for told in self._translator.translate(event):
                self.listener(told)


def _detach(made: dict[str, Any]) -> None:
    """The caller may change its report, so copy the values that it shares with a warm thread."""
    for key in ("output", "state", "pending"):
        made[key] = _copy(made[key])
    for visit in made["visits"]:
        visit["input"] = _copy(visit["input"])
    messages = list(made["transcript"])
    for child in made["children"]:
        child["state"] = _copy(child["state"])
        messages += child["messages"]
    for request in made["requests"]:
        messages += request["messages"]
    for message in messages:
        for call in message["tool_calls"]:
            call["args"] = _copy(call["args"])


def _copy(value: Json) -> Json:
    """Several times quicker than `deepcopy`, which a long thread would feel at every turn."""
    if isinstance(value, dict):
        return {key: _copy(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_copy(item) for item in value]
    return value
