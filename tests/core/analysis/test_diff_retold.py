"""What a graph's fork knows only from checkpoints is no difference from its origin."""

from agent_cockpit.core import events as ev
from agent_cockpit.core.analysis.diff.comparison import compare
from agent_cockpit.core.branch import Segment
from agent_cockpit.core.messages import Message
from agent_cockpit.core.view.run_view import RunView


def visit(name, id, *, says=None, wrote=None, given=None, branch=()):
    origin = {"branch": branch, "node": name, "author": name}
    yield ev.VisitStarted(**origin, visit_id=id, name=name, input=given, superstep=1)
    if says:
        reply_id = f"{id}-{says}"
        yield ev.ModelCalled(
            **origin, kept=0, added=(), message_id=reply_id, instruction=f"Instruction of {id}"
        )
        yield ev.MessageDone(**origin, message=Message(reply_id, "assistant", text=says))
    yield ev.VisitEnded(**origin, visit_id=id, wrote=wrote or {})


def first_turn(*, is_live, router_id="route-1"):
    yield ev.RunStarted()
    yield from visit("router", router_id, says="order" if is_live else None)
    for vendor in ("zinc", "acme"):
        branch = (Segment("subgraph", "quote", vendor),)
        yield ev.ChildStarted(branch=branch, kind="branch")
        if is_live:
            yield from visit("quote", vendor, says="10", given={"vendor": vendor}, branch=branch)
        else:
            yield from visit("quote", vendor, branch=branch)
        yield ev.ChildEnded(branch=branch, ending="complete", result=f"{vendor}: 10")
    if not is_live:
        yield ev.Spent(usage=None)
    yield ev.RunEnded(outcome="success")


def thread(first, second_route):
    view = RunView()
    second = visit("router", "route-2", says=second_route)
    for event in [*first, ev.RunStarted(), *second, ev.RunEnded(outcome="success")]:
        view.apply(event)
    return view


def differences(a, b):
    return [(row["kind"], row["a"], row["b"]) for row in compare(a, b).as_json()["differences"]]


def test_only_what_ran_after_the_fork_differs_whichever_side_the_fork_is():
    origin = thread(first_turn(is_live=True), "chat")
    fork = thread(first_turn(is_live=False), "refund")
    assert differences(origin, fork) == [("reply", "chat", "refund")]
    assert differences(fork, origin) == [("reply", "refund", "chat")]


def test_another_run_of_the_node_that_says_nothing_is_a_difference():
    origin = thread(first_turn(is_live=True), "chat")
    other = thread(first_turn(is_live=False, router_id="elsewhere"), "chat")
    assert ("reply", "order", "chat") in differences(origin, other)
