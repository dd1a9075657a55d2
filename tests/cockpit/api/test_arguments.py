import asyncio
from pathlib import Path

import pytest

from agent_cockpit import (
    Agent,
    Answer,
    CockpitError,
    Runner,
    ToolContext,
    fork,
    resume,
    run,
    stream,
)
from agent_cockpit.core.store.sqlite import SqliteJournal
from tests.support import agent, call, calling, scripted


def publish() -> str:
    return "published"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"state": ["port"]}, "state must be a dict"),
        ({"state": {1: "x"}}, "Each key of state"),
        ({"state": {"at": object()}}, "only JSON values"),
        ({"state": {"a": 1}, "to": "a:b", "create": True}, "only to the root"),
        ({"files": "notes.txt"}, "a list of paths"),
        ({"files": [3]}, "Each item of files"),
        ({"files": ["missing.png"]}, "Cannot attach missing.png"),
        ({"allow": "publish"}, "a list of tools' names"),
        ({"allow": ["publsh"]}, "publsh"),
        ({"requests": "no"}, "True or False"),
        ({"workers": 5}, "workers must be a str"),
        ({"workers": "postgresql://127.0.0.1/x"}, "choose their own model"),
        ({"model": 5}, "A model must be"),
        ({"thread": " "}, "cannot name a thread"),
    ],
)
async def test_a_bad_argument_is_named_before_anything_is_stored(arguments, said, folder):
    arguments = {"model": scripted()} | arguments
    with pytest.raises(CockpitError, match=said):
        await run(agent("a"), "go", **arguments)
    with pytest.raises(CockpitError, match=said):
        stream(agent("a"), "go", **arguments)
    assert not SqliteJournal().path.exists()


async def test_initial_state_is_seen_after_a_resume_in_later_turns_and_in_a_fork():
    team = Agent("a", "Serve {port}.", tools=[publish], confirm=["publish"])
    model = scripted(a=[calling(call("publish")), "Done."])
    paused = await run(team, "go", model=model, thread="t", state={"port": "Fundy", "n": 1})
    await resume(team, "t", {paused["pending"][0]["id"]: Answer()}, model=model)
    report = await run(team, "on", model=model, thread="t", state={"n": 2})
    assert {request.instruction for request in model.requests["a"]} == {"Serve Fundy."}
    assert report["state"] == {"port": "Fundy", "n": 2}
    assert report["state_writers"] == {"port": "user", "n": "user"}
    forked = await fork(team, "t", model=model)
    assert (forked["state"], len(model.requests["a"])) == (report["state"], 3)


async def test_files_reach_the_model_and_requests_can_be_left_out(folder):
    Path("notes.txt").write_text("High water at six.")
    model = scripted()
    report = await run(agent("a"), "go", model=model, files=[Path("notes.txt")], requests=False)
    (attachment,) = model.requests["a"][0].messages[0].attachments
    assert (attachment.text, report["requests"]) == ("High water at six.", [])


async def test_an_allowed_tool_runs_unasked_in_that_call_alone():
    team = agent("a", tools=[publish], confirm=["publish"])
    model = scripted(a=[calling(call("publish")), "Done.", calling(call("publish")), "Done."])
    assert (await run(team, "go", model=model, thread="t", allow=["publish"]))["output"] == "Done."
    assert (await run(team, "on", model=model, thread="t"))["outcome"] == "interrupted"


async def test_threads_that_run_side_by_side_each_get_their_own_objects():
    def sign(context: ToolContext) -> str:
        context.deps.append(context.state["user"])
        return "signed"

    books = {"ada": [], "bo": []}
    model = scripted(a=[calling(call("sign")), "Done."])
    async with Runner(agent("a", tools=[sign]), model=model) as runner:
        runs = [runner.run("go", state={"user": user}, deps=books[user]) for user in books]
        await asyncio.gather(*runs)
    assert books == {"ada": ["ada"], "bo": ["bo"]}
