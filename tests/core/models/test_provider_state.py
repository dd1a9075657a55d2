"""What a provider attaches to its reply goes back to it."""

import pytest

from agent_cockpit import Answer
from tests.core.models.test_native_provider import double
from tests.model_server import delta, refusing, saying, stream
from tests.support import agent, resume, run

SIGNED = {"google": {"thought_signature": "b3BhcXVl"}}
TEAM = agent("a", tools=[double], confirm=["double"])


def calling(*deltas, **on_call):
    call = {"id": "c", "function": {"name": "double", "arguments": '{"n": 1}'}, **on_call}
    return stream(*deltas, delta("tool_calls", tool_calls=[call]))


def detail(kind, **fields):
    return {"type": f"reasoning.{kind}", "index": 0, **fields}


def thought(text):
    return {"type": "thinking", "thinking": [{"type": "text", "text": text}]}


@pytest.fixture
def sent_back(server):
    """Gives the reply as the last request held it, after a pause and a resume."""

    async def converse(*answers, resumed_with=None):
        server.answers = [*answers, saying("done")]
        paused = await run(TEAM, "openai:m", thread="t", base_url=server.url)
        answer = {paused["pending"][0]["id"]: Answer()}
        report = await resume(TEAM, resumed_with, "t", answer)
        assert report["outcome"] == "success", report["error"]
        return server.requests[-1]["messages"][2]

    return converse


async def test_reasoning_content_and_a_calls_signature_go_back_after_a_resume(sent_back):
    thinking = delta(reasoning_content="Look "), delta(reasoning_content="first.")
    reply = await sent_back(calling(*thinking, extra_content=SIGNED))
    assert reply["reasoning_content"] == "Look first."
    assert reply["tool_calls"][0]["extra_content"] == SIGNED


async def test_reasoning_details_go_back_as_whole_blocks_in_their_order(sent_back):
    pieces = [
        detail("text", text="Look ", signature=None),
        detail("text", text="first."),
        detail("text", signature="s"),
        detail("encrypted", data="one"),
        detail("encrypted", data="two"),
    ]
    reply = await sent_back(calling(*(delta(reasoning_details=[piece]) for piece in pieces)))
    whole = detail("text", text="Look first.", signature="s")
    assert reply["reasoning_details"] == [whole, *pieces[3:]]


async def test_another_model_is_not_sent_the_state(sent_back):
    first = calling(delta(reasoning_content="hm"), extra_content=SIGNED)
    reply = await sent_back(first, resumed_with="openai:other")
    assert set(reply) == {"role", "content", "tool_calls"}
    assert "extra_content" not in reply["tool_calls"][0]


async def test_a_server_that_refuses_its_own_state_is_asked_without_it(sent_back):
    refusal = refusing(400, "'messages.2' : property 'reasoning_content' is unsupported")
    reply = await sent_back(calling(delta(reasoning_content="hm")), refusal)
    assert "reasoning_content" not in reply


async def test_a_server_that_needs_reasoning_on_every_reply_gets_an_empty_one(sent_back):
    said = "The `reasoning_content` in the thinking mode must be passed back to the API."
    reply = await sent_back(calling(), refusing(400, said))
    assert reply["reasoning_content"] == ""


async def test_content_may_be_a_list_of_blocks(server):
    blocks = [thought("Two ")], [thought("and three."), {"type": "text", "text": "Five."}]
    unknown = delta("stop", content=[{"type": "reference", "reference_ids": [1]}])
    server.answers = [stream(*(delta(content=each) for each in blocks), unknown)]
    report = await run(agent("a"), "openai:m", "one", "two", base_url=server.url)
    assert report["transcript"][1]["text"] == "Five."
    assert report["transcript"][1]["thinking"] == "Two and three."
    assert "'reference'" in str(report["warnings"])
    assert server.requests[1]["messages"][2]["content"] == [
        thought("Two and three."),
        {"type": "text", "text": "Five."},
    ]
