"""A terminal cockpit for multi-agent runs. The names in `__all__` are the public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = [
    "Agent",
    "AgentInfo",
    "AgentRef",
    "AgentRequest",
    "Answer",
    "CockpitError",
    "Context",
    "Graph",
    "Limits",
    "Loop",
    "Map",
    "McpServer",
    "Parallel",
    "Python",
    "Reply",
    "Sequence",
    "Team",
    "idempotency_key",
    "load_team",
    "record",
    "resume",
    "run",
]

if TYPE_CHECKING:
    from agent_cockpit.api import resume, run
    from agent_cockpit.core.driver import Answer
    from agent_cockpit.core.engine.agent_ref import AgentInfo, AgentRef
    from agent_cockpit.core.engine.effects import idempotency_key
    from agent_cockpit.core.engine.graph import Graph
    from agent_cockpit.core.engine.limits import Limits
    from agent_cockpit.core.engine.mcp_tools import McpServer
    from agent_cockpit.core.engine.model_agent import Agent
    from agent_cockpit.core.engine.node import Reply
    from agent_cockpit.core.engine.python_agent import Context, Python
    from agent_cockpit.core.engine.routing import AgentRequest
    from agent_cockpit.core.engine.team import Team
    from agent_cockpit.core.engine.team_file import load_team
    from agent_cockpit.core.engine.workflows import Loop, Map, Parallel, Sequence
    from agent_cockpit.core.errors import CockpitError
    from agent_cockpit.core.sources.langgraph.recorder import record
else:
    _HOMES = {
        "Agent": "core.engine.model_agent",
        "AgentInfo": "core.engine.agent_ref",
        "AgentRef": "core.engine.agent_ref",
        "AgentRequest": "core.engine.routing",
        "Answer": "core.driver",
        "CockpitError": "core.errors",
        "Context": "core.engine.python_agent",
        "Graph": "core.engine.graph",
        "Limits": "core.engine.limits",
        "Loop": "core.engine.workflows",
        "Map": "core.engine.workflows",
        "McpServer": "core.engine.mcp_tools",
        "Parallel": "core.engine.workflows",
        "Python": "core.engine.python_agent",
        "Reply": "core.engine.node",
        "Sequence": "core.engine.workflows",
        "Team": "core.engine.team",
        "idempotency_key": "core.engine.effects",
        "load_team": "core.engine.team_file",
        "record": "core.sources.langgraph.recorder",
        "resume": "api",
        "run": "api",
    }

    def __getattr__(name: str) -> Any:
        # Imported on first use, so that `cockpit replay` does not load the engine.
        if name in _HOMES:
            return getattr(import_module(f"agent_cockpit.{_HOMES[name]}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
