import pytest

from tests.core.sources.replaying import data_frames, markers, notices, replay
from tests.support import child, report_of, statuses, texts


def event(type, **fields):
    return {"type": type, **fields}


def started(name, **fields):
    return event("SUBAGENT_STARTED", subagentRunId=name, name=name, **fields)


@pytest.fixture
def run(saved):
    async def read(*events):
        return await saved(data_frames(event("RUN_STARTED"), *events, event("RUN_FINISHED")))

    return read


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
