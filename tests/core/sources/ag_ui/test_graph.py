"""Runs that are read from ag-ui-langgraph's RAW frames, in which every error is `{}`."""

import pytest

from tests.core.sources.ag_ui.wire import event, failed_run_of
from tests.core.sources.replaying import notices
from tests.support import report_of


def callback(kind, task="", run=None, step=1, **data):
    """Of a node of the parent's graph, such as `plan:1`, or else of the graph itself."""
    raw = {"event": f"on_chain_{kind}", "run_id": "graph", "name": "graph", "data": data}
    if task:
        *above, own = task.split("|")
        node = own.partition(":")[0]
        metadata = {"langgraph_checkpoint_ns": task, "langgraph_step": step}
        raw |= {"run_id": run or task, "name": node, "metadata": metadata}
        raw |= {"tags": [f"graph:step:{step}"], "parent_ids": ["graph", *above]}
    return event("RAW", event=raw)


def raises(task, **fields):
    return [callback("start", task, **fields), callback("error", task, error={}, **fields)]


def endings(view):
    return [(each["name"], each["status"], each["error"]) for each in report_of(view)["visits"]]


async def test_a_node_that_raises_to_ask_is_paused(run):
    asks = callback("stream", chunk=[[], {"__interrupt__": [{"id": "q", "value": "Go on?"}]}])
    view = await run(*raises("ask:1"), asks)
    assert (view.outcome, endings(view)) == ("interrupted", [("ask", "paused", None)])


WRITES = callback("stream", chunk=[[], {"host": {"turn": "hall"}}])
NEXT_STEP = callback("start", "hall:3", step=2)


def raises_within_host(error):
    return [
        callback("start", "host:1"),
        *raises("host:1|tools:2"),
        callback("error", "host:1", error=error),
    ]


@pytest.mark.parametrize("sequel", [[WRITES, NEXT_STEP], [NEXT_STEP, WRITES]])
async def test_a_node_that_raises_to_leave_its_graph_completes(run, sequel):
    view = await run(*raises_within_host({}), *sequel)
    assert endings(view)[:2] == [("host", "complete", None), ("tools", "complete", None)]
    assert notices(view) == []


async def test_a_node_whose_error_the_next_step_handles_has_failed(run):
    view = await run(*raises_within_host({"__notes__": ["During task 'tools'"]}), NEXT_STEP)
    assert [status for _, status, _ in endings(view)[:2]] == ["failed", "failed"]


async def test_the_node_that_fails_a_run_has_its_error_and_the_others_are_cancelled(saved):
    notes = {"__notes__": ["During task with name 'pay' and id 'id-2'"]}
    frames = [*raises("look:id-1"), *raises("pay:id-2"), callback("error", error=notes)]
    view = await saved(failed_run_of(*frames))
    assert endings(view) == [("look", "cancelled", None), ("pay", "failed", "It broke.")]


async def test_an_attempt_that_is_tried_again_has_failed(run):
    again = [callback("start", "pay:1", "again"), callback("end", "pay:1", "again", output={})]
    view = await run(*raises("pay:1"), *again)
    assert [status for _, status, _ in endings(view)] == ["failed", "complete"]


async def test_the_state_is_what_a_node_is_given_and_not_the_adapters_guess(saved):
    view = await saved(
        failed_run_of(
            callback("start", "add:1", input={"notes": ["a"]}),
            event("STATE_SNAPSHOT", snapshot={"notes": ["b"]}),
            callback("end", "add:1", output={"notes": ["b"]}),
            callback("start", "read:2", step=2, input={"notes": ["a", "b"], "remaining_steps": 9}),
        )
    )
    assert view.parent.state == {"notes": ["a", "b"]}


async def test_usage_that_no_frame_showed_is_counted_once(run):
    def of_model(kind, **data):
        metadata = {"langgraph_checkpoint_ns": "ask:1", "ls_model_name": "small"}
        raw = {"event": f"on_chat_model_{kind}", "run_id": "m", "metadata": metadata, "data": data}
        return event("RAW", event=raw)

    counts = {"input_tokens": 7, "output_tokens": 3}
    reply = {"type": "ai", "id": "a", "content": "Hello.", "usage_metadata": counts}
    total = [{"model": "small", "inputTokens": 17, "outputTokens": 5}]
    view = await run(of_model("start"), of_model("end", output=reply), usage=total)
    assert (view.usage.input_tokens, view.usage.output_tokens) == (17, 5)
