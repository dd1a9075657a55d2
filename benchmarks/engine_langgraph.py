"""A Send fan-out of nested subgraphs, streamed in messages mode, with no checkpointer."""

import asyncio
import operator
from typing import Annotated, TypedDict

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langgraph.graph import START, StateGraph
from langgraph.types import Send

from benchmarks.measure import TOKENS, expect, measure_fan_out


class Scripted(BaseChatModel):
    @property
    def _llm_type(self):
        return "scripted"

    def _generate(self, *_, **__):
        raise NotImplementedError

    async def _astream(self, *_, **__):
        for _ in range(TOKENS):
            await asyncio.sleep(0)
            yield ChatGenerationChunk(message=AIMessageChunk(content="tok "))


class State(TypedDict):
    findings: Annotated[list[str], operator.add]


def build(children, depth):
    model = Scripted()

    async def research(state):
        return {"findings": [(await model.ainvoke("go")).text]}

    async def summarize(state):
        expect("findings", len(state["findings"]), children)
        return {"findings": [(await model.ainvoke("\n".join(state["findings"]))).text]}

    child = research
    for name in (f"level{level}" for level in range(depth)):
        child = StateGraph(State).add_node(name, child).add_edge(START, name).compile()
    graph = StateGraph(State).add_node("child", child).add_node("summarizer", summarize)
    graph.add_conditional_edges(
        START, lambda _: [Send("child", {"findings": []}) for _ in range(children)]
    )
    return graph.add_edge("child", "summarizer").compile()


async def run(graph):
    tokens = 0
    async for _, (chunk, _) in graph.astream(
        {"findings": []}, stream_mode="messages", subgraphs=True
    ):
        tokens += bool(chunk.content)
    return tokens


measure_fan_out(build, run)
