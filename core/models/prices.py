"""What a reply cost, from the price lists that genai-prices bundles."""

from dataclasses import replace

from agent_cockpit.core.messages import Usage
from agent_cockpit.core.models.base import ModelReply
from agent_cockpit.core.tasks import in_thread


async def priced(reply: ModelReply, provider: str | None, model: str, cached: int) -> ModelReply:
    if reply.usage is None or provider is None:
        return reply
    # The first look-up loads the lists, which takes long enough to stall the screen.
    cost = await in_thread(_cost, reply.usage, provider, model, cached)
    return replace(reply, usage=replace(reply.usage, cost=cost))


def _cost(usage: Usage, provider: str, model: str, cached: int) -> float | None:
    import genai_prices

    counts = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=min(cached, usage.input_tokens),
    )
    try:
        return float(genai_prices.calc_price(counts, model, provider_id=provider).total_price)
    except (LookupError, ValueError):
        return None
