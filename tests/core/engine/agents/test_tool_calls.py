from pathlib import Path

import pytest

from agent_cockpit import Agent, Answer, Parallel, Sequence, Team, ToolContext
from agent_cockpit.core.errors import InputError, suggest
from tests.support import Session, agent, call, calling, resume, run, scripted

PNG = b"\x89PNG\r\n\x1a\n\x00\xff"


def post(text: str) -> str:
    return f"posted {text}"


def allow(session, tool):
    driver = getattr(session.driver, "_driver", session.driver)  # On workers it is wrapped.
    driver.allowed = frozenset({tool})


def posting(*texts):
    return [*(calling(call("post", text=text)) for text in texts), "end"]


async def test_bytes_from_a_tool_reach_the_model_as_a_file_and_text_as_text():
    def chart() -> dict:
        return {"picture": PNG, "caption": b"Tides"}

    model = scripted(a=[calling(call("chart")), "end"])
    await run(agent("a", tools=[chart]), model)
    result = model.requests["a"][-1].messages[-1]
    (file,) = result.attachments
    assert (file.media_type, file.size) == ("image/png", len(PNG))
    assert file.label in result.text
    assert "Tides" in result.text


async def test_a_context_gives_state_and_deps_and_is_not_in_the_schema():
    def berth(context: ToolContext, ship: str) -> str:
        return f"{context.agent} {context.deps[ship]} {context.state['port']}"

    steps = Sequence("both", [agent("a", output="port"), agent("b", tools=[berth])])
    model = scripted(a="Hull", b=[calling(call("berth", ship="Ada")), "end"])
    await run(Team(steps, deps={"Ada": 4}), model)
    assert list(model.requests["b"][0].tools[0].parameters["properties"]) == ["ship"]
    assert model.heard("b")[-1] == "b 4 Hull"


async def test_allowing_a_tool_covers_waiting_and_later_calls_until_the_run_ends():
    def wipe() -> None: ...

    arms = [agent(name, tools=[post, wipe], confirm=["post", "wipe"]) for name in "ab"]
    team = Parallel("both", arms)
    model = scripted(
        a=[calling(call("post", text="1")), calling(call("wipe")), *posting("2"), *posting("5")],
        b=posting("3", "4"),
    )
    paused = await run(team, model, thread="t")
    assert len(paused["pending"]) == 2
    paused = await resume(team, model, "t", {paused["pending"][1]["id"]: Answer(always=True)})
    (question,) = paused["pending"]
    assert "wipe" in question["question"]
    assert (await resume(team, model, "t", {question["id"]: Answer()}))["outcome"] == "success"
    assert (model.heard("a")[-1], model.heard("b")[-1]) == ("posted 2", "posted 4")
    assert len((await run(team, model, thread="t"))["pending"]) == 1


async def test_an_allowed_tool_settles_the_question_that_a_run_had_paused_on():
    team = agent("a", tools=[post], confirm=["post"])
    model = scripted(a=posting("1", "2"))
    await run(team, model, thread="t")
    async with Session(team, model, "t") as session:
        allow(session, "post")
        await session.driver.resume({})
    assert (session.report["outcome"], session.report["pending"]) == ("success", [])


def test_a_slip_in_an_allowed_name_is_refused():
    with pytest.raises(InputError, match="Did you mean 'post'"):
        Team(agent("a", tools=[post])).check_allowed(["pots"])


async def test_an_edit_shows_its_diff_and_keeps_the_files_mark_and_line_ends(folder):
    lines = [f"line {number}" for number in range(1, 21)]
    before = "\r\n".join(lines).encode("utf-8-sig")
    Path("notes.txt").write_bytes(before)
    team = agent("a", tools=["edit_file"])
    edit = call("edit_file", path="notes.txt", old_text="line 9\nline 10", new_text="line 9\nten")
    model = scripted(a=[calling(edit), "end"])
    (question,) = (await run(team, model, thread="t"))["pending"]
    assert "@@ -7,7 +7,7 @@\n line 7\n line 8\n line 9\n-line 10\n+ten" in question["description"]
    await resume(team, model, "t", {question["id"]: Answer()})
    assert Path("notes.txt").read_bytes() == before.replace(b"line 10", b"ten")


@pytest.mark.parametrize(
    ("content", "old_text", "said"),
    [
        (b"a a", "a", "2 times"),
        (b"a", "b", "is not in"),
        (b"a", "", "is empty"),
        (b"a caf\xe9 menu", "menu", "not UTF-8"),
    ],
)
async def test_an_edit_that_is_not_certain_changes_nothing(folder, content, old_text, said):
    Path("f").write_bytes(content)
    model = scripted(a=[calling(call("edit_file", path="f", old_text=old_text, new_text="x")), "."])
    async with Session(agent("a", tools=["edit_file"]), model) as session:
        allow(session, "edit_file")
        await session.driver.send("go")
    assert said in model.heard("a")[-1]
    assert Path("f").read_bytes() == content


async def test_a_transfers_note_is_the_last_thing_that_its_target_hears():
    model = scripted(a=calling(call("transfer_to_agent", agent_name="b", note="Order 7")), b="ok")
    await run(agent("a", transfers=[agent("b")]), model)
    assert model.heard("b")[-1] == "[a] handed over to b with this note:\nOrder 7"


async def test_only_a_key_that_is_close_to_a_state_key_gives_a_warning():
    editor = Agent("b", "Edit {drafts} and {draft}, as {json}.")
    report = await run(Sequence("s", [agent("a", output="draft"), editor]), scripted(a="x", b="y"))
    (warning,) = report["warnings"]
    assert "{drafts}" in str(warning)
    assert "Did you mean 'draft'?" in str(warning)


@pytest.mark.parametrize(
    ("word", "choice", "is_slip"),
    [
        ("max_tokens", "max_rounds", False),
        ("retries", "retains", False),
        ("create_file", "read_file", False),
        ("raed_file", "read_file", True),
        ("readfile", "read_file", True),
        ("TOOLS", "tools", True),
    ],
)
def test_a_name_that_only_looks_alike_is_not_suggested(word, choice, is_slip):
    assert suggest(word, [choice]).startswith("Did you mean") == is_slip
