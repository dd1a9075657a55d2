import pytest

from agent_cockpit import Parallel, Sequence
from agent_cockpit.core import events as ev
from tests.core.sources.replaying import replay
from tests.support import (
    DRIFT_EXAMPLE,
    agent,
    call,
    calling,
    fold,
    result,
    run,
    says,
    scripted,
    subgraph,
    task,
    tool_child,
)


def found(report):
    return [(each["rule"], *each["agents"]) for each in report["findings"]]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            DRIFT_EXAMPLE,
            [
                ("branch-drift", "summarizer", "researcher_b"),
                ("unseen-result", "summarizer", "researcher_a"),
            ],
        ),
        # Only its stamp is wrong, so the merger did see both workers.
        ("adk/transfer-pipeline-buggy", [("branch-drift", "merger", "worker_b")]),
        ("adk/nested-parallel", [("unseen-result", "reducer", "worker", "worker_2")]),
        ("adk/seed-workflow", []),
        ("adk/own-branch", []),
        ("adk/dispatcher-restamp", []),
        ("task-identical-swapped", []),
        (
            "old-toolnode-no-echo",
            [("guessed-attribution", "researcher"), ("guessed-attribution", "booker")],
        ),
    ],
)
async def test_recordings_have_the_findings_of_their_bugs_and_no_other(name, expected):
    assert found(await replay(name)) == expected


async def test_an_empty_answer_is_flagged_from_a_delegate_and_from_an_arm():
    lead = agent("lead", delegates=[agent("helper")])
    model = scripted(lead=[calling(task("helper")), "done"], helper=" ", arm="")
    report = await run(Sequence("s", [Parallel("p", [lead, agent("arm")]), agent("end")]), model)
    assert sorted(found(report)) == [("empty-result", "arm"), ("empty-result", "helper")]


def test_a_child_whose_result_the_source_does_not_show_is_not_called_empty():
    assert not found(fold(ev.Progress(branch=subgraph("a")), ev.RunEnded(outcome="success")))


def test_a_lost_child_is_flagged_until_a_resumed_run_finishes_it():
    cut = [says("half", subgraph("a")), ev.RunEnded(outcome="aborted")]
    assert found(fold(*cut)) == [("lost-child", "a")]
    resumed = [ev.RunStarted(resumed=True), says("all", subgraph("a"))]
    assert not found(fold(*cut, *resumed, ev.RunEnded(outcome="success")))


def test_a_guess_among_one_call_can_do_no_harm():
    report = fold(
        says("", calls=[call("f", "c")], id="m"), says("hi", tool_child("1")), result("c")
    )
    assert (report["children"][0]["attribution"], found(report)) == ("guess", [])
