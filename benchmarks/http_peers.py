"""Other libraries, each streaming many replies at once. Usage: PEER CHILDREN WARM-UP-URL URL"""

import asyncio
import gc
import json
import sys
import time
from urllib.parse import urlsplit

from benchmarks.measure import expect, finish


async def total_of(read_one, names):
    return sum(await asyncio.gather(*map(read_one, names)))


async def sockets(url, names):
    """Wakes for each chunk and parses its JSON, and does nothing else."""
    address = urlsplit(url)

    async def read_one(name):
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        writer.write(f"POST {address.path} HTTP/1.1\r\ncontent-length: 0\r\n\r\n".encode())
        tokens = 0
        async for line in reader:
            if line.startswith(b"data: {"):
                tokens += "content" in json.loads(line[6:])["choices"][0]["delta"]
        return tokens

    return await total_of(read_one, names)


async def langgraph(url, names):
    from langchain_openai import ChatOpenAI
    from langgraph.graph import START, MessagesState, StateGraph

    model = ChatOpenAI(model="m", base_url=url, api_key="none")

    async def speak(state):
        await model.ainvoke("go")

    graph = StateGraph(MessagesState)
    for name in names:
        graph.add_node(name, speak).add_edge(START, name)
    parts = graph.compile().astream({"messages": []}, stream_mode="messages")
    return sum([part.content.count("tok") async for part, _ in parts])


async def openai_agents(url, names):
    from agents import Agent, AsyncOpenAI, OpenAIChatCompletionsModel, Runner, set_tracing_disabled

    set_tracing_disabled(True)
    model = OpenAIChatCompletionsModel("m", AsyncOpenAI(base_url=url, api_key="none"))

    async def read_one(name):
        tokens = 0
        async for event in Runner.run_streamed(Agent(name, model=model), "go").stream_events():
            if event.type == "raw_response_event":
                tokens += event.data.type == "response.output_text.delta"
        return tokens

    return await total_of(read_one, names)


async def pydantic_ai(url, names):
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    agent = Agent(OpenAIChatModel("m", provider=OpenAIProvider(base_url=url, api_key="none")))

    async def read_one(name):
        async with agent.run_stream("go") as reply:
            texts = reply.stream_text(delta=True, debounce_by=None)
            return sum([text.count("tok") async for text in texts])

    return await total_of(read_one, names)


async def cockpit(url, names):
    """With the journal on, and the view folded and printed as `cockpit run --headless` does."""
    import io

    from agent_cockpit import Agent, Limits, Parallel, Team
    from agent_cockpit.core.engine.launch import launch
    from agent_cockpit.core.view.run_view import RunView
    from agent_cockpit.headless import Printer

    arms = Parallel("arms", [Agent(name, "Go.") for name in names])
    team = Team(arms, limits=Limits(model_calls=len(names)))
    driver = launch(team, model="openai:m", base_url=url)
    out = io.StringIO()
    await driver.open(Printer(RunView(), out, out, speech=True))
    await driver.send("go")
    await driver.close()
    return out.getvalue().count("tok ")


PEERS = {each.__name__: each for each in (sockets, langgraph, openai_agents, pydantic_ai, cockpit)}


async def cpu_seconds(stream, url, names):
    start = time.process_time()
    tokens = await stream(url, names)
    seconds = time.process_time() - start
    expect("tokens", tokens, len(names) * tokens_at(url))
    return seconds


def tokens_at(url):
    return int(urlsplit(url).path.split("/")[1])


async def main(peer, children, short_url, long_url):
    """A further token's cost is the difference between long replies and short ones."""
    gc.set_threshold(10_000, 2, 100)
    names = [f"child{number}" for number in range(int(children))]
    await cpu_seconds(PEERS[peer], short_url, names)
    short = await cpu_seconds(PEERS[peer], short_url, names)
    long = await cpu_seconds(PEERS[peer], long_url, names)
    further_tokens = len(names) * (tokens_at(long_url) - tokens_at(short_url))
    finish(us_per_token=(long - short) / further_tokens * 1e6)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
