"""A sequence whose second agent's model raises before it has said anything."""

from adk_script import agent
from google.adk.agents import SequentialAgent

steps = [agent("first", "Over to you."), agent("second", RuntimeError("no quota"))]
root_agent = SequentialAgent(name="breaking", sub_agents=steps)
