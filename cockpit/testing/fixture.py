"""The object that a test gets as `cockpit`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from agent_cockpit.arguments import refuse, require_text
from agent_cockpit.core.driver import Driver
from agent_cockpit.core.engine.agents.model import Agent
from agent_cockpit.core.engine.agents.node import Node
from agent_cockpit.core.engine.forking.launch import ForkOptions, is_answered, launch_fork
from agent_cockpit.core.engine.launch import Choice, launch
from agent_cockpit.core.engine.team.file import load_team
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.models.choices import Chosen, resolve
from agent_cockpit.core.models.scripted import load_script, script_of
from agent_cockpit.core.models.spec import TEAM_MODELS
from agent_cockpit.core.sources.cockpit_export import origin_in_export
from agent_cockpit.core.sources.files.driver import FileDriver
from agent_cockpit.core.store.fork import Origin
from agent_cockpit.core.store.sqlite import SqliteJournal
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.forks import changes_of
from agent_cockpit.testing.loop import LoopThread
from agent_cockpit.testing.run import Run

File = str | os.PathLike[str]


class Cockpit:
    """A Cockpit runs teams and reads recordings for one test, with a journal of that test's own."""

    def __init__(self, home: Path) -> None:
        self.runs: list[Run] = []
        self._home = home
        self._models: dict[object, Choice | None] = {}
        """By run, so that a fork of one goes on with the same."""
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
        choice = _model_for(loaded, replies, model)
        driver = launch(loaded, model=choice, home=self._home)
        run = self._open(driver, list(loaded.agents), self._home)
        self._models[run] = choice
        return run.send(prompt)

    def fork(
        self,
        team: Team | Node | File,
        origin: Run | File,
        *,
        edits: Mapping[str, str] | None = None,
        redo: Iterable[str] = (),
        replies: Mapping[str, Any] | File | None = None,
        model: str | None = None,
        offline: bool = False,
    ) -> Run:
        """Run an export or an earlier run again, and make only the calls that have changed.

        With `offline`, the test fails at the first call that the record does not answer.
        """
        __tracebackhide__ = True
        loaded = _as_team(team)
        changes = changes_of(edits, redo)
        recorded = self._origin_of(origin)
        choice = self._models.get(origin)
        if replies is not None or model is not None or not (choice or offline):
            choice = _model_for(loaded, replies, model)
        if not (choice or offline):
            choice = TEAM_MODELS  # They are known to be scripts.
        options = ForkOptions(model=choice, offline=offline)
        forked = launch_fork(loaded, recorded, changes, options, home=self._home)
        run = self._open(forked.driver, list(loaded.agents), self._home)
        self._models[run] = choice
        self._loop.wait_for(forked.driver.resume({}))
        error = run.report["error"]
        if offline and not is_answered(recorded, run.report["outcome"], error):
            raise AssertionError(error or f"The fork did not finish: it is {run.outcome}.")
        return run

    def _origin_of(self, origin: Run | File) -> Origin:
        if not isinstance(origin, Run):
            return origin_in_export(_as_path("origin", origin))
        if origin not in self._models:
            raise InputError("That run is a replay. Give fork the path of the export itself.")
        with closing(SqliteJournal(self._home)) as journal:
            return Origin.of_thread(journal, journal.get(origin.report["thread"]))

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
        if not choice or any(map(_is_served, resolve(choice, team.models))):
            raise InputError(
                f"{agent.name!r} has no replies. Pass some, such as replies={{'*': ['ok']}}, "
                "or pass model='team' to call the team's own models."
            )


def _is_served(chosen: Chosen) -> bool:
    """A pydantic-ai model that has no server, such as its TestModel, has no `base_url`."""
    return bool(chosen.server_name or getattr(chosen.config.spec, "base_url", None))
