"""Reads the usage that a run reports at its end, with an entry for each model."""

from collections.abc import Mapping
from dataclasses import replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.messages import Usage
from agent_cockpit.core.sources.decoding.decoder import Events
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, integer, string


def spent(entries: list[JsonObject], origin: ev.Origin) -> Events:
    """For a run whose replies have told nothing of their own."""
    for entry in entries:
        has_input = integer(entry.get("inputTokens")) is not None
        has_output = integer(entry.get("outputTokens")) is not None
        if has_input or has_output:
            yield ev.Spent(**origin, usage=_usage_in(entry), covers_run=True)
        if not (has_input and has_output):  # A count that is absent is not zero.
            yield ev.Spent(**origin, usage=None)


def spent_out_of_sight(
    entries: list[JsonObject], counted: Mapping[str | None, Usage], origin: ev.Origin
) -> Events:
    """What a run reports beyond the calls that were seen, whose usage is `counted` by model."""
    by_model: dict[str | None, Usage] = {}
    for entry in entries:
        usage = _usage_in(entry)
        total = by_model.get(usage.model, Usage()) + usage
        by_model[usage.model] = replace(total, provider=usage.provider)
    for model, total in by_model.items():
        rest = total - counted.get(model, Usage())
        if rest.total_tokens > 0 and min(rest.input_tokens, rest.output_tokens) >= 0:
            yield ev.Spent(**origin, usage=replace(rest, model=model, provider=total.provider))


def _usage_in(entry: JsonObject) -> Usage:
    def count(key: str) -> int:
        return max(integer(entry.get(key)) or 0, 0)

    return Usage(
        input_tokens=count("inputTokens"),
        output_tokens=count("outputTokens"),
        thinking_tokens=count("reasoningTokens"),
        cached_tokens=count("cachedInputTokens"),
        cache_write_tokens=count("cacheWriteInputTokens"),
        model=string(entry.get("model")) or None,
        provider=string(entry.get("provider")) or None,
    )
