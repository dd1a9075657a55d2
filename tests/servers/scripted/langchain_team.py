"""A deepagents team on a scripted model, served by LangGraph and by ag-ui-langgraph."""

import asyncio
import json
import uuid

from deepagents import create_deep_agent
from gate import words_of
from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import agenerate_from_stream
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk


def publish(title: str) -> str:
    """Publish a note."""
    return f"published {title}"


def next_reply(messages):
    asked = [message.text for message in messages if message.type == "human"]
    has_result = messages[-1].type == "tool"
    if asked[-1] == "Research it.":
        return "CHILD the moon pulls HOLD the sea twice a day.", []
    if asked[-1] == "Publish it.":
        if has_result:
            return f"CHILD the tool said: {messages[-1].text}", []
        return "CHILD about to publish.", [("publish", {"title": "Tides"})]
    if has_result:
        return f"Finished turn {len(asked)}.", []
    briefs = {"research": "Research it."} | (
        {"publisher": "Publish it."} if "publish" in asked[-1] else {}
    )
    calls = [
        ("task", {"subagent_type": name, "description": text}) for name, text in briefs.items()
    ]
    return "Delegating.", calls


class Scripted(BaseChatModel):
    @property
    def _llm_type(self):
        return "scripted"

    def next_reply(self, messages):
        return next_reply(messages)

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, *_, **__):
        raise NotImplementedError

    async def _agenerate(self, messages, *_, **__):
        return await agenerate_from_stream(self._astream(messages))

    async def _astream(self, messages, *_, **__):
        def chunk(content="", **fields):
            return ChatGenerationChunk(message=AIMessageChunk(content, **fields))

        text, calls = self.next_reply(messages)
        async for word in words_of(text):
            yield chunk(word)
        for index, (name, args) in enumerate(calls):
            call = {"index": index, "id": f"call-{uuid.uuid4()}", "name": name}
            yield chunk(tool_call_chunks=[call | {"args": json.dumps(args)}])
            await asyncio.sleep(0)
        yield chunk(
            chunk_position="last",
            response_metadata={"finish_reason": "tool_calls" if calls else "stop"},
            usage_metadata={"input_tokens": 10, "output_tokens": 5, "total_tokens": 15},
        )


def team(**options):
    children = [
        {"name": "research", "description": "Researches.", "system_prompt": "Research."},
        {
            "name": "publisher",
            "description": "Publishes.",
            "system_prompt": "Publish.",
            "tools": [publish],
            "interrupt_on": {"publish": True},
        },
    ]
    return create_deep_agent(Scripted(), name="lead", subagents=children, **options)
