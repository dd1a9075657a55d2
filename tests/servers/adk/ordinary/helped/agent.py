"""An agent whose tool is a sequence of agents, one of which has an agent as a tool too."""

from adk_script import agent, call
from google.adk.agents import SequentialAgent
from google.adk.tools.agent_tool import AgentTool


def depth(port: str) -> str:
    """Give the depth of a harbour."""
    return "9 m"


clerk = agent("clerk", "The chart is from 2020.")
pilot = agent(
    "pilot",
    [call("depth", port="Dover"), call("clerk", request="How old is the chart?")],
    "It is 9 m deep.",
    tools=[depth, AgentTool(clerk)],
)
office = SequentialAgent(name="office", sub_agents=[pilot, agent("signer", "Signed: 9 m.")])
root_agent = agent(
    "skipper", [call("office", request="How deep is Dover?")], "Sail.", tools=[AgentTool(office)]
)
