"""The former home of `make_tool`."""

from agent_cockpit.core.engine.tools.builtin import make_tool as make_tool
