"""Which workers there are, and which have died. Free DBOS does not notice a death."""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import NamedTuple

from agent_cockpit.core.engine.agents.node import Node
from agent_cockpit.core.engine.step_ids import short_id
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.engine.tools.toolbox import make_tool
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.store.codec import to_json
from agent_cockpit.core.workers.database import Database

BEAT_SECONDS = 1
DEAD_AFTER_SECONDS = 7
_IS_SILENT = (
    f"greatest(beat, pg_postmaster_start_time()) < now() - interval '{DEAD_AFTER_SECONDS} seconds'"
)
_START_ONE = "cockpit worker TEAM --workers URL"


class WorkerRecord(NamedTuple):
    name: str
    root: str
    team: str
    parts: dict[str, str]
    model: str


def parts_of(team: Team) -> dict[str, str]:
    """A hash of each agent and of the limits. Models, folders and function bodies may differ."""
    described: dict[str, Json] = {"limits": _plain(team.limits), "root": team.root}
    for agent in team.reachable():
        own = {f.name: _plain(getattr(agent, f.name)) for f in fields(agent) if f.name != "model"}
        own["tools"] = [make_tool(tool).spec for tool in getattr(agent, "tools", ())]
        described[f"agent {agent.name!r}"] = [type(agent).__name__, own]
    return {part: short_id(to_json(value)) for part, value in described.items()}


def digest_of(parts: Mapping[str, str]) -> str:
    return short_id(to_json(sorted(parts.items())))


def _plain(value: Json) -> Json:
    if isinstance(value, Node):
        return value.name
    if isinstance(value, list | tuple):
        return [*map(_plain, value)]
    if isinstance(value, Mapping):
        return [[str(key), _plain(held)] for key, held in value.items()]
    if callable(value):
        return getattr(value, "__name__", "a function")
    return {f.name: getattr(value, f.name) for f in fields(value)} if is_dataclass(value) else value


def join(database: Database, id: str, member: WorkerRecord) -> None:
    database.rows(
        "INSERT INTO cockpit.workers (id, name, root, team, parts, model) "
        "VALUES (%s, %s, %s, %s, %s, %s) ON CONFLICT DO NOTHING",
        *(id, member.name, member.root, member.team, to_json(member.parts), member.model),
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
        *(team, trusts_silence),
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
        WorkerRecord(name, root, team, json.loads(p), model) for name, root, team, p, model in rows
    ]


def serving(database: Database, parts: Mapping[str, str]) -> WorkerRecord:
    """A worker with this team, or an error that says how the others' differ."""
    members = living(database)
    if not members:
        raise InputError(f"No worker is running on {database.shown}. Start one: {_START_ONE}")
    nearest = max(members, key=lambda member: len(member.parts.items() & parts.items()))
    if differing := [
        part for part in {**parts, **nearest.parts} if parts.get(part) != nearest.parts.get(part)
    ]:
        more = ", …" * (len(differing) > 5)
        raise InputError(
            f"No worker has this team. {nearest.name} has a different team, which differs in: "
            f"{', '.join(differing[:5])}{more}. Start a worker with this one: {_START_ONE}"
        )
    return nearest
