"""Does for every provider's client what the team says of its model."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from agent_cockpit.core.messages import Usage
from agent_cockpit.core.models.attachments import as_sendable, without_earlier_files
from agent_cockpit.core.models.base import (
    ContextOverflowError,
    Listener,
    Model,
    ModelReply,
    ModelRequest,
    NoAnswerError,
)
from agent_cockpit.core.models.config import ModelConfig
from agent_cockpit.core.models.failures import AttachmentError
from agent_cockpit.core.models.retries import with_retries
from agent_cockpit.core.models.settings import overridden
from agent_cockpit.core.prices import cost_of, listed_context_window
from agent_cockpit.core.tasks import in_thread


class ConfiguredModel:
    """A ConfiguredModel gives a client's calls their settings, retries and cost.

    The client makes one attempt. It may name its `server`, and whose `price_list` applies.
    """

    def __init__(self, client: Model, config: ModelConfig) -> None:
        self.name = client.name
        self.settings = dict(config.settings)
        self.price_list: str | None = getattr(client, "price_list", None)
        self._server: str = getattr(client, "server", client.name)
        self._client = client
        self._config = config
        self._window = config.context_window
        self._has_looked_up_window = False

    async def reply(self, request: ModelRequest, listener: Listener) -> ModelReply:
        settings = overridden(self.settings, request.settings)
        request = replace(request, messages=as_sendable(request.messages), settings=settings)
        try:
            return await self._ask(request, listener)
        except AttachmentError:
            # Or one image would end the thread for this model.
            messages = without_earlier_files(request.messages)
            if any(message.attachments for message in messages):
                raise
        listener.warn(f"{self.name} cannot take the files of earlier turns, so they are left out.")
        return await self._ask(replace(request, messages=messages), listener)

    async def context_window(self) -> int | None:
        if self._window is None and self.price_list and not self._has_looked_up_window:
            # The first look-up loads the lists, which takes long enough to stall the screen.
            self._window = await in_thread(listed_context_window, self.name, self.price_list)
            self._has_looked_up_window = True
        return self._window

    async def close(self) -> None:
        await self._client.close()

    async def _ask(self, request: ModelRequest, listener: Listener) -> ModelReply:
        attempt = partial(self._attempt, request, listener)
        return await with_retries(attempt, listener, self._server, self._config.retries)

    async def _attempt(self, request: ModelRequest, listener: Listener) -> ModelReply:
        try:
            reply = await self._client.reply(request, listener)
        except NoAnswerError as error:
            error.usage = await self._priced(error.usage)
            if isinstance(error, ContextOverflowError) and error.context_window:
                self._window = min(error.context_window, self._window or error.context_window)
            raise
        return replace(reply, usage=await self._priced(reply.usage))

    async def _priced(self, usage: Usage | None) -> Usage | None:
        """What the server billed comes first, then the team's price, and last the price list."""
        if usage is None or usage.cost is not None or not usage.total_tokens:
            return usage
        if self._config.price is not None:
            return replace(usage, cost=_cost_at(self._config.price, usage))
        if self.price_list is None:
            return usage
        return replace(usage, cost=await in_thread(cost_of, usage, self.name, self.price_list))


def _cost_at(price: Mapping[str, float], usage: Usage) -> float:
    cached = min(usage.cached_tokens, usage.input_tokens)
    written = min(usage.cache_write_tokens, usage.input_tokens - cached)
    millionths = (
        (usage.input_tokens - cached - written) * price["input"]
        + cached * price.get("cached_input", price["input"])
        + written * price.get("cache_write", price["input"])
        + usage.output_tokens * price["output"]
    )
    return millionths / 1_000_000
