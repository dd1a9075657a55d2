"""A workflow with a function, a fan-out, an arm whose model fails once, and a join."""

from adk_script import agent
from google.adk import Event, Workflow
from google.adk.workflow import JoinNode, RetryConfig


def plan(node_input):
    return Event(output="kettle", state={"item": "kettle"})


retry = RetryConfig(max_attempts=2, initial_delay=0.01)
prices = agent("prices", RuntimeError("overloaded"), "Thirty euros.", retry_config=retry)
arms = (prices, agent("reviews", "Buyers like it."))
root_agent = Workflow(
    name="flow", edges=[("START", plan, arms, JoinNode(name="join"), agent("writer", "Buy it."))]
)
