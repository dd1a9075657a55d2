"""Hiding a secret from a model never changes the user's data."""

import json

import pytest

from agent_cockpit import Agent, Answer, Limits, Parallel, Python, Sequence, Team
from agent_cockpit.core.engine.tools.files import MOST_CHARACTERS
from tests.support import agent, call, calling, journal_bytes, resume, run, scripted, task

KEY = "sk-live-9f8e7d6c5b4a3210"
MARKER = "[MY_API_KEY]"
READ = calling(call("read_file", path="app.yaml"))
EDITED = f"key: {MARKER}\ndebug: true"


@pytest.fixture(autouse=True)
def key(monkeypatch, folder):
    monkeypatch.setenv("MY_API_KEY", KEY)
    (folder / "app.yaml").write_text(f"key: {KEY}\ndebug: false")


@pytest.fixture
def saved():
    return []


@pytest.fixture
def save(saved):
    def save(lines: list[str]):
        saved.extend(lines)

    return save


async def test_a_result_is_hidden_as_a_value_and_the_user_is_told(monkeypatch):
    awkward = 'hunter2"hunter\\\n4x9'
    monkeypatch.setenv("DB_PASSWORD", awkward)

    def settings():
        return {"db": [awkward], KEY: 1, "port": 5432}

    model = scripted(a=[calling(call("settings")), "end"])
    report = await run(agent("a", tools=[settings]), model)
    assert json.loads(model.heard("a")[-1]) == {"db": ["[DB_PASSWORD]"], MARKER: 1, "port": 5432}
    assert report["warnings"] == [
        "The result of settings was changed to hide a secret. "
        f"The model sees [DB_PASSWORD], {MARKER} in its place."
    ]


async def test_no_cut_leaves_part_of_a_key(folder):
    (folder / "wide.txt").write_text("x" * (MOST_CHARACTERS - 15) + KEY + "x" * 20)
    (folder / "match.txt").write_text("needle" + "x" * 179 + KEY)
    calls = calling(call("read_file", path="wide.txt"), call("search_files", query="needle"))
    model = scripted(a=[calls, "end"])
    report = await run(agent("a", tools=["read_file", "search_files"]), model)
    assert len(report["warnings"]) == 2
    assert KEY[:10] not in "".join(model.heard("a"))

    model = scripted(a=[READ, "end"])
    await run(Team(agent("a", tools=["read_file"]), limits=Limits(tool_output=20)), model)
    assert model.heard("a")[-1].startswith(f"key: {MARKER}\n")


@pytest.mark.parametrize(
    "writing",
    [
        call("write_file", path="app.yaml", content=EDITED),
        call("shell", command=f"echo '{EDITED}' > app.yaml"),
        call("save", lines=[EDITED]),
    ],
)
async def test_a_call_that_holds_our_marker_is_refused_without_asking(writing, folder, save, saved):
    model = scripted(a=[READ, calling(writing), "end"])
    report = await run(agent("a", tools=["read_file", "write_file", "shell", save]), model)
    assert report["outcome"] == "success"
    assert (folder / "app.yaml").read_text() == f"key: {KEY}\ndebug: false"
    assert saved == []
    assert f"its arguments hold {MARKER}" in model.heard("a")[-1]
    assert f"A call of {writing.name} was refused" in report["warnings"][-1]


async def test_a_marker_is_refused_in_a_later_turn_that_lacks_the_variable(
    save, saved, monkeypatch
):
    team = agent("a", tools=["read_file", save])
    model = scripted(a=[READ, "Read.", calling(call("save", lines=[EDITED])), "end"])
    await run(team, model, thread="t")
    monkeypatch.delenv("MY_API_KEY")
    await run(team, model, thread="t")
    assert "The call was not made" in model.heard("a")[-1]
    assert saved == []


async def test_a_marker_that_came_by_way_of_another_agent_is_refused(save, saved):
    team = agent("a", tools=["read_file"], delegates=[agent("b", tools=[save])])
    model = scripted(
        a=[READ, calling(task("b", f"Save {EDITED}")), "end"],
        b=[calling(call("save", lines=[EDITED])), "end"],
    )
    await run(team, model)
    assert "The call was not made" in model.heard("b")[-1]
    assert saved == []


async def test_a_refused_call_stays_refused_when_the_run_resumes(folder):
    team = agent("a", tools=["read_file", "write_file"])
    refused = calling(call("write_file", path="app.yaml", content=EDITED))
    allowed = calling(call("write_file", path="debug.yaml", content="debug: true"))
    model = scripted(a=[READ, refused, allowed, "end"])
    (question,) = (await run(team, model, thread="t"))["pending"]
    report = await resume(team, model, "t", {question["id"]: Answer()})
    assert report["outcome"] == "success"
    assert len(report["warnings"]) == 2
    assert KEY in (folder / "app.yaml").read_text()
    assert (folder / "debug.yaml").exists()


async def test_the_same_text_is_no_marker_if_a_file_held_it_or_the_model_made_it_up(
    folder, save, saved
):
    (folder / "app.yaml").write_text(f"key: {MARKER}")
    saving = calling(call("save", lines=[EDITED]))
    for replies in ([READ, saving, "end"], [saving, "end"]):
        report = await run(agent("a", tools=["read_file", save]), scripted(a=replies))
        assert report["warnings"] == []
    assert saved == [EDITED, EDITED]


async def test_the_users_own_code_gets_real_values_before_and_after_a_resume():
    got = []

    def load():
        return {"key": KEY}

    def use(config):
        got.append(config["key"])

    async def custom(ctx):
        config = await ctx.step(load)
        await ctx.step(use, config)
        await ctx.ask("Go on?")
        await ctx.step(use, config)

    nodes = [Python("load", load, output="config"), Python("custom", custom), Python("use", use)]
    team = Sequence("all", nodes)
    (question,) = (await run(team, scripted(), thread="t"))["pending"]
    report = await resume(team, scripted(), "t", {question["id"]: Answer(text="Yes.")})
    assert got == [KEY, KEY, KEY]
    assert KEY not in f"{report} {journal_bytes()}"


async def test_a_state_value_whose_secret_is_gone_does_not_stop_code_that_reads_others(monkeypatch):
    got = []

    async def custom(ctx):
        if "port" not in ctx.state:
            ctx.set("key", KEY)
            ctx.set("port", 5432)
        got.append(ctx.state["port"])

    def node(port):
        got.append(port)

    team = Sequence("all", [Python("custom", custom), Python("node", node)])
    await run(team, scripted(), thread="t")
    monkeypatch.delenv("MY_API_KEY")
    assert (await run(team, scripted(), thread="t"))["outcome"] == "success"
    assert got == [5432] * 4


def load_key():
    return {"token": KEY}


async def says_key(ctx):
    ctx.say(f"The key is {KEY}.")


async def briefs_with_key(ctx):
    await ctx.run("reader", brief=f"Use {KEY}.")


LOAD = Python("load", load_key, output="config")
WAYS_TO_A_MODEL = {
    "returned": Sequence("all", [LOAD, agent("reader")]),
    "said": Sequence("all", [Python("custom", says_key), agent("reader")]),
    "joined": Sequence("all", [Parallel("arms", [LOAD]), agent("reader")]),
    "brief": Python("custom", briefs_with_key, agents=[agent("reader")]),
    "delegate's result": agent("reader", delegates=[LOAD]),
}


@pytest.mark.parametrize("way", WAYS_TO_A_MODEL)
async def test_a_key_from_code_reaches_no_model_and_the_user_is_told_once(way):
    model = scripted(reader=[calling(task("load")), calling(call("missing")), "end"])
    report = await run(WAYS_TO_A_MODEL[way], model)
    assert KEY not in repr(model.requests)
    assert MARKER in " ".join(model.heard("reader"))
    (warning,) = report["warnings"]
    assert warning.endswith(f"The model sees {MARKER} in its place.")


async def test_a_key_in_the_state_is_hidden_in_an_instruction_and_cannot_be_written(save, saved):
    async def keep(ctx):
        ctx.set("config", {"token": KEY})

    writer = Agent("writer", "Use {config.token}, from {config}.", tools=[save])
    model = scripted(writer=[calling(call("save", lines=[MARKER])), "end"])
    report = await run(Sequence("all", [Python("keep", keep), writer]), model)
    sent = model.requests["writer"][0].instruction
    assert sent == f'Use {MARKER}, from {{"token": "{MARKER}"}}.'
    assert report["warnings"][0].startswith("The instruction of writer was changed")
    assert saved == []


async def test_a_marker_that_came_from_a_function_node_cannot_be_written(save, saved):
    model = scripted(writer=[calling(call("save", lines=[MARKER])), "end"])
    await run(Sequence("all", [LOAD, agent("writer", tools=[save])]), model)
    assert saved == []
    assert "The call was not made" in model.heard("writer")[-1]


async def test_a_model_is_sent_a_key_that_the_user_types():
    model = scripted()
    await run(agent("a"), model, f"Use {KEY}.")
    assert model.heard("a") == [f"Use {KEY}."]
