"""The conversation that happened: what stands, who said it, and what became of each call."""

from agent_cockpit.core import events as ev
from agent_cockpit.core.analysis.markdown import markdown_blocks
from agent_cockpit.core.analysis.search import search
from agent_cockpit.core.driver import About
from agent_cockpit.core.messages import Message, ToolCall
from tests.core.view.folding import SUCCESS, column, view_of
from tests.support import fold, report_of, result, says, subgraph, tool_child

DRAFT = Message("draft", "assistant", text="draft")
REMOVED = ev.MessagesRemoved(message_ids=("draft", "unknown"), why="summarized")
LOOK = ToolCall("c", "look")


def tool_result(id, text):
    return ev.MessageDone(message=Message(id, "tool", text=text, tool_call_id="c"))


def test_a_removed_message_is_marked_in_the_report_and_in_markdown():
    view = view_of(says("draft"), REMOVED, SUCCESS)
    report = report_of(view)
    assert column(report["transcript"], "removed", "partial") == [("summarized", False)]
    assert report["output"] is None
    assert "summarized away" in "".join(markdown_blocks(view, About("adk", "t", "root")))


def test_only_a_whole_state_brings_a_removed_message_back():
    def removed_after(event):
        return fold(says("draft"), REMOVED, event)["transcript"][0]["removed"]

    assert removed_after(ev.StateUpdated(node="n", messages=(DRAFT,))) == "summarized"
    assert removed_after(ev.StateSynced(messages=(DRAFT,))) is None


def test_what_a_failed_call_had_streamed_is_a_partial_dead_attempt():
    report = fold(
        ev.Delta(message_id="1", text="At ni"),
        ev.ModelEnded(message_id="1", error="reset"),
        says("At ten"),
        ev.RunEnded(),
    )
    assert column(report["transcript"], "text", "partial", "removed") == [
        ("At ni", True, "dead attempt"),
        ("At ten", False, None),
    ]
    assert (report["outcome"], report["output"]) == ("success", "At ten")


def test_what_a_fork_leaves_behind_is_rewound():
    report = fold(says("kept"), says("dropped"), ev.Forked(dropped=("dropped",)))
    assert column(report["transcript"], "removed") == [(None,)]
    assert column(report["children"][0]["messages"], "removed") == [("rewound",)]


def test_a_message_is_the_users_only_until_a_node_proves_to_have_written_it():
    by_critic = ev.MessageDone(message=Message("again", "user", "critic", "again"))
    (entry,) = view_of(says("again", role="user"), by_critic).parent.transcript.entries
    assert (entry.author, entry.is_from_user) == ("critic", False)


def test_an_artifact_is_reported_and_can_be_searched_for():
    view = view_of(ev.ArtifactSaved(author="a", name="report.csv", version=0))
    assert column(report_of(view)["artifacts"], "name", "version", "agent") == [
        ("report.csv", 0, "a")
    ]
    assert len(list(search(view, "REPORT.csv"))) == 1


def test_calls_of_one_reply_that_share_an_id_get_their_results_in_order():
    twins = says("m", calls=[ToolCall("c", "look", {"n": 1}), ToolCall("c", "look", {"n": 2})])
    view = view_of(twins, twins, tool_result("1", "one"), tool_result("2", "two"))
    calls = view.parent.transcript.entries[0].calls
    assert [(call.request.args["n"], str(call.result.text)) for call in calls] == [
        (1, "one"),
        (2, "two"),
    ]


def test_a_corrected_result_stays_with_its_own_call_when_the_id_has_been_reused():
    view = view_of(
        says("1", calls=[LOOK]),
        tool_result("r", "long"),
        says("2", calls=[LOOK]),
        tool_result("r", "[cleared]"),
    )
    first, _, second = view.parent.transcript.entries
    assert str(first.calls[0].result.text) == "[cleared]"
    assert second.calls[0].result is None


def test_a_call_whose_tool_raised_has_failed_and_is_not_lost():
    failure = ev.CallFailed(call_id="c", error="KeyError")
    report = fold(says("m", calls=[LOOK]), failure, ev.RunEnded(outcome="error", error="KeyError"))
    assert report["transcript"][0]["call_outcomes"] == [{"status": "failed", "error": "KeyError"}]


def test_a_call_that_is_the_clients_waits_and_does_not_make_the_run_look_cut():
    report = fold(says("m", calls=[LOOK]), ev.CallLeftToClient(call_id="c"), ev.RunEnded())
    assert report["outcome"] == "success"
    assert report["transcript"][0]["call_outcomes"][0]["status"] == "waiting"


def test_a_dead_attempt_stays_failed_when_its_retry_answers_the_call():
    dead = tool_child("t")
    retry = tool_child("t", part=1)
    report = fold(
        says("m", calls=[LOOK]),
        ev.ChildStarted(branch=dead, call_id="c"),
        ev.ChildEnded(branch=dead, ending="failed", result="reset"),
        ev.ChildStarted(branch=retry, call_id="c"),
        result("c", "clear"),
    )
    assert column(report["children"], "status", "result") == [
        ("error", None),
        ("complete", "clear"),
    ]
    assert report["transcript"][0]["call_outcomes"][0]["status"] == "complete"


def test_a_child_that_only_inherits_its_callers_name_is_named_for_its_call():
    child = tool_child("t")
    report = fold(
        says("m", calls=[LOOK], author="lead"),
        ev.ChildStarted(branch=child, name="lead", call_id="c"),
    )
    assert report["children"][0]["name"] == "look"


def test_a_childs_result_is_its_answer_and_not_the_notice_that_hands_back():
    back = (
        Message("a", "assistant", text="30 days"),
        Message("b", "assistant", text="Transferring", tool_calls=(LOOK,)),
        Message("r", "tool", text="Transferred", tool_call_id="c"),
    )
    working = says("30 days", subgraph("policy"))
    report = fold(working, ev.StateUpdated(node="policy", messages=back))
    assert report["children"][0]["result"] == "30 days"
    assert fold(working, SUCCESS)["children"][0]["result"] == "30 days"
