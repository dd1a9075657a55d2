"""A thread's checkpoints, told as the runs that made them."""

from agent_cockpit.core.sources.langgraph.decoder import LangGraphDecoder
from agent_cockpit.core.sources.langgraph.history import ThreadHistory
from agent_cockpit.core.sources.langgraph.retelling import by_run
from agent_cockpit.core.view.run_view import RunView
from tests.core.sources.langgraph_frames import PUSH, ai, call, result
from tests.support import report_of, statuses


class Checkpoints:
    """Stands for a server whose thread has these checkpoints, and no graphs inside."""

    def __init__(self, *checkpoints):
        self._listed = []
        for number, (run_id, values, tasks) in enumerate(checkpoints):
            raw = {
                "checkpoint": {"checkpoint_id": str(number)},
                "parent_checkpoint": {"checkpoint_id": str(number - 1)},
                "metadata": {"run_id": run_id, "source": "loop"},
                "values": values,
                "tasks": tasks,
            }
            self._listed.insert(0, raw)

    async def call(self, method, path, query):
        return [] if "checkpoint" in query else self._listed


async def retold(*checkpoints):
    history = ThreadHistory(Checkpoints(*checkpoints), "/threads/t")
    decoder = LangGraphDecoder()
    events = []
    found = await history.checkpoints()
    for run_id, of_run in by_run(found):
        events += decoder.begin(run_id, None)
        for checkpoint in of_run:
            async for packet in history.packets(checkpoint, is_latest=checkpoint is found[-1]):
                events += decoder.decode(packet)
        events += decoder.end("success", None, None)
    view = RunView()
    for event in events:
        view.apply(event)
    return view


def sent(name, index, **outcome):
    return {"id": f"{name}{index}", "name": name, "path": [PUSH, index, False]} | outcome


async def test_the_error_of_a_tool_shows_on_its_own_call():
    asked = ai("Two.", call("look", "a"), call("boom", "b"))
    tasks = [
        sent("tools", 0, result={"messages": [result("Seen.", "a")]}),
        sent("tools", 1, error="KeyError('price')"),
    ]
    calls = (await retold(("r", {"messages": [asked]}, tasks))).parent.transcript.calls
    assert (calls["a"].error, calls["b"].error) == (None, "KeyError: price")


async def test_send_arms_are_children_with_their_own_endings():
    tasks = [sent("worker", 0, result={"notes": ["a"]}), sent("worker", 1, error="ValueError()")]
    report = report_of(await retold(("r", {}, tasks)))
    assert statuses(report) == [("worker", "complete"), ("worker", "failed")]


async def test_a_node_that_wrote_nothing_was_visited_and_one_that_never_ran_was_not():
    view = await retold(
        ("r", {}, [{"id": "1", "name": "check"}]), ("r", {}, [{"id": "2", "name": "send"}])
    )
    assert [(visit.name, visit.status) for visit in view.visits.all] == [("check", "complete")]


async def test_a_task_that_paused_ends_in_the_run_that_resumed_it():
    asks = {"id": "1", "name": "pay", "interrupts": [{"id": "q", "value": "Pay?"}]}
    view = await retold(("first", {}, [asks | {"result": {"paid": True}}]), ("second", {}, []))
    runs = [(run.outcome, run.resumed) for run in view.runs]
    assert runs == [("interrupted", False), ("success", True)]
    assert [(visit.status, list(visit.wrote)) for visit in view.visits.all] == [
        ("complete", ["paid"])
    ]
