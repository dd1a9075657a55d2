import json

import pytest

from agent_cockpit.core import events as ev
from agent_cockpit.core.messages import Message
from tests.core.analysis.findings.scenes import arm, evidence

BULL = "Sales have doubled in two years."
BEAR = "Most of its debt\nfalls due in März."


def analysts(scene, bear=BEAR, bear_key="downside"):
    scene.state()
    for node, key, text in [("bull", "upside", BULL), ("bear", bear_key, bear)]:
        visit = scene.starts(node, 1)
        scene.says(node, text, id=scene.sends(node))
        scene.add(ev.VisitEnded(visit_id=visit, wrote={key: text}))


def asks(scene, node, superstep, prompt):
    visit = scene.starts(node, superstep)
    scene.says(node, "Buy.", id=scene.sends(node, [Message("", "user", text=prompt)]))
    scene.add(ev.VisitEnded(visit_id=visit))


def test_the_node_after_a_graph_step_lacks_one_answer(scene):
    analysts(scene)
    asks(scene, "memo", 4, f"For: {BULL} Against: {BULL}")
    assert scene.rules() == []
    scene.ends()
    finding = scene.only("unseen-result")
    assert finding.agents == ("memo", "bear")
    assert evidence(finding)[0].startswith("Unseen, from bear, in downside: Most of its debt")


@pytest.mark.parametrize("quote", [" ".join, json.dumps, repr])
def test_answers_may_be_quoted_in_any_way(scene, quote):
    analysts(scene)
    asks(scene, "memo", 2, quote([BULL, BEAR]))
    scene.ends()
    assert scene.rules() == []


@pytest.mark.parametrize(
    "later",
    [
        lambda scene: asks(scene, "risks", 3, BEAR),
        lambda scene: scene.node("format", 3, report=f"Risks: {BEAR}"),
        lambda scene: scene.says("format", f"Risks: {BEAR}"),
    ],
)
def test_a_later_node_may_take_the_answer_from_the_state(scene, later):
    analysts(scene)
    asks(scene, "memo", 2, BULL)
    later(scene)
    scene.ends()
    assert scene.rules() == []


@pytest.mark.parametrize("bear", ["sell", "Notes on the Acme share", '{"risk": "It is in debt."}'])
def test_a_label_a_title_or_data_is_not_for_the_next_model(scene, bear):
    analysts(scene, bear)
    asks(scene, "memo", 2, BULL)
    scene.ends()
    assert scene.rules() == []


def test_code_between_may_choose_among_the_answers(scene):
    analysts(scene)
    scene.node("choose", 2, best=BULL)
    asks(scene, "memo", 3, BULL)
    scene.ends()
    assert scene.rules() == []


def test_an_answer_that_was_overwritten_is_one_finding(scene):
    analysts(scene, bear_key="upside")
    scene.state(upside=BEAR)
    asks(scene, "memo", 2, BEAR)
    scene.ends()
    assert scene.rules() == ["lost-update"]


def worked_out_request_after_an_arm(scene, **written):
    scene.says("bear", BEAR, arm("bear"))
    scene.writes("bear", arm("bear"), **written)
    scene.child_ends(arm("bear"))
    scene.add(ev.ModelCalled(author="memo", message_id="m", kept=0, added=(), basis="rules"))


def exact(instruction):
    return ev.ModelCalled(author="memo", message_id="m", kept=0, added=(), instruction=instruction)


def test_an_answer_in_the_state_is_missed_only_if_the_exact_request_lacks_it(scene):
    worked_out_request_after_an_arm(scene, downside=BEAR)
    assert scene.rules() == []
    scene.add(exact("Write the memo."))
    assert scene.rules() == ["unseen-result"]


def test_the_exact_instruction_clears_what_was_worked_out(scene):
    worked_out_request_after_an_arm(scene)
    assert scene.rules() == ["unseen-result"]
    scene.add(exact(f"Weigh this: {BEAR}"))
    assert scene.rules() == []
