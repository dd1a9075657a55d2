"""Tries a model call again after a passing failure."""

import asyncio
import random
from collections.abc import Awaitable, Callable

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type

from agent_cockpit.core.models.base import Listener, ModelReply, NoAnswerError
from agent_cockpit.core.models.failures import PassingError

RETRIES = 3
RETRIES_WHILE_BUSY = 8
"""Their waits add up to over a minute and a half, and most rate limits count by the minute."""
FIRST_BACKOFF = 0.5
LONGEST_BACKOFF = 30
JITTER = 0.25
"""Each wait is longer by up to this share, so that agents that failed together part."""


class GaveUpError(NoAnswerError):
    """Every attempt has failed."""


async def with_retries(
    attempt: Callable[[], Awaitable[ModelReply]],
    listener: Listener,
    server: str,
    retries: int | None,
) -> ModelReply:
    """Without a number of `retries`, the kind of the latest failure decides it."""

    def is_last(state: RetryCallState) -> bool:
        usual = RETRIES_WHILE_BUSY if _failure(state).is_busy else RETRIES
        return state.attempt_number > (usual if retries is None else retries)

    def announce(state: RetryCallState) -> None:
        failure = _failure(state)
        listener.retry(f"retrying in {state.upcoming_sleep:.3g}s: {failure}", failure.usage)

    def give_up(state: RetryCallState) -> None:
        failure = _failure(state)
        attempts = state.attempt_number
        how = "failed:" if attempts == 1 else f"failed {attempts} times; the last time,"
        message = f"{server} {how} {failure}. Check the server, then resume."
        raise GaveUpError(message, failure.usage)

    retrying = AsyncRetrying(
        retry=retry_if_exception_type(PassingError),
        stop=is_last,
        wait=_wait,
        before_sleep=announce,
        sleep=pause,
        retry_error_callback=give_up,
    )
    reply: ModelReply = await retrying(attempt)
    return reply


async def pause(seconds: float) -> None:
    await asyncio.sleep(seconds)


def _failure(state: RetryCallState) -> PassingError:
    """That of the latest attempt."""
    failure = state.outcome.exception() if state.outcome else None
    assert isinstance(failure, PassingError)
    return failure


def _wait(state: RetryCallState) -> float:
    seconds = _failure(state).retry_after
    if seconds is None:
        seconds = min(FIRST_BACKOFF * 2.0 ** (state.attempt_number - 1), LONGEST_BACKOFF)
    return seconds * random.uniform(1, 1 + JITTER)
