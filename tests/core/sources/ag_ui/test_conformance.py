"""A stream that departs from the protocol draws a warning, and is still shown."""

import pytest

from tests.core.sources.ag_ui.wire import (
    FINISHED,
    STARTED,
    calls,
    event,
    finished,
    message,
    result,
    says,
    snapshot,
    started,
    step,
    thinks,
)
from tests.core.sources.replaying import data_frames, notices, recording, view_of
from tests.support import report_of, texts


def chunk(**fields):
    return event("TEXT_MESSAGE_CHUNK", **fields)


SAID = says("m", "Hello.")
FAULTS = {
    "/delta must be text": [SAID[0], SAID[1] | {"delta": 7}, SAID[2]],
    "/role must be": says("m", "Hello.", role="pirate"),
    "/name is missing": [event("SUBAGENT_STARTED", subagentRunId="a"), finished("a")],
    "/subagentRunId must be text": says("m", "Hello.", subagentRunId=None),
    "/messages/0/content is missing": [snapshot({"id": "u", "role": "user"})],
    "/delta/0/value is missing": [event("STATE_DELTA", delta=[{"op": "add", "path": "/a"}])],
    "does not describe /colour": says("m", "Hello.", colour="red"),
    "which is not open": SAID[1:],
    "which is open already": [SAID[0], *SAID],
    "before the message 'm' does": SAID[:2],
    "before the call 'c' does": calls("c", "look")[:2],
    "before the step 'plan' does": step("plan")[:1],
    "before the sub-agent 'a' does": [started("a")],
    "before the reasoning 'r' does": [event("REASONING_START", messageId="r")],
    "REASONING_END names 'r'": [event("REASONING_END", messageId="r")],
    "starts while it is going": [step("plan")[0], *step("plan")],
    "though it has not started": step("plan")[1:],
    "which is not running": [finished("a")],
    "starts twice": [started("a"), finished("a"), started("a"), finished("a")],
    "the parent 'b'": [started("a", parentSubagentRunId="b"), finished("a")],
    "two owners": [*SAID, *calls("c", "look", parentMessageId="m", subagentRunId="a")],
    "disagree about its name": [chunk(messageId="m", name="Ada"), chunk(name="Bob")],
    "names no tool": [event("TOOL_CALL_CHUNK", toolCallId="c")],
    "comes in chunks": [chunk(messageId="m"), SAID[2]],
    "does not come in chunks": [SAID[0], chunk(messageId="m"), SAID[2]],
    "while a run is still going": [STARTED],
    "comes after RUN_FINISHED": [FINISHED, *SAID],
    "the activity 'a'": [event("ACTIVITY_DELTA", messageId="a", activityType="search", patch=[])],
    "An encrypted value": [
        event("REASONING_ENCRYPTED_VALUE", subtype="message", entityId="m", encryptedValue="x")
    ],
}


@pytest.mark.parametrize("fault", FAULTS)
async def test_each_fault_is_named(run, fault):
    assert fault in notices(await run(*FAULTS[fault]))[0]


async def test_a_stream_that_keeps_the_rules_is_quiet(run):
    view = await run(
        *step("plan", *thinks("r", "Hm."), *SAID, *calls("c", "ask", parentMessageId="m")),
        started("poet", parentToolCallId="c"),
        *step("plan", chunk(messageId="p", delta="a", subagentRunId="poet"), subagentRunId="poet"),
        finished("poet"),
        result("t", "c"),
        *says("m", " Again."),
    )
    assert notices(view) == []


@pytest.mark.parametrize("name", ["nested", "interrupt", "parallel-defaults.sse.gz"])
async def test_a_real_server_draws_no_warning(name):
    said = notices(await view_of(recording(f"ag_ui/{name}")))
    assert not [each for each in said if "AG-UI" in each]


async def test_a_server_from_before_versions_may_write_null_for_what_it_leaves_out(saved):
    unversioned = event("RUN_STARTED", threadId="thread", runId="run", timestamp=None)
    view = await saved(data_frames(unversioned, *says("m", "Hello.", name=None), FINISHED))
    assert notices(view) == []


@pytest.mark.parametrize(("version", "warns"), [("0.9", False), ("1.10", True), ("next", True)])
async def test_a_version_that_is_newer_or_unreadable_draws_a_warning(saved, version, warns):
    view = await saved(data_frames(STARTED | {"protocolVersion": version}, FINISHED))
    assert bool(notices(view)) == warns


async def test_what_is_unknown_in_a_list_is_left_out_and_the_rest_is_read(run):
    parts = [{"type": "smell"}, {"type": "text", "text": "Hello."}]
    patch = [{"op": "double", "path": "/n"}, {"op": "add", "path": "/n", "value": 1}]
    view = await run(snapshot(message("u", "user", parts)), event("STATE_DELTA", delta=patch))
    assert texts(report_of(view)["transcript"]) == ["Hello."]
    assert view.parent.state == {"n": 1}
    assert len(notices(view)) == 2


async def test_an_outcome_that_cannot_be_read_is_no_success(run):
    assert (await run(outcome="failed")).outcome == "aborted"


async def test_a_fault_is_told_once_and_a_flood_of_them_is_cut_short(run):
    strays = [event("TEXT_MESSAGE_END", messageId=str(number // 2)) for number in range(200)]
    said = notices(await run(*strays))
    assert len(said) == len(set(said)) == 21
    assert "further faults" in said[-1]
