"""Puts a team, its models and a thread together, ready to drive."""

import secrets
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path

from agent_cockpit.core.engine.agents.model import Agent
from agent_cockpit.core.engine.driver import TeamDriver, model_names
from agent_cockpit.core.engine.running.kept_open import KeptOpen
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.engine.tools.mcp import require_mcp
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.models.base import Model
from agent_cockpit.core.models.choices import Choice as Choice
from agent_cockpit.core.models.choices import Chosen, open_chain, resolve
from agent_cockpit.core.models.endpoint import PRESETS
from agent_cockpit.core.models.servers import Destination, ModelServer, choose_destinations
from agent_cockpit.core.models.spec import TEAM_MODELS, anchored, is_name
from agent_cockpit.core.store.codec import read_fields
from agent_cockpit.core.store.journal import Journal, Thread, check_thread_name
from agent_cockpit.core.store.sealing import require_restored
from agent_cockpit.core.store.sqlite import SqliteJournal
from agent_cockpit.core.store.writer import ThreadWriter


@dataclass(frozen=True, slots=True)
class ModelSettings:
    """What a thread remembers of its models, so that it stays with them until told otherwise."""

    model: str | None = None
    """The name or spec that takes the place of every agent's own."""
    servers: dict[str, ModelServer] = field(default_factory=dict)
    """By provider."""


@dataclass(frozen=True, slots=True)
class OpenModels:
    by_agent: dict[str, Model]
    settings: ModelSettings


def launch(
    team: Team,
    *,
    reference: str | None = None,
    model: Choice | None = None,
    base_url: str | None = None,
    thread: str | None = None,
    resuming: bool = False,
    must_exist: bool = False,
    clock: Callable[[], float] = time.time,
    home: Path | None = None,
    kept_open: KeptOpen | None = None,
) -> TeamDriver:
    """Create or continue a thread. Nothing is stored until the team is known to be runnable."""
    if must_exist and thread is None:
        raise InputError("A new thread has no agents. Name the --thread, or add --create.")
    name = new_thread_name(team.root) if thread is None else thread
    check_thread_name(name)
    with ExitStack() as undo:
        journal = SqliteJournal(home)
        undo.callback(journal.close)
        earlier = _earlier_thread(journal, name, must_exist=resuming or must_exist)
        check_root(earlier, team.root)
        remembered = _remembered(earlier, team) if earlier else ModelSettings()
        models = _open_models(team, model, base_url, remembered)
        writer = ThreadWriter(journal, journal.create(name, team.root))
        undo.callback(writer.release)
        by_agent: Mapping[str, Model] = models.by_agent
        if kept_open:
            by_agent = kept_open.models_for(repr(models.settings), by_agent)
        driver = TeamDriver(team, by_agent, writer, clock, kept_open=kept_open)
        settings = {
            "team": reference,
            "folder": str(Path.cwd()),
            "model_name": model_names(models.by_agent),
            **asdict(models.settings),
        }
        remember = partial(journal.remember, writer.thread, settings)
        if earlier:
            # A message or an answer may yet be refused, and must then leave the thread as it was.
            driver.before_run = remember
        else:
            remember()
        undo.pop_all()
    return driver


def open_models(team: Team, model: Choice | None, base_url: str | None) -> dict[str, Model]:
    """Each agent's model, where no thread has a say in it."""
    return _open_models(team, model, base_url, ModelSettings()).by_agent


def new_thread_name(root: str) -> str:
    return f"{root}-{secrets.token_hex(3)}"


def check_root(thread: Thread | None, root: str) -> None:
    if thread and thread.root != root:
        raise InputError(
            f"The thread {thread.name!r} belongs to a team whose root is {thread.root!r}, not "
            f"{root!r}. Run that team, or choose another --thread."
        )


def _earlier_thread(journal: Journal, name: str, *, must_exist: bool) -> Thread | None:
    thread = journal.get(name) if must_exist else journal.find(name)
    if thread and thread.settings.get("url"):
        raise InputError(
            f"The thread {name!r} belongs to the server at {thread.settings['url']}. "
            "Use cockpit attach for it, or choose another --thread."
        )
    return thread


def _remembered(thread: Thread, team: Team) -> ModelSettings:
    settings = thread.settings
    if "servers" in settings:
        stored = settings["servers"]
        servers = {provider: read_fields(ModelServer, stored[provider]) for provider in stored}
    else:
        servers = _servers_of_first_format(settings, team)
    return ModelSettings(settings.get("model"), servers)


def _servers_of_first_format(settings: Mapping[str, Json], team: Team) -> dict[str, ModelServer]:
    """The first release kept one URL, and sent every provider's requests to it."""
    choices = [settings.get("model") or agent.model or team.model for agent in _model_agents(team)]
    providers = _server_names([resolve(choice, team.models) for choice in choices if choice])
    if settings.get("base_url"):
        # With several providers it is not known whose it is, so the user must give it again.
        server = ModelServer(settings["base_url"], is_given=True, is_partial=len(providers) > 1)
        return dict.fromkeys(providers, server)
    if "openai" in providers:
        return {"openai": ModelServer(settings.get("openai_url") or PRESETS["openai"].url)}
    return {}


def _open_models(
    team: Team, model: Choice | None, base_url: str | None, remembered: ModelSettings
) -> OpenModels:
    if model == TEAM_MODELS:
        return _open_models(team, None, base_url, ModelSettings())
    override = model or remembered.model
    chains = {agent.name: _chain_for(agent, team, override) for agent in _model_agents(team)}
    providers = _server_names(chains.values())
    if not (model or base_url):
        _refuse_leaving(remembered, providers)
    destinations = choose_destinations(
        providers,
        base_url,
        remembered.servers,
        _teams_urls(chains.values()),
        environment_may_move=bool(model) or remembered.model is None,
    )
    require_restored([destination.base_url for destination in destinations.values()])
    servers = {provider: destination.server for provider, destination in destinations.items()}
    spec = anchored(override, Path()) if isinstance(override, str) else None
    if override and spec is None:
        # The thread cannot remember such a model, but it must not leave that model's server.
        for provider in _teams_urls(chains.values()):
            servers[provider] = replace(servers[provider], is_given=True)
    settings = ModelSettings(spec, remembered.servers | servers)
    return OpenModels(_open_each(chains, destinations), settings)


def _model_agents(team: Team) -> list[Agent]:
    return [agent for agent in team.reachable() if isinstance(agent, Agent)]


def _chain_for(agent: Agent, team: Team, override: Choice | None) -> list[Chosen]:
    """The agent's model, and then its fallbacks."""
    if agent.mcp:
        require_mcp()
    choice = override or agent.model or team.model
    if not choice:
        raise InputError(
            f"{agent.name!r} has no model. Pass --model, such as --model openai:gpt-5-mini, "
            "or set 'model' in the team."
        )
    return resolve(choice, team.models)


def _server_names(chains: Iterable[list[Chosen]]) -> list[str]:
    return sorted({chosen.server_name for chosen in chain(*chains) if chosen.server_name})


def _teams_urls(chains: Iterable[list[Chosen]]) -> dict[str, str]:
    """By server name, of the models that have a server of their own."""
    urls = {}
    for chosen in chain(*chains):
        if chosen.server_name and chosen.config.base_url:
            urls[chosen.server_name] = chosen.config.base_url
    return urls


def _refuse_leaving(remembered: ModelSettings, providers: list[str]) -> None:
    """A change to the team must not take a thread off the server that the user gave it."""
    given = [server for server in remembered.servers.values() if server.is_given]
    newcomers = [provider for provider in providers if provider not in remembered.servers]
    if given and newcomers:
        raise InputError(
            f"This thread was given the server {given[0].url}, and its team now names a model of "
            f"{newcomers[0]}, which is served elsewhere. Pass --model {TEAM_MODELS} to send the "
            "thread there, or another --model."
        )
    if newcomers and remembered.model and is_name(remembered.model):
        raise InputError(
            f"This thread was given the model {remembered.model!r}, which its team now serves "
            "elsewhere. Give --model again to send the thread there."
        )


def _open_each(
    chains: Mapping[str, list[Chosen]], destinations: Mapping[str, Destination]
) -> dict[str, Model]:
    """Agents that name the same model share one client."""
    base_urls = {name: destination.base_url for name, destination in destinations.items()}
    distinct: list[list[Chosen]] = []
    for each in chains.values():
        if each not in distinct:
            distinct.append(each)
    opened = [open_chain(each, base_urls) for each in distinct]
    return {agent: opened[distinct.index(each)] for agent, each in chains.items()}
