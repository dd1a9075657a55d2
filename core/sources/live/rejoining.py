"""How long to keep trying to rejoin a stream that has closed."""

import asyncio

from agent_cockpit.core.errors import ServerError

_WAITS = (0.0, 0.5, 1.0, 2.0, 4.0)
"""Seconds before each try."""


class RejoinTries:
    """This counts the tries that have failed since a frame last arrived."""

    def __init__(self) -> None:
        self._failed = 0

    def reset(self) -> None:
        self._failed = 0

    async def wait_after(self, problem: ServerError) -> bool:
        """Wait until the next try. False if there is to be none."""
        was_refused = problem.status is not None and 400 <= problem.status < 500
        if was_refused or self._failed == len(_WAITS):
            return False
        await asyncio.sleep(_WAITS[self._failed])
        self._failed += 1
        return True
