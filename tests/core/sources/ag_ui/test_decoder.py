import pytest

from tests.core.sources.ag_ui.wire import (
    call,
    calls,
    event,
    failed_run_of,
    finished,
    langgraph_state,
    message,
    result,
    run_of,
    says,
    snapshot,
    started,
    step,
    thinks,
)
from tests.core.sources.replaying import data_frames, markers, notices, replay
from tests.support import child, report_of, statuses, texts


def standing(report):
    return [each["text"] for each in report["transcript"] if not each["removed"]]


def calls_in(report):
    return [made for each in report["transcript"] for made in each["tool_calls"]]


def visits(report):
    return [(visit["name"], visit["status"], visit["wrote"]) for visit in report["visits"]]


async def test_a_nested_sub_agent_is_a_grandchild():
    report = await replay("ag_ui/nested")
    checker = child(report, "checker")
    assert (checker["parent"], checker["depth"]) == (child(report, "lead")["key"], 2)


async def test_a_stray_step_does_not_reopen_a_finished_sub_agent(saved):
    tag = {"subagentRunId": "poet"}
    frames = started("poet"), event("SUBAGENT_FINISHED", **tag), event("STEP_STARTED", **tag)
    assert statuses(report_of(await saved(data_frames(*frames)))) == [("poet", "complete")]


async def test_children_are_rebuilt_from_raw_events_when_sub_agent_events_are_off():
    report = await replay("ag_ui/parallel-defaults.sse.gz")
    said = [markers(each["messages"], "assistant") for each in report["children"]]
    assert len(said) > 1
    assert all(said)
    assert not {m for each in said for m in each} & {*markers(report["transcript"], "assistant")}
    assert {each["attribution"] for each in report["children"]} == {"exact"}


async def test_an_interrupt_in_a_sub_agent_leaves_it_waiting():
    report = await replay("ag_ui/interrupt")
    assert (report["outcome"], child(report, "publisher")["detail"]) == ("interrupted", "waiting")


async def test_an_untagged_continuation_stays_with_the_owner_of_its_start(run):
    view = await run(
        started("poet"),
        event("TEXT_MESSAGE_START", messageId="m", subagentRunId="poet"),
        event("TEXT_MESSAGE_CONTENT", messageId="m", delta="verse"),
        event("TEXT_MESSAGE_END", messageId="m"),
    )
    report = report_of(view)
    assert (report["transcript"], texts(child(report, "poet")["messages"])) == ([], ["verse"])


async def test_chunks_of_two_owners_may_interleave(run):
    view = await run(
        started("poet"),
        event("TEXT_MESSAGE_CHUNK", messageId="p", delta="a"),
        event("TEXT_MESSAGE_CHUNK", messageId="c", delta="x", subagentRunId="poet"),
        event("TEXT_MESSAGE_CHUNK", delta="b"),
        event("TEXT_MESSAGE_CHUNK", delta="y", subagentRunId="poet"),
        event("TOOL_CALL_CHUNK", toolCallId="t", toolCallName="f", parentMessageId="p", delta="{"),
        event("TOOL_CALL_CHUNK", delta='"n": 1}'),
    )
    report = report_of(view)
    assert (texts(report["transcript"]), texts(child(report, "poet")["messages"])) == (
        ["ab"],
        ["xy"],
    )
    assert report["transcript"][0]["tool_calls"] == [{"id": "t", "name": "f", "args": {"n": 1}}]


async def test_a_snapshot_that_leaves_out_a_childs_messages_does_not_erase_them(run):
    view = await run(
        started("poet"),
        event("TEXT_MESSAGE_CHUNK", messageId="c", delta="verse", subagentRunId="poet"),
        event("MESSAGES_SNAPSHOT", messages=[{"id": "u", "role": "user", "content": "hi"}]),
    )
    report = report_of(view)
    assert (texts(report["transcript"]), texts(child(report, "poet")["messages"])) == (
        ["hi"],
        ["verse"],
    )


async def test_a_state_delta_applies_whole_or_not_at_all(run):
    add = {"op": "add", "path": "/found/-", "value": "a"}
    view = await run(
        event("STATE_SNAPSHOT", snapshot={"found": []}),
        event("STATE_DELTA", delta=[add]),
        event("STATE_DELTA", delta=[add, {"op": "remove", "path": "/missing"}]),
    )
    assert view.parent.state == {"found": ["a"]}
    assert "left as it was" in notices(view)[0]


async def test_a_child_that_spoke_before_it_was_announced_moves_under_its_parent(run):
    view = await run(
        started("lead"),
        event("TEXT_MESSAGE_CHUNK", messageId="m", delta="early", subagentRunId="digger"),
        started("digger", parentSubagentRunId="lead"),
    )
    digger = child(report_of(view), "digger")
    assert (digger["depth"], texts(digger["messages"])) == (2, ["early"])


async def test_an_unknown_event_is_counted_and_the_run_goes_on(run):
    view = await run(event("NOVEL"), event("NOVEL"))
    assert (view.outcome, "NOVEL (2)" in notices(view)[0]) == ("success", True)


# Snapshots of the messages.


async def test_a_message_that_a_snapshot_drops_is_marked_and_reasoning_is_spared(run):
    kept = message("b", "assistant", "Checked.")
    report = report_of(await run(*thinks("r", "Hm."), *says("a", "Draft."), snapshot(kept)))
    assert [(each["id"], each["removed"]) for each in report["transcript"]] == [
        ("r", None),
        ("a", "removed"),
        ("b", None),
    ]


async def test_a_message_that_a_later_snapshot_holds_again_stands_again(run):
    again = snapshot(message("a", "assistant", "Hello."))
    assert standing(report_of(await run(again, snapshot(), again))) == ["Hello."]


async def test_a_message_kept_under_another_id_is_neither_removed_nor_doubled(run):
    kept = snapshot(
        message("kept", "assistant", "Looking.", toolCalls=[call("c", "look")]),
        message("kept-result", "tool", "done", toolCallId="c"),
    )
    streamed = [*says("kept", "Looking."), *calls("c", "look"), result("c", "c")]
    report = report_of(await run(*streamed, kept, kept))
    assert standing(report) == texts(report["transcript"]) == ["Looking.", "", "done"]
    assert len(calls_in(report)) == 1


async def test_system_and_developer_messages_show(run):
    listed = snapshot(message("s", "system", "Be brief."))
    report = report_of(await run(listed, *says("d", "Use Welsh.", role="developer")))
    assert texts(report["transcript"], "system") == ["Be brief.", "Use Welsh."]


async def test_a_user_role_message_that_comes_of_the_run_is_not_the_users(run):
    listed = snapshot(
        message("u", "user", "Write."),
        message("a", "assistant", "Draft."),
        message("critique", "user", "Shorter."),
    )
    report = report_of(await run(*says("a", "Draft."), listed))
    assert [each["author"] for each in report["transcript"]] == ["user", None, "server"]


# Calls.


@pytest.mark.parametrize("parents", [("a", "b"), (None, None)])
async def test_a_call_id_that_comes_back_after_its_result_is_another_call(run, parents):
    events = []
    for item, parent in zip(["rope", "tar"], parents, strict=True):
        opening = {"parentMessageId": parent} if parent else {}
        events += calls("0", "stock", f'{{"item": "{item}"}}', **opening)
        events.append(result("0", "0", f"some {item}"))
    report = report_of(await run(*events))
    assert [made["args"]["item"] for made in calls_in(report)] == ["rope", "tar"]
    assert texts(report["transcript"], "tool") == ["some rope", "some tar"]


async def test_a_call_that_a_resumed_run_sends_again_counts_once(saved):
    pause = {"type": "interrupt", "interrupts": [{"id": "q", "reason": "ask", "toolCallId": "c"}]}
    first = run_of(*calls("c", "pay", '{"n": 1}', parentMessageId="a"), outcome=pause)
    second = run_of(*calls("c", "pay", '{"n": 1}', parentMessageId="other"), result("t", "c"))
    report = report_of(await saved(first + second))
    assert calls_in(report) == [{"id": "c", "name": "pay", "args": {"n": 1}}]


async def test_a_reopened_call_takes_more_arguments(run):
    report = report_of(await run(*calls("c", "pay", '{"n": '), *calls("c", "pay", "1}")))
    assert calls_in(report) == [{"id": "c", "name": "pay", "args": {"n": 1}}]


@pytest.mark.parametrize("listed", [{}, {"pendingToolCallIds": ["c"]}])
async def test_a_call_that_a_run_leaves_unanswered_is_the_clients(run, listed):
    view = await run(*calls("c", "draw"), outcome={"type": "success", **listed})
    assert view.parent.transcript.calls["c"].is_clients
    assert notices(view) == []


async def test_a_call_that_the_agent_went_on_without_is_not_the_clients(run):
    made = [*calls("c", "look", parentMessageId="a"), *calls("d", "look", parentMessageId="a")]
    view = await run(*made, result("t", "c"), *says("b", "Both are done."))
    assert not view.parent.transcript.calls["d"].is_clients


@pytest.mark.parametrize(("next_step", "target"), [("billing", "billing"), ("agent", None)])
async def test_a_transfer_is_a_hand_over_once_its_target_starts(run, next_step, target):
    transfer = step("triage", *calls("c", "transfer_to_billing"), result("t", "c"))
    view = await run(*transfer, *step(next_step))
    assert view.parent.transcript.calls["c"].hands_over_to == target


async def test_a_reply_whose_metadata_says_that_it_hit_a_limit_is_cut_off(run):
    view = await run(
        event("TEXT_MESSAGE_CHUNK", messageId="a", delta="The lease says"),
        event("TEXT_MESSAGE_CHUNK", metadata={"finishReason": "length"}),
    )
    assert report_of(view)["transcript"][0]["cutoff"] == "limit"


# Steps, state and usage.


async def test_each_step_is_a_visit_that_owns_what_it_writes(run):
    plan = event("STATE_SNAPSHOT", snapshot={"plan": [], "done": False})
    add = event("STATE_DELTA", delta=[{"op": "add", "path": "/plan/-", "value": "a"}])
    report = report_of(await run(*step("planner", plan), *step("worker", add), *step("worker")))
    assert visits(report) == [
        ("planner", "complete", ["plan", "done"]),
        ("worker", "complete", ["plan"]),
        ("worker", "complete", []),
    ]
    assert report["state"] == {"plan": ["a"], "done": False}


async def test_a_step_that_langgraph_finishes_just_before_its_error_has_failed(saved):
    view = await saved(failed_run_of(*step("first", langgraph_state()), *step("second")))
    assert visits(report_of(view)) == [("first", "complete", []), ("second", "failed", [])]


async def test_a_sub_agents_patch_goes_to_the_one_shared_state(run):
    patch = [{"op": "add", "path": "/verse", "value": "a"}]
    delta = event("STATE_DELTA", delta=patch, subagentRunId="poet")
    view = await run(started("poet"), delta, finished("poet"))
    assert view.parent.state == {"verse": "a"}
    assert view.parent.last_writes["verse"].writer == "poet"


async def test_a_state_that_is_no_object_is_patched_too(run):
    add = event("STATE_DELTA", delta=[{"op": "add", "path": "/-", "value": 2}])
    view = await run(event("STATE_SNAPSHOT", snapshot=[1]), add)
    assert view.parent.state == {"value": [1, 2]}


async def test_a_failed_run_has_its_usage_by_model(saved):
    usage = [
        {"model": "small", "inputTokens": 10, "outputTokens": 2},
        {"model": "large", "inputTokens": 30, "outputTokens": 9, "reasoningTokens": 4},
    ]
    report = report_of(await saved(failed_run_of(*says("a", "Hello."), usage=usage)))
    by_model = {row["model"]: row["usage"] for row in report["usage_by_model"]}
    assert (by_model["small"]["total_tokens"], by_model["large"]["thinking_tokens"]) == (12, 4)
    assert (report["usage"]["total_tokens"], report["usage"]["complete"]) == (51, True)


async def test_a_count_that_is_absent_makes_the_total_incomplete(run):
    report = report_of(await run(*says("a", "Hello."), usage=[{"outputTokens": 2}]))
    assert not report["usage"]["complete"]


async def test_a_sub_agent_that_never_ends_is_not_complete(run):
    assert statuses(report_of(await run(started("poet")))) != [("poet", "complete")]


async def test_a_resent_call_that_a_snapshot_keeps_as_a_message_counts_once(saved):
    holder = message("a", "assistant", "Paying.", toolCalls=[call("c", "pay")])
    resent = {"id": "c", "role": "assistant", "toolCalls": [call("c", "pay")]}
    second = run_of(*calls("c", "pay"), result("t", "c"), snapshot(holder, resent))
    report = report_of(await saved(run_of(snapshot(holder)) + second))
    assert len(calls_in(report)) == 1
