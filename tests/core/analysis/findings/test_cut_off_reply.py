import pytest

from agent_cockpit.core import events as ev
from agent_cockpit.core.messages import ToolCall
from tests.core.analysis.findings.scenes import arm, evidence
from tests.support import tool_child

CUT = "The draw is held on"


def test_the_next_stage_takes_it_as_whole(scene):
    scene.says("drafter", CUT, cutoff="limit")
    assert scene.rules() == []
    scene.says("translator", "Le tirage a lieu le")
    finding = scene.only("cut-off-reply")
    assert finding.agents == ("drafter",)
    assert evidence(finding) == [f"It ends: {CUT}"]


def test_the_user_gets_it_as_the_runs_answer(scene):
    scene.says("drafter", CUT, cutoff="filter")
    scene.ends()
    assert "content filter" in scene.only("cut-off-reply").message


@pytest.mark.parametrize(
    ("result", "rules"), [(CUT, ["cut-off-reply"]), (f"{CUT} [truncated]", [])]
)
def test_a_tool_hands_it_back_as_whole_unless_it_says_otherwise(scene, result, rules):
    call = scene.calls("lead", "read", result=None)
    scene.add(ev.ChildStarted(branch=tool_child("1"), name="reader", call_id=call.id))
    scene.says("reader", CUT, tool_child("1"), cutoff="limit")
    scene.answer(call, result)
    assert scene.rules() == rules


def test_its_agent_may_go_on_or_try_again(scene):
    scene.says("drafter", CUT, cutoff="limit")
    scene.says("drafter", "Friday.")
    scene.ends()
    assert scene.rules() == []


def test_code_may_ask_another_node_for_the_rest(scene):
    scene.says("drafter", CUT, cutoff="limit")
    scene.says("check", "You were cut off. Continue.", role="user")
    scene.says("finisher", "Friday.")
    scene.ends()
    assert scene.rules() == []


def test_a_classifier_may_be_held_to_one_word(scene):
    scene.says("classifier", "billing", cutoff="limit")
    scene.ends()
    assert scene.rules() == []


@pytest.mark.parametrize("calls", [(), (ToolCall("c", "save", malformed="{"),)])
def test_it_explains_an_empty_result_and_a_broken_call(scene, calls):
    scene.says("lawyer", "", arm("lawyer"), cutoff="limit", tool_calls=calls)
    scene.child_ends(arm("lawyer"), result="")
    scene.ends()
    assert scene.rules() == ["cut-off-reply"]
