"""Finding things out in the real app, by keys and the mouse."""

import re

from agent_cockpit import Agent
from agent_cockpit.core.analysis.report import report
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.widgets.drawing.themes import COLOURS
from tests.scenes import (
    SMALL,
    Approvals,
    Failure,
    Idle,
    MidRun,
    Replay,
    Scene,
    Settled,
    Stuck,
    drawn,
    lines,
    running,
    screen_text,
)
from tests.support import DRIFT_EXAMPLE, agent, calling, scripted, task, until


async def press(pilot, *keys):
    await pilot.press(*keys)
    await drawn(pilot)
    return screen_text(pilot.app)


def colours(app):
    styles = [s.style for strip in app.screen._compositor.render_strips() for s in strip if s.style]
    return {c.triplet.hex for s in styles for c in (s.color, s.bgcolor) if c and c.triplet}


async def test_a_finding_leads_to_its_message_which_says_why_it_is_there_and_what_it_missed():
    async with running(Replay(DRIFT_EXAMPLE)) as pilot:
        assert "! 2 findings" in screen_text(pilot.app)
        await press(pilot, "!", "enter")
        assert pilot.app.panes.subject.entry.author == "summarizer"
        why = await press(pilot, "w")
        assert re.search(r"Raw event at line \d+", why)
        assert '"branch": "research.researcher_b"' in why
        saw = await press(pilot, "escape", "v")
        assert "worked out from its framework's rules" in saw
        assert "on a sibling's branch" in saw


async def test_a_finding_is_announced_as_it_arises():
    model = scripted(lead=[calling(task("helper")), "done"], helper="")
    reached, _ = model.hold("lead", reply=1)
    scene = Scene(agent("lead", delegates=[agent("helper")]), model, "go")
    scene.reach = reached.wait
    async with running(scene) as pilot:
        await until(lambda: "empty-result" in screen_text(pilot.app))


async def test_search_finds_a_folded_result_in_a_child_and_unfolds_it():
    async with running(Settled(), SMALL) as pilot:
        await press(pilot, "/", *"RESONATES", "enter")
        assert pilot.app.panes.reader.child.name == "numbers"
        assert "resonates" in screen_text(pilot.app)


async def test_every_step_back_shows_what_was_there_then_and_l_returns():
    async with running(Replay("task-nested")) as pilot:
        app = pilot.app
        about = pilot.app.run_driver.about
        for key in ",,<<<<.,>":
            await press(pilot, key)
            then = RunView()
            for event in app.tape.events[: app.time_travel.position]:
                then.apply(event)
            assert then.running
            assert report(app.panes.view, about) == report(then, about)
        assert "in the past" not in await press(pilot, "l")
        assert app.panes.view is app.view


async def test_the_run_goes_on_while_the_screen_is_paused_and_play_catches_up():
    scene = MidRun()
    async with running(scene) as pilot:
        await press(pilot, "g")
        for _, release in scene.held:
            release.set()
        await until(lambda: pilot.app.view.outcome)
        assert "research — running" in await press(pilot)
        assert "This is the past" in await press(pilot, "ctrl+x")
        await pilot.press("g")
        await until(lambda: not pilot.app.time_travel.is_in_past)
        assert "research — complete" in await press(pilot)


async def test_the_first_error_opens_its_child_and_the_scrubber_takes_a_click():
    async with running(Failure()) as pilot:
        assert "The model call of security failed: HTTP 400" in await press(pilot, "e")
        assert pilot.app.panes.reader.child.name == "security"
        await pilot.click(pilot.app.scrubber, offset=(1, 0))
        await drawn(pilot)
        assert not pilot.app.panes.view.children.all


async def test_the_quiet_child_stands_out_and_twins_are_labelled_with_their_tasks():
    async with running(Stuck()) as pilot:
        panes = pilot.app.panes
        assert "1 running · 12 complete · 1 failed · 1 quiet" in screen_text(pilot.app)
        assert "scout  Check the tides at Bergen." in lines(panes.branches)[1]
        await press(pilot, "f", "f")
        assert "archivist" in lines(panes.sidebar)[0]
        assert lines(panes.sidebar)[1].endswith("quiet 47s")
        assert not lines(panes.sidebar)[2]
        await press(pilot, "f")
        assert panes.selected_child.name == "surveyor"


async def test_the_timeline_has_own_and_subtree_tokens_and_leads_to_a_child_and_back():
    async with running(Settled()) as pilot:
        await press(pilot, "t")
        assert lines(pilot.app.panes.timeline)[2].split()[-2:] == ["249", "319"]
        assert "State of research" in await press(pilot, "enter")
        assert "Timeline" in await press(pilot, "escape")


async def test_a_childs_exact_brief_and_result_are_shown_where_requests_are_not_known():
    async with running(Replay("task-nested")) as pilot:
        shown = await press(pilot, "v")
    assert re.search("MK-deep-ask-1 Survey +.*MK-deep-lead-2", shown)


async def test_a_silent_child_says_that_its_source_may_hide_its_words(tmp_path):
    (tmp_path / "x.sse").write_text('event: values|worker:1\ndata: {"k": 1}\n\n')
    async with running(Replay(tmp_path / "x")) as pilot:
        assert "its source does not send" in await press(pilot, "enter")


async def test_the_bell_rings_for_a_question_and_not_again_for_the_same_one():
    scene = Approvals()
    rings = []
    scene.app.bell = lambda: rings.append(1)
    async with running(scene) as pilot:
        rung = len(rings)
        await press(pilot, "down")
    assert len(rings) == rung > 0


async def test_the_prompt_takes_several_lines_and_recalls_them_without_losing_a_draft():
    scene = Idle()
    async with running(scene) as pilot:
        await press(pilot, "a", "ctrl+j", "b", "enter")
        await until(lambda: pilot.app.view.outcome)
        assert scene.model.heard("assistant") == ["a\nb"]
        await press(pilot, "c", "up")
        assert pilot.app.prompt.text == "a\nb"
        await press(pilot, "down")
        assert pilot.app.prompt.text == "c"


async def test_m_begins_a_message_to_the_selected_child():
    async with running(MidRun()) as pilot:
        await press(pilot, "m", *"hi", "enter", "escape", "enter")
        assert "Not yet delivered: hi" in screen_text(pilot.app)


async def test_a_message_is_copied_as_its_source_and_a_selection_as_it_is_shown():
    scene = Scene(Agent("a", "Say."), scripted(a="潮汐 **rise** twice\x1b[2J"), "go")
    async with running(scene) as pilot:
        app = pilot.app
        pane = pilot.app.panes.reader.parent_pane
        await press(pilot, "C")
        assert app.clipboard == "潮汐 **rise** twice␛[2J"
        await pilot.mouse_down(pane, offset=(4, 5))
        await pilot.hover(pane, offset=(10, 5))
        await pilot.mouse_up(pane, offset=(10, 5))
        await press(pilot, "ctrl+c")
        assert (app.clipboard, app.return_code) == ("汐 rise", None)


async def test_the_theme_is_switched_from_the_palette_and_remembered():
    async with running(Settled()) as pilot:
        assert COLOURS["success"] in colours(pilot.app)
        await pilot.press("ctrl+p", *"light")
        await until(lambda: "Switch between" in screen_text(pilot.app))
        await press(pilot, "enter")
        await until(lambda: not colours(pilot.app) & set(COLOURS.values()))
    async with running(Replay("task-nested")) as pilot:
        assert not pilot.app.current_theme.dark


async def test_no_color_leaves_no_colour_anywhere(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with running(Settled()) as pilot:
        for keys in ([], ["t"], ["?"]):
            await press(pilot, *keys)
            assert not colours(pilot.app)


async def test_help_follows_the_focus_and_a_hint_can_be_clicked():
    async with running(Settled()) as pilot:
        assert "In a list of children" in await press(pilot, "?")
        assert "In a transcript" in await press(pilot, "escape", "shift+tab", "?")
        await press(pilot, "escape")
        await pilot.click(pilot.app.hints, offset=(lines(pilot.app.hints)[0].index("timeline"), 0))
        await until(lambda: pilot.app.panes.timeline.display)
