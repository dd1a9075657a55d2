"""Tells the user when a server with no heartbeat has long said nothing."""

import asyncio

from agent_cockpit.core.driver import Sink
from agent_cockpit.core.events import Warned

QUIET_SECONDS = 15.0


class SilenceAlarm:
    """This warns once of each silence. A slow tool and a hung server look alike, so no run ends."""

    def __init__(self, warn: Sink) -> None:
        self._warn = warn
        self._due = 0.0
        self._timer: asyncio.TimerHandle | None = None

    def restart(self) -> None:
        """Every token comes here, so the timer is left to find out that it is early."""
        loop = asyncio.get_running_loop()
        self._due = loop.time() + QUIET_SECONDS
        if self._timer is None:
            self._timer = loop.call_at(self._due, self._ring)

    def stop(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None

    def _ring(self) -> None:
        loop = asyncio.get_running_loop()
        if loop.time() < self._due:
            self._timer = loop.call_at(self._due, self._ring)
            return
        self._timer = None
        warning = f"The server has sent nothing for {QUIET_SECONDS:g} s. Ctrl+C stops the run."
        self._warn(Warned(warning=warning))
