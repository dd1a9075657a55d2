"""A team sends the same requests wherever it is placed, and however often it is cut off."""

import asyncio
import os
import random
import sys
from collections import Counter

import pytest

from agent_cockpit import Agent, Answer, Graph, Loop, Map, Parallel, Python, Sequence, Team
from agent_cockpit.core.analysis.findings.review import findings_of
from agent_cockpit.core.models.scripted import ScriptedReply
from tests.support import (
    Script,
    Session,
    agent,
    call,
    calling,
    failing,
    fold,
    noting_writes,
    rewound,
    stored,
    task,
    transfer,
)

SEEDS = range(int(os.environ.get("COCKPIT_TEST_SEEDS", "18")))
KINDS = (
    "sequence",
    "parallel",
    "graph",
    "loop",
    "map",
    "delegates",
    "transfers",
    "dispatch",
    "fan",
)


class RandomTeam:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = []
        self.tool_runs = 0
        self.replies = {"router": [transfer("subject")]}
        self.root = Sequence("subject", [self.node(3, KINDS[seed % len(KINDS)]), self.node(0)])

    def node(self, depth, kind=None):
        name = f"n{len(self.names)}"
        self.names.append(name)
        kind = kind or self.random.choice([*KINDS, "leaf", "leaf", "leaf"] if depth else ["leaf"])
        if kind == "leaf":
            return self.leaf(name)
        a = self.node(depth - 1)
        b = self.node(0 if kind in ("loop", "map") else depth - 1)

        async def dispatch(ctx):
            ctx.restamp(await ctx.run(a, branch=True))
            return await ctx.run(b)

        async def fan(ctx):
            await asyncio.gather(ctx.run(a, brief="one"), ctx.run(b, brief="two"))
            await ctx.parallel([a, b])

        delegating = [calling(task(a.name), task(b.name)), ScriptedReply(f"{name} reports")]
        self.replies[name] = delegating if kind == "delegates" else [transfer(a.name)]
        items = Python(f"{name}.items", two_items, output=name, repeatable=True)
        return {
            "sequence": lambda: Sequence(name, [a, b]),
            "parallel": lambda: Parallel(name, [a, b]),
            "graph": lambda: Graph(name, [["START", [a, b], self.node(0)]]),
            "loop": lambda: Loop(name, [a, b], max_rounds=2),
            "map": lambda: Sequence(name, [items, Map(f"{name}.map", a, over=name), b]),
            "delegates": lambda: agent(name, delegates=[a, b]),
            "transfers": lambda: Sequence(f"{name}.then", [agent(name, transfers=[a]), b]),
            "dispatch": lambda: Python(name, dispatch, agents=[a, b]),
            "fan": lambda: Python(name, fan, agents=[a, b]),
        }[kind]()

    def leaf(self, name):
        async def work() -> str:
            self.tool_runs += 1
            return f"{name} worked"

        says = [ScriptedReply(f"{name} says {n}") for n in range(3)]
        way = self.random.choice(["talks", "talks", "works", "asks", "fails"])
        first = {"talks": says[0], "fails": failing("boom", "half a")}.get(
            way, calling(call("work"))
        )
        self.replies[name] = [first, *says]
        confirm = ["work"] if way == "asks" else []
        return Agent(name, f"{name}: {{note?}}", tools=[work], confirm=confirm, output="note")

    def placed(self, place):
        async def starter(ctx):
            return await ctx.run("subject")

        return {
            "root": self.root,
            "static node": Graph("graph", [["START", self.root]]),
            "dynamic node": Python("starter", starter, agents=[self.root]),
            "transfer target": agent("router", transfers=[self.root]),
        }[place]


def two_items() -> list[str]:
    return ["x", "y"]


class Witness(Script):
    """Keeps each finished request by its step, with nothing in it that depends on position."""

    def __init__(self, subject, order):
        super().__init__(subject.replies)
        self.delays = {name: order.randrange(1, 30) for name in subject.names}
        self.finished = []
        self.failed = set()

    async def reply(self, request, listener):
        messages = [
            (m.role, m.author, m.text, [c.name for c in m.tool_calls]) for m in request.messages
        ]
        seen = repr((request.agent, request.instruction, messages, request.tools))
        try:
            reply = await super().reply(request, listener)
        except Exception:
            self.failed.add(seen)
            raise
        if request.agent != "router":
            step = listener.origin()["step"] if hasattr(listener, "origin") else None
            self.finished.append((step, seen))
        return reply

    def requests_seen(self):
        return Counter(seen for _, seen in self.finished), self.failed


async def finish(session, start):
    """Approve whatever is asked, at once if someone attends and else by resuming."""
    turn = asyncio.create_task(start)
    answered = set()
    while not turn.done():
        await asyncio.sleep(0.001)
        if session.attended and session.driver.refusal("answer") is None:
            for id in sorted(session.view.pending.keys() - answered):
                session.driver.answer(id, Answer())
                answered.add(id)
    await turn
    while session.view.outcome == "interrupted":
        await session.driver.resume(dict.fromkeys(session.view.pending, Answer()))


async def two_turns(seed, place, order, attended):
    subject = RandomTeam(seed)
    model = Witness(subject, order)
    async with Session(Team(subject.placed(place)), model, attended=attended) as session:
        for prompt in ("one", "two"):
            await finish(session, session.driver.send(prompt))
    return model, session


@pytest.mark.parametrize("seed", SEEDS)
async def test_in_every_place_with_or_without_someone_attending(seed):
    order = random.Random(seed)
    expected, _ = await two_turns(seed, "root", order, attended=False)
    assert expected.finished or expected.failed
    for number, place in enumerate(("root", "static node", "dynamic node", "transfer target")):
        attended = place == "root" or (seed + number) % 2 == 0
        model, session = await two_turns(seed, place, order, attended)
        assert "unseen-result" not in {found.rule for found in findings_of(session.view)}
        assert model.requests_seen() == expected.requests_seen()


@pytest.mark.parametrize("seed", SEEDS)
async def test_cut_off_after_any_write_and_resumed(seed):
    """The journal is rewound to each moment of a first turn, as `kill -9` would leave it."""
    order = random.Random(seed)
    place = order.choice(["root", "static node", "dynamic node", "transfer target"])

    with noting_writes() as writes:
        expected, unbroken = await two_turns(seed, place, order, attended=True)
    ends = (n for n, (events, _) in enumerate(writes) if "RunEnded" in repr(events))
    cuts = range(1, next(ends) + 1)

    for cut in sorted(order.sample(cuts, min(len(cuts), 6))):
        subject = RandomTeam(seed)
        name = f"cut{cut}"
        team = Team(subject.placed(place))
        model = Witness(subject, order)
        recorded = rewound(writes[:cut], name, team.root)
        model.finished = [each for each in expected.finished if each[0] in recorded]

        async with Session(team, model, name, attended=True) as session:
            await finish(session, session.driver.resume({}))
        async with Session(team, model, name, attended=True) as session:
            await finish(session, session.driver.send("two"))

        assert model.requests_seen()[0] == expected.requests_seen()[0]
        assert model.failed <= expected.failed
        assert outline(session.report) == outline(unbroken.report)


def outline(report):
    def said(messages):
        return sorted((message["id"], message["text"]) for message in messages)

    children = {
        c["key"]: (c["status"], c["state"], said(c["messages"])) for c in report["children"]
    }
    # A call that was cut off gave no count, so only the unbroken run's usage is complete.
    usage = {key: value for key, value in (report["usage"] or {}).items() if key != "complete"}
    return report["outcome"], report["state"], usage, said(report["transcript"]), children


@pytest.mark.skipif(sys.version_info < (3, 12), reason="Eager tasks came with Python 3.12.")
@pytest.mark.parametrize("seed", SEEDS)
async def test_on_a_loop_that_starts_tasks_eagerly(seed):
    order = random.Random(seed)
    loop = asyncio.get_running_loop()
    expected, lazy = await two_turns(seed, "root", order, attended=True)
    loop.set_task_factory(asyncio.eager_task_factory)
    model, eager = await two_turns(seed, "root", order, attended=True)
    assert loop.get_task_factory() is asyncio.eager_task_factory
    assert model.requests_seen() == expected.requests_seen()
    events, _ = stored(eager.report["thread"])
    assert outline(fold(*events)) == outline(lazy.report)
