"""A step that fails, two arms, and an agent that is sent no history."""

from adk_script import agent, call
from google.adk.agents import ParallelAgent, SequentialAgent
from google.adk.tools import ToolContext
from google.genai import types


async def save(tool_context: ToolContext) -> str:
    """Save the notes."""
    await tool_context.save_artifact("notes.txt", types.Part(text="notes"))
    tool_context.state["saved"] = True
    return "saved"


roof = agent("roof", [call("save")], "The roof leaks.", tools=[save], output_key="roof")
damp = agent("damp", "The walls are dry.", output_key="damp")
root_agent = SequentialAgent(
    name="staged",
    sub_agents=[
        agent("extractor", types.FinishReason.MALFORMED_FUNCTION_CALL),
        ParallelAgent(name="surveys", sub_agents=[roof, damp]),
        agent("reader", "Noted."),
        agent("adviser", "Buy it.", instruction="Advise {buyer?}: {roof}", include_contents="none"),
    ],
)
