"""What a test can do with the fixture."""

import threading
from contextlib import closing

import pytest
from pydantic import BaseModel

from agent_cockpit import Agent, CockpitError, Parallel, Python, Sequence, Team
from agent_cockpit.testing.fixture import Cockpit
from tests.manual import ROOT
from tests.model_server import saying
from tests.support import agent

OK = {"*": ["ok"]}
DRIFT = ROOT / "examples" / "adk-drift.sse"


@pytest.fixture
def cockpit(tmp_path):
    with closing(Cockpit(tmp_path / "own")) as fixture:
        yield fixture


def lookup(port: str) -> str:
    return f"{port} is deep"


def looking_up(port):
    return {"call": "lookup", "args": {"port": port}}


def careful(name):
    return agent(name, tools=[lookup], confirm=["lookup"])


def test_calls_are_found_at_any_depth_in_order_even_a_hidden_agents(cockpit):
    deep = agent("deep", tools=[lookup])
    hidden = agent("hidden", tools=[lookup], hidden=True)
    team = Sequence("all", [Parallel("p", [agent("lead", delegates=[deep])]), hidden])
    replies = {
        "lead": [{"call": "task", "args": {"subagent_type": "deep", "description": "Go."}}, "ok"],
        "deep": [looking_up("Dover"), looking_up("Dover"), "ok"],
        "hidden": [looking_up("Hull"), "ok"],
    }
    run = cockpit.run(team, "go", replies=replies)
    assert run.calls("lookup") == [{"port": "Dover"}, {"port": "Dover"}, {"port": "Hull"}]
    assert run.calls("publish") == []


def test_an_agent_saw_its_instruction_and_its_messages_and_nothing_else(cockpit):
    first = agent("first", tools=[lookup], output="plan")
    arms = Parallel("p", [Agent("a", "Follow: {plan}"), agent("b")])
    replies = {"first": [looking_up("Hull") | {"text": "Looking."}, "sail"], "a": "A!", "b": "B!"}
    run = cockpit.run(Sequence("all", [first, arms]), "go", replies=replies)
    assert run.saw("first", "Hull is deep")
    assert run.saw("a", "Follow: sail")
    assert run.saw("a", "Looking.")
    assert not run.saw("a", "Hull")
    assert not run.saw("a", "A!")
    assert not run.saw("b", "A!")


def test_an_agent_that_never_ran_saw_nothing_and_a_misspelt_one_is_an_error(cockpit):
    run = cockpit.run(agent("lead", delegates=[agent("editor")]), "go", replies=OK)
    assert not run.saw("editor", "go")
    with pytest.raises(CockpitError, match="Did you mean 'editor'"):
        run.saw("editr", "go")


def test_the_output_is_typed_where_the_agent_is(cockpit):
    class Depth(BaseModel):
        metres: float

    run = cockpit.run(agent("a", output_type=Depth), "go", replies={"a": '{"metres": 5.9}'})
    assert (run.outcome, run.output) == ("success", {"metres": 5.9})
    assert run.report["output"] == run.output


def test_a_team_file_runs_on_its_own_script_or_on_another(cockpit, folder):
    (folder / "team.yaml").write_text(
        "{root: a, model: 'script:own.yaml', agents: {a: {instruction: Hi.}}}"
    )
    (folder / "own.yaml").write_text("{pace: 0, replies: {a: [own]}}")
    (folder / "other.yaml").write_text("{pace: 1000, replies: {a: [other]}}")
    assert cockpit.run("team.yaml", "go").output == "own"
    assert cockpit.run(folder / "team.yaml", "go", replies="other.yaml").output == "other"


def test_a_server_is_called_only_if_the_test_asks(cockpit, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.answers = [saying("served")]
    team = Team(agent("a", model="openai:m"))
    assert cockpit.run(team, "go", replies=OK).output == "ok"
    with pytest.raises(CockpitError, match="'a' has no replies"):
        cockpit.run(team, "go")
    assert server.requests == []
    assert cockpit.run(team, "go", model="team").output == "served"


def test_another_turn_goes_on_with_the_same_thread(cockpit):
    run = cockpit.run(agent("a"), "first", replies={"a": ["one", "two"]})
    assert run.output == "one"
    assert run.send("second").output == "two"
    assert run.saw("a", "one")


def test_an_approval_can_be_given_edited_or_denied(cockpit):
    def paused():
        run = cockpit.run(careful("a"), "go", replies={"a": [looking_up("Dover"), "done"]})
        assert (run.outcome, run.output) == ("interrupted", None)
        return run

    assert paused().approve().saw("a", "Dover is deep")
    assert paused().approve(args={"port": "Hull"}).saw("a", "Hull is deep")
    denied = paused().deny(reason="Too far.")
    assert denied.saw("a", "Too far.")
    assert not denied.saw("a", "is deep")


def test_a_question_is_answered_in_words(cockpit):
    async def asker(ctx):
        return await ctx.ask("Which port?")

    run = cockpit.run(Python("asker", asker), "go")
    with pytest.raises(CockpitError, match=r"Use run\.answer"):
        run.approve()
    assert run.answer("Dover").output == "Dover"
    with pytest.raises(CockpitError, match="Nothing waits"):
        run.answer("Hull")


def test_of_several_questions_one_must_be_named(cockpit):
    team = Parallel("p", [careful("a"), careful("b")])
    run = cockpit.run(team, "go", replies={"*": [looking_up("Dover"), "done"]})
    with pytest.raises(CockpitError, match="2 questions are waiting"):
        run.approve()
    assert run.approve(run.pending[0]["id"]).outcome == "interrupted"
    assert run.approve().outcome == "success"


@pytest.mark.parametrize(
    ("replies", "complaint"),
    [
        ({"editr": ["ok"]}, "Did you mean 'editor'"),
        ({"editor": [{"cal": "x"}]}, r"replies\['editor'\]\[0\]\['cal'\].*Did you mean 'call'"),
        ({"editor": [5.9]}, "Put 5.9 in quotes"),
        ({"editor": [object()]}, "only JSON values"),
        (["ok"], "replies must be a dict"),
    ],
)
def test_a_mistake_in_the_replies_is_named(cockpit, replies, complaint):
    with pytest.raises(CockpitError, match=complaint):
        cockpit.run(agent("editor"), "go", replies=replies)


def test_a_recording_gives_the_same_object_but_cannot_go_on(cockpit):
    run = cockpit.replay(DRIFT)
    assert run.outcome == "success"
    assert "branch-drift" in [finding["rule"] for finding in run.findings]
    assert "branch-drift" in str(run)
    with pytest.raises(CockpitError, match="This is a replay"):
        run.send("more")
    with pytest.raises(CockpitError, match="no model request by 'nobody'"):
        run.saw("nobody", "anything")


def test_a_missing_recording_is_named(cockpit):
    with pytest.raises(CockpitError, match=r"missing\.sse"):
        cockpit.replay("missing.sse")


def test_closing_leaves_no_loop_running(tmp_path):
    with closing(Cockpit(tmp_path / "own")) as fixture:
        fixture.run(careful("a"), "go", replies={"a": [looking_up("Dover")]})
    assert "cockpit-test" not in [thread.name for thread in threading.enumerate()]


def test_a_lost_update_and_a_cut_reply_can_be_kept_as_tests(cockpit):
    arms = Parallel("p", [agent("eu", output="price"), agent("us", output="price")])
    cut = {"text": "The price is about", "cutoff": "limit"}
    replies = {"eu": "9", "us": "10", "drafter": cut, "editor": "ok"}
    team = Sequence("all", [arms, agent("drafter"), agent("editor")])
    run = cockpit.run(team, "go", replies=replies)
    assert {finding["rule"] for finding in run.findings} == {"lost-update", "cut-off-reply"}
