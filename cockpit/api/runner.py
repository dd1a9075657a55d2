"""A team that is kept open, as a web service needs it."""

from collections.abc import AsyncGenerator, Iterable, Mapping
from dataclasses import replace
from importlib.util import find_spec
from typing import Any, Self
from weakref import WeakSet

from agent_cockpit.api import under_way
from agent_cockpit.api.call import Call, Options, Setup
from agent_cockpit.api.events import StreamEvent
from agent_cockpit.api.orders import (
    Files,
    Resume,
    Send,
    checked_resume,
    checked_send,
    checked_tool_names,
)
from agent_cockpit.arguments import refuse, require_bool, require_text_or_none
from agent_cockpit.core.driver import Answer
from agent_cockpit.core.engine.agents.node import Node
from agent_cockpit.core.engine.running.kept_open import KeptOpen
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.models.choices import choose


class Runner:
    """A Runner runs one team on any number of threads, side by side.

    Inside `async with`, its models and MCP servers stay open from one call to the next.
    """

    def __init__(
        self,
        team: Team | Node,
        *,
        model: Any = None,
        base_url: str | None = None,
        workers: str | None = None,
    ) -> None:
        if not isinstance(team, Team | Node):
            refuse("team", "a Team or an agent, such as load_team(path) gives", team)
        if isinstance(team, Node):
            team = Team(team)
        if not isinstance(model, str | None):
            choose(model, team.models)
        require_text_or_none("base_url", base_url)
        require_text_or_none("workers", workers)
        if workers is not None:
            _check_workers(names_model=bool(model or base_url))
        self._setup = Setup(team, model, base_url, workers)
        self._calls: WeakSet[Call] = WeakSet()

    async def __aenter__(self) -> Self:
        if self._setup.kept_open:
            raise InputError("This Runner is open already. Enter it once, and share it.")
        self._setup = replace(self._setup, kept_open=KeptOpen(self._setup.team))
        return self

    async def __aexit__(self, *_: object) -> None:
        """Stop the runs that are still going, and close the models and servers."""
        kept_open = self._setup.kept_open
        assert kept_open is not None
        self._setup = replace(self._setup, kept_open=None)
        try:
            await under_way.stop(*self._calls)
        finally:
            await kept_open.close()

    async def run(
        self,
        prompt: str,
        *,
        thread: str | None = None,
        to: str | None = None,
        create: bool = False,
        state: Mapping[str, Any] | None = None,
        files: Files | None = None,
        deps: object = None,
        allow: Iterable[str] | None = None,
        requests: bool = True,
    ) -> dict[str, Any]:
        """Run the team on one message, and return the thread's report."""
        order = checked_send(prompt, thread, to, create, state, files)
        return await under_way.report_of(self._call(order, deps, allow, requests))

    def stream(
        self,
        prompt: str,
        *,
        thread: str | None = None,
        to: str | None = None,
        create: bool = False,
        state: Mapping[str, Any] | None = None,
        files: Files | None = None,
        deps: object = None,
        allow: Iterable[str] | None = None,
        requests: bool = True,
    ) -> AsyncGenerator[StreamEvent, None]:
        """As `run`, but yield events as they happen. Leaving the loop stops the run."""
        order = checked_send(prompt, thread, to, create, state, files)
        return under_way.events_of(self._call(order, deps, allow, requests))

    async def resume(
        self,
        thread: str,
        answers: Mapping[str, Answer] | None = None,
        *,
        deps: object = None,
        allow: Iterable[str] | None = None,
        requests: bool = True,
    ) -> dict[str, Any]:
        """Go on with the thread's last run, given answers by the ids in the report's `pending`."""
        order = checked_resume(thread, answers)
        return await under_way.report_of(self._call(order, deps, allow, requests))

    def stream_resume(
        self,
        thread: str,
        answers: Mapping[str, Answer] | None = None,
        *,
        deps: object = None,
        allow: Iterable[str] | None = None,
        requests: bool = True,
    ) -> AsyncGenerator[StreamEvent, None]:
        """As `resume`, but yield events as they happen. Leaving the loop stops the run."""
        order = checked_resume(thread, answers)
        return under_way.events_of(self._call(order, deps, allow, requests))

    def _call(self, order: Send | Resume, deps: object, allow: object, requests: bool) -> Call:
        require_bool("requests", requests)
        allowed = checked_tool_names(allow)
        setup = self._setup
        setup.team.check_allowed(allowed)
        if deps is not None and setup.workers is not None:
            raise InputError(
                "Your own objects cannot be sent to workers. Give each its own with Team(deps=...)."
            )
        if deps is not None:
            setup = replace(setup, team=setup.team.with_deps(deps))
        call = Call(setup, order, Options(allowed, requests))
        self._calls.add(call)
        return call


def _check_workers(*, names_model: bool) -> None:
    if names_model:
        raise InputError(
            "Workers choose their own model. Give --model and --base-url to 'cockpit worker', "
            "and leave out model and base_url here."
        )
    if not (find_spec("dbos") and find_spec("psycopg_pool")):
        raise InputError("Workers need an extra. In Cockpit's clone, run: pip install '.[workers]'")
