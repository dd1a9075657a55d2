"""An agent whose tool is a fan-out of two agents."""

from adk_script import agent, call
from google.adk.agents import ParallelAgent
from google.adk.tools.agent_tool import AgentTool

panel = ParallelAgent(name="panel", sub_agents=[agent("pro", "For."), agent("con", "Against.")])
root_agent = agent("chair", [call("panel", request="A van?")], "Close.", tools=[AgentTool(panel)])
