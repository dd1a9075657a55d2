"""Two calls of one reply that each need a confirmation, then one whose result is the client's."""

from adk_script import agent, call
from google.adk.tools import FunctionTool, LongRunningFunctionTool, ToolContext


def pay(amount: int) -> str:
    """Pay a bill."""
    return f"paid {amount}"


def book(days: int, tool_context: ToolContext) -> str:
    """Book leave."""
    confirmation = tool_context.tool_confirmation
    if confirmation is None:
        tool_context.request_confirmation(hint="How many days may she take?", payload={"days": 0})
        return "asked"
    return f"booked {confirmation.payload}"


def sign() -> None:
    """Get a signature."""


root_agent = agent(
    "clerk",
    [call("pay", amount=5), call("book", days=9)],
    [call("sign")],
    "All done.",
    tools=[FunctionTool(pay, require_confirmation=True), book, LongRunningFunctionTool(sign)],
)
