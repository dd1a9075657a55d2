"""`cockpit attach` on servers that misbehave. tests/servers has the real ones."""

import json

import pytest

from tests.core.sources.replaying import recording
from tests.fake_server import FakeServer
from tests.support import cockpit, free_port, journal_bytes, reported, statuses

STREAMS = {"langgraph": "plain-private", "adk": "adk/seed-workflow", "ag-ui": "ag_ui/nested"}
FIRST_CHILD_WORD = {"langgraph": b"MK-plain-child", "adk": b"MK-researcher", "ag-ui": b"MK-L"}
KEY = "sk-very-secret-key"


@pytest.fixture(params=STREAMS)
def fake(request):
    with FakeServer(request.param) as server:
        yield server


def up_to_a_childs_first_word(source):
    raw = recording(STREAMS[source]).read_bytes().replace(b"\r\n", b"\n")
    return raw[: raw.index(b"\n\n", raw.index(FIRST_CHILD_WORD[source])) + 2]


def refusal(*arguments):
    done = cockpit("attach", *arguments)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
    return done.stderr


def test_a_refused_connection_says_to_check_the_server():
    assert "connection refused" in refusal(f"127.0.0.1:{free_port()}", "hi")


@pytest.mark.parametrize(
    ("status", "fix"), [(401, "--header"), (404, "--agent"), (409, "busy"), (422, "did not accept")]
)
def test_a_refused_run_gives_the_servers_reason_and_a_fix(fake, status, fix):
    fake.reply(status, b'{"detail": "the reason"}', "application/json")
    said = refusal(fake.url, "hi")
    assert f"{status} (the reason)" in said
    assert fix in said


def test_a_page_in_place_of_a_stream_is_named(fake):
    fake.reply(200, b"<html>Log in</html>", "text/html")
    assert "sent an HTML page in place of a stream" in refusal(fake.url, "hi")


@pytest.mark.parametrize("then", ["die", "hang"])
def test_a_server_that_dies_or_goes_silent_leaves_what_had_arrived(fake, then):
    fake.reply(200, up_to_a_childs_first_word(fake.source), then=then)
    live = reported("attach", fake.url, "hi", "--timeout", 2, status=1)
    assert (live["source"], live["outcome"]) == (fake.source, "aborted")
    assert any(words in live["error"] for words in ("broke", "nothing for 2 s", "was lost"))
    assert {status for _, status in statuses(live)} == {"lost"}
    assert FIRST_CHILD_WORD[fake.source].decode() in json.dumps(live["children"])
    assert reported("replay", live["thread"]) == live


def test_a_key_is_sent_and_is_neither_shown_nor_stored_even_if_the_server_echoes_it(fake):
    raw = up_to_a_childs_first_word(fake.source)
    fake.reply(200, raw.replace(FIRST_CHILD_WORD[fake.source], KEY.encode()))
    done = cockpit("attach", fake.url, "hi", "-H", f"Authorization: Bearer {KEY}")
    assert {each["Authorization"] for each in fake.headers} == {f"Bearer {KEY}"}
    assert "[hidden]" in done.stdout
    assert KEY not in done.stdout + done.stderr
    assert KEY.encode() not in journal_bytes()


def test_langgraphs_key_goes_only_to_a_langgraph_server(fake, monkeypatch):
    monkeypatch.setenv("LANGGRAPH_API_KEY", KEY)
    cockpit("attach", fake.url, "hi")
    assert (KEY in {each["x-api-key"] for each in fake.headers}) == (fake.source == "langgraph")


def test_a_redirect_to_another_origin_is_not_followed(fake):
    with FakeServer(fake.source) as other:
        fake.reply(307, b"", Location=other.url)
        assert "follows no redirect" in refusal(fake.url, "hi", "-H", f"x-api-key: {KEY}")
    assert not other.headers
