"""Finds out what a server is and what it offers, and opens a thread on it."""

import secrets
from contextlib import ExitStack, closing
from dataclasses import dataclass

from agent_cockpit.core.errors import InputError, ServerError, suggest
from agent_cockpit.core.sources import catalog
from agent_cockpit.core.sources.decoding.loose_json import new_id
from agent_cockpit.core.sources.live.activity import ServerActivity
from agent_cockpit.core.sources.live.client import Client, RemoteThread
from agent_cockpit.core.sources.live.driver import ServerDriver
from agent_cockpit.core.sources.live.http import Server
from agent_cockpit.core.store.journal import Thread, check_thread_name
from agent_cockpit.core.store.sqlite import SqliteJournal
from agent_cockpit.core.store.writer import ThreadWriter


@dataclass(frozen=True, slots=True)
class Offer:
    """An offer is a server, and those of its agents that the user may mean."""

    client: Client
    agents: list[str]

    async def threads(self) -> list[RemoteThread]:
        """The latest first."""
        if self.client.KEEPS_THREADS:
            found = await self.client.threads(self.agents)
        else:
            with closing(SqliteJournal()) as journal:
                records = self._records(journal)
            found = [
                RemoteThread(each.settings["remote"], each.root, each.used) for each in records
            ]
        return sorted(found, key=lambda thread: thread.used or 0, reverse=True)

    def thread_meant(self, given: str | None) -> str | None:
        """The one that was given, unless the URL is that of one thread."""
        in_url = self.client.thread_in_url
        if in_url and given not in (None, in_url, *self.known_names()):
            raise InputError(f"The URL names the thread {in_url!r}. Leave out --thread.")
        return in_url or given

    def known_names(self) -> list[str]:
        """Of the journal's threads on this server, the latest first."""
        with closing(SqliteJournal()) as journal:
            return [record.name for record in self._records(journal)]

    async def activity(self) -> ServerActivity:
        """Gives word of the runs that begin from now on, on any thread of these agents."""
        source = catalog.SOURCES[self.client.SOURCE]
        if not source.can_watch:
            raise _cannot_watch(source)
        activity = ServerActivity(self.client, self.agents)
        await activity.start()
        return activity

    async def open(
        self, thread: str | None, *, watch: bool = False, name: str | None = None
    ) -> ServerDriver:
        """Nothing is made on the server until the first message is sent."""
        source = catalog.SOURCES[self.client.SOURCE]
        if watch and not source.can_watch:
            raise _cannot_watch(source)
        with ExitStack() as undo:
            journal = undo.enter_context(closing(SqliteJournal()))
            record = self._record_named(thread, journal)
            if name is not None:
                _check_new_name(name, record, journal)
            await self._point_client_at(thread, record)
            writer = ThreadWriter(journal, record or self._create_record(journal, name))
            undo.callback(writer.release)
            settings = {
                "source": source.name,
                "url": self.client.server.shown,
                "user": self.client.user,
                "remote": self.client.thread,
            }
            journal.remember(writer.thread, settings)
            undo.pop_all()
        return ServerDriver(
            self.client,
            writer,
            title=source.title,
            advice=source.advice,
            is_new=thread is None,
            watch=watch,
        )

    async def _point_client_at(self, thread: str | None, record: Thread | None) -> None:
        client = self.client
        agent_of_thread = ""
        if record:
            client.thread = record.settings["remote"]
            agent_of_thread = record.root
        else:
            client.thread = thread or new_id()
        if thread and client.KEEPS_THREADS:
            remote = await client.find_thread(client.thread, self.agents)
            if remote is None:
                raise await self._no_such_thread(thread)
            agent_of_thread = agent_of_thread or remote.agent
        client.agent = self._choose_agent(agent_of_thread)

    async def _no_such_thread(self, thread: str) -> InputError:
        ids = [each.id for each in await self.threads()]
        fix = suggest(thread, ids) or "Leave out --thread to start one."
        server = self.client.server.shown
        return InputError(
            f"{server} has no thread {thread!r} of the user {self.client.user!r}. {fix}"
        )

    def _choose_agent(self, agent_of_thread: str) -> str:
        if len(self.agents) == 1:
            return self.agents[0]
        if agent_of_thread:
            return agent_of_thread
        if not self.agents:
            raise InputError(f"{self.client.server.shown} has no agents. Check the server's setup.")
        raise InputError(f"The server has several agents. Give --agent. {suggest('', self.agents)}")

    def _records(self, journal: SqliteJournal) -> list[Thread]:
        """The journal's threads of this server, this user and these agents."""
        records = []
        for record in journal.threads():
            is_of_server = record.settings.get("url") == self.client.server.shown
            is_of_user = record.settings.get("user") == self.client.user
            if is_of_server and is_of_user and record.root in self.agents:
                records.append(record)
        return records

    def _record_named(self, thread: str | None, journal: SqliteJournal) -> Thread | None:
        """A thread goes by the journal's name for it, or by the server's."""
        for record in self._records(journal):
            if thread in (record.name, record.settings["remote"]):
                return record
        return None

    def _create_record(self, journal: SqliteJournal, wanted: str | None) -> Thread:
        name = wanted or self.client.thread
        if journal.find(name) is not None:  # Another server, or a team, has a thread of that name.
            name = f"{name}-{secrets.token_hex(3)}"
        return journal.create(name, self.client.agent)


async def connect(server: Server, source: str | None, agent: str | None, user: str) -> Offer:
    if source:
        client = _client_of(catalog.SERVED[source], server, user)
    else:
        client = await _detect(server, user)
    agents = await client.agents()
    if agent is None:
        return Offer(client, agents)
    if agent not in agents and not client.accepts(agent):
        raise InputError(f"{server.shown} has no agent named {agent!r}. {suggest(agent, agents)}")
    return Offer(client, [agent])


def _check_new_name(name: str, record: Thread | None, journal: SqliteJournal) -> None:
    check_thread_name(name)
    if record and record.name != name:
        raise InputError(f"That thread is already named {record.name!r}. Leave out --as.")
    if record is None and journal.find(name):
        raise InputError(
            f"A thread named {name!r} exists. Open it with --thread, or choose another name."
        )


def _client_of(source: catalog.SourceEntry, server: Server, user: str) -> Client:
    assert source.client is not None
    return source.client(server, user)


async def _detect(server: Server, user: str) -> Client:
    clients = [_client_of(source, server, user) for source in catalog.SERVED.values()]
    for client in sorted(clients, key=lambda client: not client.knows_url()):
        if await client.is_served():
            return client
    reply = await server.probe("GET", "")
    if reply.wants_key or reply.status >= 500:
        raise reply.refusal()
    is_page = reply.is_success and "html" in reply.content_type
    answer = "an HTML page" if is_page else reply.status
    raise ServerError(
        f"{server.shown} is not a {catalog.served_titles()} server, as far as Cockpit can tell: "
        f"it answers with {answer}. Give the URL of the agent's API, or name its kind with "
        "--source."
    )


def _cannot_watch(source: catalog.SourceEntry) -> InputError:
    titles = [entry.title for entry in catalog.SERVED.values() if entry.can_watch]
    return InputError(
        f"--watch works only with {catalog.one_of(titles)}: {source.title} has no way to follow "
        "another client's run. Attach without it."
    )
