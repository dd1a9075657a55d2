"""What an AG-UI server is sent."""

import json
from contextlib import asynccontextmanager

import pytest

from agent_cockpit.core import events as ev
from agent_cockpit.core.driver import Answer
from agent_cockpit.core.errors import InputError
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
    thinks,
)
from tests.fake_server import FakeServer
from tests.servers.attached import driver_for
from tests.support import cockpit, reported

IMAGE = {"type": "image", "source": {"type": "data", "value": "cGl4", "mimeType": "image/png"}}


@pytest.fixture
def fake():
    with FakeServer("ag-ui") as server:
        yield server


@asynccontextmanager
async def attached(fake, thread=None):
    driver = await driver_for(fake.url, agent=None, thread=thread)
    try:
        await driver.open(lambda event: None)
        yield driver
    finally:
        await driver.close()


@pytest.fixture(params=["at once", "after a restart"])
def next_request(request, fake):
    """The request that follows a run, with only the messages between the user's two."""

    async def after(stream):
        fake.reply(200, stream)
        async with attached(fake) as driver:
            await driver.send("One")
            fake.reply(200, run_of())
            if request.param == "at once":
                await driver.send("Two")
        if request.param == "after a restart":
            async with attached(fake, driver.about.thread) as again:
                await again.send("Two")
        sent = fake.bodies[-1]
        between = [each for each in sent["messages"] if each.get("content") not in ("One", "Two")]
        return sent | {"messages": between}

    return after


def sealed(subtype, id):
    fields = {"subtype": subtype, "entityId": id, "encryptedValue": f"sealed {id}"}
    return event("REASONING_ENCRYPTED_VALUE", **fields)


async def test_what_has_streamed_goes_back_with_nothing_lost(next_request):
    stream = run_of(
        *says("d", "Use Welsh.", role="developer"),
        *thinks("r", "Hm."),
        sealed("message", "r"),
        *says("a", "Looking.", name="scout", metadata={"trace": 1}),
        *calls("c", "snap", '{ "zoom":2', parentMessageId="a"),
        sealed("tool-call", "c"),
        event("ACTIVITY_SNAPSHOT", messageId="x", activityType="search", content={}),
        started("poet"),
        *says("p", "Verse.", subagentRunId="poet"),
        finished("poet"),
        result("t", "c", [IMAGE]),
    )
    function = {"name": "snap", "arguments": '{ "zoom":2'}
    made = {"id": "c", "type": "function", "function": function, "encryptedValue": "sealed c"}
    sent = await next_request(stream)
    assert sent["protocolVersion"] == "1.0"
    assert sent["messages"] == [
        message("d", "developer", "Use Welsh."),
        message("r", "reasoning", "Hm.", encryptedValue="sealed r"),
        message(
            "a", "assistant", "Looking.", name="scout", metadata={"trace": 1}, toolCalls=[made]
        ),
        message("p", "assistant", "Verse.", subagentRunId="poet"),
        message("t", "tool", [IMAGE], toolCallId="c"),
    ]


async def test_a_snapshot_goes_back_as_it_came_without_activity_or_what_it_dropped(next_request):
    listed = [
        message("s", "system", "Be brief."),
        {"id": "a", "role": "assistant", "toolCalls": [call("c", "snap")]},
        message("t", "tool", "No film.", toolCallId="c", error="No film."),
        message("b", "assistant", "Checked."),
    ]
    activity = message("x", "activity", {}, activityType="search")
    streamed = [*says("draft", "Draft."), *says("b", "Unchecked."), sealed("message", "b")]
    sent = await next_request(run_of(*streamed, snapshot(*listed, activity)))
    assert sent["messages"] == listed


@pytest.mark.parametrize("listed", [[], [message("other", "reasoning", "Ah.")]])
async def test_reasoning_outlasts_a_snapshot_only_if_that_holds_none(next_request, listed):
    sent = await next_request(run_of(*thinks("r", "Hm."), snapshot(*listed)))
    assert sent["messages"] == (listed or [message("r", "reasoning", "Hm.")])


async def test_messages_that_overlap_go_back_in_the_order_in_which_they_began(next_request):
    first = says("a", "First.")
    sent = await next_request(run_of(*first[:2], *says("b", "Second."), first[2]))
    assert [each["content"] for each in sent["messages"]] == ["First.", "Second."]


async def test_a_reply_that_never_ended_does_not_go_back(next_request):
    sent = await next_request(failed_run_of(*says("a", "Whole."), *says("b", "Ha")[:2]))
    assert sent["messages"] == [message("a", "assistant", "Whole.")]


async def test_langgraph_is_not_given_what_a_failed_run_streamed(next_request):
    sent = await next_request(failed_run_of(*says("a", "A child's."), langgraph_state(n=1)))
    assert (sent["messages"], sent["state"]) == ([], {"n": 1})


@pytest.mark.parametrize("state", [{"messages": [{"role": "user", "content": "x"}]}, {"value": []}])
async def test_the_state_goes_back_as_its_patches_left_it(next_request, state):
    (key,) = state
    add = event("STATE_DELTA", delta=[{"op": "add", "path": f"/{key}/-", "value": True}])
    sent = await next_request(run_of(event("STATE_SNAPSHOT", snapshot=state), add))
    assert sent["state"] == {key: [*state[key], True]}


async def test_a_state_that_is_no_object_goes_back_bare(next_request):
    assert (await next_request(run_of(event("STATE_SNAPSHOT", snapshot=[1]))))["state"] == [1]


async def test_a_call_that_was_left_to_the_client_is_declined_when_the_user_goes_on(next_request):
    outcome = {"type": "success", "pendingToolCallIds": ["c"]}
    sent = await next_request(run_of(*calls("c", "draw"), outcome=outcome))
    assert sent["messages"][-1]["toolCallId"] == "c"
    assert "did not run" in sent["messages"][-1]["error"]


async def test_a_patch_and_a_repeated_snapshot_are_stored_without_the_rest(fake):
    rows = [{"text": "a long row", "done": False} for _ in range(3)]
    patch = [{"op": "replace", "path": "/rows/0/done", "value": True}]
    state = event("STATE_SNAPSHOT", snapshot={"rows": rows})
    listed = snapshot(message("a", "assistant", "a long reply"))
    fake.reply(200, run_of(*[state, listed] * 5, *[event("STATE_DELTA", delta=patch)] * 5))
    events = []
    driver = await driver_for(fake.url, agent=None)
    await driver.open(events.append)
    await driver.send("One")
    await driver.close()
    # Each is there once to be shown, and once to be sent back.
    assert repr(events).count("a long row") == 2 * len(rows)
    assert repr(events).count("a long reply") == 2


def test_each_flag_has_its_place_in_the_request(fake):
    fake.reply(200, run_of())
    given = {
        "--input": {"messages": [{"role": "user", "content": [IMAGE]}], "topic": "tides"},
        "--state": {"depth": 2},
        "--context": {"unit": "metres"},
        "--config": {"model": "small"},
    }
    flags = [word for flag, value in given.items() for word in (flag, json.dumps(value))]
    report = reported("attach", fake.url, "Look.", *flags)
    sent = fake.bodies[-1]
    assert [each["content"] for each in sent["messages"]] == [[IMAGE], "Look."]
    assert sent["state"] == report["state"] == {"depth": 2, "topic": "tides"}
    assert sent["context"] == [{"description": "unit", "value": "metres"}]
    assert sent["forwardedProps"] == {"model": "small"}


def test_an_input_that_does_not_fit_the_protocol_is_refused_before_it_is_sent(fake):
    done = cockpit("attach", fake.url, "--input", '{"messages": [{"role": "user"}]}')
    assert done.returncode == 2
    assert "/messages/0/content is missing" in done.stderr
    assert not any(fake.bodies)


def pause(**interrupt):
    return {"type": "interrupt", "interrupts": [{"id": "q", "reason": "ask", **interrupt}]}


async def test_a_batch_has_one_decision_for_each_call_in_one_resume_entry(fake):
    requests = [{"name": "pay", "args": {"n": n}, "description": f"Pay {n}"} for n in (1, 2)]
    raw = {"action_requests": requests}
    fake.reply(200, run_of(outcome=pause(metadata={"langgraph": {"raw": raw}})))
    async with attached(fake) as driver:
        await driver.send("One")
        fake.reply(200, run_of())
        await driver.resume({"q.1": Answer(), "q.2": Answer(approve=False)})
    payload = {"decisions": [{"type": "approve"}, {"type": "reject"}]}
    assert fake.bodies[-1]["resume"] == [
        {"interruptId": "q", "status": "resolved", "payload": payload}
    ]


async def test_an_edit_is_refused_where_the_server_would_run_the_call_as_it_is(fake):
    schema = {"type": "object", "properties": {"approved": {"type": "boolean"}}}
    outcome = pause(toolCallId="c", responseSchema=schema)
    fake.reply(200, run_of(*calls("c", "pay"), outcome=outcome))
    async with attached(fake) as driver:
        await driver.send("One")
        with pytest.raises(InputError, match="edit"):
            driver.answer("q", Answer(args={"n": 2}))


async def test_a_message_in_place_of_an_answer_does_not_resume(fake):
    fake.reply(200, run_of(outcome=pause()))
    events = []
    driver = await driver_for(fake.url, agent=None)
    await driver.open(events.append)
    await driver.send("One")
    await driver.send("Never mind.")
    await driver.resume({"q": Answer(text="yes")})
    await driver.close()
    starts = [each for each in events if isinstance(each, ev.RunStarted)]
    assert [each.resumed for each in starts] == [False, False, True]
