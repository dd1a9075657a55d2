"""The teams that benchmarks/workers.py runs."""

import asyncio
import time

from agent_cockpit import Agent, Limits, Map, Python, Sequence, Team
from agent_cockpit.core.messages import ToolCall
from agent_cockpit.core.models.base import ModelReply
from benchmarks.measure import TOKENS

TOOL_SECONDS = 2
SLOTS = 4


class Stamping:
    """Each token is the time at which it was made. They come at 50 a second."""

    name = "stamping"

    async def reply(self, request, listener):
        if not request.replies_so_far:
            return ModelReply(tool_calls=(ToolCall("", request.tools[0].name),))
        for _ in range(TOKENS if request.agent == "talker" else 0):
            await asyncio.sleep(0.02)
            listener.delta(f"{time.time():.3f} ")
        return ModelReply("done " * TOKENS)

    async def close(self):
        pass


def items(input: str) -> list[int]:
    return list(range(int(input)))


def blocking() -> str:
    time.sleep(TOOL_SECONDS)
    return "done"


def quick() -> str:
    return "done"


def team_of(agent):
    root = Sequence(
        "root", [Python("items", items, output="items"), Map("each", agent, over="items")]
    )
    return Team(root, model=Stamping(), limits=Limits(tool_calls=SLOTS, model_calls=50))


blockers = team_of(Agent("blocker", "Work.", tools=[blocking]))
talkers = team_of(Agent("talker", "Talk.", tools=[quick]))
