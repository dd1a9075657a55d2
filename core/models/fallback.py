"""Hands a call to another model when the first has failed for good."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from agent_cockpit.core.errors import AgentError
from agent_cockpit.core.messages import Usage
from agent_cockpit.core.models.base import (
    ContextOverflowError,
    Listener,
    ModelReply,
    ModelRequest,
    NoAnswerError,
)
from agent_cockpit.core.models.configured import ConfiguredModel
from agent_cockpit.core.models.retries import GaveUpError

REST_SECONDS = 120
"""For so long a model whose retries ran out is asked last, so that each call need not wait."""


@dataclass(slots=True)
class Candidate:
    label: str
    """The team's name for it, or else its own."""
    model: ConfiguredModel
    rests_until: float = 0


class FallbackModel:
    """A FallbackModel asks each of its models in turn, until one answers."""

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self._first = candidates[0]
        self._candidates = candidates
        self.name = self._first.model.name
        self.settings = self._first.model.settings

    async def reply(self, request: ModelRequest, listener: Listener) -> ModelReply:
        order = self._in_order()
        if order[0] is not self._first:
            listener.retry(f"falling back to {order[0].label}", Usage())
            listener.warn(f"{self._takeover(order[0], self._first)}, which failed a moment ago.")
        for candidate, following in pairwise(order):
            try:
                return await self._ask(candidate, request, listener)
            except ContextOverflowError:
                raise  # The agent shortens its request.
            except AgentError as error:
                usage = error.usage if isinstance(error, NoAnswerError) else None
                listener.retry(f"falling back to {following.label}", usage)
                listener.warn(f"{self._takeover(following, candidate)}, which failed: {error}")
        return await self._ask(order[-1], request, listener)

    async def context_window(self) -> int | None:
        return await self._in_order()[0].model.context_window()

    async def close(self) -> None:
        for candidate in self._candidates:
            await candidate.model.close()

    def _in_order(self) -> list[Candidate]:
        now = time.monotonic()
        return sorted(self._candidates, key=lambda candidate: candidate.rests_until > now)

    def _takeover(self, by: Candidate, of: Candidate) -> str:
        return f"The fallback {by.label} took over from {of.label}"

    async def _ask(
        self, candidate: Candidate, request: ModelRequest, listener: Listener
    ) -> ModelReply:
        try:
            reply = await candidate.model.reply(request, listener)
        except GaveUpError:
            candidate.rests_until = time.monotonic() + REST_SECONDS
            raise
        candidate.rests_until = 0
        if candidate is self._first or reply.usage is None:
            return reply
        # The call was announced under the first model's name.
        model = candidate.model
        usage = replace(reply.usage, model=model.name, provider=model.price_list or "unlisted")
        return replace(reply, usage=usage)
