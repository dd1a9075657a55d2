"""Puts a team, its models and a thread together, ready to drive."""

import os
import secrets
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from agent_cockpit.core.engine.agents.model import Agent
from agent_cockpit.core.engine.driver import TeamDriver, model_names
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.engine.tools.mcp import require_mcp
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.models.base import Model
from agent_cockpit.core.models.spec import anchored, open_model
from agent_cockpit.core.store.journal import Thread
from agent_cockpit.core.store.sqlite import SqliteJournal
from agent_cockpit.core.store.writer import ThreadWriter
from agent_cockpit.core.text.urls import without_credentials


def launch(
    team: Team,
    *,
    reference: str | None = None,
    model: str | Model | None = None,
    base_url: str | None = None,
    thread: str | None = None,
    resuming: bool = False,
    must_exist: bool = False,
    clock: Callable[[], float] = time.time,
) -> TeamDriver:
    """Create or continue a thread. Nothing is stored until the team is known to be runnable."""
    with ExitStack() as undo:
        journal = SqliteJournal()
        undo.callback(journal.close)
        if must_exist and thread is None:
            raise InputError("A new thread has no agents. Name the --thread, or add --create.")
        name = new_thread_name(team.root) if thread is None else thread
        earlier = journal.get(name) if resuming or must_exist else journal.find(name)
        if earlier and (url := earlier.settings.get("url")):
            raise InputError(
                f"The thread {name!r} belongs to the server at {url}. Use cockpit attach for it, "
                "or choose another --thread."
            )
        check_root(earlier, team.root)
        openai_url = os.environ.get("OPENAI_BASE_URL")
        names_models = team.model or all(agent.model for agent in _model_agents(team))
        if earlier and not model and (resuming or not names_models):
            model = earlier.settings.get("model")
            base_url = base_url or earlier.settings.get("base_url")
            openai_url = openai_url or earlier.settings.get("openai_url")
        models = open_models(team, model, base_url, openai_url)
        writer = ThreadWriter(journal, journal.create(name, team.root))
        undo.callback(writer.release)
        settings = {
            "team": reference,
            "folder": str(Path.cwd()),
            "model": anchored(model, Path()) if isinstance(model, str) else None,
            "model_name": model_names(models),
            "base_url": _storable(base_url),
            "openai_url": _storable(openai_url),
        }
        journal.remember(writer.thread, settings)
        undo.pop_all()
    return TeamDriver(team, models, writer, clock)


def new_thread_name(root: str) -> str:
    return f"{root}-{secrets.token_hex(3)}"


def check_root(thread: Thread | None, root: str) -> None:
    if thread and thread.root != root:
        raise InputError(
            f"The thread {thread.name!r} belongs to a team whose root is {thread.root!r}, not "
            f"{root!r}. Run that team, or choose another --thread."
        )


def _model_agents(team: Team) -> list[Agent]:
    return [agent for agent in team.reachable() if isinstance(agent, Agent)]


def open_models(
    team: Team,
    override: str | Model | None,
    base_url: str | None,
    openai_url: str | None,
) -> dict[str, Model]:
    opened: dict[str, Model] = {}
    models = {}
    for agent in _model_agents(team):
        if agent.mcp:
            require_mcp()
        choice = override or agent.model or team.model
        if choice is None:
            raise InputError(
                f"{agent.name!r} has no model. Pass --model, such as --model openai:gpt-5-mini, "
                "or set 'model' in the team."
            )
        if isinstance(choice, str) and choice not in opened:
            url = base_url or (openai_url if choice.startswith("openai:") else None)
            opened[choice] = open_model(choice, url)
        models[agent.name] = opened[choice] if isinstance(choice, str) else choice
    return models


def _storable(base_url: str | None) -> str | None:
    try:
        return base_url and without_credentials(base_url)
    except ValueError:  # It is no URL, and a scripted model never looked at it.
        return None
