import pytest

from agent_cockpit.core import events as ev
from tests.core.analysis.findings.scenes import arm
from tests.support import subgraph


def round_trip(scene, there="", back="", branch=()):
    scene.hands_over("fares", "seating", there, branch)
    scene.hands_over("seating", "fares", back, branch)


@pytest.mark.parametrize(
    ("rounds", "rules"), [(2, []), (3, ["handoff-loop"]), (9, ["handoff-loop"])]
)
def test_three_rounds_or_more_are_one_finding(scene, rounds, rules):
    for _ in range(rounds):
        round_trip(scene, "Not mine.", "Nor mine.")
    assert scene.rules() == rules


def test_the_same_loop_in_a_later_run_is_the_same_finding(scene):
    for _ in range(2):
        for _ in range(3):
            round_trip(scene)
        scene.next_run()
    assert scene.rules() == ["handoff-loop"]


def test_a_longer_cycle_of_subgraphs_is_named_in_order(scene):
    for giver, target in ["ab", "bc", "ca"] * 3:
        scene.hands_over(giver, target, branch=subgraph(giver, scene.new_id()))
    assert "a → b → c → a" in scene.only("handoff-loop").message


def test_a_referral_in_new_words_or_with_a_new_code_is_no_progress(scene):
    for words in ["That is for seating.", "Seating can help.", "Please ask seating."]:
        round_trip(scene, words, f"Not mine, ref-{scene.new_id()}.")
    assert scene.rules() == ["handoff-loop"]


@pytest.mark.parametrize(
    "texts",
    [
        ["We sell bread.", "Fresh bread daily.", "Warm bread at dawn."],
        ["I offer 100.", "I offer 110.", "I offer 120."],
        ["For seating: row A.", "For seating: row B.", "For seating: row C."],
    ],
)
def test_something_new_in_each_round_is_progress(scene, texts):
    for text in texts:
        round_trip(scene, text, "Again.")
    assert scene.rules() == []


@pytest.mark.parametrize(
    "work",
    [
        lambda scene: scene.calls("seating", "restock"),
        lambda scene: scene.writes("seating", draft=scene.new_id()),
        lambda scene: scene.add(ev.ArtifactSaved(name="plan.png")),
        lambda scene: scene.says("helper", scene.new_id(), arm("helper")),
        lambda scene: scene.add(ev.ToolRan(name="restock", args={}, result="ok")),
        lambda scene: scene.says("seating", "It is done."),
        lambda scene: scene.next_run(),
    ],
)
def test_work_or_a_new_run_between_the_hand_overs_is_no_loop(scene, work):
    for _ in range(4):
        scene.hands_over("fares", "seating")
        work(scene)
        scene.hands_over("seating", "fares")
    assert scene.rules() == []


def test_a_task_in_the_hand_overs_arguments_is_progress(scene):
    for task in ("Find flights.", "Find hotels.", "Find cars."):
        scene.hands_over("lead", "worker", task=task)
        scene.hands_over("worker", "lead")
    assert scene.rules() == []


def test_noting_whose_turn_it_is_is_no_work(scene):
    for giver, target in ["ab", "ba"] * 3:
        scene.hands_over(giver, target)
        scene.writes(giver, active=target)
    assert scene.rules() == ["handoff-loop"]


def test_a_supervisor_may_get_the_turn_back_from_each_worker(scene):
    for worker in ("hall", "food", "band", "cake"):
        scene.hands_over("host", worker)
        scene.hands_over(worker, "host")
    assert scene.rules() == []


def test_three_arms_may_each_go_round_once(scene):
    for item in "abc":
        round_trip(scene, branch=arm("desk", item))
    assert scene.rules() == []


def test_agents_of_plain_code_may_loop_without_any_call(scene):
    for giver, target in ["ab", "ba"] * 3:
        scene.add(ev.Directed(author=giver, action="transfer", target=target))
    assert scene.rules() == ["handoff-loop"]
