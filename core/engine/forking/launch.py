"""Makes the thread of a fork in this process, ready to drive."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from agent_cockpit.core.engine.agents.model import Agent
from agent_cockpit.core.engine.driver import TeamDriver, model_names
from agent_cockpit.core.engine.forking.planning import Planner
from agent_cockpit.core.engine.launch import Choice, launch
from agent_cockpit.core.engine.running.reuse.offline import NOT_ON_RECORD
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.errors import AgentError, InputError
from agent_cockpit.core.events import Outcome, RunEnded
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.models.base import Listener, Model, ModelReply, ModelRequest
from agent_cockpit.core.models.choices import choose, open_chain
from agent_cockpit.core.models.scripted import ScriptedModel
from agent_cockpit.core.models.spec import SCRIPT, TEAM_MODELS, anchored, split_spec
from agent_cockpit.core.store.fork import Change, Fork, Origin, free_name
from agent_cockpit.core.store.journal import ORIGIN, StepRecord, Thread
from agent_cockpit.core.store.sqlite import SqliteJournal
from agent_cockpit.core.store.writer import ThreadWriter

_MODEL_SETTINGS = ("model", "servers", "base_url", "openai_url")


@dataclass(frozen=True, slots=True, kw_only=True)
class ForkOptions:
    """How a fork is to run, besides its changes."""

    name: str | None = None
    model: Choice | None = None
    base_url: str | None = None
    offline: bool = False
    is_team_given: bool = True
    """Whether the user has named the team, rather than left it to the origin."""
    runs: int | None = None
    """How many of the origin's runs it goes through, if not all."""


@dataclass(slots=True)
class _Unopened:
    """What an offline fork knows of a model, for which there may be no key and no server."""

    name: str
    settings: Mapping[str, Json] = field(default_factory=dict)

    async def reply(self, request: ModelRequest, listener: Listener) -> ModelReply:
        raise AgentError("This fork was opened offline. Go on with it by cockpit run --thread.")

    async def close(self) -> None:
        """It holds nothing open."""


def plan_records(
    origin: Origin, changes: Sequence[Change], team: Team | None, options: ForkOptions
) -> dict[str, StepRecord | None]:
    """The records that make a new thread a fork. Raises InputError for what cannot be done."""
    try:
        planner = Planner(origin, offline=options.offline, most_runs=options.runs)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        what = origin.file or repr(origin.name)
        raise InputError(f"The steps of {what} are damaged, so it cannot be forked.") from error
    if team is not None:
        planner.check_team(team)
    model = options.model
    is_same_model = isinstance(model, str) and anchored(model, Path()) == origin.settings.get(
        "model"
    )
    planner.compare_scripts(
        is_given=bool(model) or options.is_team_given,
        is_another=isinstance(model, str) and not is_same_model and origin.file is None,
    )
    planner.change(changes)
    return planner.records()


def launch_fork(
    team: Team,
    origin: Origin,
    changes: Sequence[Change],
    options: ForkOptions,
    *,
    reference: str | None = None,
    home: Path | None = None,
) -> Fork:
    """Nothing is left in the journal if the fork is refused."""
    records = plan_records(origin, changes, team, options)
    if not options.offline:
        _require_model_choice(origin, options)
    settings = {key: origin.settings[key] for key in _MODEL_SETTINGS if key in origin.settings}
    settings |= {"team": reference, "folder": str(Path.cwd()), ORIGIN: origin.as_setting()}
    with closing(SqliteJournal(home)) as journal:
        thread = journal.create(free_name(journal, origin.name, options.name), team.root)
        try:
            journal.append(thread, [], records)
            if options.offline:
                models = _offline_models(team, origin, options)
                journal.remember(thread, settings | _offline_settings(models, options))
                driver = TeamDriver(team, models, ThreadWriter(SqliteJournal(home), thread))
            else:
                journal.remember(thread, settings)
                driver = _launch(team, thread, options, reference, home)
        except BaseException:
            journal.delete(thread)
            raise
    return Fork(driver, partial(driver.resume, {}))


def is_answered(origin: Origin, outcome: Outcome | None, error: str | None) -> bool:
    """Whether an offline fork that ended so has had everything answered by the record.

    A failure counts only if it is the origin's own: a team that crashes asks nothing either.
    """
    if outcome == "success":
        return True
    ends = [event for event in origin.events if isinstance(event, RunEnded)]
    if outcome != "error" or not ends or (error or "").startswith(NOT_ON_RECORD):
        return False
    return ends[-1].outcome == "error" and ends[-1].error == error


def _launch(
    team: Team, thread: Thread, options: ForkOptions, reference: str | None, home: Path | None
) -> TeamDriver:
    return launch(
        team,
        reference=reference,
        model=options.model,
        base_url=options.base_url,
        thread=thread.name,
        resuming=True,
        home=home,
    )


def _require_model_choice(origin: Origin, options: ForkOptions) -> None:
    """An export must not choose a model to pay for, or send a thread off the server it was on."""
    given = origin.settings.get("given_model")
    if given and not options.model:
        raise InputError(
            f"{origin.file} was run with --model {given}. Give --model again, or --model "
            f"{TEAM_MODELS} for the team's own, or fork --offline."
        )
    if origin.settings.get("given_server") and not (options.base_url or options.model):
        raise InputError(
            f"{origin.file} was run with a --base-url, which an export does not keep. Give that "
            "again, or give --model, or fork --offline."
        )


def _offline_models(team: Team, origin: Origin, options: ForkOptions) -> dict[str, Model]:
    remembered = origin.settings.get("model") or origin.settings.get("given_model")
    if options.model:
        remembered = None
    given = None if options.model == TEAM_MODELS else options.model
    reads_scripts = not remembered and (bool(given) or options.is_team_given)
    by_choice: dict[int, Model] = {}
    models = {}
    for agent in team.reachable():
        if not isinstance(agent, Agent):
            continue
        choice = given or remembered or agent.model or team.model
        if id(choice) not in by_choice:
            by_choice[id(choice)] = _unopened(choice, team, origin, reads_scripts=reads_scripts)
        models[agent.name] = by_choice[id(choice)]
    return models


def _unopened(choice: Choice, team: Team, origin: Origin, *, reads_scripts: bool) -> Model:
    if not choice:
        return _Unopened(origin.settings.get("model_name", ""))
    chosen = choose(choice, team.models)
    spec = chosen.config.spec
    if hasattr(spec, "reply"):
        return open_chain([chosen], {})  # It is open already.
    if not isinstance(spec, str):
        return _Unopened(spec.model_name, chosen.config.settings)
    provider, name = split_spec(spec)
    if provider != SCRIPT:
        return _Unopened(name, chosen.config.settings)
    if reads_scripts:
        return open_chain([chosen], {})
    return _Unopened(ScriptedModel.name, chosen.config.settings)


def _offline_settings(models: Mapping[str, Model], options: ForkOptions) -> dict[str, Json]:
    settings: dict[str, Json] = {"model_name": model_names(models)}
    if options.model == TEAM_MODELS:
        settings["model"] = None
    elif isinstance(options.model, str):
        settings["model"] = anchored(options.model, Path())
    return settings
