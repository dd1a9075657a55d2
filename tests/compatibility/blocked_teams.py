"""Teams that the first release took past a limit or a dead fan-out, as far as an approval.

It wrote `blocked-1.sqlite3` from them, with a thread of each name.
"""

from agent_cockpit import Agent, Graph, Limits, Map, Parallel, Python, Sequence, Team

DOWN = Agent("down", "Its model fails.")
ALSO_DOWN = Agent("also_down", "Its model fails.")
ENDLESS = Agent("endless", "It never answers.")
FINE = Agent("fine", "It answers.")
LEAD = Agent("lead", "It delegates twice.", delegates=[FINE])
PUBLISHER = Agent("publisher", "Publish.", tools=["write_file"])


def items() -> list[str]:
    return ["x", "y"]


async def broken(ctx):
    raise ValueError("no step is recorded for this")


async def fans_out(ctx):
    await ctx.parallel(["down", "also_down"])


async def starts_three(ctx):
    for brief in "xyz":
        await ctx.run("fine", brief=brief)


async def dives(ctx):
    await ctx.run("dives", brief="Deeper.")


def then_publish(*agents, **limits):
    return Team(Sequence("notice", [*agents, PUBLISHER]), limits=Limits(**limits))


TEAMS = {
    "parallel": then_publish(Parallel("arms", [DOWN, ALSO_DOWN])),
    "map": then_publish(Python("items", items, output="items"), Map("arms", DOWN, over="items")),
    "graph": then_publish(Graph("arms", [["START", [DOWN, ALSO_DOWN], FINE]])),
    "ctx": then_publish(Python("fans_out", fans_out, agents=[DOWN, ALSO_DOWN])),
    "stepless": then_publish(Parallel("arms", [Python("broken", broken)])),
    "steps": then_publish(Parallel("arms", [ENDLESS, FINE]), steps=2),
    "delegates": then_publish(LEAD, children=1),
    "children": then_publish(Python("starts_three", starts_three, agents=[FINE]), children=1),
    "depth": then_publish(Python("dives", dives, agents=["dives"]), depth=2),
}
