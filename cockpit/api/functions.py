"""The calls that open a team's models and servers for one run, and close them after it."""

from collections.abc import AsyncGenerator, Iterable, Mapping
from typing import Any

from agent_cockpit.api.events import StreamEvent
from agent_cockpit.api.orders import Files
from agent_cockpit.api.runner import Runner
from agent_cockpit.core.driver import Answer
from agent_cockpit.core.engine.agents.node import Node
from agent_cockpit.core.engine.team.team import Team


async def run(
    team: Team | Node,
    prompt: str,
    *,
    model: Any = None,
    base_url: str | None = None,
    thread: str | None = None,
    to: str | None = None,
    create: bool = False,
    state: Mapping[str, Any] | None = None,
    files: Files | None = None,
    deps: object = None,
    allow: Iterable[str] | None = None,
    requests: bool = True,
    workers: str | None = None,
) -> dict[str, Any]:
    """Run the team on one message, journal it, and return the thread's report.

    A run that fails or pauses is a report whose outcome says so. Bad input raises CockpitError,
    and leaves the thread as it was.
    """
    runner = Runner(team, model=model, base_url=base_url, workers=workers)
    return await runner.run(
        prompt,
        thread=thread,
        to=to,
        create=create,
        state=state,
        files=files,
        deps=deps,
        allow=allow,
        requests=requests,
    )


def stream(
    team: Team | Node,
    prompt: str,
    *,
    model: Any = None,
    base_url: str | None = None,
    thread: str | None = None,
    to: str | None = None,
    create: bool = False,
    state: Mapping[str, Any] | None = None,
    files: Files | None = None,
    deps: object = None,
    allow: Iterable[str] | None = None,
    requests: bool = True,
    workers: str | None = None,
) -> AsyncGenerator[StreamEvent, None]:
    """As `run`, but yield events as they happen. Leaving the loop stops the run."""
    runner = Runner(team, model=model, base_url=base_url, workers=workers)
    return runner.stream(
        prompt,
        thread=thread,
        to=to,
        create=create,
        state=state,
        files=files,
        deps=deps,
        allow=allow,
        requests=requests,
    )


async def resume(
    team: Team | Node,
    thread: str,
    answers: Mapping[str, Answer] | None = None,
    *,
    model: Any = None,
    base_url: str | None = None,
    deps: object = None,
    allow: Iterable[str] | None = None,
    requests: bool = True,
    workers: str | None = None,
) -> dict[str, Any]:
    """Go on with the thread's last run, given answers by the ids in the report's `pending`."""
    runner = Runner(team, model=model, base_url=base_url, workers=workers)
    return await runner.resume(thread, answers, deps=deps, allow=allow, requests=requests)


def stream_resume(
    team: Team | Node,
    thread: str,
    answers: Mapping[str, Answer] | None = None,
    *,
    model: Any = None,
    base_url: str | None = None,
    deps: object = None,
    allow: Iterable[str] | None = None,
    requests: bool = True,
    workers: str | None = None,
) -> AsyncGenerator[StreamEvent, None]:
    """As `resume`, but yield events as they happen. Leaving the loop stops the run."""
    runner = Runner(team, model=model, base_url=base_url, workers=workers)
    return runner.stream_resume(thread, answers, deps=deps, allow=allow, requests=requests)
