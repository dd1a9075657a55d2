"""Loads a team from YAML, or from the Python object that a reference names."""

from dataclasses import fields
from functools import partial
from pathlib import Path

from pydantic import BaseModel, create_model

from agent_cockpit.core.engine.host import Limits, Node
from agent_cockpit.core.engine.model_agent import Agent
from agent_cockpit.core.engine.team import Team, TeamError
from agent_cockpit.core.engine.toolbox import find_function
from agent_cockpit.core.engine.user_code import load_attribute
from agent_cockpit.core.engine.workflows import Parallel, Sequence
from agent_cockpit.core.errors import InputError, suggest
from agent_cockpit.core.messages import Json
from agent_cockpit.core.models.spec import anchored
from agent_cockpit.core.yaml_file import Where, YamlFile

VERSION = 1
_KINDS = ("instruction", "sequence", "parallel")
# Refused by name: silently dropping `confirm` would run a tool that was meant to ask first.
_UNSUPPORTED = ("loop", "map", "graph", "python", "transfers", "retains", "confirm")


class _TeamShape(BaseModel, extra="forbid"):
    version: int = VERSION
    model: str | None = None
    root: str
    limits: dict[str, Json] | None = None
    agents: dict[str, Json]


class _AgentShape(BaseModel, extra="forbid"):
    instruction: str | None = None
    sequence: list[str] | None = None
    parallel: list[str] | None = None
    description: str = ""
    hidden: bool = False
    tools: list[str] = []
    delegates: list[str] = []
    model: str | None = None
    output: str | None = None


_LimitsShape = create_model(
    "_LimitsShape",
    __config__={"extra": "forbid"},
    **{field.name: (field.type, field.default) for field in fields(Limits)},  # type: ignore[call-overload]
)


def load_team(reference: str | Path) -> Team:
    """Load a team from a YAML file, `file.py:attribute` or `module:attribute`."""
    reference, path = str(reference), Path(reference)
    if path.suffix == ".py":
        raise InputError(f"Say which team in {path} to run, as in '{path}:team'.")
    if path.is_file() or ":" not in path.name:
        return _load_yaml(path)
    found = load_attribute(reference, Path())
    if not isinstance(found, Team | Node):
        raise InputError(
            f"{reference} is a {type(found).__name__}. Name a Team, Agent, Sequence or Parallel."
        )
    return found if isinstance(found, Team) else Team(found)


def _load_yaml(path: Path) -> Team:
    if not path.exists():
        near = suggest(path.name, sorted(file.name for file in path.parent.glob("*.y*ml")))
        hint = near or "Give a YAML file, file.py:attribute or module:attribute."
        raise InputError(f"There is no team file {path}. {hint}")
    file = YamlFile(path)
    if not isinstance(file.data, dict):
        raise file.error((), "this is not a team file. It needs the keys 'root' and 'agents'.")
    file.check_version(VERSION)
    shape = file.read(_TeamShape, file.data)
    limits = Limits(**file.read(_LimitsShape, shape.limits, ("limits",)).model_dump())
    agents = [_read_agent(file, name, raw) for name, raw in shape.agents.items()]
    try:
        return Team(shape.root, agents, model=_model(file, shape.model, ()), limits=limits)
    except TeamError as error:
        raise file.error(error.where, str(error)) from error


def _read_agent(file: YamlFile, name: str, raw: Json) -> Node:
    where = ("agents", name)
    shape = file.read(_AgentShape, raw, where, _UNSUPPORTED)
    kinds = [kind for kind in _KINDS if getattr(shape, kind) is not None]
    if not kinds:
        raise file.error(where, f"{name!r} has no kind. Give it one of: {', '.join(_KINDS)}.")
    if len(kinds) > 1:
        problem = f"{name!r} has both {kinds[0]!r} and {kinds[1]!r}. Split it into two agents."
        raise file.error((*where, kinds[1]), problem)
    if shape.instruction is None:
        for key in sorted(shape.model_fields_set - {*_KINDS, "description", "hidden"}):
            problem = f"{name!r} is a {kinds[0]}, which takes no {key!r}. Move it to a member."
            raise file.error((*where, key), problem)
        kind = Sequence if kinds == ["sequence"] else Parallel
        members = getattr(shape, kinds[0])
        return kind(name, members, description=shape.description, hidden=shape.hidden)
    tools = [
        file.located((*where, "tools", number), partial(find_function, tool, file.path.parent))
        for number, tool in enumerate(shape.tools)
    ]
    return Agent(
        name,
        shape.instruction,
        description=shape.description,
        hidden=shape.hidden,
        tools=tools,
        delegates=shape.delegates,
        model=_model(file, shape.model, where),
        output=shape.output,
    )


def _model(file: YamlFile, spec: str | None, where: Where) -> str | None:
    if spec is None:
        return None
    return str(file.located((*where, "model"), partial(anchored, spec, file.path.parent)))
