"""A fork sends the requests that a fresh run with its change would, and makes no other call."""

import os
import random
import uuid
import zlib
from collections import Counter
from dataclasses import replace

import pytest

from agent_cockpit import Agent, Team, idempotency_key
from agent_cockpit.core import events as ev
from agent_cockpit.core.engine.step_ids import short_id
from agent_cockpit.core.models.base import ModelReply
from agent_cockpit.core.store.fork import Edit, Redo
from tests.core.engine.forking.forks import ForkSession
from tests.core.engine.running.test_same_requests import RandomTeam, finish
from tests.support import Script, Session

SEEDS = range(int(os.environ.get("COCKPIT_TEST_SEEDS", "9")))
CHANGES = ("prompt", "reply", "result", "redo", "instruction")
CHANGED = "Something else."


class World:
    """A random team, with a model and a tool that can be told to answer otherwise at one step."""

    def __init__(self, seed, *, replies=None, results=None, reworded=None):
        self.results = results or {}
        self.reworded = reworded
        self.tool_keys = []
        self.namespace = None
        world = self

        class Subject(RandomTeam):
            def leaf(self, name):
                return world.changed(super().leaf(name))

        subject = Subject(seed)
        self.team = Team(subject.root)
        self.model = Echoing(subject, replies or {})

    def changed(self, leaf):
        async def work() -> str:
            self.tool_keys.append(idempotency_key())
            for step, text in self.results.items():
                if idempotency_key() == str(uuid.uuid5(self.namespace, step)):
                    return text
            return "worked"

        more = " Be brief." if leaf.name == self.reworded else ""
        return replace(leaf, tools=[work], instruction=leaf.instruction + more)

    async def run(self, prompts):
        async with Session(self.team, self.model) as session:
            self.namespace = session.driver.thread.registry.namespace
            for prompt in prompts:
                await finish(session, session.driver.send(prompt))
        return session


class Echoing(Script):
    """Its reply depends on the request alone. Half of the agents let any change show in it."""

    def __init__(self, subject, by_step):
        super().__init__(subject.replies)
        self.delays = {name: subject.random.randrange(1, 20) for name in subject.names}
        self.by_step = by_step
        self.sent = {}
        self.failed = set()

    async def reply(self, request, listener):
        step = listener.origin()["step"]
        messages = [(m.role, m.text, [c.args for c in m.tool_calls]) for m in request.messages]
        self.sent[step] = seen = repr((request.agent, request.instruction, messages))
        if step in self.by_step:
            return ModelReply(self.by_step[step])
        own = sum(message.role == "assistant" for message in request.messages)
        self.failed.add(step)
        reply = await super().reply(replace(request, replies_so_far=own), listener)
        self.failed.remove(step)
        if reply.text and zlib.crc32(request.agent.encode()) % 2:
            return replace(reply, text=f"{reply.text} {zlib.crc32(seen.encode())}")
        return reply


def said_in(session):
    done = [event for event in session.events if isinstance(event, ev.MessageDone)]
    return {event.step: event.message for event in done if event.step and "#" in event.step}


def texts_by_step(session):
    return {step: message.text for step, message in said_in(session).items()}


@pytest.mark.parametrize("seed", SEEDS)
async def test_over_random_teams_and_changes(seed):
    choose = random.Random(seed).choice
    first = World(seed)
    origin = await first.run(["one", "two"])
    said = said_in(origin)
    leaves = [agent.name for agent in first.team.reachable() if isinstance(agent, Agent)]
    tool_steps = sorted(step for step in said if said[step].author == "work")

    for kind in (CHANGES[seed % 5], CHANGES[(seed + 2) % 5]):
        prompts = ["one", "two"]
        step = choose(sorted(first.model.sent))
        in_fresh_run = {}
        in_fork = {}
        changes = []
        if kind == "prompt":
            turn = choose([0, 1])
            prompts[turn] = CHANGED
            changes = [Edit(short_id(f"{turn + 1} prompt"), CHANGED)]
        elif kind == "reply":
            in_fresh_run = {"replies": {step: CHANGED}}
            changes = [Edit(short_id(step), CHANGED)]
        elif kind == "result" and tool_steps:
            step = choose(tool_steps)
            in_fresh_run = {"results": {step: CHANGED}}
            changes = [Edit(short_id(step), CHANGED)]
        elif kind == "redo":
            in_fresh_run = in_fork = {"replies": {step: CHANGED}}
            changes = [Redo(short_id(step))]
        elif kind == "instruction":
            in_fresh_run = in_fork = {"reworded": choose(leaves)}

        fresh = World(seed, **in_fresh_run)
        expected = await fresh.run(prompts)
        again = World(seed, **in_fork)
        async with ForkSession(again.team, again.model, origin.report["thread"], *changes) as fork:
            await finish(fork, fork.opening())
            if fork.view.outcome == "error" and fork.driver.thread.status.runs == 1:
                # A fork waits after a turn that newly fails, where the fresh run was sent on.
                await finish(fork, fork.driver.send(prompts[1]))
                assert texts_by_step(fork) == texts_by_step(expected)
                continue

        assert texts_by_step(fork) == texts_by_step(expected), kind
        assert fork.report["state"] == expected.report["state"]
        assert fork.report["outcome"] == expected.report["outcome"]
        assert again.model.sent.items() <= fresh.model.sent.items()

        named = {step} if kind in ("reply", "redo") else set()
        recorded = Counter(first.model.sent.values())
        needed = Counter(seen for at, seen in fresh.model.sent.items() if at not in named)
        excused = named | again.model.failed  # A failure that nothing was built on is tried again.
        made = Counter(seen for at, seen in again.model.sent.items() if at not in excused)
        assert made <= needed - recorded, kind
        assert set(needed) - set(recorded) <= set(again.model.sent.values())

        now = said_in(fork)
        new_tool_steps = {at for at in now if now[at].author == "work"} - set(tool_steps)
        assert len(again.tool_keys) <= len(new_tool_steps)
        assert set(again.tool_keys).isdisjoint(first.tool_keys)
