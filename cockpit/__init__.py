"""A terminal cockpit for multi-agent runs. The names in `__all__` are the public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = [
    "Agent",
    "AgentInfo",
    "AgentRef",
    "AgentRequest",
    "Answer",
    "ChildEvent",
    "CockpitError",
    "Context",
    "DoneEvent",
    "Graph",
    "Limits",
    "Loop",
    "Map",
    "McpServer",
    "ModelConfig",
    "Parallel",
    "Python",
    "QuestionEvent",
    "Reply",
    "RetractEvent",
    "Runner",
    "Sequence",
    "Team",
    "TextEvent",
    "ToolCallEvent",
    "ToolContext",
    "ToolResultEvent",
    "fork",
    "idempotency_key",
    "load_team",
    "record",
    "resume",
    "run",
    "stream",
    "stream_resume",
]

if TYPE_CHECKING:
    from agent_cockpit.api import resume, run, stream, stream_resume
    from agent_cockpit.api.events import (
        ChildEvent,
        DoneEvent,
        QuestionEvent,
        RetractEvent,
        TextEvent,
        ToolCallEvent,
        ToolResultEvent,
    )
    from agent_cockpit.api.runner import Runner
    from agent_cockpit.core.driver import Answer
    from agent_cockpit.core.engine.agents.agent_ref import AgentInfo, AgentRef
    from agent_cockpit.core.engine.agents.graph import Graph
    from agent_cockpit.core.engine.agents.model import Agent
    from agent_cockpit.core.engine.agents.python import Context, Python
    from agent_cockpit.core.engine.agents.workflows import Loop, Map, Parallel, Sequence
    from agent_cockpit.core.engine.limits import Limits
    from agent_cockpit.core.engine.results import Reply
    from agent_cockpit.core.engine.retained.guards import AgentRequest
    from agent_cockpit.core.engine.team.file import load_team
    from agent_cockpit.core.engine.team.team import Team
    from agent_cockpit.core.engine.tools.context import ToolContext
    from agent_cockpit.core.engine.tools.mcp_server import McpServer
    from agent_cockpit.core.engine.tools.running_call import idempotency_key
    from agent_cockpit.core.errors import CockpitError
    from agent_cockpit.core.models.config import ModelConfig
    from agent_cockpit.core.sources.langgraph.recorder import record
    from agent_cockpit.forks import fork
else:
    _HOMES = {
        "Agent": "core.engine.agents.model",
        "AgentInfo": "core.engine.agents.agent_ref",
        "AgentRef": "core.engine.agents.agent_ref",
        "AgentRequest": "core.engine.retained.guards",
        "Answer": "core.driver",
        "ChildEvent": "api.events",
        "CockpitError": "core.errors",
        "Context": "core.engine.agents.python",
        "DoneEvent": "api.events",
        "Graph": "core.engine.agents.graph",
        "Limits": "core.engine.limits",
        "Loop": "core.engine.agents.workflows",
        "Map": "core.engine.agents.workflows",
        "McpServer": "core.engine.tools.mcp_server",
        "ToolContext": "core.engine.tools.context",
        "ModelConfig": "core.models.config",
        "Parallel": "core.engine.agents.workflows",
        "Python": "core.engine.agents.python",
        "QuestionEvent": "api.events",
        "Reply": "core.engine.results",
        "RetractEvent": "api.events",
        "Runner": "api.runner",
        "Sequence": "core.engine.agents.workflows",
        "Team": "core.engine.team.team",
        "TextEvent": "api.events",
        "ToolCallEvent": "api.events",
        "ToolResultEvent": "api.events",
        "fork": "forks",
        "idempotency_key": "core.engine.tools.running_call",
        "load_team": "core.engine.team.file",
        "record": "core.sources.langgraph.recorder",
        "resume": "api",
        "run": "api",
        "stream": "api",
        "stream_resume": "api",
    }

    def __getattr__(name: str) -> Any:
        # Imported on first use, so that `cockpit replay` does not load the engine.
        if name in _HOMES:
            return getattr(import_module(f"agent_cockpit.{_HOMES[name]}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
