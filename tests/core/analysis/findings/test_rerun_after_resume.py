import pytest

from agent_cockpit.core import events as ev
from tests.core.analysis.findings.scenes import evidence
from tests.support import subgraph, tool_child

BILLER = subgraph("biller")


def charge(receipt):
    return ev.ToolRan(node="pay", name="charge", args={"euros": 80}, result=receipt)


def test_a_node_that_runs_a_tool_and_then_pauses_runs_it_again(scene):
    scene.starts("pay", 1)
    scene.add(charge("receipt 1"))
    scene.pauses_and_resumes()
    scene.add(charge("receipt 2"))
    finding = scene.only("rerun-after-resume")
    assert evidence(finding)[1:] == ["Before the pause: receipt 1", "After it: receipt 2"]


def test_a_later_visit_may_run_the_same_tool(scene):
    first = scene.starts("pay", 1)
    scene.add(charge("receipt 1"), charge("receipt 2"), ev.VisitEnded(visit_id=first))
    scene.pauses_and_resumes()
    scene.starts("pay", 3)
    scene.add(charge("receipt 3"))
    assert scene.rules() == []


@pytest.mark.parametrize(("was_asked", "rules"), [(False, ["rerun-after-resume"]), (True, [])])
def test_a_second_result_is_a_rerun_unless_the_first_stood_in_for_it(scene, was_asked, rules):
    call = scene.calls("cashier", "charge", result=None)
    if was_asked:
        scene.add(ev.Asked(question_id="q", question="May I?", call_id=call.id))
    scene.answer(call, "first")
    scene.pauses_and_resumes()
    scene.answer(call, "second")
    assert scene.rules() == rules


def bills(scene, branch):
    scene.calls("biller", "send_invoice", branch=branch, to="Acme")
    scene.calls("biller", "file_copy", branch=branch)
    scene.says("biller", "Sent.", branch)


def test_a_finished_child_that_starts_over_is_one_finding(scene):
    bills(scene, BILLER)
    scene.pauses_and_resumes()
    bills(scene, BILLER)
    assert scene.only("rerun-after-resume").agents == ("biller",)


def test_a_child_that_is_started_anew_after_the_pause_is_no_rerun(scene):
    bills(scene, BILLER)
    scene.pauses_and_resumes()
    bills(scene, subgraph("biller", "2"))
    assert scene.rules() == []


def test_an_agent_may_look_again_after_an_approval(scene):
    scene.calls("teller", "balance", "90", BILLER)
    transfer = scene.calls("teller", "pay", None, BILLER)
    scene.pauses_and_resumes()
    scene.answer(transfer, branch=BILLER)
    scene.calls("teller", "balance", "10", BILLER)
    assert scene.rules() == []


def test_a_child_that_asked_the_user_may_take_another_turn(scene):
    bills(scene, BILLER)
    scene.add(ev.Asked(branch=BILLER, question_id="q", question="More?"))
    scene.pauses_and_resumes()
    bills(scene, BILLER)
    assert scene.rules() == []


def test_the_tool_that_runs_such_a_child_is_no_second_finding(scene):
    call = scene.calls("lead", "ask_biller", result=None)
    scene.starts("tools", 2)
    scene.add(ev.ChildStarted(branch=tool_child("1"), name="biller", call_id=call.id))
    for is_first in (True, False):
        bills(scene, tool_child("1"))
        scene.add(ev.ToolRan(name="ask_biller", args={}, result="Sent."))
        if is_first:
            scene.pauses_and_resumes()
    assert scene.only("rerun-after-resume").agents == ("biller",)
