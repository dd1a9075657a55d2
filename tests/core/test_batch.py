from agent_cockpit.core import events as ev
from agent_cockpit.core.batch import Batch
from agent_cockpit.core.view.tape import Tape
from agent_cockpit.core.view.transcript import GrowingText
from tests.support import subgraph


def test_deltas_merge_by_reply_but_never_across_another_event():
    batch = Batch()
    retracted = ev.MessageRetracted(message_id="a")
    for id, text in (("a", "1"), ("b", "x"), ("a", "2")):
        batch.add(ev.Delta(message_id=id, text=text, thinking=text))
    batch.add(retracted)
    batch.add(ev.Delta(message_id="a", text="3"))
    assert batch.take() == [
        ev.Delta(message_id="a", text="12", thinking="12"),
        ev.Delta(message_id="b", text="x", thinking="x"),
        retracted,
        ev.Delta(message_id="a", text="3"),
    ]
    assert batch.take() == []


def test_the_tape_keeps_every_token_of_a_burst_in_few_events_and_never_rewrites_one():
    tape = Tape()
    for number in range(1000):
        tape.append(ev.Delta(message_id="a", text="x", time=number / 1000))
    before = list(tape.events)
    tape.append(ev.Delta(message_id="a", text="y", time=0.9995))
    assert (len(before), tape.events[:4]) == (4, before)
    assert "".join(event.text for event in tape.events) == "x" * 1000 + "y"


def test_the_tail_of_growing_text_is_its_end():
    text = GrowingText("abc")
    text.add("de")
    assert [text.tail(length) for length in (1, 3, 9)] == ["e", "cde", "abcde"]


def test_two_children_whose_replies_share_an_id_keep_their_own_text():
    batch = Batch()
    for name, text in ("a1", "b2", "a3", "b4"):
        batch.add(ev.Delta(branch=subgraph(name), message_id="same", text=text))
    assert [(delta.branch, delta.text) for delta in batch.take()] == [
        (subgraph("a"), "13"),
        (subgraph("b"), "24"),
    ]
