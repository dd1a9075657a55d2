"""What is sent back for each shape of approval. tests/servers tries the same on real servers."""

import pytest

from agent_cockpit.core.driver import Answer
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.events import Answered, Asked
from agent_cockpit.core.sources.langgraph.interrupts import questions_of, resume_argument
from agent_cockpit.core.sources.live.answers import AnsweredQuestion
from agent_cockpit.core.sources.live.batches import answers_per_call
from agent_cockpit.core.sources.live.questions import ServerQuestions

BATCH = {
    "action_requests": [
        {"name": "send_email", "args": {"to": "ann"}},
        {"name": "drop_table", "args": {"table": "users"}, "description": "For good."},
    ],
    "review_configs": [
        {"action_name": "send_email", "allowed_decisions": ["approve", "edit", "respond"]},
        {"action_name": "drop_table", "allowed_decisions": ["approve", "reject"]},
    ],
}
APPROVE = {"type": "approve"}
EDIT_EMAIL = {"type": "edit", "edited_action": {"name": "send_email", "args": {"to": "bo"}}}
EDIT_OF_BATCH = Answer(args={"1. send_email": {"to": "bo"}, "2. drop_table": {"table": "users"}})


def resumed(questions, answers):
    by_id = {asked.question_id: asked for asked in questions}
    given = answers_per_call(answers, questions)
    return resume_argument([AnsweredQuestion(by_id[id], answer) for id, answer in given.items()])


def test_each_call_is_a_question_with_its_own_description_and_decisions():
    email, drop = questions_of("i", BATCH, {})
    assert (email.question_id, email.args) == ("i.1", {"to": "ann"})
    assert (drop.description, drop.decisions) == ("For good.", ("approve", "reject"))


def test_decisions_go_back_in_the_order_of_the_calls():
    answers = {"i.2": Answer(), "i.1": Answer(args={"to": "bo"})}
    sent = resumed(questions_of("i", BATCH, {}), answers)
    assert sent == {"i": {"decisions": [EDIT_EMAIL, APPROVE]}}


@pytest.mark.parametrize(
    "answers",
    [
        {"i.2": Answer(args={"table": "logs"})},
        {"i.2": Answer(text="done")},
        {"i": Answer(approve=False)},
        {"i": Answer(args={"to": "bo"})},
    ],
)
def test_a_decision_that_a_call_does_not_allow_is_refused(answers):
    with pytest.raises(InputError):
        resumed(questions_of("i", BATCH, {}), answers)


def test_an_answer_to_one_call_wins_over_one_to_its_batch():
    sent = resumed(questions_of("i", BATCH, {}), {"i.2": Answer(approve=False), "i": Answer()})
    assert sent == {"i": {"decisions": [APPROVE, {"type": "reject"}]}}


def test_the_released_versions_one_question_for_a_batch_edits_only_what_changed():
    journalled = Asked(
        question_id="i",
        question="Run send_email, drop_table?",
        kind="approval",
        args={"1. send_email": {"to": "ann"}, "2. drop_table": {"table": "users"}},
        form={"shape": "decisions", "actions": ["send_email", "drop_table"], "has_id": True},
    )
    for questions in ([journalled], questions_of("i", BATCH, {})):
        sent = resumed(questions, {"i": EDIT_OF_BATCH})
        assert sent == {"i": {"decisions": [EDIT_EMAIL, APPROVE]}}


def test_a_resume_value_that_is_written_out_goes_as_it_is():
    answer = Answer(text='{"decisions": [{"type": "approve"}, {"type": "approve"}]}')
    sent = resumed(questions_of("i", BATCH, {}), {"i": answer})
    assert sent == {"i": {"decisions": [APPROVE, APPROVE]}}


def test_the_agent_inbox_is_held_to_its_permissions():
    request = {
        "action_request": {"action": "publish", "args": {"title": "Tides"}},
        "config": {"allow_accept": True, "allow_ignore": True, "allow_respond": False},
    }
    questions = questions_of("i", [request], {})
    sent = resumed(questions, {"i": Answer(approve=False, text="no")})
    assert sent == {"i": [{"type": "ignore", "args": None}]}
    with pytest.raises(InputError, match="approve"):
        resumed(questions, {"i": Answer(args={"title": "Moons"})})


def test_an_answer_that_was_held_back_when_cockpit_died_is_asked_for_again():
    email, drop = questions_of("i", BATCH, {})
    (other,) = questions_of("j", "Why?", {})
    questions = ServerQuestions(all_together=False)
    for event in (email, drop, other):
        questions.apply(event)
    for id in ("i.1", "j"):
        questions.apply(Answered(question_id=id, answer="approved"))
    assert questions.never_sent() == [email]
