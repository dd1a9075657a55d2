import pytest

from agent_cockpit import Agent, Parallel
from agent_cockpit.core import events as ev
from agent_cockpit.core.messages import Message
from tests.core.analysis.findings.scenes import arm, evidence
from tests.support import agent, failing, run, scripted, subgraph, tool_child

# ignored-failure


def test_a_failed_tool_is_a_warning_once_the_run_has_succeeded(scene):
    scene.calls("clerk", "charge", "Error: declined", failed=True)
    scene.calls("clerk", "send_receipt")
    assert scene.rules() == []
    scene.ends()
    finding = scene.only("ignored-failure")
    assert finding.severity == "warning"
    assert evidence(finding)[1] == "Error: Error: declined"


@pytest.mark.parametrize(("tool", "query"), [("search", "tide"), ("backup_search", "tides")])
def test_a_second_try_or_a_fallback_is_not_ignoring_it(scene, tool, query):
    scene.calls("clerk", "search", failed=True, query="tides")
    scene.calls("clerk", tool, query=query)
    scene.ends()
    assert scene.rules() == []


def test_a_call_that_the_user_refused_has_not_failed(scene):
    call = scene.calls("clerk", "charge", result=None)
    scene.add(ev.Asked(question_id="q", question="May I?", call_id=call.id))
    scene.answer(call, "Denied.", failed=True)
    scene.ends()
    assert scene.rules() == []


@pytest.mark.parametrize(
    ("answers", "rules"),
    [
        (["approved"], ["ignored-failure"]),
        (["approved with other arguments"], ["ignored-failure"]),
        (["allowed for the rest of the run"], ["ignored-failure"]),
        (["denied: approved by nobody"], []),
        (["approved", "denied"], []),
    ],
)
def test_a_call_that_the_user_approved_can_still_fail(scene, answers, rules):
    call = scene.calls("clerk", "charge", result=None)
    for answer in answers:
        scene.add(ev.Asked(question_id=answer, question="May I?", call_id=call.id))
        scene.add(ev.Answered(question_id=answer, answer=answer))
    scene.answer(call, "Error: charge did not finish.", failed=True)
    scene.ends()
    assert scene.rules() == rules


def test_a_failed_delegate_its_tool_and_its_call_are_one_finding(scene):
    call = scene.calls("lead", "task", result=None)
    scene.add(ev.ChildStarted(branch=tool_child("1"), name="scout", call_id=call.id))
    scene.calls("scout", "fetch", branch=tool_child("1"), failed=True)
    scene.child_ends(tool_child("1"), "failed", "boom")
    scene.answer(call, "boom", failed=True)
    scene.ends()
    assert scene.only("ignored-failure").agents == ("lead", "scout")


@pytest.mark.parametrize(
    ("failed", "other", "rules"),
    [
        (subgraph("rates", "1"), subgraph("rates", "2"), []),
        (arm("scout", "1"), arm("scout", "2"), ["ignored-failure"]),
    ],
)
def test_a_later_child_of_its_name_is_a_second_try_but_a_twin_is_not(scene, failed, other, rules):
    scene.child_ends(failed, "failed", "boom")
    scene.child_ends(other)
    scene.ends()
    assert scene.rules() == rules


async def test_a_failed_arm_of_a_team_is_found():
    model = scripted(north=failing("boom"), south="warm")
    report = await run(Parallel("survey", [agent("north"), agent("south")]), model)
    assert [(each["rule"], each["agents"]) for each in report["findings"]] == [
        ("ignored-failure", ["north"])
    ]


# history-lost


def first_turn(scene):
    question = scene.user("I am Ada.")
    reply = scene.says("helper", "Hello, Ada.", id=scene.sends("helper", [question]))
    scene.next_run()
    return question, reply


def test_a_request_that_drops_the_last_turn_is_one_warning(scene):
    first_turn(scene)
    scene.sends("helper", [scene.user("Who am I?")])
    scene.sends("helper", [scene.user("Well?")])
    assert evidence(scene.only("history-lost")) == ["Lost, from user: I am Ada."]


def test_a_request_that_only_grows_has_lost_nothing(scene):
    scene.sends("helper", [*first_turn(scene), scene.user("Who am I?")])
    assert scene.rules() == []


def test_a_summary_may_take_its_place_as_a_message_or_in_the_instruction(scene):
    first_turn(scene)
    scene.sends("helper", [Message("", "user", text="The user is Ada."), scene.user("Who am I?")])
    scene.sends("helper", [scene.user("Well?")], instruction="Help. The user is Ada.")
    assert scene.rules() == []


@pytest.mark.parametrize("why", ["summarized", "rewound"])
def test_what_is_later_said_to_be_summarized_or_rewound_is_not_lost(scene, why):
    question, _ = first_turn(scene)
    scene.sends("helper", [scene.user("Who am I?")])
    scene.add(ev.MessagesRemoved(message_ids=(question.id,), why=why))
    assert scene.rules() == []


def test_a_node_that_is_sent_only_its_input_has_no_history_to_lose(scene):
    scene.add(ev.ModelCalled(author="helper", kept=0, added=(), basis="input"))
    first_turn(scene)
    scene.sends("helper", [scene.user("Who am I?")])
    assert scene.rules() == []


def test_a_critic_may_be_given_only_the_latest_draft(scene):
    for draft in ("One.", "Two."):
        scene.sends("critic", [scene.says("writer", draft)])
    assert scene.rules() == []


# unfilled-placeholder


def test_a_placeholder_is_one_warning_however_often_it_is_sent(scene):
    for day in ("Monday", "Tuesday"):
        scene.sends("greeter", instruction=f"Greet {{user_name}} on {day}.")
    assert "{user_name}" in scene.only("unfilled-placeholder").message


@pytest.mark.parametrize(
    "instruction",
    [
        'Answer as {"dish": "toast", "energy": {"kcal": 90}}.',
        'Answer as {"greeting": "Hello {name}"}.',
        "Write code:\n```\nprint({name})\n```",
        "Use `{name}` there.",
        'Mend this: x = f"Hello {name}"',
        "import {useState} from 'react'",
        "Call /users/{id} or echo ${HOME}.",
        r"Simplify \frac{ab}{cd}, for the set {x}.",
        "Keep {{name}} as it is.",
        "Leave placeholders such as {name} alone.",
    ],
)
def test_braces_of_json_or_code_are_no_placeholder(scene, instruction):
    scene.sends("coder", instruction=instruction)
    assert scene.rules() == []


async def test_a_misspelt_key_in_a_team_is_found():
    report = await run(Agent("writer", instruction="Follow {paln}."), scripted(writer="Done."))
    assert [finding["rule"] for finding in report["findings"]] == ["unfilled-placeholder"]


# call-as-text


def replies(scene, text, tools=("tide",)):
    scene.says("guide", text, id=scene.sends("guide", tools=tools))


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>\n{"name": "tide", "arguments": {"port": "Dover"}}\n</tool_call>',
        'I will look.\n```json\n{"name": "tide", "parameters": {}}\n```',
        '<function=tide>{"port": "Dover"}</function>',
        '```tool_code\nprint(default_api.tide(port="Dover"))\n```',
        'tide(port="Dover")',
        "Action: tide\nAction Input: Dover",
    ],
)
def test_a_call_written_as_text_is_a_warning(scene, text):
    replies(scene, text)
    assert "tide" in scene.only("call-as-text").message


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "Ada", "arguments": ["It is cheap."]}',
        'print("Dover")',
        'For example:\ntide(port="Dover")',
        "I used tide(port) to find that.",
    ],
)
def test_data_code_or_talk_of_a_tool_is_no_call(scene, text):
    replies(scene, text)
    assert scene.rules() == []


def test_a_call_that_code_reads_and_answers_has_run(scene):
    replies(scene, '<tool_call>{"name": "tide", "arguments": {}}</tool_call>', tools=())
    scene.says("runner", "Observation: 5.9 m", role="user")
    assert scene.rules() == []


def test_without_a_list_of_tools_a_reply_that_ends_in_a_call_is_enough(scene):
    scene.says("guide", 'I will look.\n```json\n{"name": "tide", "arguments": {}}\n```')
    scene.calls("pilot", "tide")
    assert scene.only("call-as-text").agents == ("guide",)


def test_a_call_whose_tool_code_then_runs_has_run(scene):
    scene.says("planner", '{"name": "tide", "arguments": {}}')
    scene.add(ev.ToolRan(name="tide", args={}, result="5.9 m"))
    assert scene.rules() == []
