"""What a late turn of one thread costs beside an early one, and what it adds to the journal."""

import asyncio
import time
from contextlib import closing
from statistics import median

from agent_cockpit import Agent, Team
from agent_cockpit.core.engine.launch import launch
from agent_cockpit.core.models.scripted import ScriptedModel, ScriptedReply
from agent_cockpit.core.store.codec import to_json
from agent_cockpit.core.store.sqlite import SqliteJournal
from agent_cockpit.core.view.run_view import RunView
from benchmarks.measure import TOKENS, expect, finish


async def main():
    model = ScriptedModel({"*": [ScriptedReply("tok " * TOKENS)]})
    driver = launch(Team(Agent("a", "Chat.")), model=model)
    view = RunView()
    costs = []
    await driver.open(view.apply)
    for turn in range(205):
        start = time.process_time()
        await driver.send(f"turn {turn}")
        costs.append(time.process_time() - start)
    await driver.close()
    expect("messages in the last request", len(view.requests.all[-1].saw()), 409)
    with closing(SqliteJournal()) as journal:
        thread = journal.get(driver.about.thread)
        events = [event for page in journal.pages(thread) for event in page]
        early, late = (
            len(to_json([e for e in events if e.step.startswith(f"{run}/")]))
            + len(to_json(journal.steps(thread, f"{run}/")))
            for run in (10, 200)
        )
    early_ms, late_ms = (median(costs[turn - 5 : turn + 5]) * 1000 for turn in (10, 200))
    finish(early_ms=early_ms, late_ms=late_ms, early_bytes=early, late_bytes=late)


asyncio.run(main())
