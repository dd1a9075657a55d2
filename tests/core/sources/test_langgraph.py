"""Streams that real LangGraph servers sent, whole and cut short."""

import json
import re

import pytest

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.sources.langgraph.namespaces import parse_namespace
from tests.core.sources.replaying import markers, notices, replay
from tests.support import RECORDINGS, child, report_of, statuses, texts

NAMES = sorted(path.stem for path in RECORDINGS.glob("*.sse"))


def frames(name):
    return re.findall(rb".*?\r\n\r\n", (RECORDINGS / f"{name}.sse").read_bytes(), re.DOTALL)


def sse(*pairs):
    return "".join(
        f"event: {event}\ndata: {json.dumps(data)}\n\n" for event, data in pairs
    ).encode()


def chunk(text, node="model", **fields):
    return [
        {"type": "AIMessageChunk", "id": "a", "content": text} | fields,
        {"langgraph_node": node},
    ]


async def test_a_plain_subgraph_keeps_its_words_and_its_private_state():
    report = await replay("plain-private")
    assert markers(report["transcript"]) == [
        "MK-plain-user-1",
        *[f"MK-plain-parent-{n}" for n in (1, 2)],
    ]
    assert report["state"] == {"brief": "MK-plain-child-2 tides follow the moon"}
    research = child(report, "research")
    assert markers(research["messages"]) == ["MK-plain-child-1", "MK-plain-child-2"]
    assert research["state"]["scratch"] == "MK-plain-child-1 gathering tide tables"
    assert (report["outcome"], research["kind"]) == ("success", "subgraph")


async def test_shared_messages_reach_the_parent_only_with_its_own_sync(saved):
    parts = frames("shared-messages")
    sync = next(n for n, part in enumerate(parts) if b'updates\r\ndata: {"research"' in part)
    before = report_of(await saved(b"".join(parts[:sync])))
    after = report_of(await saved(b"".join(parts)))
    own = ["MK-shared-child-1", "MK-shared-child-2"]
    assert markers(before["transcript"]) == ["MK-shared-user-1", "MK-shared-parent-1"]
    assert markers(after["transcript"])[2:] == [*own, "MK-shared-parent-2"]
    assert markers(child(after, "research")["messages"]) == own


async def test_each_send_is_a_child_that_settles_when_it_ends(saved):
    parts = frames("send-parallel")
    first_end = next(n for n, part in enumerate(parts) if b'{"worker":' in part)
    report = report_of(await saved(b"".join(parts[: first_end + 1])))
    assert [status for _, status in statuses(report)] == ["lost", "complete", "lost"]
    assert (await replay("send-parallel"))["state"] == {"findings": ["a", "b", "c"]}


async def test_a_grandchild_is_its_own_child_with_its_own_call():
    lead, digger = (await replay("task-nested"))["children"]
    assert (lead["name"], lead["tool_call_id"]) == ("lead", "call_lead")
    assert (digger["tool_call_id"], digger["parent"]) == ("call_dig", lead["key"])
    assert texts(digger["messages"], "assistant") == ["MK-deep-digger-1 found clay"]


@pytest.mark.parametrize(
    ("name", "attribution"),
    [("task-identical-swapped", "exact"), ("old-toolnode-no-echo", "guess")],
)
async def test_twins_get_their_own_calls(name, attribution):
    children = (await replay(name))["children"]
    said = {each["tool_call_id"]: markers(each["messages"])[-1][-7:] for each in children}
    assert said == {"call_a": "child-a", "call_b": "child-b"}
    assert {(each["attribution"], each["depth"]) for each in children} == {(attribution, 1)}


async def test_an_error_fails_only_the_child_that_was_still_running():
    report = await replay("child-raises")
    assert (report["outcome"], report["error"]) == ("error", "ScriptedError: MK-raises-error boom")
    assert statuses(report) == [("warmup", "complete"), ("research", "failed")]


async def test_an_interrupt_is_one_question_from_the_child_that_asked():
    report = await replay("interrupt-paused")
    (question,) = report["pending"]
    assert (report["outcome"], statuses(report)) == ("interrupted", [("review", "waiting")])
    assert question["child"] == child(report, "review")["key"]
    assert question["question"] == "MK-pause-question Publish it?"
    assert report["state"] == {}


async def test_content_blocks_split_into_text_thinking_and_calls():
    _, first, _, last = (await replay("content-blocks"))["transcript"]
    assert first["thinking"] == "MK-blocks-think-1 naïve plan 🤔"
    assert first["tool_calls"][0]["args"]["subagent_type"] == "poet"
    assert last["text"] == "MK-blocks-parent-2 [bold]fin[/bold] 👩‍🔬\nline\u2028two"


async def test_a_node_filter_hides_the_router_and_the_title():
    report = await replay("router-title", ["answer"])
    assert markers(report["transcript"]) == ["MK-routed-user-1", "MK-routed-parent-1"]


@pytest.mark.parametrize("name", NAMES)
async def test_cut_at_any_frame_nothing_leaks_and_nothing_spins(name, saved):
    parts = frames(name)
    parents_replies = texts((await replay(name))["transcript"], "assistant")
    for count in range(1, len(parts)):
        report = report_of(await saved(b"".join(parts[:count])))
        for text in texts(report["transcript"], "assistant"):
            assert any(whole.startswith(text) for whole in parents_replies)
        if report["outcome"] != "interrupted":
            assert all(each["status"] != "running" for each in report["children"])
        if b"|" in parts[count - 1].partition(b"\r")[0]:
            assert report["outcome"] == "aborted"


async def test_one_run_may_span_two_files(saved):
    parts = frames("plain-private")
    view = await saved(b"".join(parts[:12]), b"".join(parts[12:]))
    assert report_of(view) == await replay("plain-private")


@pytest.mark.parametrize(
    "resave",
    [
        lambda raw: raw.replace(b"\r\n", b"\n"),
        lambda raw: b"\xef\xbb\xbf" + raw.rstrip(),
        lambda raw: raw.decode().encode("utf-16"),
        lambda raw: b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n" + raw,
    ],
)
async def test_a_stream_reads_the_same_however_it_was_saved(resave, saved):
    view = await saved(resave((RECORDINGS / "content-blocks.sse").read_bytes()))
    assert report_of(view) == await replay("content-blocks")


async def test_a_broken_frame_is_skipped_with_its_line_and_unknown_kinds_are_counted(saved):
    parts = frames("plain-private")
    view = await saved(
        b"".join([parts[0], b"event: values\ndata: {oops\n\n", sse(("novel", {})), *parts[1:]])
    )
    broken, skipped = notices(view)
    assert "0.sse:4: skipped a broken frame" in broken
    assert skipped == "Skipped 1 frame of kinds that Cockpit does not read: novel (1)."
    assert view.outcome == "success"


async def test_a_file_that_ends_inside_a_frame_is_aborted(saved):
    assert (await saved(b"".join(frames("plain-private"))[:-40])).outcome == "aborted"


@pytest.mark.parametrize("content", [b"", b"<html>", b'{"name": "package"}'])
async def test_a_foreign_file_says_what_was_expected(content, saved):
    with pytest.raises(InputError, match="Expected a LangGraph, ADK, Cloudflare Agents or AG-UI"):
        await saved(content)


async def test_messages_without_ids_are_shown_once_each(saved):
    asked = {"role": "user", "content": "again"}
    said = {"role": "assistant", "content": "yes"}
    view = await saved(
        sse(
            ("values", {"messages": [asked]}),
            ("updates", {"model": {"messages": [said]}}),
            ("values", {"messages": [asked, said]}),
            ("values", {"messages": [asked, said, asked]}),
        )
    )
    assert texts(report_of(view)["transcript"]) == ["again", "yes", "again"]


async def test_a_finish_reason_closes_a_reply_and_trailing_usage_still_counts(saved):
    view = await saved(
        sse(
            ("messages", chunk("hi")),
            ("messages", chunk("", response_metadata={"finish_reason": "stop"})),
            ("messages", chunk("", usage_metadata={"input_tokens": 3, "output_tokens": 1})),
        )
    )
    assert (view.outcome, view.usage.total_tokens) == ("success", 4)


async def test_an_error_inside_a_child_does_not_end_the_run(saved):
    view = await saved(
        sse(
            ("error|research:1", {"error": "Boom"}),
            ("messages", chunk("carrying on", chunk_position="last")),
        )
    )
    assert (view.outcome, statuses(report_of(view))) == ("success", [("research", "failed")])


def test_a_bare_integer_is_a_sibling_not_a_level():
    first = parse_namespace("tools:x")
    second = parse_namespace("tools:x|1")
    assert len(second) == 1
    assert first != second


@pytest.mark.parametrize(
    "name",
    ["legacy-messages.sse", "v2-protocol-plain.sse", "values-only.sse", "in-process-v2.jsonl"],
)
async def test_every_mode_keeps_a_childs_words_with_the_child(name):
    report = await replay(f"modes/{name}")
    assert report["outcome"] == "success"
    assert report["children"]
    assert all(each["status"] == "complete" and each["messages"] for each in report["children"])
    assert "child" not in " ".join(texts(report["transcript"], "assistant"))


async def test_a_run_from_an_earlier_state_sets_the_rest_aside_as_a_fork(saved):
    def run(id, *words):
        messages = [{"type": "human", "id": word, "content": word} for word in words]
        return sse(("metadata", {"run_id": id}), ("values", {"messages": messages}), ("end", None))

    report = report_of(await saved(run("1", "a"), run("2", "a", "left"), run("3", "a", "right")))
    assert texts(report["transcript"]) == ["a", "right"]
    assert texts(child(report, "earlier fork")["messages"]) == ["left"]
