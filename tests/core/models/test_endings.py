"""Which finish reasons leave an answer."""

import pytest

from tests.model_server import delta, saying, stream
from tests.support import agent, run, texts


def double(n: int) -> int:
    """Double it."""
    return 2 * n


def calling(arguments):
    function = {"name": "double", "arguments": arguments}
    return delta(content="Doubling.", tool_calls=[{"index": 0, "id": "c", "function": function}])


@pytest.fixture
def ask(server):
    def turn(chunk, reason):
        server.answers = [stream(chunk, delta(reason)), saying("end")]
        return run(agent("a", tools=[double]), "openai:m", base_url=server.url)

    return turn


@pytest.mark.parametrize(
    "reason",
    ["abort", "insufficient_system_resource", "sensitive", "network_error", "repetition", "SAFETY"],
)
async def test_a_reply_that_was_broken_off_is_no_answer_even_with_text(ask, reason):
    report = await ask(delta(content="The answer is"), reason)
    assert report["outcome"] == "error"
    assert reason in report["error"]
    assert report["transcript"][-1]["partial"]


@pytest.mark.parametrize("reason", ["length", "model_length", "unheard_of"])
@pytest.mark.parametrize(
    "chunk", [delta(reasoning="hm"), delta(content="\n"), calling('{"n": 1'), calling("")]
)
async def test_a_cut_reply_with_no_text_or_half_a_call_is_no_answer(ask, server, chunk, reason):
    report = await ask(chunk, reason)
    assert report["outcome"] == "error"
    assert texts(report["transcript"], "tool") == []
    assert len(server.requests) == 1


@pytest.mark.parametrize("reason", ["length", "model_context_window_exceeded", "unheard_of"])
@pytest.mark.parametrize("chunk", [delta(content="The answer is"), calling('{"n": 1}')])
async def test_a_cut_reply_with_text_or_a_whole_call_is_kept_with_a_warning(ask, chunk, reason):
    report = await ask(chunk, reason)
    assert report["outcome"] == "success"
    assert len(report["warnings"]) == 1


@pytest.mark.parametrize("reason", ["eos", "eos_token", "end_turn", "STOP"])
async def test_other_servers_words_for_a_whole_reply_raise_no_warning(ask, reason):
    report = await ask(delta(content="Four."), reason)
    assert report["outcome"] == "success"
    assert report["warnings"] == []
