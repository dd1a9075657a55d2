"""Graphs with no messages, and agents that ask about several calls at once."""

from dataclasses import dataclass
from typing import TypedDict

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_team import Scripted
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import interrupt


class Request(TypedDict):
    topic: str
    lines: int


class Poem(Request):
    signature: str
    poem: str


@dataclass
class Style:
    tone: str = "plain"


def write(state: Poem, runtime: Runtime[Style]):
    tone = (runtime.context or Style()).tone
    signed = state.get("signature", "nobody")
    return {"poem": f"{state.get('lines', 1)} {tone} lines on {state['topic']}, by {signed}"}


poet = (
    StateGraph(Poem, Style, input_schema=Request)
    .add_node(write)
    .add_edge(START, "write")
    .add_edge("write", END)
    .compile()
)


class Count(TypedDict):
    count: int
    until: int


counter = (
    StateGraph(Count)
    .add_node("step", lambda state: {"count": state["count"] + 1})
    .add_edge(START, "step")
    .add_conditional_edges("step", lambda state: "step" if state["count"] < state["until"] else END)
    .compile()
)


def ask_twice(_: Count):
    return {"count": interrupt("From?"), "until": interrupt("Until?")}


form = StateGraph(Count).add_node(ask_twice).add_edge(START, "ask_twice").compile()


def send_email(to: str) -> str:
    """Send an email."""
    return f"sent to {to}"


def drop_table(table: str) -> str:
    """Drop a table."""
    return f"dropped {table}"


class Mailing(Scripted):
    def next_reply(self, messages):
        if messages[-1].type != "human":
            return "Done.", []
        return "Two things.", [("send_email", {"to": "ann"}), ("drop_table", {"table": "users"})]


def mailer_in(mode):
    gates = {
        "send_email": True,
        "drop_table": {
            "allowed_decisions": ["approve", "reject"],
            "description": "Cannot be undone.",
        },
    }
    middleware = HumanInTheLoopMiddleware(gates, interrupt_mode=mode)
    return create_agent(Mailing(), [send_email, drop_table], middleware=[middleware])


mailer = mailer_in("batched")
mailer_per_call = mailer_in("per_call")
