from agent_cockpit.core import events as ev
from tests.support import fold, says, subgraph

SCOUT = subgraph("scout")
SUCCESS = ev.RunEnded(outcome="success")


def test_a_healthy_run_has_no_warnings():
    assert fold(says("done"), SUCCESS)["warnings"] == []


def test_the_report_has_the_warnings_of_every_stream_and_run_in_order():
    report = fold(
        ev.Warned(branch=SCOUT, warning="first"),
        ev.Warned(warning="second"),
        SUCCESS,
        ev.RunStarted(),
        ev.Warned(branch=(*SCOUT, *subgraph("deep")), warning="third"),
        SUCCESS,
    )
    assert report["warnings"] == ["scout: first", "second", "scout › deep: third"]


def test_an_earlier_run_that_was_cut_off_is_a_warning_after_a_later_success():
    report = fold(says("half"), ev.RunStarted(), says("done"), SUCCESS)
    assert (report["outcome"], report["warnings"]) == ("success", [ev.CUT_OFF])


def test_neither_an_open_question_nor_an_error_is_a_warning():
    asked = ev.Asked(question_id="q", question="Publish?", kind="approval")
    report = fold(asked, ev.RunEnded(outcome="error", error="It broke."))
    assert (len(report["pending"]), report["warnings"]) == (1, [])


def test_a_deleted_agent_takes_its_warnings_with_it():
    report = fold(ev.Warned(branch=SCOUT, warning="gone"), ev.AgentDeleted(target=SCOUT))
    assert report["warnings"] == []
