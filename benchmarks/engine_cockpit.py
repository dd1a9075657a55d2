"""The bundled core, with the journal on and the view folded.

Its depth is nested sequences, as ADK's is; with NESTED_BRANCHES set, each level is a child.
"""

import asyncio
import os

from agent_cockpit import Agent, Limits, Parallel, Sequence, Team
from agent_cockpit.core.engine.launch import launch
from agent_cockpit.core.events import Delta
from agent_cockpit.core.models.base import ModelReply
from agent_cockpit.core.view.run_view import RunView
from benchmarks.measure import TOKENS, expect, measure_fan_out


class Scripted:
    """The same loop as the peers' models."""

    name = "scripted"

    async def reply(self, request, listener):
        for _ in range(TOKENS):
            await asyncio.sleep(0)
            listener.delta("tok ")
        return ModelReply("tok " * TOKENS)

    async def close(self):
        pass


def build(children, depth):
    level_of = Parallel if os.environ.get("NESTED_BRANCHES") else Sequence

    def arm(number):
        node = Agent(f"child{number}", "Research.")
        for level in range(1, depth):
            node = level_of(f"child{number}_level{level}", [node])
        return node

    arms = Parallel("arms", [arm(number) for number in range(children)])
    root = Sequence("root", [arms, Agent("summarizer", "Merge.")])
    return Team(root, limits=Limits(model_calls=children)), children


async def run(built):
    team, children = built
    driver = launch(team, model=Scripted())
    view = RunView()
    tokens = 0

    def sink(event):
        nonlocal tokens
        view.apply(event)
        tokens += type(event) is Delta

    await driver.open(sink)
    await driver.send("go")
    await driver.close()
    expect("messages for the summarizer", len(view.requests.all[-1].saw()), children + 1)
    return tokens


if __name__ == "__main__":
    measure_fan_out(build, run)
