"""A job is one model call or tool call. Any worker with the team can do it."""

import asyncio
import json
import uuid
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from agent_cockpit.core.engine.agents.once import outcome_of
from agent_cockpit.core.engine.agents.python import Python
from agent_cockpit.core.engine.host import Action, Effect
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.engine.tools.mcp import McpConnections, McpTool
from agent_cockpit.core.engine.tools.toolbox import make_tool
from agent_cockpit.core.errors import describe
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.models.base import Model, ModelRequest, ToolSpec
from agent_cockpit.core.store.codec import read_fields, to_json
from agent_cockpit.core.workers.database import Connection, Database
from agent_cockpit.core.workers.inbox import Outbox

_MOST_ATTEMPTS = 4
"""A job that kills whoever does it must not kill them all."""


class _Relay:
    """A model's listener."""

    def __init__(self, tell: "partial[None]") -> None:
        self._tell = tell

    def delta(self, text: str = "", thinking: str = "") -> None:
        self._tell("delta", text, thinking)

    def retry(self, reason: str) -> None:
        self._tell("retry", reason)

    def warn(self, warning: str) -> None:
        self._tell("warn", warning)


class Jobs:
    def __init__(
        self, name: str, team: Team, models: Mapping[str, Model], database: Database
    ) -> None:
        self.mcp = McpConnections(team.mcp)
        self._name, self._team, self._models, self._database = name, team, models, database
        self._outbox = Outbox(database)

    async def do(self, text: str) -> str:
        """Its `value`, its `error`, or that an earlier attempt was `cut_off`."""
        job, attempt = json.loads(text), uuid.uuid4().hex[:12]
        effect = Effect(*job["effect"]) if "effect" in job else None
        try:
            attempts = await asyncio.to_thread(self._database.run, partial(_count, job, attempt))
            if attempts > 1 and effect and not effect.repeatable:
                return to_json({"cut_off": True})
            if attempts > _MOST_ATTEMPTS:
                return to_json(
                    {"error": f"{_MOST_ATTEMPTS} workers died in turn while doing this."}
                )
            tell = partial(self._outbox.add, job["thread"], job["id"], attempt)
            tell("began", self._name)
            if effect:
                call = self._call_of(job["agent"], effect)
                return to_json(await outcome_of(effect, call, self._team.limits))
            reply = await self._models[job["agent"]].reply(_request(job["request"]), _Relay(tell))
            return to_json({"value": reply})
        except Exception as error:
            return to_json({"error": describe(error)})

    async def report(self, text: str, outcome: str) -> None:
        job = json.loads(text)
        self._outbox.add(job["thread"], job["id"], "", "done", json.loads(outcome))
        await self._outbox.flush()

    def _call_of(self, agent_name: str, effect: Effect) -> Action:
        agent = self._team.agents[agent_name]
        if isinstance(agent, Python):
            return partial(make_tool(agent.python).value, effect.args)
        if effect.server:
            spec = ToolSpec(effect.name, "", {})
            return partial(McpTool(self.mcp, effect.server, spec).call, effect.args)
        tools = {tool.spec.name: tool for tool in map(make_tool, getattr(agent, "tools", ()))}
        return partial(tools[effect.name].call, effect.args)


def _count(job: Json, attempt: str, db: Connection) -> int:
    """This attempt is on record before it has any effect."""
    key = job["thread"], job["id"]
    db.execute(
        "INSERT INTO cockpit.attempts VALUES (%s, %s, %s) ON CONFLICT DO NOTHING", (*key, attempt)
    )
    query = "SELECT count(*) FROM cockpit.attempts WHERE thread = %s AND job = %s"
    return int(db.execute(query, key).fetchall()[0][0])


def _request(stored: dict[str, Json]) -> ModelRequest:
    request = read_fields(ModelRequest, stored | {"tools": ()})
    return replace(request, tools=tuple(ToolSpec(**tool) for tool in stored.get("tools", ())))
