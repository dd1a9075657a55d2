"""Anthropic and Google through pydantic-ai and their real SDKs, against a loopback server."""

import json

import pytest

from agent_cockpit import CockpitError
from tests.model_server import Answer, ModelServer, refusing, stream
from tests.support import agent, run, texts

# Providers retire model names, which a loopback server does not mind.
pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated")


def double(n: int) -> int:
    """Double it."""
    return 2 * n


@pytest.fixture
def ask(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "anthropic-secret")
    monkeypatch.setenv("GOOGLE_API_KEY", "google-secret")

    def turn(spec, *answers):
        server.answers = list(answers)
        return run(agent("a", tools=[double]), spec, base_url=server.url.removesuffix("/v1"))

    return turn


def anthropic(stop, *blocks):
    usage = {"input_tokens": 1000, "output_tokens": 0}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "x", "content": []}
    events = [{"type": "message_start", "message": message | {"usage": usage}}]
    for index, (start, *deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    if stop:
        ending = {"delta": {"stop_reason": stop}, "usage": {"output_tokens": 100}}
        events += [{"type": "message_delta"} | ending, {"type": "message_stop"}]
    return Answer(
        "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events).encode()
    )


def google(*parts, finish="STOP"):
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": finish}
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 2}
    return stream({"candidates": [candidate], "usageMetadata": usage}, done=False)


TEXT = [{"type": "text", "text": ""}, {"type": "text_delta", "text": "Four."}]


async def test_anthropic_streams_thinking_calls_tools_and_is_priced(ask, server):
    thinking = [
        {"type": "thinking", "thinking": "", "signature": ""},
        {"type": "thinking_delta", "thinking": "hm"},
        {"type": "signature_delta", "signature": "signed"},
    ]
    use = [
        {"type": "tool_use", "id": "c", "name": "double", "input": {}},
        {"type": "input_json_delta", "partial_json": '{"n": 2}'},
    ]
    answers = anthropic("tool_use", thinking, use), anthropic("end_turn", TEXT)
    report = await ask("anthropic:claude-sonnet-4-5", *answers)
    assert texts(report["transcript"]) == ["go", "", "4", "Four."]
    assert report["transcript"][1]["thinking"] == "hm"
    assert (report["usage"]["total_tokens"], report["usage"]["cost"] > 0) == (2200, True)
    request = server.requests[1]
    assert "You are a." in str(request["system"])
    assert request["messages"][1]["content"][0]["signature"] == "signed"
    assert request["messages"][2]["content"][0]["tool_use_id"] == "c"


async def test_google_gets_its_thought_signature_back(ask, server):
    calls = google(
        {"functionCall": {"name": "double", "args": {"n": 2}}, "thoughtSignature": "c2ln"}
    )
    report = await ask("google:gemini-2.5-flash", calls, google({"text": "Four."}))
    assert texts(report["transcript"])[-2:] == ["4", "Four."]
    assert server.requests[1]["contents"][1]["parts"][0]["thoughtSignature"] == "c2ln"


async def test_an_unfinished_reply_and_a_refused_key_are_clear_errors(ask):
    assert (await ask("anthropic:claude-sonnet-4-5", anthropic(None, TEXT)))["outcome"] == "error"
    error = (await ask("anthropic:claude-sonnet-4-5", refusing(401, "bad anthropic-secret")))[
        "error"
    ]
    assert "Set ANTHROPIC_API_KEY" in error
    assert "anthropic-secret" not in error


@pytest.mark.parametrize(
    ("spec", "said"), [("anthropic:x", "ANTHROPIC_API_KEY"), ("nobody:x", "nobody")]
)
async def test_a_missing_key_or_provider_is_said_before_the_run(spec, said, server):
    with pytest.raises(CockpitError, match=said):
        await run(agent("a"), spec, base_url=server.url)


def tool_use(arguments):
    start = {"type": "tool_use", "id": "c", "name": "double", "input": {}}
    return [start, {"type": "input_json_delta", "partial_json": arguments}]


@pytest.mark.parametrize(
    ("spec", "answer", "said"),
    [
        ("anthropic:m", anthropic("max_tokens"), "before it held any answer"),
        ("anthropic:m", anthropic("max_tokens", TEXT, tool_use('{"n": 1')), "middle of a tool"),
        ("anthropic:m", anthropic("refusal", TEXT), "no answer"),
        ("google:m", google({"text": "hm", "thought": True}, finish="MAX_TOKENS"), "any answer"),
        ("google:m", google({"text": "Fo"}, finish="RECITATION"), "no answer"),
    ],
)
async def test_a_reply_that_the_provider_cut_is_no_answer(ask, server, spec, answer, said):
    assert said in (await ask(spec, answer))["error"]
    assert len(server.requests) == 1


async def test_a_reply_cut_after_some_text_is_kept_with_a_warning(ask):
    report = await ask("anthropic:m", anthropic("max_tokens", TEXT))
    assert report["outcome"] == "success"
    assert "cut short" in str(report["warnings"])


async def test_a_local_server_is_not_reached_through_a_proxy(ask, monkeypatch):
    with ModelServer() as proxy:
        proxy.answers = [refusing(400)]
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.delenv("no_proxy", raising=False)
        monkeypatch.delenv("NO_PROXY", raising=False)
        report = await ask("anthropic:m", anthropic("end_turn", TEXT))
    assert report["outcome"] == "success"
    assert proxy.requests == []
