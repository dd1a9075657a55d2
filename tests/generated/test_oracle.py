"""The oracle passes a true report, and fails one that has been doctored."""

import copy
import itertools

import pytest

from tests.generated.apps.compose import compose
from tests.generated.apps.core_kit import CoreKit
from tests.generated.apps.draft import Plan
from tests.generated.oracle import disagreements
from tests.generated.trials import run_trials
from tests.generated.verdicts import false_alarms, is_bug_found


@pytest.fixture(scope="module")
def true_trial(tmp_path_factory):
    """A team with arms, tool calls, several visits and one bug."""
    folder = tmp_path_factory.mktemp("oracle")
    for seed in itertools.count():
        compose(CoreKit, "core", seed, folder)
        if Plan.load(folder).parts == ["same_call_again", "parallel"]:
            break
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COCKPIT_HOME", str(folder / "home"))
        patch.delenv("OPENAI_API_KEY", raising=False)
        (trial,) = run_trials("core", [seed], folder)
    return trial


@pytest.fixture
def trial(true_trial):
    return copy.deepcopy(true_trial)


def kinds(trial):
    return {each.kind for each in disagreements(trial)}


def answers(messages):
    return [each for each in messages if each["role"] == "assistant" and each["text"]]


def arm(report):
    return next(child for child in report["children"] if answers(child["messages"]))


def lose_a_reply(report):
    report["transcript"].remove(answers(report["transcript"])[-1])


def repeat_a_reply(report):
    report["transcript"].append(answers(report["transcript"])[-1])


def leak_a_childs_reply(report):
    report["transcript"].append(answers(arm(report)["messages"])[-1])


def shorten_a_reply(report):
    reply = answers(report["transcript"])[-1]
    reply["text"] = reply["text"][:-1]


def remove_a_standing_reply(report):
    answers(report["transcript"])[-1]["removed"] = "rewound"


def lose_a_tool_call(report):
    next(each for each in report["transcript"] if each["tool_calls"])["tool_calls"].clear()


def reverse_the_conversation(report):
    report["transcript"].reverse()


def put_words_in_the_users_mouth(report):
    report["transcript"].append(report["transcript"][0] | {"text": "Be brief."})


def give_a_child_a_notice_for_its_result(report):
    arm(report)["result"] = "Transferred back."


def name_a_child_for_its_parent(report):
    arm(report)["name"] = answers(report["transcript"])[-1]["author"]


def leave_a_child_running(report):
    arm(report)["status"] = "running"


def fail_the_run(report):
    report["outcome"] = "error"


def lose_a_request(report):
    report["requests"].pop()


def lose_an_instruction(report):
    report["requests"][0]["instruction"] = ""


def lose_a_sent_message(report):
    report["requests"][0]["saw"].pop()


def add_a_tool(report):
    report["requests"][0]["tools"].append("shell")


def lose_a_token(report):
    report["usage"]["input_tokens"] -= 1


def overstate_a_lower_bound(report):
    report["usage"]["complete"] = False
    report["usage"]["input_tokens"] += 1


def reverse_the_visits(report):
    report["visits"].reverse()


def invent_a_write(report):
    report["visits"][-1]["wrote"].append("secret")


@pytest.mark.parametrize(
    ("doctor", "kind"),
    [
        (lose_a_reply, "replies"),
        (repeat_a_reply, "replies"),
        (leak_a_childs_reply, "replies"),
        (shorten_a_reply, "replies"),
        (remove_a_standing_reply, "replies"),
        (lose_a_tool_call, "tool calls"),
        (reverse_the_conversation, "order"),
        (put_words_in_the_users_mouth, "prompts"),
        (give_a_child_a_notice_for_its_result, "children"),
        (name_a_child_for_its_parent, "children"),
        (leave_a_child_running, "outcome"),
        (fail_the_run, "outcome"),
        (lose_a_request, "requests"),
        (lose_an_instruction, "requests"),
        (lose_a_sent_message, "requests"),
        (add_a_tool, "requests"),
        (lose_a_token, "usage"),
        (overstate_a_lower_bound, "usage"),
        (reverse_the_visits, "visits"),
        (invent_a_write, "visits"),
    ],
)
def test_a_doctored_report_disagrees(trial, doctor, kind):
    assert kinds(trial) == set()
    doctor(trial.report)
    assert kind in kinds(trial)


def test_a_report_may_say_what_it_does_not_know(trial):
    lose_an_instruction(trial.report)
    trial.report["requests"][0]["exact"] = False
    lose_a_token(trial.report)
    trial.report["usage"]["complete"] = False
    assert kinds(trial) == set()


def test_a_finding_of_another_rule_is_a_false_alarm_and_leaves_the_bug_missed(trial):
    assert is_bug_found(trial)
    assert false_alarms(trial) == []
    for finding in trial.report["findings"]:
        finding["rule"] = "lost-update"
    assert not is_bug_found(trial)
    assert false_alarms(trial) == trial.report["findings"]
