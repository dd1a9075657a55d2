import asyncio
import sqlite3
from contextlib import closing

import pytest

from agent_cockpit import CockpitError, Parallel, Sequence
from agent_cockpit.core import events as ev
from agent_cockpit.core.analysis.report import report
from agent_cockpit.core.errors import JournalError
from agent_cockpit.core.messages import Handback, Message, ToolCall, Usage
from agent_cockpit.core.store.codec import as_stored, read_event
from agent_cockpit.core.store.playback import SavedThread
from agent_cockpit.core.store.sqlite import SqliteJournal
from agent_cockpit.core.view.run_view import RunView
from tests.support import (
    Session,
    agent,
    call,
    calling,
    failing,
    run,
    scripted,
    statuses,
    stored,
    subgraph,
    task,
    texts,
)

ARMS = [agent("a", delegates=[agent("helper")], output="a"), agent("b")]
TEAM = Sequence("brief", [Parallel("research", ARMS), agent("summarizer")])


def busy_model():
    return scripted(a=[calling(task("helper")), "found \ud83d"], b=failing("boom", "half a"))


async def replay(name):
    saved = SavedThread(SqliteJournal(), name)
    view = RunView()
    await saved.open(view.apply)
    await saved.close()
    return report(view, saved.about)


async def test_a_replay_equals_what_was_seen_live():
    live = await run(TEAM, busy_model(), "one", "two", thread="t")
    assert await replay("t") == live


async def test_a_reopened_thread_sends_the_requests_that_an_unbroken_one_would():
    unbroken = busy_model()
    reopened = busy_model()
    await run(TEAM, unbroken, "one", "two")
    await run(TEAM, reopened, "one", thread="t")
    await run(TEAM, reopened, "two", thread="t")
    assert reopened.requests == unbroken.requests


async def test_a_step_is_on_disk_before_anything_depends_on_it():
    def peek() -> str:
        _, steps = stored("t")
        (reply,) = [step for step in steps if step.kind == "done"]
        return reply.result["text"]

    model = scripted(a=[calling(call("peek"), text="about to look"), "end"])
    await run(agent("a", tools=[peek]), model, thread="t")
    assert model.heard("a")[-1] == "about to look"


async def test_step_ids_and_inputs_do_not_depend_on_which_arm_ends_first():
    for slow in "ab":
        model = busy_model()
        model.delays[slow] = 500
        await run(TEAM, model, thread=slow)
    first, second = ({step.id: step.input_hashes for step in stored(name)[1]} for name in "ab")
    assert first == second
    assert "1/brief/1:research/1:a/2:helper#1" in first


async def test_tokens_are_stored_in_batches_and_requests_as_references():
    await run(agent("a"), scripted(a="word " * 2000), *"abcdef", thread="t")
    events, _ = stored("t")
    assert sum(isinstance(event, ev.Delta) for event in events) < 1200
    assert max(len(event.added) for event in events if isinstance(event, ev.ModelCalled)) == 2


async def test_a_run_is_readable_while_it_goes_on_and_reads_as_cut_off():
    model = scripted(a="one two three")
    reached, _ = model.hold("a", words=2)
    async with Session(Parallel("p", [agent("a")]), model, "t") as session:
        turn = session.start()
        await reached.wait()
        async with asyncio.timeout(20):
            while "one two " not in str(seen := await replay("t")):
                await asyncio.sleep(0.02)
    await turn
    assert (seen["outcome"], statuses(seen)) == ("aborted", [("a", "lost")])


async def test_one_driver_has_a_thread_at_a_time_and_only_for_its_own_root():
    await run(agent("a"), scripted(), thread="t")
    async with Session(agent("a"), scripted(), "t"):
        with pytest.raises(CockpitError, match="Another cockpit is driving the thread 't'"):
            Session(agent("a"), scripted(), "t")
    with pytest.raises(CockpitError, match="whose root is 'a', not 'b'"):
        Session(agent("b"), scripted(), "t")
    assert (await run(agent("a"), scripted(), thread="t"))["outcome"] == "success"


async def test_a_thread_name_is_only_a_name(tmp_path):
    name = "../../x'; DROP TABLE events; -- 🌊"
    await run(agent("a"), scripted(), thread=name)
    assert texts((await replay(name))["transcript"]) == ["go", "ok"]
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    assert SqliteJournal().path.stat().st_mode & 0o077 == 0


async def test_a_failed_write_ends_the_run_clearly_and_is_made_good_when_it_can_be(monkeypatch):
    def full(*_):
        raise JournalError("The disk is full.")

    model = scripted()
    async with Session(TEAM, model, "t") as session:
        with monkeypatch.context() as patch:
            patch.setattr(SqliteJournal, "append", full)
            await session.driver.send("go")
    assert (session.report["outcome"], session.report["error"]) == ("error", "The disk is full.")
    assert "summarizer" not in model.requests
    assert await replay("t") == session.report


async def test_a_newer_or_damaged_journal_is_refused_and_left_alone():
    await run(agent("a"), scripted(), thread="t")
    path = SqliteJournal().path
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")
    for content, said in ((path.read_bytes(), "has format 99"), (b"junk" * 99, "not a database")):
        path.write_bytes(content)
        with pytest.raises(CockpitError, match=said):
            await run(agent("a"), scripted())
        assert path.read_bytes() == content


def test_every_kind_of_event_survives_storage():
    calls = (ToolCall("c", "f", {"usage": [1]}), ToolCall("d", "g", {}, "{"))
    usage = Usage(0, 0)
    message = Message("m", "tool", "a", "t\ud83d", "hm", calls, "c", True, usage)
    origin = {"branch": subgraph("x"), "author": "a", "time": 0.0, "seq": 3, "step": "s"}
    events = [
        ev.RunStarted(**origin, hidden=("a",)),
        ev.RunEnded(outcome="error", error="e"),
        ev.ForkedFrom(thread="t", file="t.jsonl"),
        ev.Reused(message_id="m", usage=usage, is_model=True),
        ev.Edited(message_id="m", replaces="n"),
        ev.Delta(message_id="m", text="t", superstep=0),
        ev.DeltasEnded(message_id="m", tool_calls=calls, usage=usage),
        ev.MessageDone(message=message, invocation="i"),
        ev.MessageRetracted(message_id="m", attempt=1),
        ev.MessageMoved(message_id="m", source=subgraph("x")),
        ev.StateSynced(values={"branch": None}, messages=(message,)),
        ev.StateUpdated(node="n", writer=subgraph("x")),
        ev.MessagesRemoved(message_ids=("m",), why="summarized"),
        ev.CallFailed(call_id="c", error="e"),
        ev.StatePatched(patch=({"op": "add", "path": "/a", "value": 1},)),
        ev.ToolRan(name="f", args={"a": 1}, result="r"),
        ev.Remembered(note={"a": 1}),
        ev.CallLeftToClient(call_id="c"),
        ev.ArtifactSaved(name="a.csv", version=0),
        ev.VisitStarted(visit_id="v", name="n", input={"k": [1]}),
        ev.VisitEnded(visit_id="v", wrote={"k": 1}, also_wrote=("messages",), holder=()),
        ev.ModelEnded(message_id="m", usage=Usage(1, 2, model="gpt-5")),
        ev.ChildStarted(name="n", call_id="c"),
        ev.ChildEnded(ending="failed", result="r"),
        ev.Joined(group=subgraph("g"), findings=(Handback("f", "a", "t", True),)),
        ev.ModelCalled(kept=0, added=("m",)),
        ev.Progress(note="n", queued=True),
        ev.Asked(question_id="q", question="?"),
        ev.Answered(question_id="q", answer="approved"),
        ev.Steered(message_id="m", text="t"),
        ev.Directed(action="route", target="t", mark="k"),
        ev.ChildDiscarded(retried=False),
        ev.AgentCreated(),
        ev.AgentDeleted(target=subgraph("x")),
        ev.Stored(key="k", held=[None]),
        ev.Warned(warning="w"),
        ev.Recapped(values={}, messages=(message,)),
        ev.Forked(dropped=("m",)),
        ev.Spent(usage=usage),
        ev.Idled(),
        ev.Retold(),
        ev.Shortened(cuts={"m": 5}, summarized=("n",), summary_id="s"),
        ev.Drifted(message_id="m", stamp_only=True),
        ev.ChildMoved(parent=subgraph("x")),
    ]
    kinds = {kind.__name__ for kind in ev.Event.__subclasses__()}
    assert {type(event).__name__ for event in events} == kinds
    assert [read_event(type(event).__name__, as_stored(event)) for event in events] == events
