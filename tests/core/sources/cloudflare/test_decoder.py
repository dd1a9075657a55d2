import json

import pytest

from tests.core.sources.replaying import notices, recording, view_of
from tests.support import child, report_of, texts

IDENTITY = {"type": "cf_agent_identity", "name": "thread", "agent": "assistant"}


def response(*chunks, id="r1", **end):
    frame = {"type": "cf_agent_use_chat_response", "id": id}
    frames = [frame | {"seq": seq, "body": json.dumps(each)} for seq, each in enumerate(chunks)]
    return [*frames, frame | {"body": "", "done": True} | end]


def text(delta):
    return {"type": "text-delta", "id": "0", "delta": delta}


def call(id, name="ask", **args):
    return {"type": "tool-input-available", "toolCallId": id, "toolName": name, "input": args}


def output(id, value):
    return {"type": "tool-output-available", "toolCallId": id, "output": value}


def child_event(sequence, kind, **fields):
    event = {"kind": kind, "runId": "agent-tool:c", **fields}
    return {
        "type": "agent-tool-event",
        "parentToolCallId": "c",
        "sequence": sequence,
        "event": event,
    }


def chunk(sequence, body):
    return child_event(sequence, "chunk", body=json.dumps(body))


def delegation(*child_frames, id="r1", brief="Tides"):
    asking, *rest = response(call("c", task=brief), output("c", "Moon."), id=id)
    return [asking, *child_frames, *rest]


STARTED = child_event(0, "started", agentType="Writer")
FINISHED = child_event(99, "finished", summary="Moon.")


@pytest.fixture
def played(tmp_path):
    async def play(*frames):
        path = tmp_path / "frames.jsonl"
        path.write_text("".join(json.dumps(frame) + "\n" for frame in (IDENTITY, *frames)))
        return await view_of(path)

    return play


def rules(view):
    return [finding["rule"] for finding in report_of(view)["findings"]]


@pytest.mark.parametrize(
    "files",
    [
        ["nested.jsonl", "nested-child.jsonl"],
        ["nested.jsonl", "nested-child.jsonl"] * 2,
        ["after.jsonl", "after-child.jsonl", "after-messages.json"],
        ["after-messages.json", "after.jsonl", "after-child.jsonl"],
    ],
)
async def test_a_grandchild_comes_once_from_its_parents_socket(files):
    view = await view_of(*(recording(f"cloudflare/{name}") for name in files))
    report = report_of(view)
    assert [run.outcome for run in view.runs] == ["success"]
    assert child(report, "Checker")["parent"] == child(report, "Lead")["key"]
    assert child(report, "Checker")["status"] == child(report, "Lead")["status"] == "complete"
    assert len(texts(child(report, "Checker")["messages"], "assistant")) == 2
    assert len(texts(report["transcript"], "assistant")) == 2


async def test_the_socket_of_an_unknown_child_stays_out_of_the_transcript(played):
    stranger = IDENTITY | {"name": "agent-tool:x", "agent": "writer"}
    view = await played(*response(text("Mine.")), stranger, *response(text("Not."), id="r2"))
    assert texts(report_of(view)["transcript"]) == ["Mine."]
    assert "no known child" in notices(view)[0]


async def test_a_stream_that_stops_early_is_aborted(played):
    view = await played(*response(text("Half"))[:-1])
    assert view.outcome == "aborted"


async def test_a_progress_chunk_does_not_use_up_the_number_of_the_next(played):
    progress = chunk(1, {"type": "data-agent-progress", "data": {"message": "Busy"}})
    view = await played(*delegation(STARTED, progress, chunk(1, text("Moon."))))
    assert texts(report_of(view)["children"][0]["messages"]) == ["Moon."]


async def test_a_gap_in_a_childs_chunks_is_told(played):
    view = await played(*delegation(STARTED, chunk(27, text("on.")), FINISHED))
    assert "did not send" in view.children.all[0].transcript.items[0].text


async def test_a_late_result_replaces_an_interruption(played):
    interrupted = child_event(1, "interrupted", error="No word.")
    asking = response(call("c"))[0]
    view = await played(asking, STARTED, interrupted, FINISHED)
    assert view.children.all[0].status == "complete"


async def test_a_reply_that_hit_the_token_limit_says_so(played):
    finish = {"type": "finish", "messageMetadata": {"finishReason": "length"}}
    view = await played(*response(text("Half"), {"type": "finish-step"}, finish))
    assert report_of(view)["transcript"][0]["cutoff"] == "limit"


@pytest.mark.parametrize(("brief", "found"), [("Volcanoes", ["stale-answer"]), ("Tides", [])])
async def test_an_earlier_childs_answer_is_stale_only_for_another_brief(played, brief, found):
    view = await played(*delegation(STARTED, FINISHED), *delegation(id="r2", brief=brief))
    assert rules(view) == found


@pytest.mark.parametrize("is_answered", [False, True])
async def test_an_approval_in_a_child_is_unheard_unless_its_call_got_a_result(played, is_answered):
    request = {"type": "tool-approval-request", "toolCallId": "p", "approvalId": "a"}
    frames = [STARTED, chunk(1, call("p", "publish")), chunk(2, request)]
    if is_answered:
        frames.append(chunk(3, output("p", "Published.")))
    view = await played(*delegation(*frames, FINISHED))
    assert rules(view) == ([] if is_answered else ["unheard-approval"])
    assert not view.pending
