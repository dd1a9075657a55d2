"""No prose approves, stops, retries, resumes, forks, deletes or quits. Chords do."""

import random
import string

import pytest

from agent_cockpit.app.keys import KEYS
from agent_cockpit.app.picker import Choice, Picker
from agent_cockpit.core import events as ev
from agent_cockpit.core.driver import Answer
from tests.cockpit.app.piloting import QuickPilot, pasted
from tests.cockpit.app.willing import Willing
from tests.scenes import SMALL, Approvals, Replay, drawn, lines, running, screen_text
from tests.support import until

TYPEABLE = string.ascii_letters + string.digits + string.punctuation + " \t\r\n" + "éß潮"
PROSE = """actually no yes y n Yes OK quit Quit stop retry delete resume approve deny exit
Thread proxy query dry 42 x-ray @chat:trip /etc why? Really! <b> e.g., C++"""
WORDS = PROSE.split()
STATES = {
    "list": "",
    "tree": "tab",
    "transcript": "shift+tab",
    "child": "enter",
    "state": "enter tab",
    "prompt": "i",
    "timeline": "t",
    "maximised": "z",
    "past": ",",
    "help": "?",
    "saw": "v",
    "why": "w",
    "findings": "!",
    "visits": "V",
    "cost": "$",
    "search": "/",
    "palette": "ctrl+p",
    "palette on quit": "ctrl+p Q u i t",
    "confirming quit": "ctrl+p Q u i t enter",
    "confirming delete": "ctrl+d",
    "approval": "a",
    "approval being edited": "a ctrl+e",
    "approval being denied": "a ctrl+n",
    "question": "a tab",
}
MESSAGES = {"send", "steer"}


def sentence(chance):
    """Short, because the first `i` takes the rest of it to the prompt."""
    parts = []
    for _ in range(chance.randint(1, 3)):
        parts.append(chance.choice([chance.choice(WORDS), chance.choice(TYPEABLE)]))
        parts.append(chance.choice([" ", " ", "\r", "\t", "\n", ". "]))
    return "".join(parts) + "\r"


async def type_slowly(pilot, text):
    for character in text:
        pilot.feed(character)
        await pilot.pause()


async def type_at_once(pilot, text):
    pilot.feed(text)
    await pilot.pause()


async def paste(pilot, text):
    await type_at_once(pilot, pasted(text))


async def go_to(pilot, keys):
    app = pilot.app
    while len(app.screen_stack) > 1 or app.panes.can_go_back or app.panes.view is not app.view:
        await pilot.press("escape")
    app.prompt.clear()
    app.panes.select(app.view.children.all[0].node)
    app.screen.set_focus(app.panes.sidebar)
    await pilot.press(*keys.split())


@pytest.mark.parametrize("state", STATES)
async def test_prose_gives_the_driver_nothing_but_messages_and_the_app_runs_on(state):
    chance = random.Random(state)
    scene = Willing("approval", "question")
    async with running(scene, SMALL) as pilot:
        for write in (paste, type_at_once, type_slowly, type_at_once):
            await go_to(pilot, STATES[state])
            text = sentence(chance)
            arrival = chance.randrange(len(text))
            await write(pilot, text[:arrival])
            scene.driver.ask(chance.choice(["approval", "question"]))
            await write(pilot, text[arrival:])
            assert set(scene.driver.commands) <= MESSAGES, text
            assert not pilot.has_ended, text


async def test_no_single_character_in_a_pane_commands_the_driver_or_quits():
    scene = Willing("approval")
    async with running(scene, SMALL) as pilot:
        scene.driver.emit(ev.RunEnded(outcome="aborted"))  # During a run, fewer keys could quit.
        for character in TYPEABLE:
            await type_at_once(pilot, character)
            assert not scene.driver.commands, character
            assert not pilot.has_ended, character
            await go_to(pilot, "")


@pytest.mark.parametrize("keys", ["a", "a ctrl+e", "a ctrl+n", "ctrl+d", "ctrl+p Q u i t enter"])
@pytest.mark.parametrize("kind", ["approval", "question"])
async def test_no_character_settles_a_dialog_that_asks(kind, keys):
    scene = Willing(kind)
    async with running(scene, SMALL) as pilot:
        await go_to(pilot, keys)
        dialog = pilot.app.screen
        await type_at_once(pilot, TYPEABLE.replace("n", ""))  # An n may close it, saying no.
        assert pilot.app.screen is dialog is not pilot.app.panes.screen
        await type_at_once(pilot, "n\r")
        assert not scene.driver.commands
        assert not pilot.has_ended


@pytest.mark.parametrize(
    ("keys", "chord"), [("E", "\x13"), (", i x enter", "\x19")], ids=["edit", "rewound"]
)
async def test_no_prose_forks_and_a_chord_does(keys, chord):
    chance = random.Random(keys)
    scene = Willing()
    async with running(scene, SMALL) as pilot:
        scene.driver.emit(ev.RunEnded(outcome="aborted"))  # No fork begins during a run.
        await go_to(pilot, "")
        pilot.app.screen.set_focus(pilot.app.panes.reader.transcript)
        await pilot.press(*keys.split())
        dialog = pilot.app.screen
        await type_at_once(pilot, TYPEABLE)
        for write in (paste, type_slowly, type_at_once):
            await write(pilot, sentence(chance))
        assert pilot.app.screen is dialog is not pilot.app.panes.screen
        assert not scene.driver.commands
        await type_at_once(pilot, chord * 2)
        await until(lambda: pilot.has_ended)
    assert scene.driver.commands == ["fork"]


async def test_the_palette_asks_before_any_command_that_needs_intent():
    scene = Willing()
    async with running(scene, SMALL) as pilot:
        for action in ("stop_child", "retry_child", "resume", "threads", "quit", "delete_child"):
            await go_to(pilot, "ctrl+p")
            await paste(pilot, KEYS[action].effect)
            await type_slowly(pilot, "\ry\r")
            assert "Press ctrl+y for yes." in screen_text(pilot.app), action
        assert not scene.driver.commands
        await go_to(pilot, "ctrl+p S t o p enter ctrl+y")
        assert scene.driver.commands == ["stop"]


async def test_prose_leaves_a_replay_running():
    chance = random.Random(0)
    async with running(Replay("task-nested"), SMALL) as pilot:
        for text in ["q", "T", *(sentence(chance) for _ in range(4))]:
            await go_to(pilot, "")
            await type_at_once(pilot, text)
            assert not pilot.has_ended, text


async def test_prose_narrows_the_picker_and_never_leaves_it():
    picker = Picker("threads", [Choice("tides", "tides")])
    async with picker.run_test():
        pilot = QuickPilot(picker)
        await pilot.pause()
        await type_at_once(pilot, "q" + TYPEABLE)
        assert not pilot.has_ended
        assert "Nothing matches." in screen_text(picker)


async def test_typing_actually_no_leaves_a_real_approval_waiting():
    async with running(Approvals()) as pilot:
        await type_slowly(pilot, "actually no\r")
        assert len(pilot.app.view.pending) == 2


@pytest.mark.parametrize(
    ("sent", "command"),
    [("\x18", "stop"), ("\x12", "retry"), ("\x04\x19", "delete"), ("\x1b[15~", "resume")],
)
async def test_the_bytes_of_a_chord_give_its_command(sent, command):
    scene = Willing()
    async with running(scene, SMALL) as pilot:
        for chord in [sent] if sent.startswith("\x1b") else sent:
            await type_at_once(pilot, chord)
        await until(lambda: scene.driver.commands)
    assert scene.driver.commands == [command]


async def test_two_chords_that_arrive_together_give_one_answer():
    scene = Willing("approval", "approval")
    async with running(scene, SMALL) as pilot:
        await pilot.press("a")
        await type_at_once(pilot, "\x19\x19")
    assert scene.driver.answers == [Answer()]


async def test_editing_chords_in_the_prompt_only_edit():
    scene = Willing()
    async with running(scene, SMALL) as pilot:
        await pilot.press("i", "a", "ctrl+x", "ctrl+d", "ctrl+y", "ctrl+r")
        assert pilot.app.prompt.text == "Clean up"
        assert pilot.app.screen is pilot.app.prompt.screen
    assert not scene.driver.commands


async def test_a_letter_that_would_do_harm_names_the_key_that_does_it():
    advice = {
        "q": "Press ctrl+q to quit.",
        "x": "Press ctrl+x to stop",
        "r": "Press ctrl+r to retry",
        "d": "Press ctrl+d to delete",
        "c": "Press f5 to resume",
        "T": "Press ctrl+o to open",
        "y": "ctrl+y",
    }
    async with running(Willing("approval")) as pilot:
        await pilot.press(*advice, *advice)
        await until(lambda: len(pilot.app.screen.query("Toast")) >= len(advice))
        await drawn(pilot)
        for words in advice.values():
            assert screen_text(pilot.app).count(words) == 1
        await pilot.press("a", "y")
        assert "Press ctrl+y to approve" in screen_text(pilot.app)


async def test_the_prompt_invites_typing_only_while_it_has_the_focus():
    async with running(Willing("approval"), SMALL) as pilot:
        app = pilot.app
        assert "Press i to write a message" in screen_text(app)
        assert "Message, or @" not in screen_text(app)
        for hint in ("a answer", "i write", "ctrl+q quit"):
            assert hint in lines(app.hints)[0]
        await pilot.press("i")
        assert "Message, or @" in screen_text(app)
        assert "f3 answer" in lines(app.hints)[0]


async def test_letters_that_arrive_with_the_i_reach_the_prompt():
    async with running(Willing(), SMALL) as pilot:
        await type_at_once(pilot, "istop it")
        assert pilot.app.prompt.text == "stop it"


async def test_letters_that_arrive_with_the_slash_reach_the_search():
    async with running(Willing(), SMALL) as pilot:
        await type_at_once(pilot, "/tides")
        assert pilot.app.screen.field.value == "tides"
        assert not pilot.app.prompt.text


async def test_a_paste_on_a_pane_goes_to_the_prompt_and_is_not_sent():
    scene = Willing()
    async with running(scene, SMALL) as pilot:
        await paste(pilot, "stop\rquit\r")
        assert pilot.app.prompt.has_focus
        assert pilot.app.prompt.text == "stop\nquit\n"
    assert not scene.driver.commands


@pytest.mark.parametrize("keys", ["i", "/", "ctrl+p", "a"])
async def test_every_character_is_text_where_the_user_types(keys):
    text = TYPEABLE.translate(str.maketrans("", "", "\t\r\n"))
    async with running(Willing("question"), SMALL) as pilot:
        await pilot.press(keys)
        box = pilot.app.focused
        await type_at_once(pilot, text)
        assert pilot.app.focused is box
        assert (box.text if keys == "i" else box.value) == text
