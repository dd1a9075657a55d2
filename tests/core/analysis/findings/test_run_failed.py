import pytest

from agent_cockpit.core import events as ev
from tests.core.analysis.findings.scenes import evidence


def test_it_names_the_agent_its_unfinished_call_and_the_error(scene):
    scene.calls("customs", "tariff", result=None, goods="bicycle")
    scene.ends("error", "KeyError: 'bicycle'")
    finding = scene.only("run-failed")
    assert finding.agents == ("customs",)
    assert "KeyError" in finding.message
    assert evidence(finding) == ['Unfinished call: tariff({"goods": "bicycle"})']
    assert finding.entry.calls


def test_it_names_the_node_that_raised_the_runs_error_and_not_one_that_was_retried(scene):
    for node, error in [("save", "OSError: full"), ("fetch", "Timeout")]:
        scene.add(ev.VisitEnded(visit_id=scene.starts(node, 1), ending="failed", error=error))
    scene.ends("error", "OSError: full")
    assert scene.only("run-failed").agents == ("save",)


def test_a_notice_of_a_limit_in_place_of_the_answer_is_a_failure(scene):
    scene.says("agent", "Sorry, need more steps to process this request.")
    scene.ends()
    assert scene.rules() == ["run-failed"]


@pytest.mark.parametrize(("outcome", "error"), [("interrupted", None), ("aborted", ev.CANCELLED)])
def test_a_run_that_was_paused_or_stopped_has_not_failed(scene, outcome, error):
    scene.ends(outcome, error)
    assert scene.rules() == []


def test_only_the_last_run_counts(scene):
    scene.ends("error", "boom")
    scene.add(ev.RunStarted(resumed=True))
    scene.ends()
    assert scene.rules() == []
