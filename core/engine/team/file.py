"""Loads a team from YAML, or from the Python object that a reference names."""

from functools import partial
from pathlib import Path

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
from agent_cockpit.core.engine.tools.mcp import McpServer
from agent_cockpit.core.engine.tools.user_code import load_attribute
from agent_cockpit.core.errors import InputError, suggest
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.formats.yaml import Where, YamlFile
from agent_cockpit.core.models.spec import anchored

# The keys whose text names something outside the file, and how each is found from its folder.
_FINDERS = {"model": anchored} | dict.fromkeys(("python", "output_type", "guard"), load_attribute)


def load_team(reference: str | Path) -> Team:
    """Load a team from a YAML file, `file.py:attribute` or `module:attribute`."""
    reference, path = str(reference), Path(reference)
    if path.suffix == ".py":
        raise InputError(f"Say which team in {path} to run, as in '{path}:team'.")
    if path.is_file() or ":" not in path.name:
        return _load_yaml(path)
    found = load_attribute(reference, Path())
    if not isinstance(found, Team | Node):
        raise InputError(f"{reference} is a {type(found).__name__}. Name a Team or an agent.")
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
    shape = file.read(TeamShape, file.data)
    limits = Limits(**file.read(LimitsShape, shape.limits, ("limits",)).model_dump())
    servers = {name: _read_server(file, name, raw) for name, raw in (shape.mcp or {}).items()}
    agents = [_read_agent(file, name, raw) for name, raw in shape.agents.items()]
    model = shape.model and _found(file, ("model",), shape.model)
    try:
        return Team(shape.root, agents, model=model, limits=limits, mcp=servers)
    except TeamError as error:
        raise file.error(error.where, str(error)) from error


def _read_server(file: YamlFile, name: str, raw: Json) -> McpServer:
    shape = file.read(McpShape, raw, ("mcp", name))
    folder = (file.path.parent / (shape.folder or "")).absolute()
    return McpServer(shape.command, env=shape.env or (), folder=folder)


def _read_agent(file: YamlFile, name: str, raw: Json) -> Node:
    where = ("agents", name)
    given = file.read(AgentShape, raw, where).model_dump(exclude_unset=True)
    kinds = [kind for kind in KINDS if kind in given]
    if not kinds:
        raise file.error(where, f"{name!r} has no kind. Give it one of: {', '.join(KINDS)}.")
    if len(kinds) > 1:
        problem = f"{name!r} has both {kinds[0]!r} and {kinds[1]!r}. Split it into two agents."
        raise file.error((*where, kinds[1]), problem)
    kind, what = kinds[0], {"instruction": "model agent", "python": "function"}.get(kinds[0])
    for key in given:
        if key not in keys_of(kind):
            problem = f"{name!r} is a {what or kind}, which takes no {key!r}. Move or remove it."
            raise file.error((*where, key), problem)
    if kind == "map" and "over" not in given:
        raise file.error(where, f"{name!r} needs 'over': the state key of its list.")
    if "repeatable" in given and isinstance(given["repeatable"], bool) != (kind == "python"):
        wanted = "true or false" if kind == "python" else "a list of tools"
        raise file.error((*where, "repeatable"), f"'repeatable' must be {wanted} here.")
    for key in given.keys() & _FINDERS:
        given[key] = _found(file, (*where, key), given[key])
    for number, tool in enumerate(given.get("tools", ())):
        find = partial(find_function, tool, file.path.parent)
        given["tools"][number] = file.located((*where, "tools", number), find)
    return KINDS[kind](name, **given)


def _found(file: YamlFile, where: Where, text: str) -> Json:
    return file.located(where, partial(_FINDERS[str(where[-1])], text, file.path.parent))
