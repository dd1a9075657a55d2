"""Finds out what a server is and what it offers, and opens a thread on it."""

import secrets
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass

from agent_cockpit.core.errors import InputError, ServerError, suggest
from agent_cockpit.core.sources.adk.client import AdkClient
from agent_cockpit.core.sources.ag_ui.client import AgUiClient
from agent_cockpit.core.sources.decoding.loose_json import new_id
from agent_cockpit.core.sources.langgraph.client import LangGraphClient
from agent_cockpit.core.sources.live.client import Client, RemoteThread
from agent_cockpit.core.sources.live.driver import ServerDriver
from agent_cockpit.core.sources.live.http import Server
from agent_cockpit.core.store.journal import Thread
from agent_cockpit.core.store.sqlite import SqliteJournal
from agent_cockpit.core.store.writer import ThreadWriter

CLIENTS: Mapping[str, Callable[[Server, str], Client]] = {
    kind.SOURCE: kind for kind in (LangGraphClient, AdkClient, AgUiClient)
}


@dataclass(frozen=True, slots=True)
class Offer:
    """A server, and the agents on it that are in question."""

    client: Client
    agents: list[str]

    async def threads(self) -> list[RemoteThread]:
        """The latest first."""
        if self.client.KEEPS_THREADS:
            found = await self.client.threads(self.agents)
        else:
            with closing(SqliteJournal()) as journal:
                records = [t for t in self._records(journal) if t.root in self.agents]
            found = [RemoteThread(t.settings["remote"], t.root, t.used) for t in records]
        return sorted(found, key=lambda thread: thread.used or 0, reverse=True)

    async def open(self, thread: str | None, *, watch: bool = False) -> ServerDriver:
        """Nothing is made on the server until the first message is sent."""
        client = self.client
        if watch and type(client).watch is Client.watch:
            await client.watch()
        with ExitStack() as undo:
            journal = undo.enter_context(closing(SqliteJournal()))
            records = [t for t in self._records(journal) if t.root in self.agents]
            record = next((t for t in records if thread in (t.name, t.settings["remote"])), None)
            client.thread = record.settings["remote"] if record else thread or new_id()
            remote = await client.find_thread(client.thread, self.agents) if thread else None
            if thread and client.KEEPS_THREADS and remote is None:
                hint = suggest(thread, [each.id for each in await self.threads()])
                raise InputError(
                    f"{client.server.shown} has no thread {thread!r} of the user {client.user!r}. "
                    + (hint or "Leave out --thread to start one.")
                )
            client.agent = self._agent(record.root if record else remote.agent if remote else "")
            taken = journal.find(client.thread) is not None
            name = f"{client.thread}-{secrets.token_hex(3)}" if taken else client.thread
            writer = ThreadWriter(journal, record or journal.create(name, client.agent))
            undo.callback(writer.release)
            settings = {"source": client.SOURCE, "url": client.server.shown, "user": client.user}
            journal.remember(writer.thread, settings | {"remote": client.thread})
            undo.pop_all()
        return ServerDriver(client, writer, is_new=thread is None, watch=watch)

    def _agent(self, of_thread: str) -> str:
        if len(self.agents) == 1:
            return self.agents[0]
        if of_thread:
            return of_thread
        if not self.agents:
            raise InputError(f"{self.client.server.shown} has no agents. Check the server's setup.")
        raise InputError(f"The server has several agents. Give --agent. {suggest('', self.agents)}")

    def _records(self, journal: SqliteJournal) -> list[Thread]:
        place = self.client.server.shown, self.client.user
        return [
            t for t in journal.threads() if (t.settings.get("url"), t.settings.get("user")) == place
        ]


async def connect(server: Server, source: str | None, agent: str | None, user: str) -> Offer:
    client = CLIENTS[source](server, user) if source else await _detect(server, user)
    agents = await client.agents()
    if agent is not None and agent not in agents and not client.accepts(agent):
        raise InputError(f"{server.shown} has no agent named {agent!r}. {suggest(agent, agents)}")
    return Offer(client, agents if agent is None else [agent])


async def _detect(server: Server, user: str) -> Client:
    for kind in CLIENTS.values():
        if await (client := kind(server, user)).is_served():
            return client
    response = await server.probe("GET", "")
    if response.wants_key or response.status >= 500:
        raise response.refusal()
    page = "html" in response.headers.get("content-type", "") and response.is_success
    raise ServerError(
        f"{server.shown} is not a LangGraph, ADK or AG-UI server, as far as Cockpit can tell: "
        f"it answers with {'an HTML page' if page else response.status}. Give the URL of the "
        "agent's API, or name its kind with --source."
    )
