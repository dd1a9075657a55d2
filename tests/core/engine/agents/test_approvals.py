import pytest

import agent_cockpit
from agent_cockpit import Answer, CockpitError, Parallel, Python, Sequence
from tests.support import (
    Session,
    agent,
    call,
    calling,
    resume,
    run,
    scripted,
    statuses,
    task,
    until,
)


@pytest.fixture
def published():
    return []


@pytest.fixture
def team(published):
    def publish(title: str) -> str:
        published.append(title)
        return f"published {title}"

    a, deep = (agent(name, tools=[publish], confirm=["publish"]) for name in ("a", "deep"))
    return Sequence("s", [Parallel("p", [a, agent("b", delegates=[deep]), agent("c")]), agent("z")])


def publishing():
    asks = {name: [calling(call("publish", title=name)), "end"] for name in ("a", "deep")}
    return scripted(**asks, b=[calling(task("deep")), "end"])


def ids(report):
    return {question["args"]["title"]: question["id"] for question in report["pending"]}


async def test_a_call_pauses_only_its_own_branch_and_answers_come_in_any_order(team, published):
    model = publishing()
    async with Session(team, model, attended=True) as session:
        turn = session.start()
        asked = await session.questions(2)
        await until(lambda: ("c", "complete") in statuses(session.report))
        assert statuses(session.report)[:2] == [("a", "waiting"), ("b", "running")]
        assert published == []
        session.driver.answer(asked["deep"], Answer(args={"title": "edited"}))
        await until(lambda: ("b", "complete") in statuses(session.report))
        session.driver.answer(asked["a"], Answer(approve=False, text="Too soon."))
        with pytest.raises(CockpitError, match="no longer open"):
            session.driver.answer(asked["a"], Answer())
        await turn
    assert published == ["edited"]
    assert model.heard("a")[-1] == "Error: The user denied this call. Too soon."
    assert (
        model.heard("deep")[-1]
        == '[The user changed the arguments to {"title": "edited"}]\npublished edited'
    )


async def test_unattended_it_pauses_once_the_others_finish_and_resumes_by_id(team, published):
    model = publishing()
    model.delays["c"] = 20_000
    paused = await run(team, model, thread="t")
    assert (paused["outcome"], statuses(paused)[2]) == ("interrupted", ("c", "complete"))
    half = await resume(team, model, "t", {ids(paused)["deep"]: Answer()})
    assert (half["outcome"], ids(half), published) == (
        "interrupted",
        {"a": ids(paused)["a"]},
        ["deep"],
    )
    done = await resume(team, model, "t", {ids(half)["a"]: Answer()})
    assert (done["outcome"], done["pending"], published) == ("success", [], ["deep", "a"])
    assert {name: len(sent) for name, sent in model.requests.items()} == {
        "a": 2,
        "b": 2,
        "c": 1,
        "deep": 2,
        "z": 1,
    }


async def test_an_edit_that_does_not_fit_the_tool_is_asked_again(team, published):
    model = publishing()
    paused = await run(team, model, thread="t")
    again = await resume(team, model, "t", {ids(paused)["a"]: Answer(args={"titel": "x"})})
    assert any("Your edit cannot be used" in question["question"] for question in again["pending"])
    assert published == []


async def test_a_new_message_leaves_a_paused_run_and_runs_none_of_its_calls(team, published):
    model = publishing()
    await run(team, model, thread="t")
    report = await run(team, model, "never mind", thread="t")
    assert (report["outcome"], report["pending"], published) == ("success", [], [])


async def test_stopping_a_child_withdraws_its_question(team, published):
    async with Session(team, publishing(), attended=True) as session:
        turn = session.start()
        await session.questions(2)
        await session.order(session.driver.stop, session.branch("b"))
        assert list(await session.questions(1)) == ["a"]
    await turn
    assert published == []


async def test_writing_and_the_shell_always_ask(folder, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "very-secret")
    calls = (
        call("write_file", path="new/a.txt", content="hi"),
        call("write_file", path="../out.txt", content="hi"),
        call("shell", command="echo $SOME_API_KEY > seen; cat seen; exit 3"),
    )
    model = scripted(a=[calling(*calls), "end"])
    team = agent("a", tools=["write_file", "shell"])
    paused = await run(team, model, thread="t")
    assert (len(paused["pending"]), list(folder.iterdir())) == (3, [])
    await resume(team, model, "t", {question["id"]: Answer() for question in paused["pending"]})
    wrote, outside, ran = model.heard("a")[2:]
    assert (wrote, (folder / "new" / "a.txt").read_text()) == ("Wrote 2 bytes to new/a.txt.", "hi")
    assert "outside the working folder" in outside
    assert ran == "[SOME_API_KEY]\n[Exit status 3.]"


async def test_the_python_api_answers_a_custom_agents_question():
    async def greeter(ctx):
        return f"Hello, {await ctx.ask('Your name?')}."

    team = Python("greeter", greeter)
    (question,) = (await agent_cockpit.run(team, "hi", thread="t"))["pending"]
    for answers, said in (
        ({"nope": Answer()}, "No open question"),
        ({question["id"]: Answer()}, "needs words"),
    ):
        with pytest.raises(CockpitError, match=said):
            await agent_cockpit.resume(team, "t", answers)
    report = await agent_cockpit.resume(team, "t", {question["id"]: Answer(text="Ada")})
    assert report["transcript"][-1]["text"] == "Hello, Ada."
