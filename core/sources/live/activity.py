"""Notices the threads of a server on which something has happened."""

import asyncio
from collections.abc import AsyncIterator

from agent_cockpit.core.errors import ServerError
from agent_cockpit.core.sources.live.client import Client, RemoteThread
from agent_cockpit.core.sources.live.rejoining import RejoinTries

POLL_SECONDS = 0.5


class ServerActivity:
    """This polls a server's list of threads, as no server pushes word of a new run."""

    def __init__(self, client: Client, agents: list[str]) -> None:
        self._client = client
        self._agents = agents
        self._listed: dict[str, RemoteThread] = {}

    async def start(self) -> None:
        """What has ended by now is the past."""
        threads = await self._client.latest_threads(self._agents)
        self._listed = {each.id: each for each in threads if each.status != "busy"}

    async def changed_threads(self) -> AsyncIterator[RemoteThread]:
        """Each thread whenever it changes, without end. Raises if the server stays away."""
        tries = RejoinTries()
        while True:
            try:
                threads = await self._client.latest_threads(self._agents)
            except ServerError as problem:
                if not await tries.wait_after(problem):
                    raise
                continue
            tries.reset()
            for thread in reversed(threads):
                # A thread has no agent until its first run.
                if thread.agent and self._listed.get(thread.id) != thread:
                    self._listed[thread.id] = thread
                    yield thread
            await asyncio.sleep(POLL_SECONDS)
