import json
import re

from tests.core.sources.replaying import data_frames, markers, recording, replay, view_of
from tests.support import child, report_of, statuses, texts


def event(author, text, id, invocation="1", **fields):
    content = {"role": "model", "parts": [{"text": text}]}
    return {"author": author, "id": id, "invocationId": invocation, "content": content} | fields


async def test_a_parallel_agent_is_a_group_and_its_arms_are_children():
    report = await replay("adk/seed-workflow")
    assert [each["branch"] for each in report["children"]] == [
        ["research", "researcher_a"],
        ["research", "researcher_b"],
    ]
    assert markers(report["transcript"], "assistant") == ["MK-summarizer"]
    assert {status for _, status in statuses(report)} == {"complete"}


async def test_nested_arms_count_their_depth_in_children():
    report = await replay("adk/nested-parallel")
    assert max(each["depth"] for each in report["children"]) == 2


async def test_a_restamped_answer_is_listed_only_where_it_ended_up():
    report = await replay("adk/dispatcher-restamp")
    lifted = {message["id"] for message in report["transcript"]}
    assert lifted
    assert report["children"]
    assert not lifted & {m["id"] for each in report["children"] for m in each["messages"]}


async def test_an_agent_tool_hides_its_work_so_no_child_is_made_up():
    report = await replay("adk/agent-tool")
    assert (report["outcome"], report["children"]) == ("success", [])


async def test_a_confirmation_pauses_and_its_answer_goes_on_with_the_same_run():
    paused = await replay("adk/confirm")
    assert (paused["outcome"], paused["pending"][0]["kind"]) == ("interrupted", "approval")
    done = report_of(await view_of(recording("adk/confirm"), recording("adk/confirm.2")))
    assert (done["outcome"], done["pending"]) == ("success", [])
    assert not any(message["failed"] for message in done["transcript"])


async def test_a_failing_node_fails_its_child_and_the_run():
    report = await replay("adk/error-workflow")
    assert report["outcome"] == "error"
    assert "failed" in dict(statuses(report)).values()


async def test_a_task_agent_is_a_tool_child_tied_to_its_call():
    (task,) = (await replay("adk/task-tool.json"))["children"]
    assert (task["kind"], task["attribution"], task["status"]) == ("tool", "exact", "complete")


async def test_a_session_reads_the_same_in_either_letter_case(saved):
    def snake(key):
        return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", key[0])

    camel = recording("adk/seed-workflow.json").read_text()
    report = report_of(await saved(re.sub(r'"\w+":', snake, camel).encode()))
    assert report == await replay("adk/seed-workflow.json")
    assert markers(report["transcript"]) == ["MK-user-t1", "MK-summarizer"]


async def test_a_rewind_sets_the_later_turns_aside(saved):
    rewind = {"author": "user", "actions": {"rewindBeforeInvocationId": "2"}}
    events = [event("a", "one", "1"), event("a", "two", "2", "2"), rewind]
    session = {"id": "s", "appName": "app", "events": [*events, event("a", "anew", "3", "3")]}
    report = report_of(await saved(json.dumps(session, indent=2).encode()))
    assert texts(report["transcript"]) == ["one", "anew"]
    assert texts(child(report, "earlier fork")["messages"]) == ["two"]


async def test_chunks_with_no_final_event_are_a_cut_stream(saved):
    report = report_of(await saved(data_frames(event("a", "hal", "1", partial=True, branch="p.a"))))
    assert (report["outcome"], statuses(report)) == ("aborted", [("a", "lost")])
