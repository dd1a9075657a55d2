"""Every provider's failures are sorted and retried alike."""

import json

import pytest

from agent_cockpit import ModelConfig
from agent_cockpit.core.messages import Message
from agent_cockpit.core.models.base import ContextOverflowError, ModelRequest, context_window_of
from agent_cockpit.core.models.choices import Chosen, open_chain
from tests.core.models.test_native_provider import TEXT, anthropic, google
from tests.model_server import Answer, refusing, saying, stream
from tests.support import agent, run

pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated")

REQUEST = ModelRequest("a", "", (Message("1", "user", "user", "go"),))
ANSWERS = {
    "openai:m": saying("hi"),
    "anthropic:m": anthropic("end_turn", TEXT),
    "google:m": google({"text": "hi"}),
}


class Deaf:
    def delta(self, text="", thinking=""):
        pass


def opened(spec, url, **keys):
    chosen = Chosen(ModelConfig(spec, base_url=url, **keys))
    return open_chain([chosen], {chosen.server_name: url})


@pytest.mark.parametrize("spec", ANSWERS)
async def test_a_rate_limit_is_waited_on_for_over_a_minute_with_jitter(server, waits, spec):
    server.answers = [*[refusing(429)] * 8, ANSWERS[spec]]
    report = await run(agent("a"), ModelConfig(spec, base_url=server.url))
    assert report["outcome"] == "success", report["error"]
    assert len(server.requests) == 9
    assert sum(waits) > 90
    assert waits[-1] != waits[-2]


@pytest.mark.parametrize("spec", ANSWERS)
@pytest.mark.parametrize("retries", [0, 5])
async def test_retries_says_how_many_requests_follow_the_first(server, spec, retries):
    server.answers = [refusing(500)]
    report = await run(agent("a"), ModelConfig(spec, base_url=server.url, retries=retries))
    assert report["outcome"] == "error"
    assert len(server.requests) == retries + 1


@pytest.mark.parametrize("spec", ANSWERS)
async def test_a_dropped_connection_is_retried(server, spec):
    server.answers = [stream(done=False, drop=True), ANSWERS[spec]]
    report = await run(agent("a"), ModelConfig(spec, base_url=server.url))
    assert report["outcome"] == "success", report["error"]


@pytest.mark.parametrize("spec", ANSWERS)
async def test_a_model_answers_again_after_it_has_been_closed(server, spec):
    server.answers = [ANSWERS[spec]]
    model = opened(spec, server.url)
    for _ in range(2):
        assert (await model.reply(REQUEST, Deaf())).text
        await model.close()


@pytest.mark.parametrize(
    ("spec", "error", "window"),
    [
        ("openai:m", {"message": "This model's maximum context length is 8192 tokens."}, 8192),
        ("openai:m", {"message": "Too long.", "code": "context_length_exceeded"}, None),
        ("openai:m", {"message": "Your input exceeds the context window of this model."}, None),
        ("openai:m", {"message": "exceeds the available context size", "n_ctx": 2048}, 2048),
        ("openai:m", {"message": "This model's maximum prompt length is 131072 but…"}, 131072),
        ("openai:m", {"message": "Please reduce the length of the messages."}, None),
        ("openai:m", {"message": "too large for model with 32768 maximum context length"}, 32768),
        ("anthropic:m", {"message": "prompt is too long: 213462 tokens > 200000 maximum"}, 200000),
        (
            "google:m",
            {
                "message": "The input token count (1196265) exceeds the maximum number of tokens "
                "allowed (1048575)."
            },
            1048575,
        ),
    ],
)
async def test_each_wording_of_an_overflow_is_one_and_teaches_the_window(
    server, spec, error, window
):
    body = json.dumps({"error": error}).encode()
    server.answers = [Answer(body, 400, {"Content-Type": "application/json"})]
    model = opened(spec, server.url)
    with pytest.raises(ContextOverflowError) as overflow:
        await model.reply(REQUEST, Deaf())
    await model.close()
    assert overflow.value.context_window == window
    assert await context_window_of(model) == window
    assert len(server.requests) == 1


async def test_the_context_window_is_the_teams_or_else_the_price_lists(server):
    assert await context_window_of(opened("openai:gpt-4o", server.url)) == 128_000
    assert await context_window_of(opened("openai:gpt-4o", server.url, context_window=9)) == 9
    assert await context_window_of(opened("llamacpp:gpt-4o", server.url)) is None
