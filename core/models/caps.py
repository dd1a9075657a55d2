"""The caps on what a model's server may send, so that no reply goes on for ever."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

from agent_cockpit.core.errors import AgentError

LONGEST_REPLY = 2_000_000
"""In characters of text, thinking and tool calls together."""
MOST_FILLER = 8 << 20
"""In bytes that come in a row and add nothing to the reply, as empty chunks or one endless line."""
LONGEST_FILLER_SECONDS = 30 * 60
"""Keep-alives defeat a read timeout, and some servers send them while a model thinks."""
MOST_STATE = 64 << 20
"""In characters of what a provider attaches to a reply for its own use, as it streams."""
LONGEST_ERROR = 64 << 10
"""In bytes of a refusal's body. The rest is not read."""
LONGEST_ERROR_SECONDS = 10


class ReplyMeter:
    """A ReplyMeter measures one reply as it arrives, and raises AgentError at a cap."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.overrun: str | None = None
        """What was raised, for a caller whose library wraps exceptions in its own."""
        self.has_begun = False
        """Whether the server has taken the request on, and so may charge for it."""
        self._clock = clock
        self._state = 0
        self._characters = 0
        self._filler = 0
        self._filler_since: float | None = None

    def count_content(self, characters: int) -> None:
        if not characters:
            return
        self._filler = 0
        self._filler_since = None
        self._characters += characters
        if self._characters > LONGEST_REPLY:
            self._stop(f"it passed {LONGEST_REPLY:,} characters. The model may be repeating itself")

    def count_state(self, piece: object) -> None:
        self._state += len(str(piece))
        if self._state > MOST_STATE:
            self._stop(f"the server attached over {MOST_STATE >> 20} MiB of its own state to it")

    def count_bytes(self, size: int) -> None:
        """They are filler until content is found in them."""
        self._filler += size
        if self._filler > MOST_FILLER:
            self._stop(f"the server sent {MOST_FILLER >> 20} MiB that added nothing to it")
        if self._filler_since is None:
            self._filler_since = self._clock()
        elif self._clock() - self._filler_since > LONGEST_FILLER_SECONDS:
            self._stop(f"the server added nothing to it for {LONGEST_FILLER_SECONDS // 60} minutes")

    def _stop(self, why: str) -> None:
        self.overrun = f"The reply was cut off, as {why}. Check the server, then resume."
        raise AgentError(self.overrun)


async def start_of_error(body: AsyncIterator[bytes]) -> bytes:
    """As much of a refusal's body as the caps allow."""
    start = bytearray()
    with suppress(TimeoutError):
        async with asyncio.timeout(LONGEST_ERROR_SECONDS):
            async for chunk in body:
                start += chunk
                if len(start) >= LONGEST_ERROR:
                    break
    return bytes(start[:LONGEST_ERROR])
