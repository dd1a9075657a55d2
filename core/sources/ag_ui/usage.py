"""Reads the usage that a run reports at its end, with an entry for each model."""

from dataclasses import replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.messages import Usage
from agent_cockpit.core.sources.decoding.decoder import Events
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    integer,
    mapping,
    nested,
    string,
)


def spent(entries: list[JsonObject], origin: ev.Origin) -> Events:
    """For a run whose replies have told nothing of their own."""
    for entry in entries:
        has_input = integer(entry.get("inputTokens")) is not None
        has_output = integer(entry.get("outputTokens")) is not None
        if has_input or has_output:
            yield ev.Spent(**origin, usage=_usage_in(entry), covers_run=True)
        if not (has_input and has_output):  # A count that is absent is not zero.
            yield ev.Spent(**origin, usage=None)


class SeenUsage:
    """This adds up the usage in a run's RAW frames as ag-ui-langgraph does, by model.

    What the run reports beyond that is of calls whose frames the adapter has kept back.
    """

    def __init__(self) -> None:
        self._by_model: dict[str | None, Usage] = {}
        self._counted_in_chunks: set[str] = set()

    def count(self, raw: JsonObject) -> None:
        call = string(raw.get("run_id"))
        counts: JsonObject = {}
        if raw["event"] == "on_chat_model_stream":
            counts = mapping(nested(raw, "data", "chunk", "usage_metadata"))
            if counts:
                self._counted_in_chunks.add(call)
        elif raw["event"] == "on_chat_model_end" and call not in self._counted_in_chunks:
            counts = mapping(nested(raw, "data", "output", "usage_metadata"))
        if counts:
            model = string(nested(raw, "metadata", "ls_model_name")) or None
            self._by_model[model] = self._by_model.get(model, Usage()) + _langchain_usage(counts)

    def remainder(self, entries: list[JsonObject], origin: ev.Origin) -> Events:
        reported: dict[str | None, Usage] = {}
        for entry in entries:
            usage = _usage_in(entry)
            total = reported.get(usage.model, Usage()) + usage
            reported[usage.model] = replace(total, provider=usage.provider)
        for model, total in reported.items():
            rest = total - self._by_model.get(model, Usage())
            if rest.total_tokens > 0 and min(rest.input_tokens, rest.output_tokens) >= 0:
                yield ev.Spent(**origin, usage=replace(rest, model=model, provider=total.provider))


def _langchain_usage(counts: JsonObject) -> Usage:
    return Usage(
        input_tokens=integer(counts.get("input_tokens")) or 0,
        output_tokens=integer(counts.get("output_tokens")) or 0,
        thinking_tokens=integer(nested(counts, "output_token_details", "reasoning")) or 0,
        cached_tokens=integer(nested(counts, "input_token_details", "cache_read")) or 0,
        cache_write_tokens=integer(nested(counts, "input_token_details", "cache_creation")) or 0,
    )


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
