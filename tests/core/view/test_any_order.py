"""Whatever a source emits, in whatever order, the view holds together and its totals agree."""

import random
from io import StringIO

import pytest

from agent_cockpit.core import events as ev
from agent_cockpit.core.analysis.markdown import markdown_blocks
from agent_cockpit.core.analysis.sight import what_it_saw
from agent_cockpit.core.driver import About
from agent_cockpit.core.messages import Message, ToolCall, Usage
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.headless import Printer
from tests.support import report_of, subgraph, tool_child

BRANCHES = [(), (), subgraph("a"), tool_child("1"), subgraph("a") + tool_child("2")]


def any_event(chance):
    pick = chance.choice
    ids = "mnopq"
    id = pick(ids)
    call_id = pick("12")
    usage = pick([None, Usage(chance.randrange(9), 1), Usage(3, 1, cost=0.5)])
    calls = pick([(), (ToolCall(call_id, "look"),)])
    reply = Message(id, "assistant", text=pick(["", id]), tool_calls=calls, usage=usage)
    result = Message(id.upper(), "tool", text=id, tool_call_id=call_id)
    messages = pick([(), (reply,), (reply, result)])
    ending = pick(["complete", "failed", "cancelled"])
    origin = ev.Origin(branch=pick(BRANCHES), author=pick("ab"), node=pick([None, "a"]))
    return pick(
        [
            ev.RunStarted(resumed=pick([True, False])),
            ev.RunEnded(outcome=pick([None, "success", "interrupted", "error"])),
            ev.Delta(**origin, message_id=id, text="x"),
            ev.DeltasEnded(**origin, message_id=id, usage=usage, tool_calls=calls),
            ev.MessageDone(**origin, message=pick([reply, result])),
            ev.MessageRetracted(**origin, message_id=id),
            ev.MessagesRemoved(**origin, message_ids=(id,), why=pick(["removed", "dead attempt"])),
            ev.StateSynced(**origin, values={"k": id}, messages=messages),
            ev.StateUpdated(**origin, values={"k": id}, messages=messages, writer=pick(BRANCHES)),
            ev.VisitStarted(**origin, visit_id=call_id, name=pick("ab"), within=pick("12")),
            ev.VisitEnded(**origin, visit_id=call_id, ending=ending, error="e", wrote={"k": 1}),
            ev.ModelCalled(
                **origin,
                message_id=id,
                basis=pick(["recorded", "rules"]),
                kept=chance.randrange(3),
                added=(pick(ids),),
                messages=messages,
            ),
            ev.ModelEnded(
                **origin, message_id=id, reply_id=pick(ids), usage=usage, error=pick([None, "e"])
            ),
            ev.Spent(**origin, usage=usage, covers_run=pick([True, False])),
            ev.CallFailed(**origin, call_id=call_id, error="e"),
            ev.CallLeftToClient(**origin, call_id=call_id),
            ev.Asked(**origin, question_id=id, question="?", call_id=call_id),
            ev.Answered(question_id=id, answer="yes"),
            ev.ChildEnded(**origin, ending=ending),
            ev.Forked(dropped=(id,)),
        ]
    )


def tokens(usage):
    return usage["total_tokens"] if usage else 0


@pytest.mark.parametrize("seed", range(40))
def test_every_way_of_adding_up_gives_the_same_total_and_nothing_is_left_running(seed):
    chance = random.Random(seed)
    view = RunView()
    printer = Printer(view, StringIO(), StringIO(), speech=True)
    for _ in range(80):
        printer(any_event(chance))
    printer(ev.RunEnded(outcome="success"))
    printer.summarise()
    list(markdown_blocks(view, About("adk", "t", "root")))
    for request in view.requests.all:
        what_it_saw(view, request)

    report = report_of(view)
    total = tokens(report["usage"])
    assert sum(tokens(row["usage"]) for row in report["usage_by_agent"]) == total
    assert sum(tokens(row["usage"]) for row in report["usage_by_model"]) == total
    assert sum(each.usage.total_tokens for each in view.streams() if each.usage) == total
    assert view.usage is None or min(view.usage.uncounted, view.usage.unpriced) >= 0
    assert "running" not in {each["status"] for each in report["visits"] + report["children"]}
