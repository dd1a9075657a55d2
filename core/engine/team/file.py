"""Loads a team from YAML, or from the Python object that a reference names."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from agent_cockpit.core.engine.agents.node import Node
from agent_cockpit.core.engine.limits import Limits
from agent_cockpit.core.engine.team.schema import (
    KINDS,
    VERSION,
    AgentShape,
    LimitsShape,
    McpShape,
    TeamShape,
    keys_of,
)
from agent_cockpit.core.engine.team.team import Team, TeamError
from agent_cockpit.core.engine.tools.builtin import find_function
from agent_cockpit.core.engine.tools.mcp_server import McpServer
from agent_cockpit.core.engine.tools.user_code import load_attribute
from agent_cockpit.core.errors import InputError, suggest
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.formats.yaml import Where, YamlFile, typed
from agent_cockpit.core.models.choices import choose
from agent_cockpit.core.models.config import ModelConfig, ModelShape, read_config
from agent_cockpit.core.models.dotenv_file import read_dotenv
from agent_cockpit.core.models.settings import SettingsShape
from agent_cockpit.core.models.spec import anchored

_Finder = Callable[[str, Path], Any]
"""Finds what a text names outside the team file, from that file's folder."""

_FINDERS: dict[str, _Finder] = {
    "model": anchored,
    "python": load_attribute,
    "output_type": load_attribute,
    "guard": load_attribute,
}
_KIND_NAMES = {"instruction": "model agent", "python": "function"}


def load_team(reference: str | Path) -> Team:
    """Load a team from a YAML file, `file.py:attribute` or `module:attribute`."""
    path = Path(reference)
    if path.suffix == ".py":
        raise InputError(f"Say which team in {path} to run, as in '{path}:team'.")
    read_dotenv(path.parent)
    if path.is_file() or ":" not in path.name:
        return _load_yaml(path)
    found = load_attribute(str(reference), Path())
    if isinstance(found, Team):
        return found
    if isinstance(found, Node):
        return Team(found)
    raise InputError(f"{reference} is a {type(found).__name__}. Name a Team or an agent.")


def _load_yaml(path: Path) -> Team:
    if not path.exists():
        near = suggest(path.name, sorted(file.name for file in path.parent.glob("*.y*ml")))
        hint = near or "Give a YAML file, file.py:attribute or module:attribute."
        raise InputError(f"There is no team file {path}. {hint}")
    file = YamlFile(path)
    if not isinstance(file.data, dict):
        raise file.error((), "this is not a team file. It needs the keys 'root' and 'agents'.")
    file.check_version(VERSION)
    shape = file.read(TeamShape, file.data)
    limits = Limits(**file.read(LimitsShape, shape.limits, ("limits",)).model_dump())
    servers = {name: _read_server(file, name, raw) for name, raw in (shape.mcp or {}).items()}
    agents = [_read_agent(file, name, raw) for name, raw in shape.agents.items()]
    model = _find(file, ("model",), anchored, shape.model) if shape.model else None
    models = {name: _read_model(file, name, raw) for name, raw in (shape.models or {}).items()}
    if model:
        file.located(("model",), partial(choose, model, models))
    deps = _find(file, ("deps",), load_attribute, shape.deps) if shape.deps else None
    try:
        return Team(
            shape.root, agents, model=model, models=models, limits=limits, mcp=servers, deps=deps
        )
    except TeamError as error:
        raise file.error(error.where, str(error)) from error


def _read_model(file: YamlFile, name: str, raw: Json) -> ModelConfig:
    where = ("models", name)
    if isinstance(raw, dict) and "settings" in raw:
        raw = raw | {"settings": typed(raw["settings"])}
    config = read_config(raw, where, file.error)
    fallback = [_find(file, (*where, "fallback"), anchored, str(each)) for each in config.fallback]
    spec = _find(file, (*where, "spec"), anchored, config.spec)
    return replace(config, spec=spec, fallback=fallback)


def _read_server(file: YamlFile, name: str, raw: Json) -> McpServer:
    shape = file.read(McpShape, raw, ("mcp", name))
    folder = (file.path.parent / (shape.folder or "")).absolute()
    given = shape.model_dump(exclude_unset=True, exclude={"folder", "type"})
    return McpServer(**given, folder=folder)


def _read_agent(file: YamlFile, name: str, raw: Json) -> Node:
    where = ("agents", name)
    _refuse_keys_of_models(file, where, raw)
    given = file.read(AgentShape, raw, where).model_dump(exclude_unset=True)
    kind = _kind_of(file, name, given)
    _check_keys(file, name, kind, given)
    if "settings" in given:
        given["settings"] = typed(raw["settings"])
    for key, finder in _FINDERS.items():
        if key in given:
            given[key] = _find(file, (*where, key), finder, given[key])
    for number, tool in enumerate(given.get("tools", ())):
        given["tools"][number] = _find(file, (*where, "tools", number), find_function, tool)
    return KINDS[kind](name, **given)


def _refuse_keys_of_models(file: YamlFile, where: Where, raw: Json) -> None:
    """Other frameworks take these on an agent."""
    if not isinstance(raw, dict):
        return
    for key in raw:
        if key in AgentShape.model_fields:
            continue
        if key in SettingsShape.model_fields:
            fix = f"Put it under the agent's 'settings', as in 'settings: {{{key}: …}}'."
        elif key in ModelShape.model_fields:
            fix = "Put it on a model under the team's 'models', and name that model here."
        else:
            continue
        raise file.error((*where, key), f"{key!r} is not a key here. {fix}")


def _kind_of(file: YamlFile, name: str, given: dict[str, Json]) -> str:
    where = ("agents", name)
    kinds = [kind for kind in KINDS if kind in given]
    if not kinds:
        raise file.error(where, f"{name!r} has no kind. Give it one of: {', '.join(KINDS)}.")
    if len(kinds) > 1:
        problem = f"{name!r} has both {kinds[0]!r} and {kinds[1]!r}. Split it into two agents."
        raise file.error((*where, kinds[1]), problem)
    return kinds[0]


def _check_keys(file: YamlFile, name: str, kind: str, given: dict[str, Json]) -> None:
    where = ("agents", name)
    for key in given:
        if key not in keys_of(kind):
            what = _KIND_NAMES.get(kind, kind)
            problem = f"{name!r} is a {what}, which takes no {key!r}. Move or remove it."
            raise file.error((*where, key), problem)
    if kind == "map" and "over" not in given:
        raise file.error(where, f"{name!r} needs 'over': the state key of its list.")
    repeatable = given.get("repeatable")
    if kind == "python" and isinstance(repeatable, list):
        raise file.error((*where, "repeatable"), "'repeatable' must be true or false here.")
    if kind != "python" and isinstance(repeatable, bool):
        raise file.error((*where, "repeatable"), "'repeatable' must be a list of tools here.")


def _find(file: YamlFile, where: Where, finder: _Finder, text: str) -> Any:
    """What the text names. If that is not found, the error gives the line."""
    return file.located(where, partial(finder, text, file.path.parent))
