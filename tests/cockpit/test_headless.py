"""Plain text keeps each speaker whole, in order, and says what no longer stands."""

from io import StringIO

from agent_cockpit.core import events as ev
from agent_cockpit.core.messages import Message
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.headless import Printer
from tests.support import says, subgraph


def printed(*events, summarise=False):
    out = StringIO()
    printer = Printer(RunView(), out, out, speech=True)
    for event in (ev.RunStarted(), *events):
        printer(event)
    if summarise:
        printer.summarise()
    return out.getvalue().splitlines()


def word(author, text):
    return ev.Delta(message_id=author, author=author, text=text)


def test_replies_that_stream_together_are_printed_whole_in_the_order_they_began():
    lines = printed(
        word("a", "one "),
        word("b", "uno "),
        says("aside", subgraph("s"), author="s"),
        word("b", "dos"),
        ev.DeltasEnded(message_id="b"),
        word("a", "two"),
        ev.DeltasEnded(message_id="a"),
    )
    assert lines == ["a: one two", "b: uno dos", "  [s] s — running", "  [s] s: aside"]


def test_the_first_reply_still_streams_word_by_word():
    assert printed(word("a", "one"), word("b", "uno")) == ["a: one"]


def test_nothing_that_waits_is_lost_when_the_run_stops():
    lines = printed(word("a", "one"), word("b", "uno"), summarise=True)
    assert lines[:2] == ["a: one", "b: uno"]


def test_a_subgraphs_answer_comes_before_the_notice_that_hands_back():
    answer = Message("answer", "assistant", "policy", "30 days")
    back = Message("back", "assistant", "policy", "Going back")
    lines = printed(
        ev.MessageDone(branch=subgraph("policy"), message=answer),
        ev.MessageDone(node="policy", message=back),
        ev.StateUpdated(node="policy", messages=(answer, back)),
    )
    of_parent = [line for line in lines if line.startswith("policy:")]
    assert of_parent == ["policy: 30 days", "policy: Going back"]


def test_a_message_that_is_removed_after_it_was_printed_gets_a_line_that_says_so():
    lines = printed(says("draft", author="a"), ev.MessagesRemoved(message_ids=("draft",)))
    assert lines == ["a: draft", "(removed from the conversation: a: draft)"]


def test_you_is_only_ever_the_user():
    messages = (
        Message("1", "user", text="Go"),
        Message("2", "user", "critic", "Again"),
        Message("3", "assistant", "user", "I am an agent"),
        Message("4", "system", "setup", "No discounts"),
    )
    assert printed(ev.StateSynced(messages=messages)) == [
        "You: Go",
        "critic (in the user's role): Again",
        "user: I am an agent",
        "setup (system message): No discounts",
    ]


def test_a_question_is_printed_with_its_description_and_decisions():
    asked = ev.Asked(question_id="q", question="Run?", description="DANGER", decisions=("reject",))
    assert printed(asked, summarise=True)[-2:] == [
        "  q  the run asks: Run? (allowed: reject)",
        "      DANGER",
    ]


def test_words_that_come_after_a_reply_seemed_whole_are_not_lost():
    ended = ev.DeltasEnded(message_id="a")
    rewritten = says("redacted", id="a")
    assert printed(word("a", "one "), ended, word("a", "two"), ended, rewritten) == [
        "a: one ",
        "a: … two",
        "a (rewritten): redacted",
    ]


def test_the_result_of_a_tool_that_failed_says_so():
    failed = Message("one", "tool", text="No such port.", failed=True)
    worked = Message("two", "tool", text="At noon.")
    lines = printed(ev.MessageDone(message=failed), ev.MessageDone(message=worked))
    assert lines == ["  ← No such port. (failed)", "  ← At noon."]
