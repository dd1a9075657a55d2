import pytest

from agent_cockpit.core import events as ev
from tests.core.analysis.findings.scenes import evidence
from tests.support import agent, call, calling, run, scripted, subgraph


def test_a_long_streak_is_one_finding_with_its_count_call_and_result(scene):
    for _ in range(12):
        scene.calls("clerk", "track", "No such order.", number=5)
    finding = scene.only("repeated-call")
    assert "12 times" in finding.message
    assert evidence(finding) == ['Call: track({"number": 5})', "Result: No such order."]


@pytest.mark.parametrize(
    "results", [["a", "a"], ["queued", "running", "done"], ["busy", "busy", "busy", "done"]]
)
def test_two_calls_or_polling_that_brings_a_change_are_no_loop(scene, results):
    for result in results:
        scene.calls("watcher", "status", result)
    assert scene.rules() == []


def test_other_arguments_make_another_call(scene):
    for page in range(3):
        scene.calls("clerk", "add_row", page=page)
    assert scene.rules() == []


@pytest.mark.parametrize(
    "between",
    [
        lambda scene: scene.calls("coder", "edit", line=scene.new_id()),
        lambda scene: scene.says("worker", "I have done my part."),
        lambda scene: scene.user(),
        lambda scene: scene.next_run(),
    ],
)
def test_calls_with_something_between_them_are_not_running(scene, between):
    for _ in range(3):
        scene.calls("coder", "run_tests", "1 failed")
        between(scene)
    assert scene.rules() == []


def test_a_summary_between_the_calls_hides_nothing(scene):
    for _ in range(3):
        scene.calls("clerk", "track")
        scene.says("condenser", "So far, nothing.", role="user", is_summary=True)
    assert scene.rules() == ["repeated-call"]


def test_three_agents_may_each_make_the_same_call(scene):
    for name in "abc":
        scene.calls("scout", "today", branch=subgraph("scout", name))
    assert scene.rules() == []


def test_the_copy_in_its_owners_state_is_no_second_finding(scene):
    for _ in range(3):
        scene.calls("clerk", "track", branch=subgraph("clerk"))
    scene.state(*[event.message for event in scene.events if isinstance(event, ev.MessageDone)])
    assert scene.only("repeated-call").stream.name == "clerk"


def test_a_failure_that_is_repeated_is_one_finding_unless_that_rule_is_ignored(scene):
    for _ in range(3):
        scene.calls("clerk", "track", "Error: down", failed=True)
    scene.ends()
    assert scene.rules() == ["repeated-call"]
    assert scene.rules(ignored=["repeated-call"]) == ["ignored-failure"]


async def test_it_is_found_in_a_team():
    def track() -> str:
        """Look up the order."""
        return "No such order."

    replies = [calling(call("track")) for _ in range(3)]
    report = await run(agent("clerk", tools=[track]), scripted(clerk=[*replies, "Sorry."]))
    assert [finding["rule"] for finding in report["findings"]] == ["repeated-call"]
