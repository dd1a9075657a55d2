"""What ordinary ADK apps do: turns, errors, summaries, questions and tokens."""

import itertools
import json

import pytest

from agent_cockpit.core import events as ev
from agent_cockpit.core.sources.adk.decoder import AdkDecoder
from agent_cockpit.core.sources.decoding.decoder import Packet
from tests.core.sources.replaying import data_frames, recording, replay, view_of
from tests.support import child, report_of, statuses, texts

USAGE = {"promptTokenCount": 10, "candidatesTokenCount": 5}
_ids = itertools.count()


def event(author, *parts, **fields):
    made = {"author": author, "id": f"e{next(_ids)}", "invocationId": "1"}
    if parts:
        made["content"] = {"parts": [{"text": p} if isinstance(p, str) else p for p in parts]}
    return made | fields


def reply(author, *parts, **fields):
    return event(author, *parts, **{"finishReason": "STOP", "usageMetadata": USAGE} | fields)


def call(name, id="c", **args):
    return {"functionCall": {"id": id, "name": name, "args": args}}


def result(name, value, id="c"):
    return {"functionResponse": {"id": id, "name": name, "response": value}}


def malformed(author, **fields):
    code = "MALFORMED_FUNCTION_CALL"
    return reply(author, finishReason=code, errorCode=code, **fields)


def held(author, *ids, **fields):
    """The events by which these calls of `pay` wait for confirmations."""
    originals = [call("pay", id) for id in ids]
    asking = [
        call("adk_request_confirmation", f"ask-{id}", originalFunctionCall=each["functionCall"])
        for id, each in zip(ids, originals, strict=True)
    ]
    stand_ins = [result("pay", {"error": "It needs a confirmation."}, id) for id in ids]
    actions = {"skipSummarization": True, "requestedToolConfirmations": {id: {} for id in ids}}
    return [
        reply(author, *originals, **fields),
        event(author, *asking, longRunningToolIds=[f"ask-{id}" for id in ids], **fields),
        event(author, *stand_ins, actions=actions, **fields),
    ]


def session(*events):
    return json.dumps({"id": "s", "appName": "app", "events": events}).encode()


def visits(report, *keys):
    return [tuple(visit[key] for key in ("name", *keys)) for visit in report["visits"]]


def decoded(kind, *events):
    decoder = AdkDecoder()
    heard = [each for raw in events for each in decoder.decode(Packet("", raw))]
    return [each for each in heard if isinstance(each, kind)]


@pytest.fixture
def streamed(saved):
    async def read(*events):
        return report_of(await saved(data_frames(*events)))

    return read


async def test_each_round_of_a_loop_is_a_visit_with_what_it_wrote(streamed):
    report = await streamed(
        event("writer", actions={"stateDelta": {"before": 1}}),
        reply("writer", "one", actions={"stateDelta": {"draft": "one"}}),
        event("writer", actions={"stateDelta": {"after": 1}}),
        reply("writer", "two"),
        event("checker", actions={"escalate": True}),
    )
    assert visits(report, "status", "wrote") == [
        ("writer", "complete", ["before", "draft", "after"]),
        ("writer", "complete", []),
        ("checker", "complete", []),
    ]


async def test_a_visit_is_timed_from_the_end_of_what_it_waited_for(streamed):
    report = await streamed(
        event("user", "go", timestamp=100),
        reply("fast", "a", branch="p.fast", timestamp=101),
        reply("slow", "b", branch="p.slow", timestamp=105),
        reply("next", "c", branch="q.next", timestamp=107),
        reply("last", "d", timestamp=110),
    )
    assert visits(report, "seconds") == [("fast", 1), ("slow", 5), ("next", 2), ("last", 3)]


async def test_a_function_of_a_workflow_is_a_visit_under_its_own_name(streamed):
    def node(name):
        return {"path": f"flow@1/{name}@1", "outputFor": [name]}

    report = await streamed(
        event("flow", output="kettle", nodeInfo=node("plan"), actions={"stateDelta": {"k": 1}}),
        reply("writer", "Buy it.", nodeInfo=node("writer")),
    )
    assert visits(report, "input", "wrote") == [("plan", None, ["k"]), ("writer", "kettle", [])]


@pytest.mark.parametrize("place", [{}, {"branch": "p.extractor"}])
async def test_an_error_with_no_content_fails_its_visit_and_is_paid_for(streamed, place):
    report = await streamed(malformed("extractor", **place), reply("presenter", "Nothing."))
    assert report["outcome"] == "success"
    assert visits(report, "error")[0] == ("extractor", "MALFORMED_FUNCTION_CALL")
    assert (report["usage"]["total_tokens"], report["usage"]["complete"]) == (30, True)


@pytest.mark.parametrize("order", [1, -1])
async def test_a_sibling_that_speaks_later_does_not_undo_an_arms_error(streamed, order):
    arms = [malformed("a", branch="p.a"), reply("b", "Fine.", branch="p.b")]
    assert (await streamed(*arms[::order]))["outcome"] == "error"


@pytest.mark.parametrize(("reason", "cutoff"), [("MAX_TOKENS", "limit"), ("SAFETY", "filter")])
async def test_a_reply_that_was_cut_short_is_marked_and_is_no_error(streamed, reason, cutoff):
    report = await streamed(reply("a", "The draw is", finishReason=reason, errorCode=reason))
    assert (report["outcome"], report["transcript"][0]["cutoff"]) == ("success", cutoff)


@pytest.mark.parametrize("told", [[], [event("a", errorCode="KeyError", errorMessage="k")]])
async def test_a_tool_that_raises_fails_its_call(streamed, told):
    report = await streamed(reply("a", call("look")), *told, {"error": "KeyError: k"})
    assert report["transcript"][0]["call_outcomes"][0]["error"] == "KeyError: k"
    assert visits(report, "status") == [("a", "failed")]


async def test_what_a_dead_attempt_streamed_stays_marked(streamed):
    report = await streamed(
        event("a", "Thir", partial=True), event("a", errorCode="Timeout"), reply("a", "Thirty.")
    )
    assert [each["removed"] for each in report["transcript"]] == ["dead attempt", None]
    assert visits(report, "status") == [("a", "failed"), ("a", "complete")]


@pytest.mark.parametrize(("total", "written"), [(128, 8), (125, 5)])
async def test_thinking_and_tool_prompts_count_once(streamed, total, written):
    counts = {"promptTokenCount": 100, "toolUsePromptTokenCount": 20, "candidatesTokenCount": 5}
    counts |= {"thoughtsTokenCount": 3, "totalTokenCount": total}
    usage = (await streamed(reply("a", "Yes.", usageMetadata=counts)))["usage"]
    assert (usage["input_tokens"], usage["output_tokens"]) == (120, written)


async def test_a_reused_call_id_makes_another_child(streamed):
    def ask(answer):
        return [
            reply("skipper", call("pilot")),
            reply("pilot", answer, branch="pilot@c"),
            event("skipper", result("pilot", {"result": answer})),
        ]

    report = await streamed(*ask("Wind."), *ask("Tide."), reply("skipper", "Sail."))
    assert [each["result"] for each in report["children"]] == ["Wind.", "Tide."]


async def test_arms_that_use_one_call_id_each_get_their_own_result(streamed):
    report = await streamed(
        *(reply(name, call("f"), branch=f"p.{name}") for name in "ab"),
        *(event(name, result("f", {"result": name}), branch=f"p.{name}") for name in "ba"),
    )
    assert [texts(each["messages"], "tool") for each in report["children"]] == [["a"], ["b"]]


def test_an_event_that_is_sent_twice_for_its_artifact_acts_once():
    actions = {"stateDelta": {"k": 1}, "transferToAgent": "b"}
    first = event("a", result("save", {}), actions=actions)
    again = event("a", id=first["id"], actions=actions | {"artifactDelta": {"r.csv": 0}})
    kinds = ev.StateUpdated | ev.Directed | ev.ArtifactSaved
    heard = decoded(kinds, reply("a", call("save")), first, again)
    assert [type(each) for each in heard] == [ev.StateUpdated, ev.Directed, ev.ArtifactSaved]


async def test_a_summary_replaces_what_it_covers_in_later_requests(saved):
    content = {"parts": [{"text": "They met."}]}
    compaction = {"startTimestamp": 1, "endTimestamp": 2, "compactedContent": content}
    report = report_of(
        await saved(
            session(
                event("user", "one", timestamp=1),
                reply("a", "Yes.", timestamp=2),
                event("user", id="sum", invocationId="x", actions={"compaction": compaction}),
                event("user", "two", id="two", invocationId="2", timestamp=4),
                reply("a", "No.", invocationId="2", timestamp=5),
            )
        )
    )
    assert [each["removed"] for each in report["transcript"][:3]] == [*["summarized"] * 2, None]
    assert report["requests"][-1]["saw"] == ["sum", "two"]
    assert not report["usage"]["complete"]


async def test_a_rewind_marks_what_an_arm_of_both_turns_loses(saved):
    def turn(number):
        said = reply("a", f"answer {number}", branch="p.a", invocationId=number)
        return [event("user", "go", invocationId=number), said]

    rewind = event("user", actions={"rewindBeforeInvocationId": "2"})
    report = report_of(await saved(session(*turn("1"), *turn("2"), rewind)))
    assert [each["removed"] for each in child(report, "a")["messages"]] == [None, "rewound"]


async def test_what_code_adds_between_runs_begins_no_run(saved):
    state = event("user", invocationId="p", actions={"stateDelta": {"k": 1}})
    note = event("system", "She has logged in.", invocationId="q")
    report = report_of(await saved(session(event("user", "go"), reply("a", "Yes."), state, note)))
    assert report["outcome"] == "success"
    assert texts(report["transcript"], "system") == ["She has logged in."]


async def test_a_cut_while_one_arm_waits_and_another_works_is_no_pause(streamed):
    waits = held("a", "1", branch="p.a")
    works = reply("b", call("look"), branch="p.b")
    looked = event("b", result("look", {}), branch="p.b")
    assert (await streamed(*waits, works))["outcome"] == "aborted"
    assert (await streamed(*waits, works, looked))["outcome"] == "aborted"
    done = await streamed(*waits, works, looked, reply("b", "Seen.", branch="p.b"))
    assert done["outcome"] == "interrupted"


async def test_a_question_still_waits_when_a_sequence_goes_on_past_it(streamed):
    report = await streamed(*held("a", "1"), reply("b", "Next."))
    assert (report["outcome"], len(report["pending"])) == ("interrupted", 1)


async def test_a_confirmation_that_its_agent_passes_over_leaves_nothing_open(saved):
    resumed = data_frames(event("a", result("pay", {"result": "paid"}, "1")), reply("a", "Done."))
    report = report_of(await saved(data_frames(*held("a", "1", "2")), resumed))
    assert (report["outcome"], report["pending"]) == ("success", [])
    assert texts(report["transcript"], "tool") == ["paid"]


async def test_an_agent_tool_makes_totals_incomplete_and_no_request_is_exact():
    report = await replay("adk/agent-tools")
    assert (report["usage"]["total_tokens"], report["usage"]["complete"]) == (260, False)
    assert [each["exact"] for each in report["requests"]] == [False, False]


async def test_a_saved_trace_adds_exact_requests_and_the_work_of_agent_tools():
    files = [recording("adk/agent-tools"), recording("adk/agent-tools.trace.json")]
    report = report_of(await view_of(*files))
    assert statuses(report) == [("office", "complete"), ("clerk", "complete")]
    assert report["usage"]["total_tokens"] == 780
    assert [each["exact"] for each in report["requests"]] == [True] * 6
    assert report["requests"][0]["instruction"].startswith("Act as the skipper.")
    assert report["requests"][0]["tools"] == ["office"]
