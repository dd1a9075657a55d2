"""Text stays text, wherever it is shown."""

import re
from xml.etree import ElementTree

import pytest
from textual import events

from agent_cockpit import Parallel, Sequence
from agent_cockpit.app.app import CockpitApp
from agent_cockpit.core.models.scripted import ScriptedReply
from agent_cockpit.core.store.playback import SavedThread
from agent_cockpit.core.store.sqlite import SqliteJournal
from agent_cockpit.core.view.run_view import RunView
from tests.cockpit.app.willing import Willing
from tests.core.sources.replaying import data_frames
from tests.scenes import Replay, Scene, drawn, running, screen_text
from tests.support import agent, call, calling, cockpit, failing, run, scripted, task, until

HOSTILE = (
    "[/etc/hosts] [@click=app.quit]x[/] \x1b]52;c;aGk=\x07 \x1b]8;;http://x\x1b\\ \x9b2J "
    "\u202e &#x202e; \ud83d \uffff"
)
SHOWN = "[/etc/hosts] [@click=app.quit]x[/] ␛]52"
UNSAFE = re.compile("[\x00-\x09\x1b\x9b\u202e\ud83d\uffff]")


def echo(text: str) -> str:
    return text


def hostile_team():
    calls = call("echo", text=HOSTILE), call(HOSTILE), task("bad", HOSTILE)
    replies = [ScriptedReply(f"{HOSTILE}\n\n```{HOSTILE}\n{HOSTILE}\n```", HOSTILE, calls), HOSTILE]
    model = scripted(a=replies, bad=failing(HOSTILE, HOSTILE))
    model.name = HOSTILE
    a = agent("a", tools=[echo], delegates=[agent("bad")], output=HOSTILE)
    return Sequence("s", [Parallel("p", [a]), "a"]), model


@pytest.mark.parametrize(
    "keys", ["shift+tab o", "s", "enter o", "down enter o", "v", "enter w", "t", "/ e t c", "e"]
)
async def test_in_every_pane_and_dialog(keys):
    async with running(Scene(*hostile_team(), HOSTILE, "[/etc/hosts]"), (200, 90)) as pilot:
        await pilot.press(*keys.split())
        await drawn(pilot)
        shown = screen_text(pilot.app)
        styles = [s.style for row in pilot.app.screen._compositor.render_strips() for s in row]
    assert SHOWN in shown
    assert not UNSAFE.search(shown)
    assert not any(style.link or "@click" in style.meta for style in styles if style)


@pytest.mark.parametrize("keys", ["enter", "v", "w", "t", "!", "/ e t c"])
async def test_in_the_names_that_a_stream_gives(keys, tmp_path):
    said = {
        "type": "TEXT_MESSAGE_CHUNK",
        "subagentRunId": HOSTILE,
        "name": HOSTILE,
        "messageId": HOSTILE,
    }
    started = {"type": "SUBAGENT_STARTED", "subagentRunId": HOSTILE, "name": HOSTILE}
    (tmp_path / "x.sse").write_bytes(data_frames(started, said, {"type": HOSTILE}))
    async with running(Replay(tmp_path / "x"), (200, 40)) as pilot:
        await pilot.press(*keys.split())
        pilot.app.warn(HOSTILE)
        await until(lambda: pilot.app.screen.query("Toast"))
        await drawn(pilot)
        shown = screen_text(pilot.app)
    assert shown.count("[/etc/hosts]") >= 2
    assert not UNSAFE.search(shown + cockpit("check", tmp_path / "x.sse").stdout)


async def test_in_every_output_and_in_the_prompts_placeholder(folder):
    await run(*hostile_team(), HOSTILE, thread="t")
    for command in (
        "replay t --screenshot t.svg", "replay t --json", "export t", "export t --format markdown"
    ):  # fmt: skip
        done = cockpit(*command.split())
        assert "[/etc/hosts]" in done.stdout
        assert not UNSAFE.search(done.stdout + done.stderr)
    assert not list(ElementTree.parse("t.svg").iterfind(".//{*}a"))
    app = CockpitApp(
        SavedThread(SqliteJournal(), "t"), RunView(), invitation=f"Read only. {HOSTILE}"
    )
    async with app.run_test():
        assert f"Read only. {SHOWN}" in screen_text(app)


async def test_an_approval_shows_hidden_characters_and_the_end_of_a_huge_argument():
    text = "rm\u200b -rf\u00a0\r\n\U000e0041\u3164" + "x" * 1_000_000 + "\nTHE END"
    model = scripted(a=calling(call("echo", text=text)))
    scene = Scene(agent("a", tools=[echo], confirm=["echo"]), model, "go")
    scene.reach = lambda: until(lambda: scene.app.view.pending)
    async with running(scene) as pilot:
        await pilot.press("a")
        await drawn(pilot)
        assert "rm<U+200B> -rf<U+00A0>␍" in screen_text(pilot.app)
        assert "<U+E0041><U+3164>xxx" in screen_text(pilot.app)
        await pilot.press("end")
        assert "THE END" in screen_text(pilot.app)


@pytest.mark.parametrize("keys", ["enter", "shift+tab v", "s", "enter w", "/ E N D"])
async def test_a_line_of_a_megabyte_is_drawn(keys):
    team = Sequence("s", [Parallel("p", [agent("a", output="key")]), agent("b")])
    async with running(Scene(team, scripted(a="x" * 1_000_000 + "END"), "go")) as pilot:
        await pilot.press(*keys.split())
        await drawn(pilot)
        assert "xxxxxxxx" in screen_text(pilot.app)


async def test_an_escape_pasted_into_an_approvals_arguments_is_not_drawn_raw():
    async with running(Willing("approval")) as pilot:
        await pilot.press("a", "ctrl+e")
        pilot.app.post_message(events.Paste("\x1b[2J"))
        await drawn(pilot)
        assert "␛[2J" in screen_text(pilot.app)
        assert not UNSAFE.search(screen_text(pilot.app))
