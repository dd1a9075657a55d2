"""A graph whose model streams as many tokens as the prompt says, without a pause."""

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langgraph.graph import START, MessagesState, StateGraph


class Fast(BaseChatModel):
    @property
    def _llm_type(self):
        return "fast"

    def _generate(self, *arguments, **options):
        raise NotImplementedError("It only streams.")

    async def _astream(self, messages, *arguments, **options):
        for _ in range(int(messages[-1].content)):
            yield ChatGenerationChunk(message=AIMessageChunk("tok "))


async def speak(state):
    return {"messages": [await Fast().ainvoke(state["messages"], stream=True)]}


graph = StateGraph(MessagesState).add_node(speak).add_edge(START, "speak").compile()
