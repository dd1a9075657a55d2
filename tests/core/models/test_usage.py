"""Every call that a server took on is in the usage, or makes it incomplete."""

import pytest

from agent_cockpit import Limits, Parallel, Sequence, Team
from tests.model_server import delta, refusing, stream
from tests.support import agent, resume, run

COUNTS = {"usage": {"prompt_tokens": 100, "completion_tokens": 20}}
WHOLE = stream(delta("stop", content="hi"), COUNTS)
ALL_THINKING = stream(delta("length", reasoning="hm"), COUNTS)


@pytest.fixture
def ask(server):
    def turn(*answers, team=None):
        server.answers = list(answers)
        return run(team or agent("a"), "openai:gpt-5-mini", base_url=server.url, thread="t")

    return turn


async def test_usage_has_its_model_and_its_thinking_and_cached_parts(ask):
    counts = COUNTS["usage"] | {
        "prompt_tokens_details": {"cached_tokens": 60},
        "completion_tokens_details": {"reasoning_tokens": 15},
    }
    report = await ask(stream(delta("stop", content="hi"), {"usage": counts}))
    (row,) = report["usage_by_model"]
    assert row["model"] == report["requests"][0]["model"] == "gpt-5-mini"
    assert (row["usage"]["thinking_tokens"], row["usage"]["cached_tokens"]) == (15, 60)
    assert report["usage"]["complete"]


async def test_thinking_that_only_the_total_holds_is_output(ask):
    counts = COUNTS["usage"] | {"total_tokens": 150}
    usage = (await ask(stream(delta("stop", content="hi"), {"usage": counts})))["usage"]
    assert (usage["output_tokens"], usage["thinking_tokens"]) == (50, 30)


async def test_a_reply_that_is_no_answer_is_counted_and_so_is_the_next_try(ask):
    failed = await ask(ALL_THINKING, WHOLE)
    assert (failed["outcome"], failed["usage"]["total_tokens"]) == ("error", 120)
    assert "token limit" in failed["requests"][0]["error"]
    usage = (await resume(agent("a"), None, "t"))["usage"]
    assert (usage["total_tokens"], usage["complete"]) == (240, True)
    assert usage["cost"] == pytest.approx(2 * failed["usage"]["cost"])


async def test_a_reply_that_is_no_answer_counts_towards_the_limit(ask, server):
    arms = Parallel("p", [agent("a"), agent("b")])
    team = Team(Sequence("s", [arms, agent("last")]), limits=Limits(tokens=200))
    report = await ask(ALL_THINKING, WHOLE, team=team)
    assert "240 tokens" in report["error"]
    assert len(server.requests) == 2


async def test_an_attempt_that_broke_after_its_count_is_counted(ask):
    report = await ask(stream(delta(content="h"), COUNTS, done=False), WHOLE)
    assert (report["usage"]["total_tokens"], report["usage"]["complete"]) == (240, True)
    assert [row["model"] for row in report["usage_by_model"]] == ["gpt-5-mini"]


async def test_an_attempt_that_broke_with_no_count_makes_the_total_incomplete(ask):
    usage = (await ask(stream(delta(content="h"), done=False, drop=True), WHOLE))["usage"]
    assert (usage["total_tokens"], usage["complete"]) == (120, False)


async def test_a_refused_attempt_uses_nothing(ask):
    usage = (await ask(refusing(429), WHOLE))["usage"]
    assert (usage["total_tokens"], usage["complete"]) == (120, True)


async def test_a_reply_that_the_token_limit_cut_is_marked(ask):
    report = await ask(stream(delta("length", content="The answer is"), COUNTS))
    assert report["transcript"][-1]["cutoff"] == "limit"
