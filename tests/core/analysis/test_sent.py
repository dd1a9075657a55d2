"""Exact requests of another framework, from the whole request to the report and to sight."""

from agent_cockpit.core import events as ev
from agent_cockpit.core.analysis.report import report
from agent_cockpit.core.analysis.sight import verdict, what_it_saw
from agent_cockpit.core.driver import About
from agent_cockpit.core.messages import Message, ToolCall
from agent_cockpit.core.sources.decoding.requests import RequestLog
from agent_cockpit.core.store.codec import to_json
from tests.core.view.folding import column, view_of
from tests.support import fold, says, subgraph

AGENT = ev.Origin(author="a")
SYSTEM = Message("", "system", text="Be brief.")
QUESTION = Message("q", "user", text="question")
ASKED = ev.MessageDone(message=QUESTION)


def sight_of(*events):
    view = view_of(*events)
    request = view.requests.all[-1]
    sight = what_it_saw(view, request)
    missed = [(str(each.entry.text), each.why) for each in sight.missed]
    return verdict(request, sight), missed


def test_a_request_holds_in_full_only_what_no_transcript_holds():
    sent = [SYSTEM, Message("", "user", text="question"), Message("", "user", text="a hint")]
    called = RequestLog().called(AGENT, "m", sent, tools=["look"], model="small")
    (request,) = fold(ASKED, called)["requests"]
    assert column([request], "instruction", "tools", "model") == [("Be brief.", ["look"], "small")]
    assert column(request["messages"], "text") == [("a hint",)]
    assert request["saw"] == ["q", request["messages"][0]["id"]]


def test_a_message_that_was_trimmed_on_its_way_is_reported_as_it_was_sent():
    log = RequestLog()
    whole = log.called(AGENT, "1", [QUESTION])
    trimmed = log.called(AGENT, "2", [Message("q", "user", text="que")])
    first, second = fold(ASKED, whole, trimmed)["requests"]
    assert (first["saw"], first["messages"]) == (["q"], [])
    assert second["saw"] == ["q~sent"]
    assert column(second["messages"], "id", "text") == [("q~sent", "que")]
    assert sight_of(ASKED, trimmed)[1] == [
        ("question", "it was changed or cut short before it was sent")
    ]


def test_an_instruction_or_tools_that_are_dropped_do_not_linger():
    log = RequestLog()
    calls = [
        log.called(AGENT, "1", [SYSTEM], tools=["look"]),
        log.called(AGENT, "2", [SYSTEM], tools=["look"]),
        log.called(AGENT, "3", [], tools=[]),
    ]
    assert column(fold(*calls)["requests"], "instruction", "tools") == [
        ("Be brief.", ["look"]),
        ("Be brief.", ["look"]),
        ("", []),
    ]


def test_the_record_of_requests_grows_only_as_the_thread_does():
    log = RequestLog()
    history = [Message(f"{n:03}", "user", text="words") for n in range(200)]
    calls = [log.called(AGENT, "m", [SYSTEM, *history[:n]]) for n in range(1, 200)]
    assert len(to_json(calls[-1])) <= len(to_json(calls[1])) + 2
    view = view_of(*calls)
    assert view.requests.all[-1].saw() == [message.id for message in history[:199]]
    assert report(view, About("adk", "t", "a"), with_requests=False)["requests"] == []


def test_an_exact_request_replaces_a_worked_out_one_and_reopens_nothing():
    child = subgraph("s")
    origin = ev.Origin(author="a", branch=child)
    report = fold(
        ASKED,
        ev.ModelCalled(**origin, message_id="m", basis="rules", kept=0, added=("q",)),
        says("m", child),
        ev.ChildEnded(branch=child, ending="complete"),
        RequestLog().called(origin, "m", [SYSTEM]),
    )
    assert column(report["requests"], "exact", "saw") == [(True, [])]
    assert report["children"][0]["status"] == "complete"


def test_only_an_exact_request_is_said_to_have_missed_nothing():
    worked_out = ev.ModelCalled(message_id="m", basis="rules", kept=0, added=("q",))
    assert "not known" in sight_of(ASKED, worked_out)[0]
    assert sight_of(ASKED, RequestLog().called(AGENT, "m", [QUESTION]))[0] == "It missed nothing."


def test_what_a_prompt_quotes_was_not_missed_and_the_rest_says_why_it_was():
    prompt = Message("", "user", text="Sum up: first note")
    said = says("first note"), says("second note"), says("old")
    removed = ev.MessagesRemoved(message_ids=("old",), why="summarized")
    assert sight_of(*said, removed, RequestLog().called(AGENT, "m", [prompt])) == (
        "It missed 1 message.",
        [("second note", "the app did not put it in this request"), ("old", "summarized away")],
    )


def test_a_request_with_an_instruction_alone_is_not_explained_by_cockpits_own_rules():
    _, missed = sight_of(ASKED, RequestLog().called(AGENT, "m", [SYSTEM]))
    assert missed == [("question", "the app did not put it in this request")]


def test_in_cockpits_own_teams_another_agents_reply_goes_without_its_calls():
    reply = says("looking", calls=[ToolCall("c", "look")], author="a")
    called = ev.ModelCalled(author="b", message_id="m", kept=0, added=("looking",))
    (request,) = fold(reply, called)["requests"]
    assert request["saw"] == ["looking"]
    assert column(request["messages"], "text", "tool_calls") == [("[a] said:\nlooking", [])]


def test_the_late_request_of_a_failed_call_does_not_reopen_its_child():
    origin = ev.Origin(author="a", branch=subgraph("s"))
    report = fold(
        ev.ModelEnded(**origin, message_id="m", error="500"),
        ev.ChildEnded(**origin, ending="failed", result="500"),
        RequestLog().called(origin, "m", [SYSTEM]),
    )
    assert report["children"][0]["status"] == "error"
    assert column(report["requests"], "error") == [("500",)]


def test_a_message_that_is_retold_in_another_role_was_not_missed():
    retold = Message("r", "user", text="[a] returned: {'n': 1}")
    assert sight_of(says('{"n": 1}', id="r"), RequestLog().called(AGENT, "m", [retold]))[1] == []
