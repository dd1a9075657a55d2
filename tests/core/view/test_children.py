"""When children appear, settle and reopen, and how a run's end is judged."""

import pytest

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Segment
from agent_cockpit.core.view.run_view import RunView
from tests.support import call, child, fold, result, says, statuses, subgraph, task, tool_child

RESEARCH = subgraph("research")


def speaking(branch, id="open", **fields):
    return ev.Delta(branch=branch, message_id=id, text="half a", **fields)


def finished(node, branch=()):
    return ev.StateUpdated(branch=branch, node=node)


def test_a_child_appears_with_its_first_event_along_with_unseen_ancestors():
    report = fold(ev.Progress(branch=RESEARCH + subgraph("inner")))
    outer, inner = report["children"]
    assert (outer["name"], outer["depth"], outer["parent"]) == ("research", 1, None)
    assert (inner["name"], inner["depth"], inner["parent"]) == ("inner", 2, outer["key"])


def test_a_group_is_in_the_path_but_is_no_child():
    report = fold(ev.Progress(branch=(Segment("group", "research"), Segment("branch", "a"))))
    (arm,) = report["children"]
    assert (arm["branch"], arm["depth"], arm["kind"]) == (["research", "a"], 1, "branch")


@pytest.mark.parametrize(
    ("outcome", "status"),
    [("success", "complete"), ("error", "failed"), ("aborted", "lost"), ("interrupted", "running")],
)
def test_the_outcome_settles_only_children_without_an_end_of_their_own(outcome, status):
    report = fold(
        says("a", subgraph("early")), finished("early"), says("b", RESEARCH),
        ev.RunEnded(outcome=outcome),
    )  # fmt: skip
    assert statuses(report) == [("early", "complete"), ("research", status)]


def test_a_failed_child_stays_failed_when_the_run_succeeds():
    ended = ev.ChildEnded(branch=RESEARCH, ending="failed", result="boom")
    report = fold(speaking(RESEARCH), ended, ev.RunEnded(outcome="success"))
    assert child(report, "research")["error"] == "boom"
    assert child(report, "research")["messages"][0]["partial"]


def test_a_failed_tool_call_inside_a_child_is_not_its_failure():
    asks = says("look", RESEARCH, calls=[call("lookup", "c")])
    report = fold(asks, result("c", branch=RESEARCH, failed=True))
    assert statuses(report) == [("research", "running")]


def test_new_events_reopen_a_child_and_its_ancestors():
    inner = RESEARCH + subgraph("inner")
    settled = says("a", inner), finished("research")
    assert statuses(fold(*settled)) == [("research", "complete"), ("inner", "complete")]
    assert {status for _, status in statuses(fold(*settled, says("b", inner)))} == {"running"}


def test_an_update_that_could_mean_either_twin_settles_neither_until_both_have_come():
    twins = says("a", subgraph("worker", "1")), says("b", subgraph("worker", "2"))
    assert statuses(fold(*twins, finished("worker"))) == [("worker", "running")] * 2
    both = finished("worker"), finished("worker")
    assert statuses(fold(*twins, *both)) == [("worker", "complete")] * 2


def test_an_update_cannot_mean_a_twin_that_is_in_mid_message():
    twins = speaking(subgraph("worker", "1")), says("b", subgraph("worker", "2"))
    assert statuses(fold(*twins, finished("worker"))) == [
        ("worker", "running"),
        ("worker", "complete"),
    ]


def test_the_parent_speaking_from_a_later_step_settles_a_child():
    start = speaking((), "plan", superstep=1), says("a", RESEARCH)
    assert statuses(fold(*start, speaking((), superstep=2))) == [("research", "running")]
    assert statuses(fold(*start, speaking((), superstep=3))) == [("research", "complete")]


def test_the_parent_speaking_beside_a_child_does_not_settle_it():
    start = speaking((), "plan", superstep=1), ev.StateSynced(), says("a", RESEARCH)
    beside = speaking((), superstep=5)
    assert statuses(fold(*start, beside)) == [("research", "running")]
    assert statuses(fold(*start, ev.StateSynced(), beside)) == [("research", "complete")]


@pytest.mark.parametrize(
    "last",
    [
        [speaking(())],
        [speaking(RESEARCH), ev.StateSynced()],
        [says("a", RESEARCH), ev.StateSynced(branch=RESEARCH)],
        [says("delegating", calls=[task("a", id="c")])],
        [says("not yet reported", node="answer")],
        [ev.Asked(branch=RESEARCH, question_id="q", question="?")],
        [says("a", RESEARCH), ev.RunEnded(branch=RESEARCH, outcome="success")],
    ],
)
def test_a_stream_that_stops_in_the_middle_of_something_is_aborted(last):
    report = fold(ev.StateSynced(), finished("plan"), *last, ev.RunEnded())
    assert report["outcome"] == "aborted"
    assert all(status == "lost" for _, status in statuses(report))


def test_a_stream_with_only_its_input_is_aborted():
    assert fold(ev.StateSynced(), ev.RunEnded())["outcome"] == "aborted"


def test_a_question_belongs_to_the_deepest_child_that_asked_it():
    inner = tool_child("x") + RESEARCH
    asked = [ev.Asked(branch=b, question_id="q", question="Go?") for b in (inner, inner[:1], ())]
    report = fold(*asked, ev.RunEnded())
    assert report["outcome"] == "interrupted"
    assert [(q["id"], q["child"]) for q in report["pending"]] == [("q", "tools:x|research:1")]
    assert [status for _, status in statuses(report)] == ["running", "waiting"]


def test_a_threads_outcome_is_its_last_runs_and_an_unended_run_loses_its_children():
    report = fold(speaking(RESEARCH), ev.RunStarted(), says("fine"), ev.RunEnded())
    assert (report["outcome"], statuses(report)) == ("success", [("research", "lost")])


def test_an_arm_is_not_moved_below_its_sibling_as_their_group_would_hold_itself():
    group = Segment("group", "research")
    first = (group, Segment("branch", "a"))
    second = (group, Segment("branch", "b"))
    view = RunView()
    view.apply(ev.ChildMoved(branch=first, parent=second))
    assert view.children.find(first).owner is view.parent
    assert view.children.find(first).node.above.above is view.children.tree
