"""Each run of a node, what it used, and what it wrote."""

from agent_cockpit.core import events as ev
from agent_cockpit.core.messages import Message, Usage
from agent_cockpit.core.view.facts import StateMerged
from agent_cockpit.core.view.streams import Write
from agent_cockpit.core.view.transcript import Notice
from tests.core.view.folding import (
    PAUSE,
    RESUME,
    SUCCESS,
    column,
    ends,
    occurrences,
    starts,
    view_of,
)
from tests.support import fold, report_of, subgraph, tool_child

A = subgraph("worker", "a")
B = subgraph("worker", "b")


def reply(id, tokens, **origin):
    return ev.MessageDone(message=Message(id, "assistant", usage=Usage(tokens, 0)), **origin)


def tokens(report):
    return [visit["usage"] and visit["usage"]["total_tokens"] for visit in report["visits"]]


def test_a_visit_has_its_input_writes_time_and_tokens():
    report = fold(
        starts("plan", input={"topic": "tides"}, time=1.0),
        reply("m", 7, node="plan"),
        ends("plan", wrote={"outline": "x"}, also_wrote=("messages",), time=3.5),
    )
    assert column(report["visits"], "name", "child", "status", "input", "wrote", "seconds") == [
        ("plan", None, "complete", {"topic": "tides"}, ["outline", "messages"], 2.5)
    ]
    assert tokens(report) == [7]


def test_nodes_that_run_together_each_keep_their_own_tokens():
    report = fold(
        starts("a"), starts("b"), reply("1", 1, node="a"), ends("a"), reply("2", 2, node="a")
    )
    assert tokens(report) == [3, None]


def test_a_model_inside_a_tool_counts_in_the_visit_that_runs_the_tool():
    report = fold(starts("tools", "1"), starts("tools", "2"), reply("m", 5, branch=tool_child("1")))
    assert tokens(report) == [5, None]


def test_a_paused_visit_goes_on_and_a_finished_one_is_followed_by_another():
    events = starts("ask"), ends("ask", ending="paused"), PAUSE, RESUME, starts("ask"), ends("ask")
    assert column(fold(*events)["visits"], "status") == [("complete",)]
    assert len(fold(*events, starts("ask"))["visits"]) == 2


def test_a_visit_that_is_never_reported_ends_as_its_run_does():
    def status_after(*ending):
        return fold(starts("a"), starts("b", branch=A), *ending)["visits"]

    assert column(status_after(PAUSE), "status") == [("paused",)] * 2
    assert column(status_after(PAUSE, RESUME), "status") == [("running",)] * 2
    assert column(status_after(ev.RunEnded(outcome="aborted")), "status") == [("lost",)] * 2
    assert column(status_after(PAUSE, ev.RunStarted(), SUCCESS), "status") == [("cancelled",)] * 2


def test_an_error_is_shown_once_and_names_the_node_that_raised_it():
    view = view_of(
        starts("price"),
        ends("price", ending="failed", error="KeyError: 'x'"),
        ev.RunEnded(outcome="error", error="KeyError: 'x'"),
    )
    notices = [item.text for item in view.parent.transcript.items if isinstance(item, Notice)]
    assert notices == ["price failed: KeyError: 'x'"]
    assert column(report_of(view)["visits"], "status", "error") == [("failed", "KeyError: 'x'")]


def test_the_update_of_one_twin_does_not_end_another_whose_visit_is_open():
    report = fold(
        starts("worker", "a", branch=A),
        starts("worker", "b", branch=B),
        ends("a", branch=A),
        ev.ChildEnded(branch=A, ending="complete"),
        ev.StateUpdated(node="worker"),
    )
    assert column(report["children"], "status") == [("complete",), ("running",)]


def test_the_next_whole_state_shows_what_became_of_the_writes_of_arms():
    view = view_of(
        ev.StateSynced(values={"notes": ""}),
        starts("worker", "a", branch=A),
        starts("worker", "b", branch=B),
        ev.StateUpdated(node="worker", values={"notes": "1"}),
        ends("a", branch=A, wrote={"notes": "1"}, holder=()),
        ends("b", branch=B, wrote={"notes": "2"}, holder=()),
        ev.StateSynced(values={"notes": "2", "other": 0}),
    )
    (merged,) = occurrences(view, StateMerged)
    assert [(write.writer_stream.key, write.value) for write in merged.writes] == [
        ("worker:a", "1"),
        ("worker:b", "2"),
    ]
    assert merged.values == {"notes": "2"}
    assert report_of(view)["state_writers"] == {"notes": "worker"}


def test_a_key_that_changes_with_no_write_has_no_known_writer():
    written = ev.StateUpdated(author="a", values={"k": 1, "same": 1})
    report = fold(written, ev.StateSynced(values={"k": 2, "same": 1}))
    assert report["state_writers"] == {"same": "a"}


def test_a_write_to_a_shared_state_is_credited_to_its_writers_visit_and_wakes_nobody():
    report = fold(
        starts("pricer", branch=A),
        ends("pricer", branch=A),
        ev.ChildEnded(branch=A, ending="complete"),
        ev.StateUpdated(author="pricer", writer=A, values={"price": 3}),
    )
    assert report["state"] == {"price": 3}
    assert report["visits"][0]["wrote"] == ["price"]
    assert report["children"][0]["status"] == "complete"


def test_after_a_join_the_arm_is_still_the_writer():
    report = fold(
        ev.StateUpdated(branch=A, author="a", values={"k": 1}),
        ev.StateUpdated(branch=B, author="b", values={"k": 2}),
        ev.StateUpdated(author="both", values={"k": 2}, joined={"k": (A, B)}),
    )
    assert report["state_writers"] == {"k": "b"}


def test_a_patch_deep_in_a_key_names_its_writer_and_keeps_no_value():
    view = view_of(
        ev.Recapped(values={"rows": []}),
        ev.StatePatched(author="a", patch=({"op": "add", "path": "/rows/-", "value": 1},)),
        ev.StatePatched(author="b", patch=({"op": "remove", "path": "/absent"},)),
    )
    assert view.parent.state == {"rows": [1]}
    assert report_of(view)["state_writers"] == {"rows": "a"}
    assert occurrences(view, Write) == []


def test_a_call_that_is_told_of_late_counts_in_the_visit_that_it_names():
    late = ev.ModelEnded(author="a", message_id="m", usage=Usage(4, 0), visit_id="1")
    assert tokens(fold(starts("a", "1"), ends("1"), starts("a", "2"), late)) == [4, None]
