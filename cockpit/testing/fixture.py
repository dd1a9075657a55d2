"""The object that a test gets as `cockpit`."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from agent_cockpit.arguments import refuse, require_text
from agent_cockpit.core.driver import Driver
from agent_cockpit.core.engine.agents.model import Agent
from agent_cockpit.core.engine.agents.node import Node
from agent_cockpit.core.engine.launch import Choice, launch
from agent_cockpit.core.engine.team.file import load_team
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.models.scripted import load_script, script_of
from agent_cockpit.core.models.spec import SCRIPT, provider_of
from agent_cockpit.core.sources.files.driver import FileDriver
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.testing.loop import LoopThread
from agent_cockpit.testing.run import Run

File = str | os.PathLike[str]


class Cockpit:
    """A Cockpit runs teams and reads recordings for one test, with a journal of that test's own."""

    def __init__(self, home: Path) -> None:
        self.runs: list[Run] = []
        self._home = home
        self._loop = LoopThread()
        self._cleanup = ExitStack()
        self._cleanup.callback(self._loop.close)

    def run(
        self,
        team: Team | Node | File,
        prompt: str,
        *,
        replies: Mapping[str, Any] | File | None = None,
        model: str | None = None,
    ) -> Run:
        """Send one message on a new thread, and return when the run has ended or paused.

        `replies` are a script's, or the path of a script. No server is called unless `model`
        asks for one.
        """
        __tracebackhide__ = True
        require_text("prompt", prompt)
        loaded = _as_team(team)
        driver = launch(loaded, model=_model_for(loaded, replies, model), home=self._home)
        return self._open(driver, list(loaded.agents), self._home).send(prompt)

    def replay(self, path: File, *more: File) -> Run:
        """Read an export, or what LangGraph, ADK or AG-UI sent. Several files are one thread."""
        __tracebackhide__ = True
        driver = FileDriver([_as_path("path", each) for each in (path, *more)])
        return self._open(driver)

    def close(self) -> None:
        self._cleanup.close()

    def _open(self, driver: Driver, agents: Sequence[str] = (), home: Path | None = None) -> Run:
        self._cleanup.callback(self._close, driver)
        view = RunView()
        self._loop.wait_for(driver.open(view.apply))
        run = Run(driver, view, self._loop, agents, home)
        self.runs.append(run)
        return run

    def _close(self, driver: Driver) -> None:
        self._loop.wait_for(driver.close())


def _as_team(team: object) -> Team:
    if isinstance(team, Team):
        return team
    if isinstance(team, Node):
        return Team(team)
    if not isinstance(team, str | os.PathLike):
        refuse("team", "a Team, an agent or the path of a team file", team)
    return load_team(os.fspath(team))


def _as_path(name: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        refuse(name, "the path of a file", value)
    return Path(value)


def _model_for(team: Team, replies: object, model: str | None) -> Choice | None:
    if replies is None:
        if model is None:
            _require_no_server(team)
        return model
    if model is not None:
        raise InputError("Give replies or a model, not both.")
    if isinstance(replies, str | os.PathLike):
        script = load_script(Path(replies))
        script.pace = 0
        return script
    if not isinstance(replies, Mapping):
        refuse("replies", "a dict from each agent's name to its replies", replies)
    _refuse_misspelt_names(team, replies)
    return script_of(replies)


def _refuse_misspelt_names(team: Team, replies: Mapping[Any, Any]) -> None:
    """One script may serve several teams, so only a name that is nearly an agent's is a slip."""
    unscripted = [name for name in team.agents if name not in replies]
    for name in replies:
        near = get_close_matches(str(name), unscripted, n=1, cutoff=0.8)
        if near and name not in team.agents:
            raise InputError(
                f"replies names {name!r}, which is not in the team. Did you mean {near[0]!r}?"
            )


def _require_no_server(team: Team) -> None:
    """A test that only lacks its replies must not spend the user's money."""
    for agent in team.reachable():
        if not isinstance(agent, Agent):
            continue
        choice = agent.model or team.model
        is_served = isinstance(choice, str) and provider_of(choice) != SCRIPT
        if is_served or not choice:
            raise InputError(
                f"{agent.name!r} has no replies. Pass some, such as replies={{'*': ['ok']}}, "
                "or pass model='team' to call the team's own models."
            )
