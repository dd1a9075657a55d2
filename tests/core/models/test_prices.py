import genai_prices
import pytest
from pydantic import BaseModel

from agent_cockpit import Limits, Parallel, Sequence, Team
from tests.model_server import delta, refusing, saying, stream
from tests.support import agent, child, run

USAGE = {
    "prompt_tokens": 1000,
    "completion_tokens": 100,
    "prompt_tokens_details": {"cached_tokens": 400},
}
COUNTS = genai_prices.Usage(input_tokens=1000, output_tokens=100, cache_read_tokens=400)
PRICE = float(genai_prices.calc_price(COUNTS, "gpt-5-mini", provider_id="openai").total_price)
TEAM = Sequence(
    "s",
    [Parallel("p", [Sequence("arm", [agent("a"), Parallel("q", [agent("deep")])])]), agent("last")],
)


@pytest.fixture
def ask(server):
    server.answers = [stream(delta("stop", content="hi"), {"usage": USAGE})]
    return lambda team, spec="openai:gpt-5-mini": run(team, spec, base_url=server.url)


async def test_usage_and_cost_add_up_by_child_subtree_and_run(ask):
    report = await ask(TEAM)
    arm = child(report, "arm")
    for calls, usage in enumerate((arm["usage"], arm["subtree_usage"], report["usage"]), 1):
        assert (usage["total_tokens"], usage["cost"]) == (
            1100 * calls,
            pytest.approx(PRICE * calls),
        )


async def test_a_threads_usage_is_apart_from_its_last_runs(ask, server):
    report = await run(agent("a"), "openai:gpt-5-mini", "one", "two", base_url=server.url)
    assert [report[key]["total_tokens"] for key in ("usage", "run_usage")] == [2200, 1100]


@pytest.mark.parametrize("spec", ["openai:my-own-model", "ollama:gpt-5-mini"])
async def test_an_unknown_price_is_null(ask, spec):
    assert (await ask(agent("a"), spec))["usage"]["cost"] is None


async def test_a_run_stops_at_its_cost_limit(ask, server):
    report = await ask(Team(TEAM, limits=Limits(cost=PRICE * 1.5)))
    assert ("limits.cost" in report["error"], len(server.requests)) == (True, 2)


async def test_a_typed_agent_asks_for_its_schema_unless_the_server_refuses(ask, server):
    class Count(BaseModel):
        n: int

    server.answers = [refusing(400, "response_format is unavailable"), saying('{"n": 1}')]
    assert (await ask(agent("a", output_type=Count, output="k")))["state"] == {"k": {"n": 1}}
    assert ["response_format" in request for request in server.requests] == [True, False]
