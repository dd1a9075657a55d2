"""The client of `adk api_server` and `adk web`."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from agent_cockpit.core import events as ev
from agent_cockpit.core.errors import ServerError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.adk.decoder import AdkDecoder
from agent_cockpit.core.sources.adk.event import AdkEvent
from agent_cockpit.core.sources.adk.questions import answer_part
from agent_cockpit.core.sources.decoding.decoder import Events, Packet
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    mapping,
    mappings,
    new_id,
    seconds,
    string,
    strings,
)
from agent_cockpit.core.sources.live.answers import AnsweredQuestion
from agent_cockpit.core.sources.live.client import PATIENCE, Client, RemoteThread
from agent_cockpit.core.sources.live.paths import path

if TYPE_CHECKING:
    from agent_cockpit.core.sources.live.http import Server


class AdkClient(Client):
    """This client runs one of a server's apps. A thread is one of that app's sessions."""

    SOURCE = "adk"
    server: "Server"

    def __init__(self, server: "Server", user: str) -> None:
        super().__init__(server, user)
        self.decoder = AdkDecoder()
        self._session_exists = False
        self._last_event_id = ""
        """Of the last of the session's events that the journal has."""
        self._text_sent_since = ""
        """The user's message after that event, if there was one."""

    async def is_served(self) -> bool:
        response = await self.server.probe("GET", "/list-apps")
        return isinstance(response.json_if_success(), list)

    async def agents(self) -> list[str]:
        return strings(await self.server.call("GET", "/list-apps"))

    async def threads(self, agents: list[str]) -> list[RemoteThread]:
        threads = []
        for agent in agents:
            sessions = await self.server.call("GET", self._sessions_path(agent))
            for session in mappings(sessions):
                used = seconds(session.get("lastUpdateTime"))
                threads.append(RemoteThread(string(session.get("id")), agent, used))
        return threads

    async def find_thread(self, id: str, agents: list[str]) -> RemoteThread | None:
        for thread in await self.threads(agents):
            if thread.id == id:
                return thread
        return None

    def recall(self, event: ev.Event) -> None:
        if event.mark:
            self._last_event_id = event.mark
            self._text_sent_since = ""
        elif isinstance(event, ev.MessageDone) and event.message.role == "user":
            self._text_sent_since = event.message.text

    async def catch_up(self) -> None:
        where = self._sessions_path(self.agent) + path(self.thread)
        session = mapping(await self.server.call("GET", where))
        self._session_exists = True
        stored = mappings(session.get("events"))
        known = self._count_known(stored)
        # The decoder must hear it all, to know which calls and questions are open.
        _discard(self._decoded(stored[:known]))
        _discard(self.decoder.finish())
        self.emit(self._decoded(stored[known:]))
        self.emit([ev.Recapped(values=mapping(session.get("state")))])
        self.finish()

    def message(self, text: str) -> Json:
        return [{"text": text}]

    def answers(self, answers: Sequence[AnsweredQuestion]) -> Json:
        return [answer_part(given.asked, given.answer) for given in answers]

    async def run(self, request: Json) -> None:
        if not self._session_exists:
            await self._create_session()
        message = {"role": "user", "parts": request}
        body = {
            "appName": self.agent,
            "userId": self.user,
            "sessionId": self.thread,
            "newMessage": message,
            "streaming": True,
        }
        async with self.server.stream("POST", "/run_sse", body, PATIENCE) as stream:
            self._emit_own_message(message)
            await self.relay(stream.frames())
        self.finish()

    def _emit_own_message(self, message: Json) -> None:
        """Streams do not echo it. Its id is ours, so it must not mark a place in the session."""
        sent = {"author": "user", "content": message, "id": new_id()}
        events = self.decoder.decode(Packet("", sent, time=self.clock()))
        self.emit(event for event in events if not event.mark)

    def _count_known(self, stored: list[JsonObject]) -> int:
        """How many of the session's events the journal has already."""
        ids = [event.get("id") for event in stored]
        known = 0
        if self._last_event_id in ids:
            known = ids.index(self._last_event_id) + 1
        # The journal has the user's message under an id of its own, so its text must tell.
        may_have_next = bool(self._text_sent_since) and known < len(stored)
        if may_have_next and AdkEvent(stored[known]).text == self._text_sent_since:
            known += 1
        return known

    async def _create_session(self) -> None:
        body = {"sessionId": self.thread}
        try:
            await self.server.call("POST", self._sessions_path(self.agent), body)
        except ServerError as error:
            if error.status != 409:  # That says that it exists already.
                raise
        self._session_exists = True

    def _sessions_path(self, agent: str) -> str:
        return path("apps", agent, "users", self.user, "sessions")

    def _decoded(self, stored: list[JsonObject]) -> Events:
        for event in stored:
            yield from self.decoder.decode(Packet("", event))


def _discard(events: Iterable[ev.Event]) -> None:
    for _ in events:
        pass
