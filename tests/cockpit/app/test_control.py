"""Answering, steering, stopping and retrying, by keys."""

from agent_cockpit import Parallel, Sequence
from tests.scenes import SMALL, Approvals, Inbox, Scene, drawn, running, screen_text
from tests.support import agent, ask, call, calling, run, scripted, until


async def test_approvals_are_answered_in_any_order_with_an_edit_or_a_reason():
    scene = Approvals()
    async with running(scene, SMALL) as pilot:
        app = pilot.app
        await pilot.press("a", "tab")
        assert "outreach › newsletter asks · 2 of 2" in screen_text(app)
        await pilot.press("ctrl+n", *"yes, no", "ctrl+s")
        await until(lambda: len(scene.model.requests["newsletter"]) == 2)
        await pilot.press("a", "ctrl+e", "x", "ctrl+s")
        assert "must be a JSON object" in screen_text(app)
        app.screen.query_one("TextArea").text = '{"where": "gate", "text": "Tide"}'
        await pilot.press("ctrl+s")
        await until(lambda: app.view.outcome == "success")
    assert scene.model.heard("newsletter")[-1] == "Error: The user denied this call. yes, no"
    assert scene.model.heard("harbour")[-1].endswith("Posted 1 words to the gate.")


async def test_a_repeated_key_approves_one_call_and_quitting_leaves_the_rest_paused():
    scene = Approvals()
    async with running(scene) as pilot:
        await pilot.press("a", "ctrl+y", "ctrl+y", "ctrl+y")
        await until(lambda: pilot.app.view.children.counts["complete"] == 2)
    assert (scene.app.view.outcome, len(scene.app.view.pending)) == ("interrupted", 1)


async def test_a_question_is_shown_as_text_and_answered_in_words():
    model = scripted(a=[calling(call("ask_user", question="[/etc/hosts]\x1b[2J?")), "end"])
    scene = Scene(agent("a", tools=["ask_user"]), model, "go")
    scene.reach = lambda: until(lambda: scene.app.view.pending)
    async with running(scene) as pilot:
        await pilot.press("a")
        assert "[/etc/hosts]␛[2J?" in screen_text(pilot.app)
        await pilot.press(*"yes", "ctrl+s")
        await until(lambda: pilot.app.view.outcome)
    assert model.heard("a")[-1] == "yes"


async def test_children_are_steered_stopped_and_retried_from_the_keyboard():
    model = scripted()
    holds = {name: model.hold(name) for name in "abc"}
    team = Sequence("s", [Parallel("p", [agent(name) for name in "abc"]), agent("last")])
    scene = Scene(team, model, "go")
    scene.reach = holds["c"][0].wait
    async with running(scene) as pilot:
        app = pilot.app
        await pilot.press("ctrl+x", "down", "ctrl+r", "i", *"@d hi", "enter")
        await drawn(pilot)
        assert "No running child is named 'd'" in screen_text(app)
        assert app.prompt.text == "@d hi"
        await pilot.press("ctrl+u", *"@c hi", "enter", *"all", "enter")
        await until(lambda: len(model.requests["b"]) == 2)
        for _, release in holds.values():
            release.set()
        await until(lambda: app.view.outcome)
        await pilot.press("escape", "ctrl+r")
        await drawn(pilot)
        assert "Nothing is running" in screen_text(app)
    assert model.heard("c") == ["go", "ok", "hi"]
    assert model.heard("last")[1] == "[a] failed:\nThe user stopped it."
    assert model.heard("last")[-1] == "all"


async def test_a_retained_agent_is_completed_spoken_to_and_deleted_after_a_confirmation():
    scene = Inbox()
    async with running(scene) as pilot:
        app = pilot.app
        await pilot.press("i", *"@chat:nobody hi", "enter")
        await until(lambda: app.prompt.text == "@chat:nobody hi")
        await pilot.press("ctrl+u", *"@chat:trip/p")
        await until(lambda: "planner:flights" in app.prompt.render_line(0).text)
        await pilot.press("right", *" Earlier?", "enter")
        await until(lambda: len(scene.model.requests["planner"]) == 3 and app.view.outcome)
        assert scene.model.heard("planner")[-1] == "Earlier?"
        assert app.panes.reader.child.name == "planner:flights"
        await pilot.press("shift+tab", "ctrl+d", "n")
        assert len(app.view.children.all) == 3
        await pilot.press("ctrl+d", "ctrl+y")
        await until(lambda: len(app.view.children.all) == 2)
        await drawn(pilot)
        assert "planner:flights —" not in screen_text(app)
        assert app.panes.reader.child is None


async def test_a_retained_agent_is_in_the_tree_after_a_restart_and_can_be_aborted():
    team = agent("inbox", retains=[agent("chat")])
    model = scripted(inbox=[calling(ask("chat", "[/etc/hosts]")), "end"])
    await run(team, model, thread="tides")
    reached, _ = model.hold("chat", reply=1)
    scene = Scene(team, model)
    scene.reach = lambda: until(lambda: scene.app.prompt.has_focus)
    async with running(scene) as pilot:
        assert "chat:[/etc/hosts] — complete" in screen_text(pilot.app)
        await pilot.press(*"@chat:[%2Fetc%2Fhosts] more", "enter")
        await reached.wait()
        await pilot.press("shift+tab", "ctrl+x")
        await until(lambda: pilot.app.view.children.counts["cancelled"])


async def test_a_write_shows_its_diff_and_one_chord_allows_the_rest_of_them(folder):
    writes = [calling(call("write_file", path=name, content="tide\n")) for name in "xy"]
    scene = Scene(agent("a", tools=["write_file"]), scripted(a=[*writes, "end"]), "go")
    scene.reach = lambda: until(lambda: scene.app.view.pending)
    async with running(scene) as pilot:
        await pilot.press("a")
        assert "+tide" in screen_text(pilot.app)
        await pilot.press("ctrl+a")
        await until(lambda: pilot.app.view.outcome == "success")
    assert (folder / "y").read_text() == "tide\n"
