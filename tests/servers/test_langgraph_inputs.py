import pytest

from tests.servers.attached import ON_LANGGRAPH
from tests.support import cockpit, reported, texts

pytestmark = [pytest.mark.real_server, ON_LANGGRAPH]


@pytest.fixture
def poet(served):
    return "attach", served.url, "--agent", "poet"


def test_a_graph_with_no_messages_gets_its_input_context_and_state(poet, tmp_path):
    saved = tmp_path / "input.json"
    saved.write_text('{"topic": "tides",\r\n "lines": 4}\r\n', encoding="utf-16")
    given = "--input", f"@{saved}", "--context", '{"tone": "dry"}', "--state", '{"signature": "Al"}'
    first = reported(*poet, *given)
    assert first["state"]["poem"] == "4 dry lines on tides, by Al"

    again = *poet, "--thread", first["thread"]
    assert reported(*again)["state"] == first["state"]
    second = reported(*again, "--input", '{"topic": "moons"}', "--state", '{"signature": "Bo"}')
    assert second["state"]["poem"] == "4 plain lines on moons, by Bo"


def test_state_is_set_on_a_graph_whose_every_node_has_a_router(served):
    given = "--input", '{"until": 2}', "--state", '{"count": 5}'
    assert reported("attach", served.url, "--agent", "counter", *given)["state"]["count"] == 6


def test_the_config_reaches_the_run(served):
    count = "attach", served.url, "--agent", "counter", "--input", '{"count": 0, "until": 6}'
    assert reported(*count)["state"]["count"] == 6
    stopped = reported(*count, "--config", '{"recursion_limit": 3}', status=1)
    assert "ecursion limit" in stopped["error"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--input", '{"topc": "tides"}'], "Did you mean 'topic'?"),
        (["--input", '{"topic": "tides", "lines": "four"}'], "At lines:"),
        (["--input", '{"topic": "tides"}', "--context", '{"tone": 1}'], "At tone:"),
        (["--input", '{"topic": "tides"}', "--state", '{"signatur": ""}'], "'signature'?"),
    ],
)
def test_json_that_does_not_fit_the_schema_makes_no_thread(poet, other_client, flags, cause):
    count_before = other_client.post("/threads/count", json={}).json()
    refused = cockpit(*poet, *flags)
    assert refused.returncode == 2
    assert cause in refused.stderr
    assert other_client.post("/threads/count", json={}).json() == count_before


def test_a_prompt_that_has_no_place_is_refused_with_a_template(served):
    refused = cockpit("attach", served.url, "--agent", "counter", "go")
    assert refused.returncode == 2
    assert """--input '{"count": 0, "until": 0}'""" in refused.stderr


def test_messages_may_be_written_the_short_way(served):
    given = '{"messages": [{"role": "user", "content": "go"}]}'
    done = reported("attach", served.url, "--agent", "lead", "--input", given)
    assert texts(done["transcript"], "user") == ["go"]
    assert texts(done["transcript"])[-1] == "Finished turn 1."
