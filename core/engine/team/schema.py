"""The keys of a team file. Loading and the JSON Schema for editors both come from here."""

from dataclasses import fields
from typing import Any, Literal

from pydantic import BaseModel, Field, create_model

from agent_cockpit.core.engine.agents.graph import Graph
from agent_cockpit.core.engine.agents.model import Agent
from agent_cockpit.core.engine.agents.node import Node
from agent_cockpit.core.engine.agents.python import Python
from agent_cockpit.core.engine.agents.workflows import Loop, Map, Parallel, Sequence
from agent_cockpit.core.engine.limits import Limits
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.models.config import ModelShape, PriceShape
from agent_cockpit.core.models.settings import SettingsShape

VERSION = 1
KINDS: dict[str, type[Node]] = {
    "instruction": Agent,
    "sequence": Sequence,
    "parallel": Parallel,
    "loop": Loop,
    "map": Map,
    "graph": Graph,
    "python": Python,
}


def _key(about: str) -> Any:
    """A key that may be left out. The agents' classes hold the defaults."""
    return Field(None, description=about)


class TeamShape(BaseModel, extra="forbid"):
    version: int = Field(VERSION, description="The format of this file.")
    model: str = _key("The model of every agent that names none, such as openai:gpt-5-mini.")
    models: dict[str, Json] = _key("Models by name, each with its server and settings.")
    root: str = Field(description="The agent that gets the user's message.")
    limits: dict[str, Json] = _key("Caps on a run.")
    mcp: dict[str, Json] = _key("MCP servers by name.")
    deps: str = _key("An object for the tools' context, as file.py:attribute.")
    agents: dict[str, Json] = Field(description="Agents by name.")


class AgentShape(BaseModel, extra="forbid"):
    instruction: str = _key("A model agent's system message. {key} is filled from the state.")
    sequence: list[str] = _key("Agents to run one after another.")
    parallel: list[str] = _key("Agents to run at once.")
    loop: list[str] = _key("Agents to run one after another, round after round.")
    map: str = _key("An agent to run on each item of a list.")
    graph: list[Json] = _key("Chains of nodes, such as [START, a, [b, c], d].")
    python: str = _key("A function node or custom agent, as file.py:function.")
    description: str = _key("What a model that can turn to this agent is told about it.")
    hidden: bool = _key("Keep its replies out of the parent transcript.")
    output: str = _key("A state key for its output.")
    output_type: str = _key("A pydantic model that its answer must fit, as file.py:Model.")
    model: str = _key("Its own model: a name under models, or a spec.")
    settings: dict[str, Json] = _key("Such as temperature. They override its model's.")
    tools: list[str] = _key("Built-in tools, or file.py:function.")
    mcp: list[str] = _key("MCP servers whose tools it gets.")
    delegates: list[str] = _key("Agents that it may start as children.")
    transfers: list[str] = _key("Agents that it may hand the turn to.")
    retains: list[str] = _key("Kinds of named sub-agent that it keeps between turns.")
    guard: str = _key("A function that allows, changes or refuses what goes to them.")
    confirm: list[str] = _key("Tools that wait for the user's approval.")
    repeatable: list[str] | bool = _key("Tools, or this function, safe to run again if cut off.")
    until: str = _key("A state key that ends the loop when it is true after a round.")
    max_rounds: int = _key("The most rounds; 10 unless set.")
    over: str = _key("The state key of the list.")
    item: str = _key("The state key of each child's item; item unless set.")
    agents: list[str] = _key("Agents that this Python agent may run.")


class McpShape(BaseModel, extra="forbid"):
    command: list[str] | str = _key("The program, alone or with its arguments.")
    args: list[str] = _key("More arguments.")
    env: list[str] | dict[str, str] = _key("Names of variables to pass on, or their values.")
    url: str = _key("Its streamable HTTP address, in place of a command.")
    headers: dict[str, str] = _key("Sent with each request. ${NAME} is read from the environment.")
    type: Literal["stdio", "http", "streamable-http"] = _key("Ignored: 'url' or 'command' decides.")
    tools: list[str] = _key("The only tools to offer. A name may hold *.")
    exclude: list[str] = _key("Tools to leave out. A name may hold *.")
    prefix: str = _key("Goes before the name of each of its tools.")
    folder: str = _key("Where it runs; the team file's folder unless set.")


_limits: dict[str, Any] = {field.name: (field.type, field.default) for field in fields(Limits)}
LimitsShape = create_model("LimitsShape", __config__={"extra": "forbid"}, **_limits)


def keys_of(kind: str) -> list[str]:
    return [field.name for field in fields(KINDS[kind]) if field.name != "name"]


def json_schema() -> Json:
    agent = _schema_of(AgentShape)
    agent["oneOf"] = [_schema_of_kind(kind) for kind in KINDS]
    agent["properties"]["settings"] |= _schema_of(SettingsShape)
    model = _schema_of(ModelShape)
    model["properties"]["settings"] |= _schema_of(SettingsShape)
    model["properties"]["price"] |= _schema_of(PriceShape)
    team = _schema_of(TeamShape)
    team["properties"]["models"]["additionalProperties"] = {"anyOf": [{"type": "string"}, model]}
    team["properties"]["agents"]["additionalProperties"] = agent
    team["properties"]["mcp"]["additionalProperties"] = _schema_of(McpShape)
    team["properties"]["limits"] |= _schema_of(LimitsShape)
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": "Cockpit team"} | team


def _schema_of_kind(kind: str) -> Json:
    required = [kind]
    if kind == "map":
        required.append("over")
    return {"required": required, "propertyNames": {"enum": keys_of(kind)}}


def _schema_of(shape: type[BaseModel]) -> Json:
    schema = shape.model_json_schema()
    for described in (schema, *schema["properties"].values()):
        described.pop("title", None)
        if "default" in described and described["default"] is None:
            del described["default"]
    return schema
