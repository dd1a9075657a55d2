"""The HTTP client, through the engine, against a loopback server."""

import socket
import time
from email.utils import formatdate

import pytest

from agent_cockpit import CockpitError, Sequence
from agent_cockpit.core.models.endpoint import PRESETS, Access, Endpoint
from tests.model_server import Answer, delta, refusing, saying, stream
from tests.support import agent, journal_bytes, run, texts


@pytest.fixture
def ask(server, waits):
    def turn(*answers, team=None, prompt="go"):
        server.answers = list(answers)
        return run(team or agent("a"), "openai:m", prompt, base_url=server.url)

    return turn


def piece(index, arguments, id=None, name=None):
    function = {"name": name, "arguments": arguments}
    return delta(tool_calls=[{"index": index, "id": id, "function": function}])


def double(n: int) -> int:
    """Double it."""
    return 2 * n


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
async def test_text_thinking_and_usage_are_read(ask, server, field):
    usage = {"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 3}}
    chunks = (
        delta(content=None),
        delta(**{field: "hm"}),
        delta(content="a\u2028"),
        delta(content="b"),
    )
    report = await ask(stream(*chunks, delta("stop"), usage))
    reply = report["transcript"][-1]
    assert reply["text"] == "a\u2028b"
    assert reply["thinking"] == "hm"
    assert report["usage"]["total_tokens"] == 10
    assert server.paths == ["/v1/chat/completions"]
    assert server.requests[0] == {
        "model": "m",
        "messages": [
            {"role": "system", "content": "You are a."},
            {"role": "user", "content": "go"},
        ],
        "stream": True,
        "stream_options": {"include_usage": True},
    }


async def test_usage_that_the_server_does_not_give_is_null(ask):
    assert (await ask(saying("hi")))["usage"] is None


@pytest.mark.parametrize(
    "pieces",
    [
        [
            piece(0, '{"n"', "x", "double"),
            piece(1, '{"n":', "y", "double"),
            piece(0, ":1}"),
            piece(1, "2}"),
        ],
        [piece(None, '{"n":1}', "x", "double"), piece(None, '{"n":2}', "y", "double")],
        [
            piece(0, '{"n":1}', "x", "double"),
            piece(0, '{"n":', "y", "double"),
            piece(0, "2}", "y", "double"),
        ],
    ],
)
async def test_parallel_tool_calls_are_assembled_run_and_sent_back(ask, server, pieces):
    await ask(stream(*pieces, delta("tool_calls")), saying("end"), team=agent("a", tools=[double]))
    *_, asked, first, second = server.requests[1]["messages"]
    assert [call["function"]["arguments"] for call in asked["tool_calls"]] == [
        '{"n": 1}',
        '{"n": 2}',
    ]
    assert first == {"role": "tool", "tool_call_id": "x", "content": "2"}
    assert second == {"role": "tool", "tool_call_id": "y", "content": "4"}
    assert server.requests[0]["tools"][0]["function"]["description"] == "Double it."


async def test_busy_and_broken_servers_are_retried_and_retry_after_is_honoured(ask, waits):
    report = await ask(refusing(429, Retry_After="7"), refusing(500), refusing(503), saying("hi"))
    assert texts(report["transcript"]) == ["go", "hi"]
    assert all(least <= wait <= least * 1.25 for wait, least in zip(waits, [7, 1, 2], strict=True))


async def test_retry_after_may_be_a_date(ask, waits):
    await ask(refusing(429, Retry_After=formatdate(time.time() + 100, usegmt=True)), saying("hi"))
    assert 30 < waits[0] <= 125


async def test_a_reply_cut_by_a_dropped_connection_is_replaced_not_doubled(ask):
    report = await ask(stream(delta(content="The mo"), done=False, drop=True), saying("The moon"))
    assert texts(report["transcript"]) == ["go", "The moon"]


async def test_a_finished_reply_is_kept_if_the_connection_drops_after_it(ask, server):
    report = await ask(stream(delta("stop", content="hi"), done=False, drop=True))
    assert (report["outcome"], len(server.requests)) == ("success", 1)


@pytest.mark.parametrize("done", [True, False])
async def test_a_reply_without_a_finish_reason_is_an_error_not_an_answer(ask, server, done):
    team = Sequence("s", [agent("a"), agent("never")])
    report = await ask(stream(delta(content="half"), done=done), team=team)
    assert report["outcome"] == "error"
    assert "without a finish reason" in report["error"]
    assert report["transcript"][-1]["partial"]
    assert "You are never." not in str(server.requests)


@pytest.mark.parametrize(
    ("answer", "requests", "said"),
    [
        (refusing(401), 1, "Set OPENAI_API_KEY"),
        (refusing(404, "no such model"), 1, "no such model. Check the model's name (m)"),
        (refusing(400, "too long"), 1, "HTTP 400: too long"),
        (refusing(429, "insufficient_quota"), 1, "Add credit"),
        (refusing(429, Retry_After="3600"), 1, "a wait of 3600 seconds"),
        (refusing(502, "down"), 4, "failed 4 times; the last time, HTTP 502: down"),
        (Answer(b"<html>", headers={"Content-Type": "text/html"}), 1, "not a stream"),
        (stream({"error": {"message": "overloaded"}}), 9, "in mid-reply: overloaded"),
        (stream({"error": {"message": "Oops", "type": "server_error"}}), 4, "in mid-reply: Oops"),
        (stream({"error": {"message": "bad tool"}}), 1, "in mid-reply: bad tool"),
        (stream(delta("content_filter")), 1, "content_filter"),
        (Answer(b"data: [1]\n\n"), 4, "not a completion"),
    ],
)
async def test_a_refusal_names_the_cause_and_the_fix(ask, server, answer, requests, said):
    assert said in (await ask(answer))["error"]
    assert len(server.requests) == requests


async def test_user_turns_are_merged_for_a_template_that_needs_roles_to_alternate(ask, server):
    strict = refusing(400, "Conversation roles must alternate user/assistant")
    await ask(saying("hi"), strict, saying("ok"), team=Sequence("s", [agent("a"), agent("b")]))
    assert server.requests[-1]["messages"][1:] == [
        {"role": "user", "content": "go\n\n[a] said:\nhi"}
    ]


async def test_a_lone_surrogate_does_not_spoil_the_request(ask):
    assert (await ask(saying("hi"), prompt="a\ud83d"))["outcome"] == "success"


async def test_an_unreachable_server_says_what_to_set():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"
        error = (await run(agent("a"), "openai:m", base_url=url))["error"]
    assert f"Cannot reach the model server at {url}" in error
    assert "--base-url or OPENAI_BASE_URL" in error


def test_a_missing_key_or_a_wrong_url_says_what_to_set():
    with pytest.raises(CockpitError, match="OPENAI_API_KEY is not set"):
        Endpoint.resolve(PRESETS["openai"], Access())
    with pytest.raises(CockpitError, match="not an http:// or https:// address"):
        Endpoint.resolve(PRESETS["openai"], Access("localhost:8080"))


async def test_a_key_goes_only_to_its_own_provider_and_is_never_stored(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.answers = [refusing(401, "Incorrect key: sk-very-secret"), saying("hi")]
    report = await run(agent("a"), "openai:m")
    await run(agent("a"), "ollama:m", base_url=server.url)
    await run(agent("a"), "ollama:m", base_url=server.url.replace("//", "//me:very-secret@"))
    assert [h["Authorization"] for h in server.headers[:2]] == ["Bearer sk-very-secret", None]
    assert "very-secret" not in str(report)
    assert b"Incorrect key" in journal_bytes()
    assert b"very-secret" not in journal_bytes()
