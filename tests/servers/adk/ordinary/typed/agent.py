"""An agent tool with an input schema, and a function that looks like an agent tool."""

from adk_script import agent, call
from google.adk.tools.agent_tool import AgentTool
from pydantic import BaseModel


class Item(BaseModel):
    kind: str


def file(request: str) -> str:
    """File a request."""
    return "filed"


valuer = AgentTool(agent("valuer", "120 euros.", input_schema=Item))
calls = [call("file", request="sell"), call("valuer", kind="sofa")]
root_agent = agent("seller", calls, "Listed.", tools=[file, valuer])
