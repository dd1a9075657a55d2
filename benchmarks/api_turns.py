"""What turn 300 of a thread costs beside turn 5, through `run()` with `requests=False`."""

import asyncio
import time
from statistics import median

from agent_cockpit import Agent, Team, run
from agent_cockpit.core.models.scripted import ScriptedModel, ScriptedReply
from benchmarks.measure import TOKENS, expect, finish


async def main():
    model = ScriptedModel({"*": [ScriptedReply("tok " * TOKENS)]})
    team = Team(Agent("a", "Chat."))
    costs = []
    for turn in range(303):
        start = time.process_time()
        report = await run(team, f"turn {turn}", model=model, thread="chat", requests=False)
        costs.append((time.process_time() - start) * 1000)
    expect("messages", len(report["transcript"]), 606)
    finish(early_ms=median(costs[2:7]), late_ms=median(costs[297:302]))


asyncio.run(main())
