"""What each kind of change costs, and what it leaves alone."""

import json
from contextlib import closing
from dataclasses import replace

import pytest
from pydantic import BaseModel

from agent_cockpit import Agent, CockpitError, Map, Parallel, Python, Sequence, ToolContext, fork
from agent_cockpit.core.store.fork import Edit, Redo
from agent_cockpit.core.store.sqlite import SqliteJournal
from tests.core.engine.forking.forks import calls_made, forked, id_of
from tests.support import (
    agent,
    ask,
    call,
    calling,
    failing,
    run,
    scripted,
    stored,
    task,
    texts,
)

looked_up = []


def lookup(port: str) -> str:
    looked_up.append(port)
    return f"{port}: 5 m"


@pytest.fixture(autouse=True)
def nothing_looked_up():
    looked_up.clear()


def two_arms():
    arms = Parallel("arms", [agent("a", tools=[lookup]), agent("b", tools=[lookup])])
    model = scripted(
        a=[calling(call("lookup", port="Dover")), "A found it."],
        b=[calling(call("lookup", port="Hull")), "B found it."],
        summarizer="Summary.",
    )
    return Sequence("brief", [arms, agent("summarizer")]), model


async def test_with_no_change_nothing_is_called_and_the_original_is_untouched():
    team, model = two_arms()
    origin = await run(team, model, "one", "two")
    before = stored(origin["thread"])
    report = await forked(team, model, origin)
    assert calls_made(model) == {}
    assert sorted(looked_up) == ["Dover", "Hull"]
    assert report["transcript"] == origin["transcript"]
    assert report["fork"]["origin"] == origin["thread"]
    assert report["fork"]["reused_calls"] == len(origin["requests"]) + 2
    assert report["fork"]["reused_tokens"] == origin["usage"]["total_tokens"]
    assert stored(origin["thread"]) == before


async def test_an_edited_result_costs_the_arms_next_call_and_the_summarizers():
    team, model = two_arms()
    origin = await run(team, model)
    as_scripted = model.reply

    async def noticing(request, listener):
        reply = await as_scripted(request, listener)
        return replace(reply, text="A found more.") if request.agent == "a" else reply

    model.reply = noticing
    report = await forked(team, model, origin, Edit(id_of(origin, "Dover: 5 m"), "16 m"))
    assert calls_made(model) == {"a": 1, "summarizer": 1}
    assert model.heard("a")[-1] == "16 m"
    assert len(looked_up) == 2
    assert report["fork"]["edited"] == [id_of(origin, "Dover: 5 m")]


async def test_what_follows_a_call_that_gives_the_same_again_is_reused():
    team, model = two_arms()
    origin = await run(team, model)
    await forked(team, model, origin, Edit(id_of(origin, "Dover: 5 m"), "16 m"))
    assert calls_made(model) == {"a": 1}
    await forked(team, model, origin, Redo(id_of(origin, "B found it.")))
    assert calls_made(model) == {"b": 1}


async def test_an_edited_reply_keeps_its_id_and_is_still_a_change_to_whoever_hears_it():
    team, model = two_arms()
    origin = await run(team, model)
    report = await forked(team, model, origin, Edit(id_of(origin, "A found it."), "A lost it."))
    assert id_of(report, "A lost it.") == id_of(origin, "A found it.")
    assert calls_made(model) == {"summarizer": 1}
    assert "[a] said:\nA lost it." in model.heard("summarizer")


async def test_calls_are_reused_where_a_changed_team_has_moved_them():
    team, model = two_arms()
    origin = await run(team, model)

    async def silent(ctx):
        return None

    moved = Sequence("longer", [Python("first", silent), team])
    report = await forked(moved, model, origin, Edit(id_of(origin, "Dover: 5 m"), "16 m"))
    assert calls_made(model) == {"a": 1}
    assert model.heard("a")[-1] == "16 m"
    assert len(looked_up) == 2
    assert report["warnings"] == []


@pytest.mark.parametrize("change", ["name", "settings", "description"])
async def test_another_model_setting_or_description_of_a_tool_is_a_change(change):
    model = scripted()
    origin = await run(agent("boss", delegates=[agent("aide")]), model)
    aide = agent("aide", description="New." if change == "description" else "")
    if change == "name":
        model.name = "another"
    elif change == "settings":
        model.settings = {"temperature": 0}
    await forked(agent("boss", delegates=[aide]), model, origin)
    assert calls_made(model) == {"boss": 1}


async def test_an_edited_brief_reaches_the_child_alone_and_lasts_in_a_fork_of_the_fork():
    team = agent("boss", delegates=[agent("aide")])
    model = scripted(boss=[calling(task("aide", "Count.")), "Done."], aide="Three.")
    origin = await run(team, model)
    first = await forked(team, model, origin, Edit(id_of(origin, "Count."), "Count twice."))
    assert calls_made(model) == {"aide": 1}
    assert model.heard("aide") == ["Count twice."]
    second = await forked(team, model, first)
    assert calls_made(model) == {}
    assert id_of(second, "Count twice.")


async def test_redoing_what_a_delegate_handed_back_runs_that_delegate_again():
    team = agent("boss", delegates=[agent("aide")])
    model = scripted(boss=[calling(task("aide")), "Done."], aide="Three.")
    origin = await run(team, model)
    (result,) = [each["id"] for each in origin["transcript"] if each["role"] == "tool"]
    await forked(team, model, origin, Redo(result))
    assert calls_made(model) == {"aide": 1}


async def test_an_edited_function_reply_is_data_again_and_a_maps_brief_is_its_item():
    def ports() -> list[str]:
        return ["Dover", "Hull"]

    each = Map("each", Agent("gauge", "Measure {item}."), over="ports")
    team = Sequence("survey", [Python("ports", ports, output="ports"), each])
    model = scripted()
    origin = await run(team, model)
    listed = origin["transcript"][1]["id"]
    report = await forked(team, model, origin, Edit(listed, '["Dover"]'))
    assert report["state"]["ports"] == ["Dover"]
    await forked(team, model, origin, Edit(id_of(origin, "Hull"), "Leith"))
    assert [request.instruction for request in model.requests["gauge"]] == ["Measure Leith."]


async def test_the_state_is_part_of_the_input_of_a_tool_that_takes_a_context():
    def port(context: ToolContext) -> str:
        return f"At {context.state['port']}."

    clerk = agent("clerk", tools=[port], repeatable=["port"])
    team = Sequence("all", [agent("chooser", output="port"), clerk])
    model = scripted(chooser="Dover", clerk=[calling(call("port")), "Done."])
    origin = await run(team, model)
    report = await forked(team, model, origin, Edit(id_of(origin, "Dover"), "Hull"))
    assert texts(report["transcript"], "tool") == ["At Hull."]


async def test_an_edited_reply_is_read_as_its_agents_type():
    class Verdict(BaseModel):
        sail: bool

    team = agent("judge", output_type=Verdict)
    model = scripted(judge=["Hm.", '{"sail": true}'])
    origin = await run(team, model)
    report = await forked(team, model, origin, Edit(id_of(origin, "Hm."), '{"sail": false}'))
    assert report["output"] == {"sail": False}
    assert calls_made(model) == {}


async def test_retained_agents_keep_their_messages_ids_and_get_ids_of_their_own():
    ids = []

    async def note(ctx):
        ids.append(ctx.me.id)
        return await ctx.run("aide")

    team = agent("boss", retains=[Python("chat", note, agents=[agent("aide")])])
    asks = [calling(ask("chat", "x", "First.")), "One.", calling(ask("chat", "x", "Next.")), "Two."]
    model = scripted(boss=asks, aide=["Aye.", "Aye again."])
    origin = await run(team, model, "one", "two")
    report = await forked(team, model, origin, Edit(id_of(origin, "Next."), "Last."))
    assert calls_made(model) == {"aide": 1}
    assert model.heard("aide") == ["First.", "Aye.", "Last."]
    assert id_of(report, "First.") == id_of(origin, "First.")
    assert len(set(ids)) == 2


async def test_a_failure_is_tried_again_unless_something_was_built_on_it():
    team = Sequence("all", [Parallel("arms", [agent("a"), agent("b")]), agent("last")])
    model = scripted(a=[failing("boom")])
    await forked(team, model, await run(team, model))
    assert calls_made(model) == {}
    model = scripted(last=[failing("boom")])
    await forked(team, model, await run(team, model))
    assert calls_made(model) == {"last": 1}


async def test_an_edit_that_the_fork_never_comes_to_is_reported():
    team, model = two_arms()
    origin = await run(team, model)
    result = id_of(origin, "Dover: 5 m")
    first_reply = origin["children"][0]["messages"][0]["id"]
    report = await forked(team, model, origin, Edit(first_reply, "No."), Edit(result, "16 m"))
    assert f"The edit of {result} was not made" in report["warnings"][0]


async def test_a_fork_outlives_its_origin_remembers_it_and_keeps_no_copy_of_it():
    team, model = two_arms()
    origin = await run(team, model)
    name = (await forked(team, model, origin))["thread"]
    journal = SqliteJournal()
    journal.delete(journal.get(origin["thread"]))
    report = await run(team, model, "more", thread=name)
    assert texts(report["transcript"], "user") == ["go", "more"]
    assert journal.get(name).settings["origin"]["thread"] == origin["thread"]
    assert [step.id for step in journal.steps(journal.get(name), "fork")] == ["fork"]
    journal.close()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"edits": {"nothing": "x"}}, "no finished message"),
        ({"redo": ["PROMPT"]}, "cannot be redone"),
        ({"edits": {"PROMPT": " "}}, "cannot be left empty"),
        ({"edits": {"PROMPT": "x"}, "redo": ["PROMPT"]}, "two changes"),
        ({"redo": "PROMPT"}, "a list of message ids"),
        ({"name": "first"}, "already"),
        ({"model": "opnai:gpt"}, "Did you mean"),
    ],
)
async def test_a_refused_fork_leaves_nothing(arguments, said):
    team, model = two_arms()
    prompt = id_of(await run(team, model, thread="first"), "go")
    given = json.loads(json.dumps(arguments).replace("PROMPT", prompt))
    with pytest.raises(CockpitError, match=said):
        await fork(team, "first", **{"model": model, **given})
    with closing(SqliteJournal()) as journal:
        assert [thread.name for thread in journal.threads()] == ["first"]
