"""Loops, maps, transfers, state and typed output."""

import pytest
from pydantic import BaseModel

from agent_cockpit import Agent, Limits, Loop, Map, Parallel, Sequence, Team
from agent_cockpit.core.events import MessageDone
from tests.support import (
    agent,
    call,
    calling,
    failing,
    run,
    scripted,
    stored,
    texts,
    transfer,
)


class Plan(BaseModel):
    topics: list[str]
    approved: bool = False


async def test_after_a_transfer_the_merger_is_on_the_parents_branch_and_arms_see_it_next_turn():
    pipeline = Sequence("pipeline", [Parallel("both", [agent("a"), agent("b")]), agent("merger")])
    model = scripted(root=transfer("pipeline"), a="from a", b="from b", merger="merged")
    await run(agent("root", transfers=[pipeline]), model, "one", "two", thread="t")
    merged = [e for e in stored("t")[0] if isinstance(e, MessageDone) and e.author == "merger"]
    assert [event.branch for event in merged] == [(), ()]
    for name in "ab":
        assert model.heard(name) == ["one", f"from {name}", "[merger] said:\nmerged", "two"]


async def test_agents_that_transfer_to_each_other_stop_at_the_depth_limit():
    team = Team(agent("a", transfers=[agent("b", transfers=["a"])]), limits=Limits(depth=3))
    report = await run(team, scripted(a=transfer("b"), b=transfer("a")))
    assert "'a' was not started: agents are 3 deep (limits.depth)" in report["error"]


async def test_a_loop_ends_when_an_agent_exits_and_hands_on_the_last_draft():
    loop = Loop(
        "l", [agent("writer"), agent("critic", tools=["exit_loop"]), agent("z")], output="out"
    )
    model = scripted(writer=["v1", "v2"], critic=["again", calling(call("exit_loop"))])
    report = await run(Sequence("s", [loop, agent("after")]), model)
    authors = [m["author"] for m in report["transcript"] if m["role"] == "assistant"]
    assert authors == ["writer", "critic", "z", "writer", "critic", "after"]
    assert report["state"] == {"out": "v2"}


@pytest.mark.parametrize(
    ("until", "replies", "rounds"),
    [
        ("out", ["No, not done.", "Yes."], 2),
        ("out.approved", ['{"approved": false}', '{"approved": true}'], 2),
        ("out", ["never"], 4),
    ],
)
async def test_a_loop_ends_on_its_condition_or_its_cap(until, replies, rounds):
    model = scripted(a=replies)
    report = await run(Loop("l", [agent("a", output="out")], until=until, max_rounds=4), model)
    assert (report["outcome"], len(model.requests["a"])) == ("success", rounds)


async def test_an_arm_keeps_its_branch_across_rounds_and_never_sees_its_sibling():
    model = scripted(a=["a1", "a2"], b="b", judge="verdict")
    both = Parallel("p", [agent("a"), agent("b")])
    report = await run(Loop("l", [both, agent("judge")], max_rounds=2), model)
    assert model.heard("a") == ["go", "a1", "[judge] said:\nverdict"]
    assert len(report["children"]) == 2


def mapped(**options):
    worker = Agent("worker", "Study {topic}.")
    each = Map("each", worker, over="plan.topics", item="topic", output="notes")
    return Team(Sequence("s", [agent("planner", output="plan"), each, agent("last")]), **options)


async def test_a_map_gives_each_item_a_fresh_child_and_collects_their_outputs_in_order():
    model = scripted(planner='{"topics": ["tides", "winds"]}', worker="found")
    report = await run(mapped(), model, "one", "two")
    asked = {r.instruction: r.messages[-1].text for r in model.requests["worker"][:2]}
    assert asked == {"Study tides.": "tides", "Study winds.": "winds"}
    assert model.heard("last", 0)[2:] == [f"[worker: {t}] said:\nfound" for t in ("tides", "winds")]
    assert (len(report["children"]), report["state"]["notes"]) == (4, ["found", "found"])
    assert "topic" not in report["state"]


@pytest.mark.parametrize(
    ("plan", "error"),
    [
        ('{"topics": []}', None),
        ('{"topics": "tides"}', "is not a list"),
        ("no plan", "is not in the state"),
        ('{"topics": [1, 2, 3]}', "Raise limits.children"),
    ],
)
async def test_a_map_over_nothing_goes_on_and_over_the_wrong_thing_says_so(plan, error):
    report = await run(mapped(limits=Limits(children=2)), scripted(planner=plan))
    assert error in report["error"] if error else texts(report["transcript"])[-1] == "ok"


async def test_state_fills_later_instructions_once_and_lasts_between_turns():
    reader = Agent("reader", 'Was {note?}. Reply as {"a": 1} or {name}.')
    team = Sequence("s", [reader, agent("writer", output="note")])
    model = scripted(writer="{note}")
    for prompt in "12":
        await run(team, model, prompt, thread="t")
    assert [r.instruction[:11] for r in model.requests["reader"]] == ["Was . Reply", "Was {note}."]
    assert model.requests["reader"][0].instruction.endswith('{"a": 1} or {name}.')


async def test_an_arm_cannot_read_its_siblings_state():
    model = scripted()
    model.delays["wait"] = 500
    late = Sequence("late", [agent("wait"), Agent("reader", "Use {note}.")])
    report = await run(Parallel("p", [agent("writer", output="note"), late]), model)
    assert "needs {note}, which nothing has written yet" in report["children"][1]["error"]


async def test_a_typed_answer_is_checked_mended_and_stored_as_data():
    model = scripted(a=['{"topics": 3}', 'Here:\n```json\n{"topics": ["x"]}\n```'])
    report = await run(agent("a", output="plan", output_type=Plan), model)
    assert report["state"] == {"plan": {"topics": ["x"], "approved": False}}
    assert "topics: Input should be a valid array" in model.heard("a")[-1]
    assert '"topics"' in model.requests["a"][0].instruction


async def test_an_answer_that_never_fits_its_type_fails_and_writes_nothing():
    report = await run(agent("a", output="plan", output_type=Plan), scripted(a="no"))
    assert ("3 answers that do not fit" in report["error"], report["state"]) == (True, {})


async def test_a_failed_agent_writes_no_output():
    assert (await run(agent("a", output="k"), scripted(a=failing("x"))))["state"] == {}
