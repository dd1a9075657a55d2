import pytest
from pydantic import BaseModel

from agent_cockpit import CockpitError, Graph, Limits, Parallel, Python, Sequence, Team
from tests.support import agent, child, failing, run, scripted, statuses, texts

RESEARCH = Parallel("research", [agent("a"), agent("b")])
A, B = "[a] said:\nfinding a", "[b] said:\nfinding b"


def graph(*chains, **options):
    named = {node for chain in chains for node in str(chain).split("'") if node.isalpha()}
    agents = [agent(name) for name in named if len(name) == 1]
    return Team(Graph("flow", chains), agents, **options)


def saying_names(**more):
    return scripted(**{name: name for name in "abcdemz"} | more)


def heard_from(model, name):
    return [text.partition("\n")[2] for text in model.heard(name)[1:]]


@pytest.mark.parametrize("slow", ["a", "b"])
@pytest.mark.parametrize("shape", ["plain", "inside an arm", "next step parallel", "edges"])
async def test_the_summarizer_after_parallel_research_has_both_findings(slow, shape):
    model = scripted(a="finding a", b="finding b")
    model.delays[slow] = 500
    report_kind = Parallel if shape == "next step parallel" else Sequence
    research = [agent("a"), agent("b")] if shape == "edges" else RESEARCH
    team = Graph("flow", [["START", research, report_kind("report", [agent("summarizer")])]])
    await run(
        Parallel("outer", [team, agent("other")]) if shape == "inside an arm" else team, model
    )
    assert model.heard("summarizer") == ["go", A, B]


async def test_an_arm_runs_its_own_chain_and_the_join_returns_to_the_root():
    model = saying_names()
    report = await run(graph(["START", "a", "c", "z"], ["START", "b", "z"]), model)
    assert (heard_from(model, "c"), heard_from(model, "z")) == (["a"], ["c", "b"])
    assert texts(child(report, "a")["messages"]) == ["a", "c"]
    assert texts(report["transcript"]) == ["go", "z"]


async def test_the_arms_of_a_second_fan_out_see_the_first_ones_findings():
    model = saying_names()
    await run(graph(["START", ["a", "b"], ["c", "d"], "z"]), model)
    assert heard_from(model, "c") == heard_from(model, "d") == ["a", "b"]
    assert heard_from(model, "z") == ["a", "b", "c", "d"]


async def test_in_any_acyclic_graph_each_node_runs_once_after_all_that_lead_to_it():
    model = saying_names()
    await run(graph(["START", ["a", "b"], "c", "z"], ["b", "d", "z"], ["START", "z"]), model)
    assert {name: len(requests) for name, requests in model.requests.items()} == dict.fromkeys(
        "abcdz", 1
    )
    assert {"c", "d"} <= set(heard_from(model, "z"))
    assert "a" in heard_from(model, "c")


async def test_a_failed_arm_skips_its_chain_but_its_join_is_told():
    model = saying_names(a=failing("boom"))
    report = await run(graph(["START", "a", "c", "z"], ["START", "b", "z"]), model)
    assert statuses(report) == [("a", "failed"), ("b", "complete")]
    assert heard_from(model, "z") == ["boom", "b"]
    assert "c" not in model.requests


async def test_routed_edges_follow_the_reply_and_may_go_round():
    model = saying_names(b=["**Again.**", "done"])
    report = await run(graph(["START", "a", "b", {"again": "a", "done": "END"}]), model)
    assert texts(report["transcript"]) == ["go", "a", "**Again.**", "a", "done"]


async def test_a_route_that_is_not_taken_does_not_hold_up_a_join():
    model = saying_names(a="left")
    await run(graph(["START", "a", {"left": "b", "right": "c"}], [["b", "c"], "z"]), model)
    assert list(model.requests) == ["a", "b", "z"]


async def test_an_unknown_route_takes_the_default_or_says_which_there_are():
    routes = {"left": "b"}
    assert "its routes are left" in (await run(graph(["START", "a", routes]), scripted()))["error"]
    report = await run(graph(["START", "a", routes | {"*": "c"}]), saying_names())
    assert texts(report["transcript"])[-1] == "c"


async def test_a_typed_answer_routes_by_its_route_field():
    class Triage(BaseModel):
        route: str

    triage = agent("triage", output_type=Triage)
    model = saying_names(triage='{"route": "right"}')
    report = await run(graph(["START", triage, {"left": "b", "right": "c"}]), model)
    assert texts(report["transcript"])[-1] == "c"


async def test_a_cycle_that_never_leaves_stops_at_the_limit():
    team = graph(["START", "a", {"a": "a", "done": "END"}], limits=Limits(steps=3))
    assert "came to 'a' over 3 times" in (await run(team, saying_names()))["error"]


async def test_function_nodes_read_the_state_and_can_route():
    def count(input: str) -> int:
        return len(input.split())

    def size(words: int) -> str:
        return "long" if words > 2 else "short"

    nodes = Python("count", count, output="words"), Python("size", size, hidden=True)
    team = graph(["START", *nodes, {"long": "b", "short": "c"}])
    report = await run(team, saying_names(), "one two three")
    assert (report["state"], texts(report["transcript"])[1:]) == ({"words": 3}, ["3", "b"])


@pytest.mark.parametrize(
    ("chains", "said"),
    [
        ([["a", "b"]], "needs a chain from START"),
        ([["START"]], "is a chain of nodes"),
        (["START", "a"], "is a chain of nodes"),
        ([["START", "a"], ["b", "c"]], "Nothing leads from START to 'b'"),
        ([["START", "a", "b", "a"]], "'a' is on a cycle with no way out"),
        ([["START", "a", {"x": "a"}]], "'a' is on a cycle with no way out"),
        ([["START", "a", {"x": "b"}], ["a", "c"]], "both plain and routed"),
        ([["START", "a", {"x": "b"}, "c"]], "Routes must end their chain"),
        ([["START", "a", "END", "b"]], "follow END"),
        ([["START", "a", "START"]], "lead to START"),
        ([["START", "nobody"]], "'nobody', which is not defined"),
        ([["START", "flow"]], "contains itself"),
        ([["START", [["a"]]]], "is not a node"),
    ],
)
def test_a_graph_that_cannot_work_is_refused_on_loading(chains, said):
    with pytest.raises(CockpitError, match=said):
        graph(*chains)
