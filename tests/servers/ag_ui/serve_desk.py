"""Usage: serve_desk.py PORT. A desk whose every reply says what its model was sent."""

import sys

import uvicorn
from ag_ui_langgraph import LangGraphAgent, add_langgraph_fastapi_endpoint
from fastapi import FastAPI
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, RemoveMessage, SystemMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

USAGE = {"input_tokens": 7, "output_tokens": 3, "total_tokens": 10}
SETTINGS = {
    "defaults": {},
    "attributed": {"subagent_visibility": "attributed"},
    "without-raw": {"emit_raw_events": False},
}


class Echo(BaseChatModel):
    _llm_type = "echo"

    def _generate(self, messages, **_):
        return ChatResult(generations=[ChatGeneration(message=AIMessage(said_to(messages)))])

    def _stream(self, messages, *_, **__):
        yield ChatGenerationChunk(message=AIMessageChunk(said_to(messages), usage_metadata=USAGE))


def said_to(messages):
    return " ".join(each.text if each.type == "human" else each.type for each in messages)


class Desk(MessagesState):
    turns: int
    unit: str


async def answer(state):
    reply = await Echo().ainvoke([SystemMessage("Be brief."), *state["messages"]])
    if state["messages"][-1].text == "crash":
        raise RuntimeError("The desk broke.")
    return {"messages": [reply]}


def count(state):
    return {"turns": state.get("turns", 0) + 1}


def guard(state):
    asked, reply = state["messages"][-2:]
    return {"messages": [RemoveMessage(reply.id)]} if asked.text == "withdraw" else {}


app = FastAPI()
for name, settings in SETTINGS.items():
    graph = StateGraph(Desk).add_sequence([count, answer, guard]).add_edge(START, "count")
    agent = LangGraphAgent(name=name, graph=graph.compile(InMemorySaver()), **settings)
    add_langgraph_fastapi_endpoint(app, agent, f"/{name}")
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="critical")
