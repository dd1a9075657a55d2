"""What a model call cost, from the price lists that genai-prices bundles."""

from functools import lru_cache

from agent_cockpit.core.messages import Usage


def listed_context_window(model: str, provider: str) -> int | None:
    """In tokens, or None if the lists do not say. The first call loads them."""
    from genai_prices.data_snapshot import get_snapshot

    try:
        _, listed = get_snapshot().find_provider_model(
            model.removeprefix("models/"), None, provider, None
        )
    except LookupError:
        return None
    return listed.context_window


def cost_of(usage: Usage, model: str, provider: str | None) -> float | None:
    """In US dollars, or None if the lists lack this model. The first call loads them."""
    cached = min(usage.cached_tokens, usage.input_tokens)
    written = min(usage.cache_write_tokens, usage.input_tokens - cached)
    model = model.removeprefix("models/")  # As Gemini's own API names them.
    if provider is None and "/" in model:
        provider, _, model = model.partition("/")
    return _look_up(model, provider, usage.input_tokens, usage.output_tokens, cached, written)


@lru_cache(maxsize=20_000)  # Scrubbing folds the same calls again and again.
def _look_up(
    model: str, provider: str | None, sent: int, received: int, cached: int, written: int
) -> float | None:
    import genai_prices

    try:
        counts = genai_prices.Usage(
            input_tokens=sent,
            output_tokens=received,
            cache_read_tokens=cached,
            cache_write_tokens=written,
        )
        return float(genai_prices.calc_price(counts, model, provider_id=provider).total_price)
    except (LookupError, ValueError, ArithmeticError):
        return None
