"""What the transcript holds, and what the view says has changed."""

from agent_cockpit.core import events as ev
from agent_cockpit.core.messages import Message, Usage
from agent_cockpit.core.view.run_view import RunView
from tests.support import fold, result, says, subgraph, texts

RESEARCH = subgraph("research")
USER = Message("u", "user", text="question")


def streamed(id, text, branch=(), usage=None):
    return (
        ev.Delta(branch=branch, message_id=id, text=text),
        ev.DeltasEnded(branch=branch, message_id=id, usage=usage),
    )


def test_a_sync_puts_the_question_before_a_reply_that_streamed_first():
    sync = ev.StateSynced(messages=(USER, Message("a", "assistant", text="answer")))
    assert texts(fold(*streamed("a", "answer"), sync, sync)["transcript"]) == ["question", "answer"]


def test_a_childs_first_state_goes_before_words_that_outran_it():
    brief = ev.StateSynced(branch=RESEARCH, messages=(USER,))
    (child,) = fold(*streamed("a", "answer", RESEARCH), brief)["children"]
    assert texts(child["messages"]) == ["question", "answer"]


def test_a_sync_does_not_erase_a_reply_that_never_entered_the_state():
    report = fold(*streamed("a", "aside"), ev.StateSynced(messages=(USER,)))
    assert texts(report["transcript"]) == ["aside", "question"]


def test_a_streamed_reply_stored_under_a_new_id_is_shown_once():
    sync = ev.StateSynced(messages=(Message("new", "assistant", text="answer"),))
    assert texts(fold(*streamed("a", "answer"), sync, sync)["transcript"]) == ["answer"]


def test_a_list_that_a_reducer_may_extend_waits_for_the_next_whole_state():
    update = ev.StateUpdated(node="n", values={"found": ["b"], "title": "t"})
    report = fold(ev.StateSynced(values={"found": ["a"]}), update)
    assert report["state"] == {"found": ["a"], "title": "t"}
    assert fold(update)["state"] == {"found": ["b"], "title": "t"}


def test_the_node_filter_hides_only_top_level_replies():
    events = (
        says("question", role="user", node="router"),
        says("routing", node="router"),
        result("c", "tool output"),
        says("child", RESEARCH, node="router"),
        says("answer", node="answer"),
        ev.StateSynced(messages=(Message("routing", "assistant", text="routing"),)),
    )
    report = fold(*events, transcript_nodes=["answer"])
    assert texts(report["transcript"]) == ["question", "tool output", "answer"]
    assert texts(report["children"][0]["messages"]) == ["child"]


def test_usage_is_counted_once_for_a_shared_message_and_is_null_when_unknown():
    shared = Message("a", "assistant", text="found", usage=Usage(10, 2))
    events = *streamed("a", "found", RESEARCH, Usage(10, 2)), ev.StateSynced(messages=(shared,))
    report = fold(*events, says("free", subgraph("other")))
    assert report["usage"] == {
        "input_tokens": 10,
        "output_tokens": 2,
        "total_tokens": 12,
        "thinking_tokens": 0,
        "cached_tokens": 0,
        "complete": True,
        "cost": None,
    }
    assert [child["usage"] for child in report["children"]] == [report["usage"], None]


def test_the_view_names_only_what_changed_since_it_was_last_asked():
    view = RunView()
    for event in (says("old"), says("quiet", subgraph("other")), *streamed("a", "x", RESEARCH)[:1]):
        view.apply(event)
    assert view.changes.take().tree
    for _ in range(100):
        view.apply(ev.Delta(branch=RESEARCH, message_id="a", text="y"))
    changes = view.changes.take()
    assert [(entry.id, owner.name) for entry, owner in changes.items.items()] == [("a", "research")]
    assert (changes.tree, changes.children, changes.states) == (False, {}, {})


def test_the_mark_of_a_child_that_ends_and_reopens_within_one_frame_is_named_as_changed():
    view = RunView()
    view.apply(says("a", RESEARCH))
    (first,) = view.parent.transcript.items
    view.changes.take()
    view.apply(ev.ChildEnded(branch=RESEARCH, ending="complete"))
    view.apply(says("b", RESEARCH))
    assert first in view.changes.take().items
    assert first.statuses() == ["complete"]


def test_a_state_may_bring_back_the_text_of_a_reply_that_was_withdrawn():
    withdrawn = ev.MessageRetracted(message_id="a")
    sync = ev.StateSynced(messages=(USER, Message("new", "assistant", text="answer")))
    report = fold(*streamed("a", "answer"), withdrawn, sync)
    assert texts(report["transcript"]) == ["question", "answer"]
