"""What each agent's model request holds, and on which branch its reply lands."""

from dataclasses import dataclass
from itertools import permutations

import pytest

from agent_cockpit import Parallel, Sequence
from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Segment
from agent_cockpit.core.engine.agents.node import Node
from agent_cockpit.core.engine.results import Result
from agent_cockpit.core.messages import Message
from tests.support import agent, call, calling, child, run, scripted, task, texts

RESEARCH = Parallel("research", [agent("a"), agent("b")])
BRIEF = Sequence("brief", [RESEARCH, agent("summarizer")])
A = "[a] said:\nfinding a"
B = "[b] said:\nfinding b"


def findings(**more):
    return scripted(**{"a": "finding a", "b": "finding b"} | more)


def clock() -> str:
    return "noon"


@pytest.mark.parametrize("slow", ["a", "b"])
async def test_a_summarizer_gets_every_finding_in_declared_order_whichever_ends_last(slow):
    model = findings(summarizer="done")
    model.delays[slow] = 500
    report = await run(BRIEF, model)
    assert model.heard("summarizer") == ["go", A, B]
    assert texts(report["transcript"]) == ["go", "done"]
    assert child(report, "a")["branch"] == ["research", "a"]


async def test_the_report_lists_what_each_request_held():
    report = await run(BRIEF, findings(), "one", "two")
    one, answer, two, _ = (message["id"] for message in report["transcript"])
    (a1, a2), (b1, b2) = ([m["id"] for m in each["messages"]] for each in report["children"])
    request = report["requests"][-1]
    assert (request["agent"], request["child"], request["exact"]) == ("summarizer", None, True)
    assert request["saw"] == [one, a1, b1, answer, two, a2, b2]
    assert (request["instruction"], request["messages"]) == ("You are summarizer.", [])


async def test_a_summarizer_nested_in_an_arm_gets_its_findings_and_hands_on_only_its_own():
    model = findings(summarizer="summary", other="aside")
    await run(Sequence("top", [Parallel("outer", [BRIEF, agent("other")]), agent("last")]), model)
    assert model.heard("summarizer") == ["go", A, B]
    assert model.heard("other") == ["go"]
    assert model.heard("last") == ["go", "[summarizer] said:\nsummary", "[other] said:\naside"]


async def test_a_parallel_arm_that_is_itself_parallel_hands_on_every_finding():
    model = findings(c="finding c")
    team = Sequence("top", [Parallel("outer", [RESEARCH, agent("c")]), agent("last")])
    report = await run(team, model)
    assert model.heard("last") == ["go", A, B, "[c] said:\nfinding c"]
    assert (child(report, "research")["messages"], child(report, "a")["depth"]) == ([], 2)


async def test_the_arms_of_a_later_fan_out_see_the_earlier_findings():
    model = findings()
    await run(Sequence("top", [RESEARCH, Parallel("check", [agent("x"), agent("y")])]), model)
    assert model.heard("x") == model.heard("y") == ["go", A, B]


async def test_next_turn_an_arm_sees_its_own_work_and_the_summary_but_never_its_sibling():
    model = findings(summarizer="summary")
    report = await run(BRIEF, model, "one", "two")
    assert model.heard("a") == ["one", "finding a", "[summarizer] said:\nsummary", "two"]
    assert [m.role for m in model.requests["a"][-1].messages][:2] == ["user", "assistant"]
    assert len(report["children"]) == 2


async def test_a_worker_is_no_ancestor_of_a_worker_with_a_longer_name():
    model = scripted(worker="mine")
    await run(Parallel("p", [agent("worker"), agent("worker_2")]), model, "one", "two")
    assert model.heard("worker_2") == ["one", "ok", "two"]


@pytest.mark.parametrize("arms", [[], ["a"]])
async def test_a_join_of_one_arm_or_none_returns_to_where_it_began(arms):
    team = Sequence("top", [Parallel("p", [agent(name) for name in arms]), agent("last")])
    assert texts((await run(team, findings(last="end")))["transcript"]) == ["go", "end"]


async def test_an_agent_listed_twice_is_two_arms():
    report = await run(Parallel("p", [agent("a"), "a"]), findings())
    assert [texts(each["messages"]) for each in report["children"]] == [["finding a"]] * 2


@pytest.mark.parametrize("delays", permutations([1, 200, 400]))
async def test_arms_write_private_state_that_the_join_merges_in_declared_order(delays):
    model = findings(c="finding c")
    model.delays = dict(zip("abc", delays, strict=True))
    arms = [agent("a", output="pick"), agent("b", output="pick"), agent("c", output="other")]
    report = await run(Parallel("p", arms), model)
    assert report["state"] == {"pick": "finding b", "other": "finding c"}
    assert child(report, "a")["state"] == {"pick": "finding a"}


async def test_another_agents_reply_arrives_as_attributed_text_without_its_tool_traffic():
    model = scripted(first=[calling(call("clock")), "It is noon."])
    await run(Sequence("s", [agent("first", tools=[clock]), agent("second")]), model)
    (request,) = model.requests["second"]
    assert [(m.role, m.text) for m in request.messages] == [
        ("user", "go"),
        ("user", "[first] said:\nIt is noon."),
    ]
    assert request.instruction == "You are second."


async def test_a_delegate_starts_from_its_brief_alone_and_only_its_result_returns():
    model = findings(lead=[calling(task("brief", "Survey")), "end"], summarizer="summary")
    await run(agent("lead", delegates=[BRIEF]), model, "secret")
    assert model.heard("a") == ["Survey"]
    assert model.heard("summarizer") == ["Survey", A, B]
    assert model.heard("lead") == ["secret", "", "summary"]


async def test_a_delegate_gets_a_fresh_branch_even_when_the_provider_repeats_call_ids():
    twice = calling(task("helper", "one", "call_0"), task("helper", "two", "call_0"))
    model = scripted(lead=[twice, calling(task("helper", "three", "call_0")), "end"])
    report = await run(agent("lead", delegates=[agent("helper")]), model)
    briefs = [texts(each["messages"]) for each in report["children"]]
    assert sorted(briefs) == [["one", "ok"], ["three", "ok"], ["two", "ok"]]


async def test_a_request_never_ends_with_the_agents_own_reply():
    model = findings()
    await run(Sequence("s", [agent("a"), "a"]), model)
    assert model.heard("a") == ["go", "finding a", "Continue."]


@dataclass(frozen=True)
class Emits(Node):
    """Emits one message on another branch, in the name of `author`."""

    author: str | None

    def members(self):
        return ()

    async def run(self, host):
        elsewhere = host.origin() | {"branch": (Segment("branch", "side"),), "author": self.author}
        host.emit(ev.MessageDone(**elsewhere, message=Message("m", "assistant", text="aside")))
        return Result()


@pytest.mark.parametrize(("author", "moves"), [("sub", False), ("node", True), (None, True)])
async def test_only_a_nodes_own_event_moves_it_and_its_successors(author, moves):
    team = Sequence("top", [Sequence("s", [Emits("node", author), agent("next")]), agent("last")])
    report = await run(team, scripted(next="next", last="last"))
    assert texts(child(report, "side")["messages"]) == ["aside", "next"][: 1 + moves]
    assert texts(report["transcript"])[-1] == "last"
