"""Which call started which tool child."""

from agent_cockpit.core import events as ev
from agent_cockpit.core.messages import Message
from tests.support import call, fold, result, says, statuses, subgraph, task, texts, tool_child

X, Y = tool_child("x"), tool_child("y")
TWO_CALLS = says("asking", calls=[task("sailor", "Tides", "a"), task("pilot", "Winds", "b")])


def starts(branch, text):
    return ev.StateSynced(branch=branch, messages=(Message(f"{branch}", "user", text=text),))


def ties(report):
    return [(child["tool_call_id"], child["attribution"]) for child in report["children"]]


def test_equal_text_beats_contained_text_which_beats_call_order():
    assert ties(fold(TWO_CALLS, ev.Progress(branch=X))) == [("a", "guess")]
    assert ties(fold(TWO_CALLS, starts(X, "Study the Winds"))) == [("b", "guess")]
    report = fold(TWO_CALLS, starts(X, "Study the Winds"), starts(Y, "Winds"))
    assert ties(report) == [("a", "guess"), ("b", "guess")]


def test_exact_evidence_corrects_a_guess_and_the_name_that_came_with_it():
    guessed = TWO_CALLS, starts(X, "Tides"), starts(Y, "Winds")
    report = fold(*guessed, ev.ChildStarted(branch=X, call_id="b"))
    assert ties(report) == [("b", "exact"), ("a", "guess")]
    assert [child["name"] for child in report["children"]] == ["pilot", "sailor"]


def test_a_result_that_names_its_invocation_overturns_a_guess_and_settles_the_right_child():
    report = fold(TWO_CALLS, starts(X, "?"), starts(Y, "?"), result("a", invocation="y"))
    assert ties(report) == [("b", "guess"), ("a", "exact")]
    assert statuses(report) == [("pilot", "running"), ("sailor", "complete")]


def test_a_result_equal_to_a_childs_last_reply_picks_it_out():
    report = fold(TWO_CALLS, says("heads", X), says("tails", Y), result("a", "tails"))
    assert ties(report) == [("b", "guess"), ("a", "guess")]
    assert statuses(report) == [("pilot", "running"), ("sailor", "complete")]


def test_an_ordinary_tool_run_by_the_same_node_does_not_take_the_child():
    asks = says("asking", calls=[call("clock", "a"), task("pilot", "Winds", "b")])
    results = result("a", "noon", invocation="x"), result("b", "west", invocation="x")
    report = fold(asks, starts(X, "Winds"), says("west", X), *results)
    assert ties(report) == [("b", "guess")]
    assert report["children"][0]["result"] == "west"


def test_a_result_from_another_invocation_does_not_settle_a_guess():
    asks = says("asking", calls=[call("clock", "a"), call("ask_pilot", "b")])
    report = fold(asks, ev.Progress(branch=X), result("a", invocation="elsewhere"))
    assert statuses(report) == [("ask_pilot", "running")]


def test_a_plain_child_is_never_absorbed_by_an_open_call():
    audit = subgraph("audit")
    report = fold(TWO_CALLS, starts(audit, "Tides"), ev.ChildStarted(branch=audit, call_id="a"))
    assert ties(report) == [(None, None)]


def test_a_child_heard_before_its_call_keeps_its_first_words_and_is_tied_later():
    report = fold(ev.ChildStarted(branch=X, call_id="b"), says("first", X), TWO_CALLS)
    assert texts(report["children"][0]["messages"]) == ["first"]
    assert statuses(report) == [("pilot", "running")]


def test_an_error_result_fails_the_child():
    report = fold(TWO_CALLS, starts(X, "Tides"), result("a", "boom", failed=True))
    assert statuses(report) == [("sailor", "failed")]


def test_a_name_inherited_from_the_parent_gives_way_to_the_one_that_was_asked_for():
    root = says("hello", author="lead", node="model")
    report = fold(root, TWO_CALLS, ev.ChildStarted(branch=X, name="lead", call_id="a"))
    assert report["children"][0]["name"] == "sailor"


def test_a_call_id_used_again_in_a_later_turn_is_a_new_call():
    first = says("1", calls=[task("sailor", id="a")]), ev.ChildStarted(branch=X, call_id="a")
    again = says("2", calls=[task("pilot", id="a")]), ev.ChildStarted(branch=Y, call_id="a")
    assert statuses(fold(*first, result("a"), *again)) == [
        ("sailor", "complete"),
        ("pilot", "running"),
    ]


def test_a_brief_is_from_the_caller_and_not_from_the_user():
    inner = (*X, *Y)
    report = fold(TWO_CALLS, starts(X, "Tides"), starts(inner, "Dig"), starts(subgraph("s"), "Hi"))
    authors = [child["messages"][0]["author"] for child in report["children"]]
    assert authors == ["parent", "sailor", "parent"]
