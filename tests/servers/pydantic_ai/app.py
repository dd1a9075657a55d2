"""A pydantic-ai team with scripted models, traced as the manual says."""

import asyncio

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
Agent.instrument_all()


def scripted(*replies):
    async def reply(messages, info):
        await asyncio.sleep(0.3)
        return ModelResponse(replies[sum(isinstance(each, ModelResponse) for each in messages)])

    return FunctionModel(reply, model_name="scripted")


historian = Agent(
    scripted([TextPart("Newton tied the tides to the Moon's pull in 1687.")]),
    name="historian",
    instructions="Answer from the history of science.",
)
surveyor = Agent(
    scripted(
        [ToolCallPart("tide_range", {"place": "Bay of Fundy"}, "call_range")],
        [TextPart("The Bay of Fundy has the largest range, at 16 m.")],
    ),
    name="surveyor",
    instructions="Answer with measurements.",
)
planner = Agent(
    scripted(
        [
            TextPart("I'll ask for the history and the numbers."),
            ToolCallPart("ask_historian", {"task": "Who explained the tides?"}, "call_history"),
            ToolCallPart("ask_surveyor", {"task": "Where are tides largest?"}, "call_numbers"),
        ],
        [TextPart("The Moon raises the tides, as Newton showed. In Fundy they reach 16 m.")],
    ),
    name="planner",
    instructions="Split the question between your colleagues.",
)


@surveyor.tool_plain
def tide_range(place: str) -> str:
    return "16 m"


@planner.tool_plain
async def ask_historian(task: str) -> str:
    return (await historian.run(task)).output


@planner.tool_plain
async def ask_surveyor(task: str) -> str:
    return (await surveyor.run(task)).output


print(planner.run_sync(input("Question: ")).output)
