"""Gives an agent the tools of its MCP servers, each under a name of its own."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict
from functools import partial

from agent_cockpit.core.engine.host import Host
from agent_cockpit.core.engine.tools.acceptable import acceptable_name, acceptable_schema
from agent_cockpit.core.engine.tools.mcp import McpTool
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.models.base import ToolSpec

_PREFIXED = "prefixed"
"""The key of a listed tool's name with its server's prefix. The first release recorded none."""


async def mcp_tools(host: Host, servers: Sequence[str], taken: Collection[str]) -> list[McpTool]:
    """A name that is taken, or that two servers have, gets its server's name before it."""
    listings: dict[str, Json] = {}
    for server in servers:
        list_tools = partial(_list_tools, host, server)
        step = host.next_step()
        listings[server] = await host.step(step, {"server": server}, list_tools, note=True)

    uses = Counter(taken)
    for listing in listings.values():
        uses.update({_wanted_name(listed) for listed in listing})
    names = set(taken)
    tools = []
    for server, listing in listings.items():
        for listed in listing:
            name = _wanted_name(listed)
            if _PREFIXED not in listed:
                name = listed["name"]  # A run that the first release paused keeps its names.
            elif uses[name] > 1:
                name = acceptable_name(f"{server}_{name}", names)
            else:
                name = acceptable_name(name, names)
            names.add(name)
            spec = ToolSpec(name, listed["description"], acceptable_schema(listed["parameters"]))
            tools.append(McpTool(host.mcp(), server, spec, listed["name"]))
    return tools


def _wanted_name(listed: Json) -> str:
    return acceptable_name(listed.get(_PREFIXED, listed["name"]))


async def _list_tools(host: Host, server: str) -> Json:
    prefix = host.mcp().servers[server].prefix
    specs = await host.mcp().list_tools(server)
    return [asdict(spec) | {_PREFIXED: prefix + spec.name} for spec in specs]
