"""What attaching hides, and what it must leave as it is."""

import base64
import json

import pytest

from agent_cockpit.core import events as ev
from agent_cockpit.core.driver import Answer
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.sources.files.driver import FileDriver
from tests.core.sources.replaying import data_frames
from tests.fake_server import FakeServer
from tests.servers.attached import driver_for
from tests.support import cockpit, journal_bytes, reported, texts

KEY = "sk-4f9a81c2d7e6b5"
KEY_HEADER = ("-H", f"Authorization: Bearer {KEY}")


@pytest.fixture
def fake():
    with FakeServer("ag-ui") as server:
        yield server


def run_of(*events, **ending):
    return data_frames({"type": "RUN_STARTED"}, *events, {"type": "RUN_FINISHED", **ending})


def says(*pieces, id="m1"):
    return [
        {"type": "TEXT_MESSAGE_START", "messageId": id, "role": "assistant"},
        *({"type": "TEXT_MESSAGE_CONTENT", "messageId": id, "delta": each} for each in pieces),
        {"type": "TEXT_MESSAGE_END", "messageId": id},
    ]


def calls(**args):
    return [
        {"type": "TOOL_CALL_START", "toolCallId": "c1", "toolCallName": "deploy"},
        {"type": "TOOL_CALL_ARGS", "toolCallId": "c1", "delta": json.dumps(args)},
        {"type": "TOOL_CALL_END", "toolCallId": "c1"},
    ]


HOLDING_A_KEY = {
    "reply": says("Use ", KEY, " there."),
    "split reply": says(f"Use {KEY[:9]}", f"{KEY[9:]} there."),
    "arguments": calls(key=KEY),
    "result": [{"type": "TOOL_CALL_RESULT", "toolCallId": "c1", "content": KEY}],
    "state": [{"type": "STATE_SNAPSHOT", "snapshot": {"deploy": {"with": KEY}}}],
}


@pytest.mark.parametrize(
    ("query", "header"),
    [
        ("", "X-Env: production"),
        ("?agent=assistant", "X-Other: 1"),
        ("?stage=production", "X-Other: 1"),
        ("?token=assistant", "X-Other: 1"),
        ("", "X-Api-Key: production"),
    ],
)
def test_a_setting_or_an_ordinary_word_changes_no_reply(fake, query, header):
    said = "Your assistant is in production."
    fake.reply(200, run_of(*says(said)))
    report = reported("attach", f"{fake.url}/{query}", "hi", "-H", header)
    assert texts(report["transcript"], "assistant") == [said]


def test_a_key_that_is_part_of_the_wires_own_words_loses_no_reply(fake):
    fake.reply(200, run_of(*says("Hello.")))
    report = reported("attach", fake.url, "hi", "-H", "X-Api-Key: TEXT_MESSAGE_CONTENT")
    assert texts(report["transcript"], "assistant") == ["Hello."]


def test_a_key_in_the_query_and_an_encoded_password_are_hidden(fake):
    encoded = base64.b64encode(b"ada:pw-8d1c77e0").decode()
    fake.reply(200, run_of(*says(f"{KEY} and {encoded}")))
    url = fake.url.replace("://", "://ada:pw-8d1c77e0@") + f"/?api_key={KEY}"
    report = reported("attach", url, "hi")
    assert texts(report["transcript"], "assistant") == ["[hidden] and [hidden]"]


@pytest.mark.parametrize("where", HOLDING_A_KEY)
def test_history_goes_back_as_it_came_though_no_key_is_shown_or_stored(fake, where):
    fake.reply(200, run_of(*HOLDING_A_KEY[where]))
    first = reported("attach", fake.url, "hi", *KEY_HEADER)
    fake.reply(200, run_of())
    second = reported("attach", fake.url, "more", "--thread", first["thread"], *KEY_HEADER)
    sent = json.dumps(fake.bodies[-1])
    assert KEY in sent
    assert "[hidden]" not in sent
    for report in (first, second):
        assert "[hidden]" in json.dumps(report)
        assert KEY not in json.dumps(report)
    assert KEY.encode() not in journal_bytes()


@pytest.mark.parametrize("where", HOLDING_A_KEY)
def test_history_whose_key_is_not_given_again_is_refused_rather_than_marked(fake, where):
    fake.reply(200, run_of(*HOLDING_A_KEY[where]))
    thread = reported("attach", fake.url, "hi", *KEY_HEADER)["thread"]
    fake.bodies.clear()
    done = cockpit("attach", fake.url, "more", "--thread", thread)
    assert done.returncode == 2
    assert "Give the same one again" in done.stderr
    assert not any(fake.bodies)


def test_text_that_only_looks_like_a_marker_goes_back_as_it_is(fake):
    fake.reply(200, run_of(*says("[hidden] { display: none }")))
    thread = reported("attach", fake.url, "hi", *KEY_HEADER)["thread"]
    reported("attach", fake.url, "more", "--thread", thread, *KEY_HEADER)
    assert fake.bodies[-1]["messages"][1]["content"] == "[hidden] { display: none }"


def test_a_question_with_no_id_does_not_make_one_of_a_key(fake):
    fake.reply(200, run_of({"type": "CUSTOM", "name": "on_interrupt", "value": f"Use {KEY}?"}))
    done = cockpit("attach", fake.url, "hi", "--json", *KEY_HEADER)
    assert [each["question"] for each in json.loads(done.stdout)["pending"]] == ["Use [hidden]?"]
    assert KEY not in done.stdout + done.stderr
    assert KEY.encode() not in journal_bytes()


@pytest.mark.parametrize("is_live", [True, False])
async def test_no_raw_frame_shows_a_key(fake, is_live, monkeypatch, tmp_path):
    monkeypatch.setenv("SERVER_API_KEY", KEY)
    stream = run_of(*(event | {"metadata": {"x-api-key": KEY}} for event in says("Hello.")))
    events = []
    if is_live:
        fake.reply(200, stream)
        driver = await driver_for(fake.url, agent=None)
        await driver.open(events.append)
        await driver.send("hi")
        await driver.close()
    else:
        (tmp_path / "run.sse").write_bytes(stream)
        await FileDriver([tmp_path / "run.sse"]).open(events.append)
    frames = [event.raw for event in events if isinstance(event, ev.Delta | ev.DeltasEnded)]
    assert frames
    for frame in frames:
        assert json.loads(frame)["metadata"] == {"x-api-key": "[SERVER_API_KEY]"}


async def test_edited_arguments_cannot_hand_a_tool_a_marker(fake, monkeypatch):
    monkeypatch.setenv("SERVER_API_KEY", KEY)
    outcome = {"type": "interrupt", "interrupts": [{"id": "q", "toolCallId": "c1"}]}
    fake.reply(200, run_of(*calls(key=KEY, to="test"), outcome=outcome))
    events = []
    driver = await driver_for(fake.url, agent=None)
    try:
        await driver.open(events.append)
        await driver.send("hi")
        (asked,) = [event for event in events if isinstance(event, ev.Asked)]
        with pytest.raises(InputError, match=r"hold \[SERVER_API_KEY\] in place of a secret"):
            driver.answer("q", Answer(args=asked.args | {"to": "live"}))
    finally:
        await driver.close()
