"""The parts that ADK and the bundled core share: parallel agents, loops, transfers and state."""

from tests.generated.apps.compose import Parts
from tests.generated.apps.log import Owner
from tests.generated.apps.script import FRESH, Call, Reply
from tests.generated.apps.tools import look_up


def arm(draft, kit, output=None):
    script = draft.script(*draft.lookups(), draft.sentence(), owner=Owner.CHILD)
    draft.plan.concurrent.append(script.name)
    return kit.agent(script, tools=[look_up], output=output)


def reader_of(draft, *keys):
    script = draft.script()
    script.instruction += "".join(f" Use this: {{{key}}}" for key in keys)
    return script


def _transfer(to):
    return Call("transfer_to_agent", {"agent_name": to})


def parallel(draft, kit):
    arms = [arm(draft, kit) for _ in draft.several()]
    if draft.maybe():
        arms.append(kit.sequence([arm(draft, kit), arm(draft, kit)]))
    kit.then(kit.parallel(arms))
    kit.then(kit.agent(draft.script()))


def pipeline(draft, kit):
    kit.then(kit.agent(draft.script(), output="outline"))
    kit.then(kit.agent(reader_of(draft, "outline"), output="article"))


def loop(draft, kit):
    rounds = draft.random.randint(2, 4)
    writer = kit.agent(draft.script(*(draft.sentence() for _ in range(rounds))), output="slogan")
    critic = kit.agent(draft.script(*(draft.sentence() for _ in range(rounds))))
    kit.then(kit.loop([writer, critic], rounds))


def transfer(draft, kit):
    expert = draft.script(*draft.lookups(), draft.sentence())
    reception = draft.script(draft.calling(_transfer(expert.name)))
    kit.then(kit.agent(reception, transfers=[kit.agent(expert, tools=[look_up])]))


# Bugs


def one_output_key(draft, kit):
    kit.then(kit.parallel([arm(draft, kit, output="verdict") for _ in draft.several()]))
    kit.then(kit.agent(reader_of(draft, "verdict")))
    draft.plant("lost-update", "verdict")


def runaround(draft, kit):
    first = draft.name()
    second = draft.name()
    rounds = draft.random.randint(3, 4)
    excuse = "That is not my job." if draft.maybe() else ""
    there = [Reply(excuse, [_transfer(second)])] * rounds
    back = draft.script(Reply(excuse, [_transfer(first)]), name=second)
    other = kit.agent(back, returns_to=first)
    kit.then(kit.agent(draft.script(*there, draft.sentence(), name=first), transfers=[other]))
    draft.plant("handoff-loop", first, second)


# Look-alikes


def one_key_in_turn(draft, kit):
    kit.then(kit.agent(draft.script(), output="advert"))
    kit.then(kit.agent(reader_of(draft, "advert"), output="advert"))
    draft.resemble("lost-update")


def rounds_of_work(draft, kit):
    manager = draft.name()
    work = draft.calling(Call("look_up", {"query": FRESH}))
    script = draft.script(work, draft.calling(_transfer(manager)))
    worker = kit.agent(script, tools=[look_up], returns_to=manager)
    orders = [draft.calling(_transfer(worker.name)) for _ in range(draft.random.randint(3, 4))]
    kit.then(kit.agent(draft.script(*orders, draft.sentence(), name=manager), transfers=[worker]))
    draft.resemble("handoff-loop")


def fan_out_to_keys(draft, kit, keys):
    kit.then(kit.parallel([arm(draft, kit, output=key) for key in keys]))


def a_key_for_each_arm(draft, kit):
    fan_out_to_keys(draft, kit, ["fare", "rent"])
    kit.then(kit.agent(reader_of(draft, "fare", "rent")))
    draft.resemble(draft.random.choice(("lost-update", "unseen-result")))


TEAM_PARTS = Parts(
    ordinary=[parallel, pipeline, loop, transfer],
    bugs=[one_output_key, runaround],
    lookalikes=[one_key_in_turn, rounds_of_work, a_key_for_each_arm],
)
