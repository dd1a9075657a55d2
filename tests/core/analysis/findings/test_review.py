"""A review that follows a growing view finds what one at the end does, and rereads little."""

import pytest

from agent_cockpit.core import events as ev
from agent_cockpit.core.analysis.findings.empty_result import EmptyResult
from agent_cockpit.core.analysis.findings.review import Review, findings_of
from agent_cockpit.core.analysis.findings.rules import RULE_IDS
from agent_cockpit.core.branch import Segment
from agent_cockpit.core.sources.catalog import ADVICE
from agent_cockpit.core.sources.files.driver import FileDriver
from agent_cockpit.core.view.run_view import RunView
from tests.core.sources.replaying import recording
from tests.support import DRIFT_EXAMPLE, call, result, says, subgraph, tool_child

ARM = (Segment("group", "research"), Segment("branch", "scout"))
DRIFT = ev.Drifted(branch=ARM, author="writer", message_id="m", stamp_only=False)


class Following:
    def __init__(self, *events, advice=None):
        self.view = RunView()
        self.review = Review(self.view)
        self.take(ev.RunStarted(advice=advice or {}), *events)

    def take(self, *events):
        for event in events:
            self.view.apply(event)
        return self.review.findings()

    @property
    def rules(self):
        return [finding.rule for finding in self.review.findings()]


def ended(branch, text=""):
    reply = says(text, branch, id=f"reply of {branch}")
    return reply, ev.ChildEnded(branch=branch, ending="complete")


@pytest.mark.parametrize("name", [DRIFT_EXAMPLE, "adk/nested-parallel", "old-toolnode-no-echo"])
async def test_after_every_event_it_has_what_a_new_review_finds(name):
    view = RunView()
    review = Review(view)

    def take(event):
        view.apply(event)
        assert review.findings() == findings_of(view)

    await FileDriver([recording(name)]).open(take)
    assert len(review.findings()) > 0


def test_only_the_child_that_changed_is_judged_again(monkeypatch):
    following = Following()
    for number in range(100):
        following.take(*ended(subgraph(f"worker{number}")))
    judged = []
    monkeypatch.setattr(EmptyResult, "fault_of", lambda rule, child: judged.append(child.name))
    following.take(says("more", subgraph("worker7")))
    assert judged == ["worker7"]


def test_the_list_is_the_same_object_until_a_finding_changes():
    following = Following(*ended(subgraph("silent")))
    before = following.take()
    assert following.take(ev.Delta(message_id="m", text="word"), *ended(ARM, "fine")) is before
    assert following.take(says("again", subgraph("silent"))) == []
    assert len(before) == 1


def test_a_snapshot_that_fills_in_an_ended_childs_reply_withdraws_the_finding():
    following = Following(*ended(ARM))
    assert following.rules == ["empty-result"]
    reply, _ = ended(ARM, "found")
    following.take(ev.Recapped(branch=ARM, messages=(reply.message,)))
    assert following.rules == []


def test_a_call_that_joins_the_reply_late_makes_a_guess_matter():
    first = call("f", "c1")
    following = Following(
        says("", id="m", calls=[first]), says("hi", tool_child("1")), result("c1")
    )
    assert following.rules == []
    following.take(says("", id="m", calls=[first, call("f", "c2")]))
    assert following.rules == ["guessed-attribution"]


def test_a_request_is_judged_by_the_answers_of_its_own_moment():
    request = ev.ModelCalled(author="writer", kept=0, added=(), basis="rules")
    view = RunView()
    for event in (ev.RunStarted(), *ended(ARM, "found"), request, says("next turn", ARM)):
        view.apply(event)
    assert [finding.agents for finding in findings_of(view)] == [("writer", "scout")]


def test_a_deleted_agent_takes_its_findings_with_it():
    following = Following(DRIFT, *ended(ARM), *ended(subgraph("other")))
    assert following.rules == ["branch-drift", "empty-result", "empty-result"]
    (left,) = following.take(ev.AgentDeleted(target=ARM))
    assert left.agents == ("other",)


def test_the_fix_is_the_advice_of_the_source_or_else_a_general_one():
    (advised,) = Following(DRIFT, advice={"branch-drift": "Use version 3."}).take()
    assert advised.fix == "Use version 3."
    (general,) = Following(DRIFT).take()
    assert "Upgrade" in general.fix


def test_each_source_advises_only_on_rules_that_exist():
    for advice in ADVICE.values():
        assert set(advice) <= set(RULE_IDS)
