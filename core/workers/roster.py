"""Which workers there are, and which have died. Free DBOS does not notice a death."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass

from agent_cockpit.core.engine.agents.node import Node
from agent_cockpit.core.engine.limits import Limits
from agent_cockpit.core.engine.step_ids import short_id
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.engine.tools.builtin import make_tool
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.store.codec import to_json
from agent_cockpit.core.workers.database import Database

BEAT_SECONDS = 1
DEAD_AFTER_SECONDS = 7
_IS_SILENT = (
    f"greatest(beat, pg_postmaster_start_time()) < now() - interval '{DEAD_AFTER_SECONDS} seconds'"
)
_MOST_PARTS_NAMED = 5
_NOT_DESCRIBED = ("model", "settings")
_FIRST_FIELDS = [
    "agents",
    "confirm",
    "delegates",
    "description",
    "graph",
    "guard",
    "hidden",
    "instruction",
    "item",
    "loop",
    "map",
    "max_rounds",
    "mcp",
    "name",
    "output",
    "output_type",
    "over",
    "parallel",
    "python",
    "repeatable",
    "retains",
    "sequence",
    "tools",
    "transfers",
    "until",
    "model_calls",
    "tool_calls",
    "steps",
    "depth",
    "children",
    "tool_seconds",
    "tool_output",
    "tokens",
    "cost",
]
"""Of agents and limits in the first release. Any other counts only where it has been set."""
_START_ONE = "cockpit worker TEAM --workers URL"


@dataclass(frozen=True, slots=True)
class WorkerRecord:
    """What the roster says of one worker."""

    name: str
    root: str
    team: str
    """The digest of its parts, which names the team's queues."""
    parts: dict[str, str]
    model: str


def parts_of(team: Team) -> dict[str, str]:
    """A hash of each agent and of the limits. Models, folders and function bodies may differ."""
    described: dict[str, Json] = {"limits": _settings_of(team.limits), "root": team.root}
    for agent in team.reachable():
        described[f"agent {agent.name!r}"] = _describe(agent)
    return {part: short_id(to_json(value)) for part, value in described.items()}


def digest_of(parts: Mapping[str, str]) -> str:
    return short_id(to_json(sorted(parts.items())))


def _describe(agent: Node) -> Json:
    """Threads remember a hash of this, so for an unchanged agent it must never change."""
    settings = _settings_of(agent)
    settings["tools"] = [make_tool(tool).spec for tool in getattr(agent, "tools", ())]
    return [type(agent).__name__, settings]


def _settings_of(part: Node | Limits) -> dict[str, Json]:
    settings = {}
    for field in fields(part):
        value = getattr(part, field.name)
        is_set = value != field.default
        if field.name not in _NOT_DESCRIBED and (field.name in _FIRST_FIELDS or is_set):
            settings[field.name] = _plain(value)
    return settings


def _plain(value: Json) -> Json:
    if isinstance(value, Node):
        return value.name
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return [[str(key), _plain(held)] for key, held in value.items()]
    if callable(value):
        return getattr(value, "__name__", "a function")
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return value


def join(database: Database, id: str, record: WorkerRecord) -> None:
    database.rows(
        "INSERT INTO cockpit.workers (id, name, root, team, parts, model) "
        "VALUES (%s, %s, %s, %s, %s, %s) ON CONFLICT DO NOTHING",
        id,
        record.name,
        record.root,
        record.team,
        to_json(record.parts),
        record.model,
    )


def beat(database: Database, id: str, *, is_ready: bool) -> bool:
    """False if the others have given this worker up."""
    query = "UPDATE cockpit.workers SET beat = now(), ready = %s WHERE id = %s AND NOT dead"
    return bool(database.rows(f"{query} RETURNING 1", is_ready, id))


def declare_dead(database: Database, team: str, *, trusts_silence: bool) -> list[str]:
    """Those whose work waits to be taken over. After an outage, silence proves nothing yet."""
    rows = database.rows(
        "UPDATE cockpit.workers SET dead = true "
        f"WHERE team = %s AND (dead OR (%s AND {_IS_SILENT})) RETURNING id",
        team,
        trusts_silence,
    )
    return [id for (id,) in rows]


def resign(database: Database, id: str) -> None:
    database.rows("UPDATE cockpit.workers SET dead = true WHERE id = %s", id)


def remove(database: Database, ids: list[str]) -> None:
    database.rows("DELETE FROM cockpit.workers WHERE id = ANY(%s)", ids)


def living(database: Database) -> list[WorkerRecord]:
    rows = database.rows(
        "SELECT name, root, team, parts, model FROM cockpit.workers "
        f"WHERE ready AND NOT dead AND NOT {_IS_SILENT} ORDER BY name"
    )
    return [
        WorkerRecord(name, root, team, json.loads(parts), model)
        for name, root, team, parts, model in rows
    ]


def serving(database: Database, parts: Mapping[str, str]) -> WorkerRecord:
    """A worker with this team, or an error that says how the others' differ."""
    workers = living(database)
    if not workers:
        raise InputError(f"No worker is running on {database.shown}. Start one: {_START_ONE}")
    nearest = min(workers, key=lambda worker: len(_differing(parts, worker.parts)))
    differing = _differing(parts, nearest.parts)
    if not differing:
        return nearest
    if len(differing) > _MOST_PARTS_NAMED:
        differing = [*differing[:_MOST_PARTS_NAMED], "…"]
    raise InputError(
        f"No worker has this team. {nearest.name} has a different team, which differs in: "
        f"{', '.join(differing)}. Start a worker with this one: {_START_ONE}"
    )


def _differing(ours: Mapping[str, str], theirs: Mapping[str, str]) -> list[str]:
    names = dict.fromkeys([*ours, *theirs])
    return [name for name in names if ours.get(name) != theirs.get(name)]
