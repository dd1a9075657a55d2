import gzip
import json
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_cockpit.core.sources.decoding.decoder import Packet
from agent_cockpit.core.sources.otel.decoder import OtelDecoder
from tests.spans import ASKS, DELEGATION, agent, chat, export, folded, span
from tests.support import child, texts

TRACES = Path(__file__).parent / "traces"
CHILDREN = {
    "adk-fan-out": ["critic", "reader"],
    "adk-legacy-logs": ["critic", "reader"],
    "doubled-pair": ["critic", "reader"],
    "langgraph-twins": ["researcher", "researcher"],
    "openai-handoff": ["auditor"],
    "openai-no-content": ["critic", "reader"],
    "openllmetry-twins": ["researcher", "researcher"],
    "pydantic-truncated": ["reader"],
    "smolagents-pair": ["critic", "reader"],
    "strands-fails": ["flaky", "steady"],
    "strands-twins": ["researcher", "researcher"],
    "vercel6-twins": ["researcher", "researcher"],
    "vercel7-deep": ["clerk", "digger", "lead"],
}


@cache
def recorded(name):
    lines = gzip.decompress((TRACES / f"{name}.jsonl.gz").read_bytes()).splitlines()
    return [json.loads(line) for line in lines]


def events_from(*batches):
    decoder = OtelDecoder()
    events = []
    for batch in batches:
        for each in batch:
            decoder.decode(Packet("", each))
        events += decoder.held_back(may_retell=True)
    return [*events, *decoder.finish()]


def reported(*batches):
    return folded(events_from(*batches))


def one_by_one(exports):
    """An export for each span. One of log records stays as it is."""
    singles = [each for each in exports if "resourceLogs" in each]
    for resource in (resource for each in exports for resource in each.get("resourceSpans", [])):
        for scope in resource["scopeSpans"]:
            for each in scope["spans"]:
                alone = resource | {"scopeSpans": [scope | {"spans": [each]}]}
                singles.append({"resourceSpans": [alone]})
    return singles


@pytest.mark.parametrize("name", CHILDREN)
def test_a_real_trace_gives_its_children_and_no_false_alarm(name):
    report = reported(recorded(name))
    assert report["outcome"] == "success"
    assert sorted(each["name"] for each in report["children"]) == CHILDREN[name]
    expected = ["ignored-failure"] if name.endswith("fails") else []
    assert [finding["rule"] for finding in report["findings"]] == expected


@pytest.mark.parametrize("name", CHILDREN)
@settings(max_examples=6)
@given(random=st.randoms(use_true_random=True))
def test_the_end_is_the_same_for_any_order_batching_and_retries(name, random):
    singles = one_by_one(recorded(name))
    singles += random.sample(singles, 3)
    random.shuffle(singles)
    batches = []
    while singles:
        size = random.randint(1, 6)
        batches.append(singles[:size])
        singles = singles[size:]
    assert reported(*batches) == reported(recorded(name))


@pytest.mark.parametrize("count", range(2, len(DELEGATION)))
def test_a_child_is_never_in_the_transcript_while_its_ancestors_are_unknown(count):
    report = reported([export(*DELEGATION[:count])])
    assert "16 m." not in texts(report["transcript"], "assistant")
    assert report["children"][0]["tool_call_id"] == "call_1"
    assert report["outcome"] == "aborted"


def test_a_child_is_provisional_until_its_tool_has_come():
    names = [reported([export(*DELEGATION[:n])])["children"][0]["name"] for n in (2, 3, 4)]
    assert names == ["agent (provisional)", "scout (provisional)", "scout"]


def test_every_step_of_a_parallel_arm_stays_out_of_the_transcript():
    spans = [span("all", "", 0, 9, "invoke_workflow"), agent("steps", "all", 1, 8)]
    for name, parent, start in (("a", "steps", 1), ("b", "steps", 5), ("c", "all", 1)):
        spans.append(agent(name, parent, start, start + 2))
        spans.append(chat(f"{name}1", name, start, start + 1, "Go.", name))
    report = reported([export(*spans)])
    assert texts(report["transcript"]) == ["Go."]
    assert {each["kind"] for each in report["children"]} == {"branch"}


def test_a_handoff_inside_the_span_of_its_giver_makes_no_child():
    handoff = {"id": "h", "name": "transfer_to_agent", "arguments": {"agent_name": "billing"}}
    spans = [
        agent("triage", "", 0, 9),
        chat("c1", "triage", 1, 2, "Refund?", "Over to billing.", [handoff]),
        agent("billing", "triage", 3, 8),
        chat("c2", "billing", 4, 5, "Refund?", "Done."),
    ]
    report = reported([export(*spans)])
    assert texts(report["transcript"], "assistant") == ["Over to billing.", "Done."]
    assert report["children"] == []


def test_a_model_that_a_tool_calls_is_a_child_named_for_the_tool():
    inner = chat("c2", "t1", 3, 4, "Find the range.", "16 m.")
    report = reported([export(DELEGATION[0], inner, *DELEGATION[3:])])
    assert texts(child(report, "ask")["messages"], "assistant") == ["16 m."]


def test_a_failed_agent_fails_the_run_under_a_root_that_says_nothing():
    spans = [span("http", "", 0, 9, "serve"), agent("lead", "http", 1, 5, error="Boom")]
    report = reported([export(*spans, chat("c1", "lead", 2, 3, "Tides?", "", [ASKS]))])
    assert report["outcome"] == "error"


def from_openai_agents(*spans):
    scope = {"name": "openinference.instrumentation.openai_agents"}
    return {"resourceSpans": [{"scopeSpans": [{"scope": scope, "spans": list(spans)}]}]}


def round_of(parent, id, start, end, error=None):
    return span(id, parent, start, end, "chain", error=error) | {"name": "turn"}


@pytest.mark.parametrize("calls", [[], [chat("c1", "r1", 2, 3, "Hi.", "Hello.")]])
def test_a_tripped_guardrail_fails_the_run_before_or_after_the_model_call(calls):
    spans = [agent("lead", "", 0, 9), round_of("lead", "r1", 1, 4, "Tripwire"), *calls]
    report = reported([from_openai_agents(*spans)])
    assert (report["outcome"], report["error"]) == ("error", "Tripwire")
    assert [(each["name"], each["status"]) for each in report["visits"]] == [("lead", "failed")]
    assert report["warnings"] == []


def test_a_failed_round_that_another_follows_does_not_fail_the_run():
    rounds = [round_of("lead", "r1", 1, 2, "No such tool"), round_of("lead", "r2", 3, 6)]
    spans = [agent("lead", "", 0, 9), *rounds, chat("c1", "r2", 4, 5, "Hi.", "Hello.")]
    assert reported([from_openai_agents(*spans)])["outcome"] == "success"


def test_a_later_turn_that_fails_before_any_model_call_is_the_outcome():
    failed = agent("lead", "", 10, 11, trace="bb", error="No key", conversation_id="tides")
    report = reported([export(*DELEGATION, failed)])
    assert (report["outcome"], report["error"]) == ("error", "No key")


def test_a_step_that_fails_before_its_model_call_fails_the_run():
    first = [agent("draft", "all", 1, 4), chat("c1", "draft", 2, 3, "Hi.", "Hello.")]
    spans = [agent("all", "", 0, 9), *first, agent("send", "all", 5, 6, error="No key")]
    report = reported([export(*spans)])
    assert (report["outcome"], report["error"]) == ("error", "No key")


def test_a_child_that_fails_before_its_model_call_is_a_failed_child():
    scout = agent("scout", "t1", 2.5, 4.5, error="No key")
    report = reported([export(DELEGATION[0], scout, *DELEGATION[3:])])
    assert child(report, "scout")["status"] == "error"
    assert report["outcome"] == "success"


def test_a_second_span_of_a_failed_child_is_no_second_child():
    scout = agent("scout", "t1", 2.5, 4.5, error="Boom")
    wrapper = agent("scout", "t1", 2.4, 4.6, error="Boom") | {"spanId": "wrapper"}
    report = reported([export(*DELEGATION[:2], scout, wrapper, *DELEGATION[3:])])
    assert [each["name"] for each in report["children"]] == ["scout"]


def test_an_agent_that_stands_in_for_a_failed_one_keeps_the_prompt():
    second = [agent("spare", "all", 3, 6), chat("c1", "spare", 4, 5, "Hi.", "Hello.")]
    spans = [agent("all", "", 0, 9), agent("lead", "all", 1, 2, error="No key"), *second]
    report = reported([export(*spans)])
    assert texts(report["transcript"]) == ["Hi.", "Hello."]
    assert report["outcome"] == "success"


def test_a_failure_that_is_no_agent_s_is_passed_over():
    health_check = span("http", "", 10, 11, "serve", trace="bb", error="404")
    assert reported([export(*DELEGATION, health_check)])["outcome"] == "success"


def test_a_request_that_was_cut_is_not_exact():
    report = reported(recorded("pydantic-truncated"))
    assert [request["exact"] for request in report["requests"]].count(False) == 1


def test_spans_that_are_each_other_s_parents_do_not_hang():
    report = reported([export(agent("a", "c1", 0, 3), chat("c1", "a", 1, 2, "Hi.", "Hello."))])
    assert report["outcome"] == "aborted"
