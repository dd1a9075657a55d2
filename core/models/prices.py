"""Gives a reply its cost as soon as it is made, so that a run's limit can count it."""

from dataclasses import replace

from agent_cockpit.core.models.base import ModelReply
from agent_cockpit.core.prices import cost_of
from agent_cockpit.core.tasks import in_thread


async def priced(reply: ModelReply, provider: str | None, model: str) -> ModelReply:
    if reply.usage is None or provider is None:
        return reply
    # The first look-up loads the lists, which takes long enough to stall the screen.
    cost = await in_thread(cost_of, reply.usage, model, provider)
    return replace(reply, usage=replace(reply.usage, cost=cost))
