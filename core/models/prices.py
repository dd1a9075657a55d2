"""Gives a reply its cost as soon as it is made, so that a run's limit can count it."""

from dataclasses import replace

from agent_cockpit.core.models.base import ModelReply
from agent_cockpit.core.prices import cost_of
from agent_cockpit.core.tasks import in_thread


async def priced(reply: ModelReply, provider: str | None, model: str, cached: int) -> ModelReply:
    if reply.usage is None:
        return reply
    usage = replace(reply.usage, cached_tokens=cached)
    if provider is not None:
        # The first look-up loads the lists, which takes long enough to stall the screen.
        usage.cost = await in_thread(cost_of, usage, model, provider)
    return replace(reply, usage=usage)
