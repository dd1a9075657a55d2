"""What ordinary graphs do: fan out, retry, remove messages, hand over and call hidden models."""

import json

import pytest

from agent_cockpit.core.view.facts import HandOver
from tests.core.sources.langgraph_frames import (
    PUSH,
    USAGE,
    Task,
    ai,
    call,
    human,
    result,
    run,
    values,
)
from tests.support import child, report_of, statuses, texts

ASKED = human("hi")
DOWN = {"error": "ConnectionError", "message": "down"}


def visits(report):
    return [(visit["name"], visit["status"], visit["wrote"]) for visit in report["visits"]]


def removals(messages):
    return {message["text"]: message["removed"] for message in messages if message["removed"]}


def hand_overs(view):
    found = [each for each in view.facts.occurrences.since(0) if isinstance(each, HandOver)]
    return [(each.giver, each.target) for each in found]


# Requests and usage


@pytest.mark.parametrize("modes", ["events", "events messages", "events messages updates tasks"])
async def test_a_reply_is_shown_and_counted_once_whichever_modes_bring_it(modes, saved):
    task = Task("speak:1")
    reply = ai("Hello.", usage_metadata=USAGE)
    frames = [
        task.starts(),
        task.callback("chain_start", "node", input={"messages": [ASKED]}),
        task.requests("m", {"type": "system", "content": "Be brief."}, ASKED),
        task.callback("chat_model_stream", "m", chunk=task.chunk("Hello.", "Hello.")[1][0]),
        task.callback("chat_model_end", "m", output=reply),
        *task.says("Hello."),
        task.callback("chain_end", "node", output={"messages": [reply]}),
        *task.ends(reply),
    ]
    report = report_of(await saved(run([each for each in frames if each[0] in modes.split()])))
    (request,) = report["requests"]
    assert (request["exact"], request["instruction"]) == (True, "Be brief.")
    assert texts(report["transcript"], "assistant") == ["Hello."]
    assert (report["usage"]["total_tokens"], report["usage"]["complete"]) == (15, True)
    assert visits(report) == [("speak", "complete", ["messages"])]


async def test_a_call_that_the_app_does_not_stream_is_counted_but_not_shown(saved):
    task = Task("route:1")
    output = ai("sales", usage_metadata=USAGE)
    view = await saved(
        run(
            task.starts(),
            task.requests("m", ASKED, tags=["nostream"]),
            task.callback("chat_model_end", "m", tags=["nostream"], output=output),
            task.ends(),
        )
    )
    assert (view.usage.total_tokens, report_of(view)["transcript"]) == (15, [])


async def test_usage_is_priced_by_the_model_that_the_metadata_names(saved):
    task = Task("speak:1")
    reply = ai("Hello.", usage_metadata=USAGE)
    report = report_of(await saved(run(task.says("Hello."), values(reply))))
    assert [each["model"] for each in report["usage_by_model"]] == ["gpt-5-mini"]
    assert report["usage"]["cost"] > 0


async def test_a_total_read_from_states_alone_is_only_a_lower_bound(saved):
    view = await saved(run(values(ASKED), values(ASKED, ai("Hello.", usage_metadata=USAGE))))
    assert (view.usage.total_tokens, view.usage.is_complete) == (15, False)


async def test_a_reply_whose_empty_first_chunk_has_its_real_id_is_one_reply(saved):
    task = Task("speak:1")
    view = await saved(
        run(
            task.chunk("", "resp_1"),
            task.chunk("Hi.", "lc_run--1", usage_metadata=USAGE, chunk_position="last"),
            values(ai("Hi.", id="resp_1", usage_metadata=USAGE)),
        )
    )
    assert (texts(report_of(view)["transcript"]), view.usage.total_tokens) == (["Hi."], 15)


@pytest.mark.parametrize(("finish", "cutoff"), [("MAX_TOKENS", "limit"), ("refusal", "filter")])
async def test_a_reply_says_what_cut_it_off(finish, cutoff, saved):
    (reply,) = report_of(await saved(run(Task("speak:1").says("So", finish))))["transcript"]
    assert reply["cutoff"] == cutoff


async def test_an_invalid_call_is_kept_as_the_model_wrote_it(saved):
    invalid = {"id": "c", "name": "look", "args": "{x:"}
    view = await saved(run(values(ai("Looking.", invalid_tool_calls=[invalid]))))
    assert view.parent.transcript.calls["c"].request.malformed == "{x:"


# Children


@pytest.mark.parametrize("has_tasks", [True, False])
async def test_each_send_arm_is_a_child_with_its_own_words_and_writes(has_tasks, saved):
    first = Task("worker:1", sent=True)
    second = Task("worker:2", sent=True)
    frames = [
        first.starts({"city": "Oslo"}),
        second.starts({"city": "Rome"}),
        *first.says("Cold."),
        *second.says("Warm."),
        *second.ends(notes=["Warm."]),
        *first.ends(notes=["Cold."]),
    ]
    report = report_of(await saved(run([f for f in frames if has_tasks or f[0] != "tasks"])))
    arms = [(arm["kind"], arm["result"], texts(arm["messages"])) for arm in report["children"]]
    assert arms == [("branch", "Cold.", ["Cold."]), ("branch", "Warm.", ["Warm."])]
    assert visits(report) == [("worker", "complete", ["notes"])] * 2
    assert report["transcript"] == []


async def test_an_arm_that_turns_out_to_be_a_graph_is_one_child(saved):
    arm = Task("worker:1", sent=True)
    inner = Task("model:2", inside="worker:1")
    stream = run(arm.starts(), inner.starts(), inner.says("Hi."), inner.ends(ai("Hi.")), arm.ends())
    (only,) = report_of(await saved(stream))["children"]
    assert (only["kind"], only["status"], only["result"]) == ("subgraph", "complete", "Hi.")


async def test_a_graph_inside_a_task_function_is_that_functions_child_stream(saved):
    main = Task("main:1")
    function = Task("write:2", sent=True)
    inner = Task("model:3", inside="main:1|write:2")
    stream = run(
        main.starts(),
        function.starts([["cats"], {}]),
        inner.says("Purr."),
        ("updates", {"write": {"words": 1}}),
        function.reports(result={"__return__": {"words": 1}}),
        main.ends(),
    )
    report = report_of(await saved(stream))
    assert statuses(report) == [("write", "complete")]
    assert (texts(child(report, "write")["messages"]), report["state"]) == (["Purr."], {})


async def test_models_in_a_batch_of_tools_are_children_named_for_their_calls(saved):
    calls = ai("Two.", call("digest", "a"), call("translate", "b"))
    stream = run(
        values(calls),
        Task("act:1", lc_tool_call_id="b", lc_agent_name="lead").says("Bonjour."),
        Task("act:1", lc_tool_call_id="a", lc_agent_name="lead").says("Short."),
        Task("act:1").update(result("one", "a"), result("two", "b")),
    )
    report = report_of(await saved(stream))
    said = {each["name"]: texts(each["messages"]) for each in report["children"]}
    assert said == {"digest": ["Short."], "translate": ["Bonjour."]}
    assert texts(report["transcript"], "assistant") == ["Two."]


@pytest.mark.parametrize("has_tasks", [True, False])
async def test_the_dead_attempt_of_a_retried_graph_has_failed(has_tasks, saved):
    node = Task("scout:1")
    dead = Task("model:2", inside="scout:1")
    good = Task("model:3", inside="scout:1|1")
    frames = [
        node.starts(),
        dead.chunk("The rou", "dead"),
        dead.fails("down"),
        *good.says("Clear."),
        *good.ends(ai("Clear.")),
        *node.ends(ai("Clear.")),
    ]
    kept = [frame for frame in frames if has_tasks or not frame[0].startswith("tasks")]
    report = report_of(await saved(run(kept)))
    assert statuses(report) == [("scout", "failed"), ("scout", "complete")]


async def test_a_later_result_for_its_call_does_not_fail_a_child_that_answered(saved):
    asked = ai("Asking.", call("task"))
    tools = Task("tools:1", sent=True)
    first = run(
        values(asked),
        tools.starts([call("task")]),
        Task("model:2", inside="tools:1").says("Found."),
        tools.ends(result("Found it.")),
        ("updates", {"__interrupt__": [{"id": "q", "value": "Go on?"}]}),
    )
    patched = result("It did not complete.", status="error")
    second = run(values(asked, ASKED), values(asked, patched, ASKED), id="second")
    report = report_of(await saved(first, second))
    assert statuses(report) == [("task", "complete")]
    assert removals(report["transcript"]) == {"Found it.": "removed"}


async def test_graphs_nested_as_deep_as_allowed_end_with_the_outermost(saved):
    inside = "|".join(f"n:{level}" for level in range(499))
    stream = run(Task("model:x", inside=inside).says("Deep."), Task("n:0").update())
    assert (await saved(stream)).children.counts["complete"] == 499


# Errors


async def test_a_tool_that_raises_fails_its_call_and_its_visit(saved):
    tools = Task("tools:1", sent=True)
    asked = values(ai("Two.", call("look", "a"), call("boom", "b")))
    view = await saved(run(asked, tools.starts([call("boom", "b")]), tools.fails("no price")))
    calls = view.parent.transcript.calls
    assert (calls["a"].error, calls["b"].error) == (None, "ValueError: no price")
    assert visits(report_of(view)) == [("tools", "failed", [])]


async def test_a_reply_that_breaks_off_before_a_fallback_is_a_dead_attempt(saved):
    task = Task("model:1")
    stream = run(
        task.starts(), task.chunk("At ni", "dead"), task.says("Ten."), task.ends(ai("Ten."))
    )
    report = report_of(await saved(stream))
    assert [(each["text"], each["partial"]) for each in report["transcript"]] == [
        ("At ni", True),
        ("Ten.", False),
    ]
    assert report["usage"]["complete"] is False


async def test_words_that_trail_the_news_of_their_models_failure_are_kept(saved):
    task = Task("model:1")
    chunk = task.chunk("At ni", "dead")
    stream = run(
        task.starts(),
        task.requests("m", ASKED),
        task.callback("chat_model_stream", "m", chunk=chunk[1][0]),
        task.callback("chat_model_error", "m", error=DOWN),
        chunk,
        task.ends(),
    )
    report = report_of(await saved(stream))
    assert removals(report["transcript"]) == {"At ni": "dead attempt"}
    assert report["requests"][0]["error"] == "ConnectionError: down"


async def test_each_attempt_at_a_retried_node_is_a_visit(saved):
    task = Task("speak:1")
    stream = run(
        task.starts(),
        task.callback("chain_start", "first"),
        task.says("One."),
        task.callback("chain_error", "first", error=DOWN),
        task.callback("chain_start", "second"),
        task.says("Two."),
        task.ends(ai("Two.")),
    )
    report = report_of(await saved(stream))
    assert visits(report) == [("speak", "failed", []), ("speak", "complete", ["messages"])]
    assert removals(report["transcript"]) == {"One.": "dead attempt"}


# The conversation


@pytest.mark.parametrize("mode", ["updates", "values"])
async def test_a_removed_message_is_marked_whichever_mode_shows_it(mode, saved):
    draft = Task("draft:1").update(ai("Secret."))
    removal = Task("guard:2").update({"type": "remove", "id": "Secret.", "content": ""})
    frames = [values(ASKED), draft, values(ASKED, ai("Secret.")), removal, values(ASKED)]
    report = report_of(await saved(run([frame for frame in frames if frame[0] == mode])))
    assert removals(report["transcript"]) == {"Secret.": "removed"}


async def test_messages_that_a_summary_replaces_are_summarized(saved):
    summary = human("In short.", additional_kwargs={"lc_source": "summarization"})
    everything = {"type": "remove", "id": "__remove_all__", "content": ""}
    update = Task("shorten:1").update(everything, summary, ai("Kept."))
    report = report_of(await saved(run(values(ASKED, ai("Kept.")), update)))
    assert removals(report["transcript"]) == {"hi": "summarized"}


async def test_only_the_users_own_message_is_the_users(saved):
    rule = {"type": "system", "id": "s", "content": "Be kind."}
    update = Task("critic:1").update(ASKED, human("Again."), rule)
    report = report_of(
        await saved(run(values(ASKED), update, values(ASKED, human("Again."), rule)))
    )
    assert [(each["role"], each["author"]) for each in report["transcript"]] == [
        ("user", "user"),
        ("user", "critic"),
        ("system", "critic"),
    ]


async def test_a_resumed_run_goes_on_with_its_visits_and_forks_nothing(saved):
    done = Task("worker:1", sent=True)
    asks = Task("worker:2", sent=True)
    interrupts = [{"id": "q", "value": "Go on?"}]
    starts = [values(ASKED), done.starts(), asks.starts()]
    first = run(
        starts,
        done.ends(ai("One.")),
        ("updates", {"__interrupt__": interrupts}),
        asks.reports(interrupts=interrupts),
        values(ASKED, ai("One.")),
    )
    assert report_of(await saved(first))["pending"][0]["child"] == "worker:2"
    second = run(starts, asks.ends(ai("Two.")), values(ASKED, ai("One."), ai("Two.")), id="second")
    report = report_of(await saved(first, second))
    assert visits(report) == [("worker", "complete", ["messages"])] * 2
    assert (statuses(report), report["outcome"]) == ([("worker", "complete")] * 2, "success")
    assert removals(report["transcript"]) == {}


# Hand-overs


@pytest.mark.parametrize(("next_node", "expected"), [("billing", 1), ("model", 0)])
async def test_a_call_hands_over_only_if_the_node_that_it_names_starts(next_node, expected, saved):
    sales = Task("sales:1")
    inner = Task("agent:2", inside="sales:1")
    asked = ai("Over.", call("transfer_to_billing"), name="sales")
    view = await saved(
        run(
            sales.starts(),
            inner.starts(),
            inner.ends(asked),
            sales.ends(asked, result("Transferred."), active_agent="billing"),
            Task(f"{next_node}:3").starts(),
        )
    )
    assert hand_overs(view) == [("sales", "billing")] * expected
    (agent,) = report_of(view)["children"]
    assert (texts(agent["messages"], "tool"), agent["result"]) == (["Transferred."], "")


async def test_a_tools_command_hands_over_once_although_its_result_comes_late(saved):
    asked = ai("Over.", call("escalate"), name="sales")
    tools = Task("tools:2", inside="sales:1", lc_tool_call_id="c")
    command = {"graph": "__parent__", "goto": "billing", "update": {}}
    view = await saved(
        run(
            values(asked, inside="sales:1"),
            tools.callback("tool_end", "t", name="escalate", output=command),
            Task("billing:3").starts(),
            values(asked, result("Escalated.")),
            Task("billing:4").starts(),
        )
    )
    assert hand_overs(view) == [("sales", "billing")]


# LangGraph.js, and streams saved in a process


async def test_a_javascript_chunk_is_a_piece_of_its_reply(saved):
    task = Task("speak:1")
    fields = {"type": "ai", "tool_call_chunks": []}
    last = task.chunk("water.", "m", response_metadata={"finish_reason": "stop"}, **fields)
    report = report_of(await saved(run(task.chunk("High ", "m", **fields), last)))
    assert texts(report["transcript"]) == ["High water."]


@pytest.mark.parametrize(("status", "outcome"), [("interrupted", "aborted"), ("timeout", "error")])
async def test_the_status_in_an_end_frame_is_the_outcome(status, outcome, saved):
    view = await saved(run(values(ASKED), ("end", {"status": status})))
    assert view.outcome == outcome


async def test_a_node_in_the_javascript_v2_stream_is_a_visit_and_no_child(saved):
    node = ["model_request:7"]
    parts = [
        ("lifecycle", [], {"event": "running", "graph_name": "agent"}),
        ("lifecycle", node, {"event": "started", "graph_name": "model_request"}),
        ("messages", node, {"event": "message-start", "id": "m"}),
        ("messages", node, {"event": "delta", "delta": {"type": "text-delta", "text": "Hi."}}),
        ("messages", node, {"event": "message-finish", "usage": USAGE}),
        ("lifecycle", node, {"event": "completed", "graph_name": "model_request"}),
        ("lifecycle", [], {"event": "completed", "graph_name": "agent"}),
    ]
    lines = [
        json.dumps({"seq": 1, "method": method, "params": {"namespace": inside, "data": data}})
        for method, inside, data in parts
    ]
    report = report_of(await saved("\n".join(lines).encode()))
    assert (texts(report["transcript"]), report["children"]) == (["Hi."], [])
    assert visits(report) == [("model_request", "complete", [])]


async def test_astream_events_saved_as_lines_is_a_whole_run(saved):
    path = [PUSH, ["__pregel_pull", "main"], 0, True]
    main = Task("main:1")
    function = Task("write:2", inside="main:1", sent=True, langgraph_path=path)
    items = [
        {"event": "on_chain_start", "run_id": "g", "data": {"input": {"messages": [ASKED]}}},
        main.callback("chain_start", "a")[1],
        function.callback("chain_start", "b", tags=())[1],
        function.callback("chain_end", "b", output="Purr.")[1],
        main.callback("chain_end", "a", output={"poem": "Purr."})[1],
        {"event": "on_chain_end", "run_id": "g", "data": {"output": {"poem": "Purr."}}},
    ]
    report = report_of(await saved("\n".join(map(json.dumps, items)).encode()))
    assert (report["outcome"], report["state"]) == ("success", {"poem": "Purr."})
    assert child(report, "write")["result"] == "Purr."
