import pytest

from agent_cockpit.core import events as ev
from agent_cockpit.core.messages import ToolCall
from tests.core.analysis.findings.scenes import evidence
from tests.support import subgraph


def test_the_dropped_call_of_a_batch_is_found_as_soon_as_the_agent_goes_on(scene):
    weather = scene.request_of("weather")
    scene.says("guide", tool_calls=(weather, scene.request_of("tide", port="Dover")))
    scene.answer(weather)
    assert scene.rules() == []
    scene.says("guide", "A fine day.")
    assert evidence(scene.only("unanswered-call")) == ['Call: tide({"port": "Dover"})']


def test_a_broken_call_also_explains_its_agents_empty_result(scene):
    broken = ToolCall("c", "save", malformed='{"text": ')
    scene.says("scribe", branch=subgraph("scribe"), tool_calls=(broken,))
    scene.child_ends(subgraph("scribe"), result="")
    scene.ends()
    assert "not valid JSON" in scene.only("unanswered-call").message


@pytest.mark.parametrize(
    "excuse",
    [
        lambda id: ev.CallLeftToClient(call_id=id),
        lambda id: ev.Asked(question_id="q", question="May I?", call_id=id),
        lambda id: ev.Directed(action="transfer", target="other", call_id=id),
        lambda id: ev.MessagesRemoved(message_ids=("reply",), why="dead attempt"),
        lambda id: ev.RunEnded(outcome="interrupted"),
        lambda id: ev.RunEnded(outcome="aborted", error=ev.CANCELLED),
    ],
)
def test_a_call_that_is_owed_no_result_is_not_unanswered(scene, excuse):
    call = scene.request_of("publish")
    scene.says("editor", id="reply", tool_calls=(call,))
    scene.add(excuse(call.id))
    if isinstance(scene.events[-1], ev.RunEnded):
        scene.add(ev.RunStarted())
    scene.says("editor", "Something else.")
    scene.ends()
    assert scene.rules() == []


def test_the_result_may_be_in_the_owners_state(scene):
    call = scene.request_of("to_billing")
    reply = scene.says("desk", branch=subgraph("desk"), tool_calls=(call,))
    scene.state(reply)
    scene.answer(call)
    scene.ends()
    assert scene.rules() == []


@pytest.mark.parametrize(("is_kept", "rules"), [(False, []), (True, ["unanswered-call"])])
def test_a_call_that_a_node_keeps_out_of_the_state_is_structured_output(scene, is_kept, rules):
    reply = scene.says("router", node="router", tool_calls=(scene.request_of("route"),))
    scene.state(*[reply] if is_kept else [])
    scene.ends()
    assert scene.rules() == rules


def test_a_last_call_of_the_answers_class_is_the_answer(scene):
    scene.calls("agent", "WeatherResponse", result=None, wind=4)
    scene.ends()
    assert scene.rules() == []


def test_a_model_inside_the_tool_is_not_the_agent_going_on(scene):
    reply = scene.says("chef", node="model", tool_calls=(scene.request_of("count"),))
    scene.state(reply)
    scene.says("chef", "320 calories", node="tools")
    assert scene.rules() == []
