"""Finds the call that a tool's span answers."""

from collections import defaultdict
from typing import NamedTuple

from agent_cockpit.core.sources.otel.agents import Agent, Call
from agent_cockpit.core.sources.otel.ancestry import CLOCK_SLACK
from agent_cockpit.core.sources.otel.conventions import Work


class _Search(NamedTuple):
    """What is known of a call. None stands for any agent, or any id."""

    tool_name: str
    agent: Agent | None
    call_id: str | None


class WaitingCalls:
    """WaitingCalls holds the calls that have no tool's span, under each search that finds them."""

    def __init__(self) -> None:
        self._found_by: dict[_Search, dict[Call, None]] = defaultdict(dict)

    def add(self, call: Call) -> None:
        for search in _searches_for(call):
            self._found_by[search][call] = None

    def remove(self, call: Call) -> None:
        for search in _searches_for(call):
            del self._found_by[search][call]

    def likeliest(self, tool: Work, agent: Agent | None) -> Call | None:
        """One with the tool's call id comes before any other. `agent` is who ran the tool."""
        name = tool.tool_name or tool.span.name
        caller = agent if agent and agent.replies and not agent.is_open else None
        calls = self._made_before(tool, _Search(name, caller, tool.call_id))
        if not calls:
            calls = self._made_before(tool, _Search(name, caller, None))

        def likeness(call: Call) -> tuple[bool, bool, int]:
            args = call.request.args
            has_arguments = tool.arguments == args or [tool.arguments] == list(args.values())
            return has_arguments, call.reply.agent is agent, call.reply.start

        return max(calls, key=likeness, default=None)

    def _made_before(self, tool: Work, search: _Search) -> list[Call]:
        calls = self._found_by.get(search, {})
        return [call for call in calls if call.reply.start <= tool.span.start + CLOCK_SLACK]


def _searches_for(call: Call) -> list[_Search]:
    request = call.request
    return [
        _Search(request.name, call.reply.agent, request.id),
        _Search(request.name, call.reply.agent, None),
        _Search(request.name, None, request.id),
        _Search(request.name, None, None),
    ]
