"""The flags of `attach` that take JSON, and --no-requests."""

from types import SimpleNamespace

import pytest

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.sources.live.inputs import RunInputs
from tests.core.sources.replaying import recording
from tests.fake_server import FakeServer
from tests.support import cockpit, reported


@pytest.fixture
def server():
    with FakeServer("langgraph") as fake:
        fake.reply(200, b'event: values\ndata: {"a": 1}\n\nevent: end\ndata: {}\n\n')
        yield fake


def runs_asked_of(server):
    return [body for body in server.bodies if body and "stream_mode" in body]


def refusal(*arguments):
    done = cockpit("attach", *arguments)
    assert done.returncode == 2, done.stderr
    return done.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_however_it_was_saved(server, tmp_path, encoding):
    saved = tmp_path / "my input.json"
    saved.write_bytes('{\r\n\t"port": "Málaga"\r\n}\r\n'.encode(encoding))
    reported("attach", server.url, "--input", f"@{saved}", "--context", '{"user": 7}')
    (run,) = runs_asked_of(server)
    assert (run["input"], run["context"]) == ({"port": "Málaga"}, {"user": 7})


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("{'port': 1}", "double quotes"),
        ('{"port": 1,\n}', "a comma stands before"),
        ('{\n// why\n"port": 1}', "no comments (line 2"),
        ("", "is empty"),
        ("null", "is null"),
        ("@missing.json", "Cannot read missing.json"),
        ("input.json", "@FILE"),
    ],
)
def test_what_is_not_json_is_refused_before_the_server_is_asked(server, given, cause):
    assert cause in refusal(server.url, "--input", given)
    assert server.bodies == []


async def test_a_flag_that_the_source_has_no_place_for_is_refused():
    inputs = RunInputs(SimpleNamespace(TAKES=("state",)), "ADK")
    with pytest.raises(InputError, match=r"no place for --config\. It takes: a prompt, --state"):
        await inputs.check("config", {})


def test_a_flag_with_no_run_to_go_with_is_refused(server):
    assert "--state goes with a run" in refusal(server.url, "--state", "{}")


def test_a_server_that_refuses_the_events_mode_is_asked_again_without_it(server):
    server.reply(422, b'{"detail": "Invalid stream_mode: events"}', "application/json")
    refusal(server.url, "hi")
    assert ["events" in run["stream_mode"] for run in runs_asked_of(server)] == [True, False]


def test_no_requests_leaves_them_out_of_a_replays_report():
    stream = recording("adk/seed-workflow")
    assert reported("replay", stream)["requests"]
    assert reported("replay", stream, "--no-requests")["requests"] == []
