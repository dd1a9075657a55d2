"""What waits for the user, and what becomes of it."""

from agent_cockpit.core import events as ev
from agent_cockpit.core.messages import ToolCall
from tests.core.view.folding import PAUSE, RESUME, SUCCESS, column
from tests.support import fold, result, says, subgraph, tool_child

DROP = ToolCall("drop", "drop_table", {"name": "users"})
READ = ToolCall("read", "read_table", {"name": "logs"})
ASKER = subgraph("asker")
OTHER = subgraph("other")


def asked(**fields):
    return ev.Asked(question_id="q", question="Run it?", kind="approval", **fields)


def statuses(report):
    return [outcome["status"] for outcome in report["transcript"][0]["call_outcomes"]]


def test_a_question_has_its_description_decisions_and_call():
    question = asked(args=DROP.args, description="DANGER", decisions=("approve", "reject"))
    report = fold(says("m", calls=[READ, DROP]), question)
    assert column(report["pending"], "tool_call_id", "description", "allowed_decisions") == [
        ("drop", "DANGER", ["approve", "reject"])
    ]


def test_no_call_runs_while_the_run_is_paused():
    events = says("m", calls=[READ, DROP]), asked(call_id="drop")
    assert statuses(fold(*events)) == ["running", "waiting"]
    assert statuses(fold(*events, PAUSE)) == ["waiting", "waiting"]
    assert statuses(fold(*events, PAUSE, RESUME)) == ["running", "running"]


def test_a_child_whose_question_the_next_run_ignores_is_cancelled():
    paused = asked(branch=ASKER), PAUSE

    def ending(*later):
        return column(fold(*paused, *later, SUCCESS)["children"], "status", "detail")

    assert ending(ev.RunStarted(), says("new topic")) == [("error", "cancelled")]
    assert ending(RESUME) == [("complete", None)]
    assert ending(ev.RunStarted(), says("went on", ASKER)) == [("complete", None)]


def test_a_result_that_is_made_up_for_an_ignored_call_does_not_complete_its_child():
    child = tool_child("t")
    report = fold(
        says("m", calls=[DROP]),
        ev.ChildStarted(branch=child, call_id="drop"),
        asked(branch=child),
        PAUSE,
        ev.RunStarted(),
        result("drop", "Another message came in."),
    )
    assert column(report["children"], "status", "detail") == [("error", "cancelled")]


def test_a_stream_cut_while_one_child_waits_and_another_works_is_aborted():
    def outcome(of_other):
        return fold(of_other, asked(branch=ASKER), asked(), ev.RunEnded())["outcome"]

    assert outcome(says("m", OTHER, calls=[READ])) == "aborted"
    assert outcome(ev.VisitStarted(branch=OTHER, visit_id="v", name="model")) == "aborted"
    assert outcome(says("finished", OTHER)) == "interrupted"
