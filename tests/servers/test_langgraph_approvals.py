import json

import pytest

from agent_cockpit.core.driver import Answer
from tests.servers.attached import ON_LANGGRAPH, attached
from tests.support import child, cockpit, reported, texts, until

pytestmark = pytest.mark.real_server


class Paused:
    """A thread that waits for decisions on send_email and drop_table."""

    def __init__(self, served, agent="mailer"):
        report = reported("attach", served.url, "--agent", agent, "go", status=3)
        self.again = "attach", served.url, "--thread", report["thread"]
        (self.email,) = [each for each in report["pending"] if "to" in each["args"]]
        (self.drop,) = [each for each in report["pending"] if "table" in each["args"]]

    def results_after(self, *flags):
        return " | ".join(texts(reported(*self.again, *flags)["transcript"], "tool"))


@ON_LANGGRAPH
def test_editing_one_call_of_a_batch_only_approves_the_other(served):
    paused = Paused(served)
    assert paused.drop["description"] == "Cannot be undone."
    assert paused.drop["allowed_decisions"] == ["approve", "reject"]
    results = paused.results_after(
        "--edit", paused.email["id"] + '={"to": "bo"}', "--approve", "all"
    )
    assert "sent to bo" in results
    assert "dropped users" in results


@ON_LANGGRAPH
def test_a_decision_that_is_missing_or_not_allowed_leaves_the_thread_paused(served):
    paused = Paused(served)
    edit = "--edit", paused.drop["id"] + '={"table": "logs"}'
    assert "It allows: approve" in cockpit(*paused.again, *edit, "--approve", "all").stderr
    assert paused.drop["id"] in cockpit(*paused.again, "--approve", paused.email["id"]).stderr

    results = paused.results_after(
        "--approve", "all", "--deny", paused.drop["id"], "--reason", "No!"
    )
    assert "No!" in results
    assert "dropped" not in results


@ON_LANGGRAPH
def test_the_id_of_the_interrupt_answers_its_whole_batch(served):
    paused = Paused(served)
    interrupt = paused.email["id"].removesuffix(".1")
    edits = {"1. send_email": {"to": "bo"}, "2. drop_table": {"table": "users"}}
    results = paused.results_after("--edit", f"{interrupt}={json.dumps(edits)}")
    assert "sent to bo" in results
    assert "dropped users" in results


@ON_LANGGRAPH
def test_a_child_whose_question_the_next_message_ignores_is_cancelled(served):
    paused = reported("attach", served.url, "--agent", "lead", "go and publish", status=3)
    after = reported("attach", served.url, "--thread", paused["thread"], "go again")
    assert child(after, "publisher")["detail"] == "cancelled"
    assert after["pending"] == []


@pytest.mark.parametrize("agent", ["mailer", "mailer_per_call"])
def test_the_user_may_respond_in_place_of_a_tool(langgraph, agent):
    paused = Paused(langgraph, agent)
    assert paused.drop["allowed_decisions"] == ["approve", "reject"]
    results = paused.results_after("--answer", paused.email["id"] + "=I rang", "--approve", "all")
    assert "I rang" in results
    assert "dropped users" in results


async def test_a_batch_that_was_left_half_answered_is_asked_again_whole(langgraph):
    async with attached(langgraph.url, "mailer") as (driver, view):
        await driver.send("go")
        email, drop = view.pending
        driver.answer(email, Answer())
    async with attached(langgraph.url, "mailer", driver.about.thread) as (driver, view):
        assert view.pending.keys() == {email, drop}
        driver.answer(drop, Answer(approve=False))
        driver.answer(email, Answer())
        await until(lambda: view.outcome == "success")
    results = [str(each.text) for each in view.parent.transcript.entries if each.role == "tool"]
    assert "sent to ann" in results
    assert "dropped users" not in results
