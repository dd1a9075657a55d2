"""What a run says of who ran, what each one wrote, and what came of it."""

from pydantic import BaseModel

from agent_cockpit import Agent, Answer, Graph, Loop, Map, Parallel, Python, Sequence
from agent_cockpit.core import events as ev
from tests.support import (
    Session,
    agent,
    call,
    calling,
    child,
    failing,
    resume,
    run,
    scripted,
    task,
    transfer,
    until,
)


def publish() -> str:
    return "published"


def endings(report):
    return [(visit["name"], visit["status"]) for visit in report["visits"]]


def visit(report, name):
    (found,) = [each for each in report["visits"] if each["name"] == name]
    return found


async def test_a_visit_has_its_input_its_writes_its_tokens_and_its_child():
    def plan():
        return ["tides"]

    reader = Agent("reader", "Read on {item}.", output="notes")
    team = Sequence("all", [Python("plan", plan, output="topics"), Map("m", reader, over="topics")])
    report = await run(team, scripted(reader="two words"))
    assert endings(report) == [(name, "complete") for name in ("all", "plan", "m", "reader")]
    assert visit(report, "plan")["wrote"] == ["topics"]
    assert visit(report, "m")["input"] == {"topics": ["tides"]}
    read = visit(report, "reader")
    assert read["input"] == {"item": "tides", "input": "tides"}
    assert read["wrote"] == ["notes"]
    assert read["usage"]["output_tokens"] == 2
    assert read["child"] == child(report, "reader")["key"]
    assert read["seconds"] >= 0


async def test_a_function_nodes_input_is_its_arguments():
    def shout(input):
        return input.upper()

    report = await run(Python("shout", shout), scripted(), "hello")
    assert visit(report, "shout")["input"] == {"input": "hello"}


async def test_each_round_of_a_loop_is_a_visit():
    report = await run(Loop("again", [agent("a")], max_rounds=3), scripted())
    assert [name for name, _ in endings(report)] == ["again", "a", "a", "a"]


async def test_a_graph_is_one_visit_however_it_fans_out():
    graph = Graph("g", [["START", [agent("a"), agent("b")], agent("last")]])
    report = await run(graph, scripted())
    assert sorted(name for name, _ in endings(report)) == ["a", "b", "g", "last"]


async def test_an_error_is_on_the_visit_that_raised_it():
    report = await run(Sequence("all", [agent("a"), agent("b")]), scripted(b=failing("Down.")))
    assert endings(report) == [("all", "failed"), ("a", "complete"), ("b", "failed")]
    assert [each["error"] for each in report["visits"]] == [None, None, "Down."]


async def test_a_hand_over_ends_the_givers_visit_and_names_its_call():
    model = scripted(a=transfer("b"), b=failing("Down."))
    async with Session(agent("a", transfers=[agent("b")]), model) as session:
        await session.driver.send("go")
    assert endings(session.report) == [("a", "complete"), ("b", "failed")]
    (made,) = session.view.parent.transcript.calls.values()
    assert made.hands_over_to == "b"


async def test_a_pause_and_a_resume_add_no_visit():
    asker = agent("asker", tools=[publish], confirm=["publish"])
    team = Sequence("all", [agent("first"), Parallel("p", [agent("quick"), asker]), agent("last")])
    model = scripted(asker=[calling(call("publish")), "done"])
    paused = await run(team, model, thread="t")
    assert [name for name, status in endings(paused) if status == "paused"] == ["all", "p", "asker"]
    report = await resume(team, model, "t", {paused["pending"][0]["id"]: Answer()})
    names = ["all", "first", "p", "quick", "asker", "last"]
    assert endings(report) == [(name, "complete") for name in names]
    tokens = [each["usage"]["total_tokens"] for each in report["visits"] if each["usage"]]
    assert sum(tokens) == report["usage"]["total_tokens"]


async def test_resuming_after_a_failure_visits_only_what_is_tried_again():
    team = Sequence("all", [Parallel("p", [agent("good"), agent("bad")]), agent("last")])
    before = await run(team, scripted(bad=failing("Down."), last=failing("Down.")), thread="t")
    report = await resume(team, scripted(), "t")
    assert endings(report)[: len(before["visits"])] == endings(before)
    again = endings(report)[len(before["visits"]) :]
    assert again == [(name, "complete") for name in ("all", "p", "bad", "last")]
    assert visit(report, "good")["status"] == "complete"


async def test_a_failure_that_stands_after_a_resume_is_not_visited_again():
    asker = agent("asker", tools=[publish], confirm=["publish"])
    team = Sequence("all", [Parallel("p", [agent("good"), agent("bad")]), asker])
    model = scripted(bad=failing("Down."), asker=[calling(call("publish")), "done"])
    paused = await run(team, model, thread="t")
    report = await resume(team, model, "t", {paused["pending"][0]["id"]: Answer()})
    assert visit(report, "bad")["error"] == "Down."


async def test_a_join_says_which_arms_wrote_a_key_and_whose_value_it_kept():
    inner = Parallel("inner", [agent("us", output="price")])
    team = Parallel("p", [agent("eu", output="price"), inner])
    async with Session(team, scripted(eu="9", us="10")) as session:
        await session.driver.send("go")
    kept = session.view.parent.last_writes["price"]
    assert (kept.writer, kept.value) == ("us", "10")
    join = [event for event in session.events if isinstance(event, ev.StateUpdated)][-1]
    assert join.joined == {"price": (session.branch("eu"), session.branch("inner"))}


async def test_a_retried_attempts_messages_are_marked_as_removed_at_every_depth():
    model = scripted(lead=[calling(task("helper")), "one two"], helper="found")
    _, release = model.hold("lead", words=1, reply=1)
    async with Session(
        Parallel("p", [agent("lead", delegates=[agent("helper")])]), model
    ) as session:
        running = session.start()
        await until(lambda: any(getattr(event, "text", "") == "one " for event in session.events))
        await session.order(session.driver.retry, session.branch("lead"))
        await until(lambda: len(model.requests["lead"]) == 4)
        release.set()
        await running
    report = session.report
    lead, dead_helper, helper = report["children"]
    assert [each["removed"] for each in lead["messages"]] == ["dead attempt"] * 3 + [None] * 3
    assert [each["removed"] for each in dead_helper["messages"]] == ["dead attempt"] * 2
    assert [each["removed"] for each in helper["messages"]] == [None] * 2
    assert dead_helper["status"] != "running"
    assert [status for name, status in endings(report) if name == "lead"] == [
        "cancelled",
        "complete",
    ]
    assert not report["usage"]["complete"]


class Depth(BaseModel):
    metres: float


async def test_the_output_is_the_last_runs_answer_as_data():
    model = scripted(a=['{"metres": 1}', '{"metres": 5.9}'])
    report = await run(agent("a", output_type=Depth), model, "one", "two")
    assert report["output"] == {"metres": 5.9}


async def test_the_output_of_a_fan_out_is_a_list():
    report = await run(Parallel("p", [agent("a"), agent("b")]), scripted(a="A", b="B"))
    assert report["output"] == ["A", "B"]


async def test_a_run_that_fails_has_no_output():
    report = await run(Sequence("all", [agent("a"), agent("b")]), scripted(b=failing("Down.")))
    assert report["output"] is None
