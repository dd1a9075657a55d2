"""A ParallelAgent with streaming on, and its sessions in memory."""

import asyncio

from google.adk.agents import LlmAgent, ParallelAgent, SequentialAgent
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import InMemoryRunner
from google.genai import types

from benchmarks.measure import TOKENS, measure_fan_out


def content(role, text):
    return types.Content(role=role, parts=[types.Part(text=text)])


class Scripted(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        for _ in range(TOKENS):
            await asyncio.sleep(0)
            yield LlmResponse(content=content("model", "tok "), partial=True)
        usage = types.GenerateContentResponseUsageMetadata(candidates_token_count=TOKENS)
        yield LlmResponse(content=content("model", "tok " * TOKENS), usage_metadata=usage)


def build(children, depth):
    model = Scripted(model="scripted")
    arms = [LlmAgent(name=f"child{number}", model=model) for number in range(children)]
    steps = [ParallelAgent(name="arms", sub_agents=arms), LlmAgent(name="summarizer", model=model)]
    return SequentialAgent(name="root", sub_agents=steps)


async def run(root):
    runner = InMemoryRunner(agent=root, app_name="bench")
    tokens = 0
    session = await runner.session_service.create_session(app_name="bench", user_id="bench")
    async for event in runner.run_async(
        user_id="bench",
        session_id=session.id,
        new_message=content("user", "go"),
        run_config=RunConfig(streaming_mode=StreamingMode.SSE),
    ):
        tokens += bool(event.partial)
    return tokens


measure_fan_out(build, run)
