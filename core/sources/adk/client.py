"""The client of `adk api_server` and `adk web`."""

from collections.abc import Iterator
from contextlib import suppress

from agent_cockpit.core import events as ev
from agent_cockpit.core.errors import ServerError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.adk.decoder import AdkDecoder
from agent_cockpit.core.sources.adk.fields import read_text
from agent_cockpit.core.sources.adk.requests import answer_part
from agent_cockpit.core.sources.decoding.decoder import Packet
from agent_cockpit.core.sources.decoding.loose_json import (
    mapping,
    mappings,
    new_id,
    seconds,
    string,
    strings,
)
from agent_cockpit.core.sources.live.client import PATIENCE, Client, RemoteThread, Replies
from agent_cockpit.core.sources.live.http import Server, path


class AdkClient(Client):
    SOURCE = "adk"

    def __init__(self, server: Server, user: str) -> None:
        super().__init__(server, user)
        self.decoder = AdkDecoder()
        self._exists = False
        self._last_known = self._last_sent = ""

    async def is_served(self) -> bool:
        response = await self.server.probe("GET", "/list-apps")
        with suppress(ValueError):
            return response.is_success and isinstance(response.json(), list)
        return False

    async def agents(self) -> list[str]:
        return strings(await self.server.call("GET", "/list-apps"))

    async def threads(self, agents: list[str]) -> list[RemoteThread]:
        return [
            RemoteThread(string(each.get("id")), agent, seconds(each.get("lastUpdateTime")))
            for agent in agents
            for each in mappings(await self.server.call("GET", self._sessions(agent)))
        ]

    async def find_thread(self, id: str, agents: list[str]) -> RemoteThread | None:
        return next((each for each in await self.threads(agents) if each.id == id), None)

    def recall(self, event: ev.Event) -> None:
        if event.mark:
            self._last_known, self._last_sent = event.mark, ""
        elif isinstance(event, ev.MessageDone) and event.message.role == "user":
            self._last_sent = event.message.text

    async def catch_up(self) -> None:
        session = mapping(
            await self.server.call("GET", self._sessions(self.agent) + path(self.thread))
        )
        self._exists = True
        stored = mappings(session.get("events"))
        known = next((n + 1 for n, e in enumerate(stored) if e.get("id") == self._last_known), 0)
        # Streams do not echo the user's message, so the journal has it under an id of its own.
        known += bool(self._last_sent) and [read_text(e)[0] for e in stored[known : known + 1]] == [
            self._last_sent
        ]
        # The decoder must hear it all, to know which calls and questions are open.
        for _ in (*self._decoded(stored[:known]), *self.decoder.finish()):
            pass
        self.emit(self._decoded(stored[known:]))
        self.emit([ev.Recapped(values=mapping(session.get("state")))])
        self.finish()

    def message(self, text: str) -> Json:
        return [{"text": text}]

    def answers(self, replies: Replies) -> Json:
        return [answer_part(asked, answer) for asked, answer in replies]

    async def run(self, request: Json) -> None:
        if not self._exists:
            await self._create()
        message = {"role": "user", "parts": request}
        body = {"appName": self.agent, "userId": self.user, "sessionId": self.thread}
        body_with_message = body | {"newMessage": message, "streaming": True}
        async with self.server.stream("POST", "/run_sse", body_with_message, PATIENCE) as stream:
            sent = {"author": "user", "content": message, "id": new_id()}
            events = self.decoder.decode(Packet("", sent, time=self.clock()))
            self.emit(event for event in events if not event.mark)
            await self.relay(stream)
        self.finish()

    async def _create(self) -> None:
        try:
            await self.server.call("POST", self._sessions(self.agent), {"sessionId": self.thread})
        except ServerError as error:
            if error.status != 409:
                raise
        self._exists = True

    def _sessions(self, agent: str) -> str:
        return path("apps", agent, "users", self.user, "sessions")

    def _decoded(self, stored: list[dict[str, Json]]) -> Iterator[ev.Event]:
        return (event for each in stored for event in self.decoder.decode(Packet("", each)))
