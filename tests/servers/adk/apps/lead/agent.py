"""Two arms on a scripted model, then a summary. One arm may need a confirmation."""

from gate import words_of
from google.adk.agents import LlmAgent, ParallelAgent, SequentialAgent
from google.adk.apps import App, ResumabilityConfig
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.tools import FunctionTool
from google.genai import types


def publish(title: str) -> str:
    """Publish a note."""
    return f"published {title}"


def next_reply(name, contents):
    texts = [part.text for each in contents for part in each.parts if part.text]
    asked = [text for text in texts if text.startswith("go")]
    if name == "research":
        return "CHILD the moon pulls HOLD the sea twice a day.", None
    if name == "summary":
        return f"Finished turn {len(asked)}.", None
    if response := contents[-1].parts[0].function_response:
        return f"CHILD the tool said: {next(iter(response.response.values()))}", None
    if "publish" in asked[-1]:
        call = types.Part.from_function_call(name="publish", args={"title": "Tides"})
        return "CHILD about to publish.", call
    return "CHILD nothing to publish.", None


class Scripted(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        text, call = next_reply(self.model, llm_request.contents)
        said = ""
        async for word in words_of(text):
            said += word
            yield LlmResponse(content=types.ModelContent(word), partial=True)
        parts = [types.Part(text=said), *([call] if call else [])]
        yield LlmResponse(content=types.ModelContent(parts), finish_reason=types.FinishReason.STOP)


def agent(name, **options):
    return LlmAgent(name=name, model=Scripted(model=name), **options)


publisher = agent("publisher", tools=[FunctionTool(publish, require_confirmation=True)])
arms = ParallelAgent(name="arms", sub_agents=[agent("research"), publisher])
app = App(
    name="lead",
    root_agent=SequentialAgent(name="lead", sub_agents=[arms, agent("summary")]),
    resumability_config=ResumabilityConfig(is_resumable=True),
)
