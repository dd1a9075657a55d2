"""Whatever the interleaving, a child's words, state and endings stay the child's."""

from hypothesis import given, settings
from hypothesis import strategies as st

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Segment, is_within, key_of
from agent_cockpit.core.classifier import classify
from agent_cockpit.core.messages import Message
from agent_cockpit.core.view.run_view import RunView
from tests.support import call, report_of, result, says, subgraph, tool_child

BRANCHES = [
    (),
    (),
    subgraph("research"),
    subgraph("research", "2"),
    subgraph("research") + tool_child("inner"),
    tool_child("x"),
    tool_child("x", 1),
    tool_child("x") + subgraph("deep"),
    (Segment("group", "fan"), Segment("branch", "arm")),
    (Segment("retained", "chat", "trip"),),
]
ACTIONS = (
    *("delta", "delta", "end_deltas", "say", "call", "result", "retract", "values", "updates"),
    *("progress", "link", "ask", "child_ends", "run_ends", "run_starts", "lift", "restamp"),
)


class World:
    """Makes events, and keeps its own account of what each owner should hold."""

    def __init__(self):
        self.messages = {branch: {} for branch in BRANCHES}
        self.state = {branch: {} for branch in BRANCHES}
        self.open = {}
        self.calls = {branch: [] for branch in BRANCHES}
        self.running = True

    def whole(self, branch):
        held = self.messages[branch].items()
        return [message for id, message in held if id != self.open.get(branch)]

    def event(self, number, branch, action, pick):
        id = f"m{number}"
        own = self.messages[branch]
        if action == "delta":
            id = self.open.setdefault(branch, id)
            own[id] = Message(id, "assistant", text=(own[id].text if id in own else "") + f"{id} ")
            return ev.Delta(branch=branch, message_id=id, text=f"{id} ", superstep=number)
        if action == "end_deltas" and branch in self.open:
            return ev.DeltasEnded(branch=branch, message_id=self.open.pop(branch))
        if action == "retract" and branch in self.open:
            del own[self.open[branch]]
            return ev.MessageRetracted(branch=branch, message_id=self.open.pop(branch))
        if action in ("say", "call"):
            calls = [call("task", f"c{number}", description=id)] if action == "call" else []
            self.calls[branch] += [each.id for each in calls]
            return self._kept(says(id, branch, calls=calls))
        if action == "result" and self.calls[branch]:
            answered = self.calls[branch].pop(pick % len(self.calls[branch]))
            return self._kept(result(answered, id, branch, pick % 3 == 0, ["x", None][pick % 2]))
        if action == "values":
            # A subgraph that shares `messages` repeats its ancestors' in its own state.
            above = [other for other in dict.fromkeys(BRANCHES) if is_within(branch, other)]
            repeated = tuple(message for other in above for message in self.whole(other))
            self.state[branch] = {f"key{pick}": number}
            return ev.StateSynced(branch=branch, values=self.state[branch], messages=repeated)
        if action == "updates":
            self.state[branch] = self.state[branch] | {f"key{pick}": number}
            return ev.StateUpdated(branch=branch, node="research", values={f"key{pick}": number})
        if action in ("lift", "restamp") and branch and (whole := self.whole(branch)):
            message = whole[pick % len(whole)]
            self.messages[()][message.id] = message
            if action == "lift":
                return ev.StateUpdated(messages=(message,))
            del own[message.id]
            return ev.MessageMoved(message_id=message.id, source=branch)
        if action in ("run_ends", "run_starts"):
            self.running = self.running if branch else action == "run_starts"
            outcome = [None, "success", "error", "aborted"][pick % 4]
            ended = ev.RunEnded(branch=branch, outcome=outcome)
            return ended if action == "run_ends" else ev.RunStarted(branch=branch)
        return {
            "link": ev.ChildStarted(branch=branch, name="agent", call_id=f"c{pick}"),
            "ask": ev.Asked(branch=branch, question_id=f"q{pick}", question="?"),
            "child_ends": ev.ChildEnded(branch=branch, ending=["complete", "failed"][pick % 2]),
        }.get(action, ev.Progress(branch=branch, queued=pick % 2 == 0))

    def _kept(self, event):
        self.messages[event.branch][event.message.id] = event.message
        return event


def held(messages):
    return sorted((message["id"], message["text"]) for message in messages)


def expected(messages):
    return sorted((message.id, message.text) for message in messages.values())


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(st.sampled_from(BRANCHES), st.sampled_from(ACTIONS), st.integers(0, 11)),
        min_size=10,
        max_size=60,
    )
)
def test_every_owner_holds_exactly_its_own_after_every_event(moves):
    world = World()
    view = RunView()
    view.apply(ev.RunStarted())
    for number, move in enumerate(moves):
        event = world.event(number, *move)
        outcome_before = view.outcome
        view.apply(event)
        report = report_of(view)

        assert held(report["transcript"]) == expected(world.messages[()])
        assert report["state"] == world.state[()]
        children = {child["key"]: child for child in report["children"]}
        assert not event.branch or key_of(event.branch) in children
        for branch in filter(None, BRANCHES):
            child = children.get(key_of(branch), {"messages": [], "state": {}})
            assert held(child["messages"]) == expected(world.messages[branch])
            assert child["state"] == world.state[branch]
        assert view.running == world.running
        if event.branch:
            assert view.outcome == outcome_before
        assert view.children.counts.total() == len(children)
        if isinstance(event, ev.RunEnded) and not event.branch and view.outcome != "interrupted":
            assert all(child["status"] != "running" for child in children.values())


def test_any_branch_at_all_means_a_child():
    assert classify(ev.Progress()) is None
    for branch in filter(None, BRANCHES):
        assert classify(ev.Progress(branch=branch)) == branch


def test_branches_compare_by_whole_segments():
    worker = (Segment("branch", "worker"),)
    worker_2 = (Segment("branch", "worker_2"),)
    assert is_within(worker + worker_2, worker)
    assert is_within(worker, ())
    assert not is_within(worker_2, worker)
