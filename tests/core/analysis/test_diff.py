"""Two threads are lined up without ids, times or finishing order, and the cause comes first."""

import random

import pytest

from agent_cockpit import Agent, Map, Parallel, Python, Sequence
from agent_cockpit.core.analysis.diff.comparison import compare
from agent_cockpit.core.analysis.diff.wording import difference_lines, marked_words
from tests.commands import cockpit, reported
from tests.core.sources.replaying import recording, view_of
from tests.support import Session, agent, call, calling, run, scripted, task


async def view_of_run(team, model, *prompts):
    async with Session(team, model) as session:
        for prompt in prompts or ["go"]:
            await session.driver.send(prompt)
    return session.view


def survey(depth="5.9 m", b_instruction="You are b."):
    def sound(port: str) -> str:
        return depth

    arms = Parallel("arms", [agent("a", tools=[sound]), Agent("b", b_instruction)])
    return Sequence("survey", [arms, agent("editor")])


def survey_model(slow="a", a="deep", b="calm", editor="fine", call_id="call-one"):
    model = scripted(a=[calling(call("sound", call_id, port="Dover")), a], b=b, editor=editor)
    model.delays[slow] = 200
    return model


def gist(comparison, *, causes):
    found = comparison.as_json()["differences"]
    return [(each["agent"], each["kind"]) for each in found if each["cause"] == causes]


async def test_ids_times_and_the_order_of_finishing_are_no_difference():
    a = await view_of_run(survey(), survey_model(slow="a"))
    b = await view_of_run(survey(), survey_model(slow="b", call_id="call-two"))
    assert compare(a, b).as_json() | {"spending": []} == {
        "same": True,
        "first": None,
        "differences": [],
        "spending": [],
    }


@pytest.mark.parametrize("slow", "ab")
async def test_a_tools_result_is_the_cause_and_the_replies_after_it_are_not(slow):
    a = await view_of_run(survey(), survey_model())
    b = await view_of_run(survey("2 m"), survey_model(slow, a="shallow", editor="risky"))
    comparison = compare(a, b)
    first = comparison.as_json()["first"]
    assert (first["agent"], first["kind"], first["a"], first["b"]) == (
        "a",
        "result",
        "5.9 m",
        "2 m",
    )
    assert gist(comparison, causes=True) == [("a", "result")]
    assert {("a", "reply"), ("editor", "request"), ("editor", "reply")} <= set(
        gist(comparison, causes=False)
    )


@pytest.mark.parametrize("slow", "ab")
async def test_each_of_two_arms_has_a_cause_of_its_own_whichever_ended_first(slow):
    a = await view_of_run(survey(), survey_model(slow))
    b = await view_of_run(survey("2 m", "Be brief."), survey_model(b="rough"))
    assert gist(compare(a, b), causes=True) == [("a", "result"), ("b", "instruction")]


async def test_a_reply_to_an_equal_request_is_a_cause():
    a = await view_of_run(survey(), survey_model())
    b = await view_of_run(survey(), survey_model(editor="other"))
    assert gist(compare(a, b), causes=True) == [("editor", "reply")]


async def test_a_later_message_of_the_users_comes_before_what_an_arm_made_of_it():
    team = Parallel("arms", [agent("a"), agent("b")])
    a = await view_of_run(team, scripted(a=["one", "two"]), "go", "more")
    b = await view_of_run(team, scripted(a=["one", "three"]), "go", "less")
    assert gist(compare(a, b), causes=True) == [("user", "message")]


async def test_a_state_value_comes_before_the_instruction_that_it_fills():
    def team(port):
        async def choose(ctx):
            ctx.set("port", port)

        return Sequence("s", [Python("choose", choose), Agent("pilot", "Sail to {port}.")])

    comparison = compare(
        await view_of_run(team("Dover"), scripted()), await view_of_run(team("Calais"), scripted())
    )
    assert comparison.as_json()["first"]["b"] == {"port": "Calais"}
    assert gist(comparison, causes=False) == [("pilot", "instruction")]


async def test_children_line_up_by_their_briefs_and_a_missing_one_is_one_difference():
    def team(ports):
        async def choose(ctx):
            ctx.set("ports", ports)

        return Sequence("s", [Python("choose", choose), Map("each", agent("m"), over="ports")])

    ports = [f"port {number}" for number in range(30)]
    others = random.Random(0).sample(ports[1:], 29)
    comparison = compare(
        await view_of_run(team(ports), scripted()), await view_of_run(team(others), scripted())
    )
    (missing,) = [row.as_json() for row in comparison.differences if row.point.agent == "m"]
    assert (missing["kind"], missing["a"]["brief"], missing["b"]) == ("child", "port 0", None)


async def test_a_changed_brief_is_traced_to_the_call_that_gave_it():
    team = agent("lead", delegates=[agent("scout")])
    views = [
        await view_of_run(team, scripted(lead=[calling(task("scout", brief)), "done"], scout=brief))
        for brief in ("North.", "South.")
    ]
    comparison = compare(*views)
    assert gist(comparison, causes=True) == [("lead", "call")]
    assert ("scout", "brief") in gist(comparison, causes=False)


@pytest.mark.parametrize("name", ["task-identical-swapped", "adk/seed-workflow", "ag_ui/nested"])
async def test_a_recording_is_the_same_as_itself(name):
    views = await view_of(recording(name)), await view_of(recording(name))
    assert compare(*views).differences == []


async def test_a_long_text_is_shown_from_where_the_two_part():
    start = "word " * 500
    a = await view_of_run(agent("a"), scripted(a=f"{start}ebb"))
    b = await view_of_run(agent("a"), scripted(a=f"{start}flood"))
    lines = list(difference_lines(compare(a, b)))
    assert lines[0] == "First cause: the reply of a"
    assert lines[1].endswith("word ebb")
    assert lines[2].endswith("word flood")


def test_only_the_changed_words_are_marked():
    texts = "High water at six, low at noon.", "High water at ten, low at noon today."
    marked = marked_words(*texts)
    assert tuple("".join(each.text for each in side) for side in marked) == texts
    changed = [[each.text.strip() for each in side if each.is_changed] for side in marked]
    assert changed == [["six", "noon"], ["ten", "noon today"]]


async def test_the_command_exits_1_for_a_difference_and_compares_an_export(folder):
    await run(survey(), survey_model(), thread="monday")
    await run(survey("2 m \x1b[2J"), survey_model(a="far too shallow"), thread="tuesday")
    cockpit("export", "monday", "monday.jsonl")
    assert reported("diff", "monday", "monday.jsonl")["same"]

    done = cockpit("diff", "monday.jsonl", "tuesday")
    assert done.returncode == 1
    assert done.stdout.startswith(
        "First cause: the result of a's call to sound\n  A: 5.9 m\n  B: 2 m ␛[2J\n"
    )
    spent = reported("diff", "monday", "tuesday", status=1)["spending"]
    (of_a,) = [each for each in spent if each["agent"] == "a"]
    assert of_a["b"]["usage"]["output_tokens"] - of_a["a"]["usage"]["output_tokens"] == 2
    assert cockpit("diff", "monday", "wednesday").returncode == 2
