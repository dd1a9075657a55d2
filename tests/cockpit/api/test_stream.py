import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import FrozenInstanceError

import pytest

from agent_cockpit import Answer, Python, Sequence, run, stream, stream_resume
from agent_cockpit.core.events import RunEnded
from tests.support import agent, call, calling, scripted, stored, task


def publish() -> str:
    return "published"


async def heard(events):
    return [event async for event in events]


def endings(thread):
    events, _ = stored(thread)
    return [each.outcome for each in events if isinstance(each, RunEnded)]


def text_of(events, child=None):
    return "".join(each.text for each in events if each.kind == "text" and each.child == child)


async def test_a_stream_tells_parent_from_child_and_ends_with_the_report():
    model = scripted(lead=[calling(task("scout")), "All is well."], scout="Calm seas.")
    events = await heard(stream(agent("lead", delegates=[agent("scout")]), "go", model=model))
    done = events[-1]
    (child,) = done.report["children"]
    assert (done.kind, done.child, done.output) == ("done", None, "All is well.")
    assert text_of(events) == "All is well."
    assert text_of(events, child["key"]) == "Calm seas."
    others = [each for each in events if each.kind != "text"]
    assert [each.kind for each in others] == ["tool_call", "child", "child", "tool_result", "done"]
    assert [(each.name, each.status) for each in others[1:3]] == [
        ("scout", "running"),
        ("scout", "complete"),
    ]
    with pytest.raises(FrozenInstanceError):
        done.output = "changed"


async def test_a_stream_has_neither_earlier_turns_nor_hidden_agents_but_has_whole_replies():
    def sign() -> str:
        return "Signed."

    team = Sequence("all", [agent("quiet", hidden=True), agent("a"), Python("signer", sign)])
    model = scripted(quiet="Secret.", a=["One.", "Two."])
    await run(team, "go", model=model, thread="t")
    assert text_of(await heard(stream(team, "on", model=model, thread="t"))) == "Two.Signed."


async def test_a_question_pauses_the_stream_and_its_answer_is_streamed_on():
    team = agent("a", tools=[publish], confirm=["publish"])
    model = scripted(a=[calling(call("publish"), text="Asking."), "Done."])
    *_, question, done = await heard(stream(team, "go", model=model, thread="t"))
    assert (question.is_approval, done.outcome) == (True, "interrupted")
    events = await heard(stream_resume(team, "t", {question.id: Answer()}, model=model))
    assert (events[0].result, text_of(events)) == ("published", "Done.")


async def test_leaving_the_loop_stops_the_run_and_the_thread_takes_the_next_message_at_once():
    model = scripted(a="one two three")
    model.hold("a", words=1)
    async for _ in stream(agent("a"), "go", model=model, thread="t"):
        break
    report = await run(agent("a"), "again", model=scripted(), thread="t")
    assert report["outcome"] == "success"
    assert endings("t") == ["aborted", "success"]


async def test_cancelling_run_stops_the_run_on_record():
    model = scripted(a="one two three")
    reached, _ = model.hold("a", words=1)
    running = asyncio.create_task(run(agent("a"), "go", model=model, thread="t"))
    await reached.wait()
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert endings("t") == ["aborted"]


def test_a_program_that_leaves_the_loop_and_ends_leaves_its_run_stopped():
    async def main():
        model = scripted(a="one two three")
        model.hold("a", words=1)
        async for _ in stream(agent("a"), "go", model=model, thread="t"):
            break

    with ThreadPoolExecutor() as pool:
        pool.submit(asyncio.run, main()).result()
    assert endings("t") == ["aborted"]
