"""The client of `adk api_server` and `adk web`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from agent_cockpit.core import events as ev
from agent_cockpit.core.errors import ServerError
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.sources.adk.decoder import AdkDecoder
from agent_cockpit.core.sources.adk.event import AdkEvent
from agent_cockpit.core.sources.adk.forking import new_session, with_writes_of
from agent_cockpit.core.sources.adk.journaled import JournaledEvents
from agent_cockpit.core.sources.adk.questions import answer_part
from agent_cockpit.core.sources.decoding.decoder import Events, Packet
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    mapping,
    mappings,
    nested,
    new_id,
    seconds,
    string,
    strings,
)
from agent_cockpit.core.sources.live.answers import AnsweredQuestion
from agent_cockpit.core.sources.live.client import PATIENCE, Client, RemoteThread
from agent_cockpit.core.sources.live.forking import ForkPoint, ForkStart
from agent_cockpit.core.sources.live.options import Part
from agent_cockpit.core.sources.live.paths import path

if TYPE_CHECKING:
    from agent_cockpit.core.sources.live.http import Server


class AdkClient(Client):
    """This client runs one of a server's apps. A thread is one of that app's sessions."""

    SOURCE = "adk"
    TAKES = ("input", "state", "config")
    server: "Server"
    decoder: AdkDecoder

    def __init__(self, server: "Server", user: str) -> None:
        super().__init__(server, user)
        self.decoder = AdkDecoder()
        self._session_exists = False
        self._journaled = JournaledEvents()
        self._next_sent_id = ""
        """A fork has chosen the id of its first message, so as to mark that as edited."""
        self._trace_path: str | None = None
        """Empty for a server that keeps no trace, and None until that is known."""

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
        if isinstance(event, ev.Remembered):
            self._next_sent_id = string(event.note.get("sent_id"))
        elif isinstance(event, ev.RunStarted):
            self._next_sent_id = ""
        self._journaled.recall(event)
        self.decoder.trace.recall(event)

    async def catch_up(self) -> None:
        await self._retell(await self._session())

    async def _retell(self, session: JsonObject) -> None:
        self._session_exists = True
        await self._learn_about_server()
        stored = mappings(session.get("events"))
        known = self._journaled.count_in(stored)
        # The decoder must hear it all, to know which calls and questions are open.
        _discard(self._decoded(self._journaled.with_own_ids(stored[:known])))
        _discard(self.decoder.finish())
        await self._fetch_trace()
        self.emit(self._decoded(stored[known:]))
        self.emit([ev.Recapped(values=mapping(session.get("state")))])
        self.finish()

    def message(self, text: str) -> Json:
        return [{"text": text}]

    def input(self, value: Json, text: str) -> Json:
        """A message's own parts go as they are. Other JSON goes as text, for an input schema."""
        parts = mappings(nested(value, "parts"))
        if not parts or not mapping(value).keys() <= {"role", "parts"}:
            parts = [{"text": as_text(value)}]
        if text:
            parts = [{"text": text}, *parts]
        return list(parts)

    async def fetch_schemas(self) -> Mapping[Part, JsonObject]:
        """ADK publishes none for an app, but takes only objects for these."""
        return {"state": {"type": "object"}, "config": {"type": "object"}}

    def answers(self, answers: Sequence[AnsweredQuestion]) -> Json:
        return [answer_part(given.asked, given.answer) for given in answers]

    async def run(self, request: Json) -> None:
        if not self._session_exists:
            await self._create_session()
        await self._learn_about_server()
        message: Json = {"role": "user", "parts": request}
        body: JsonObject = {
            "appName": self.agent,
            "userId": self.user,
            "sessionId": self.thread,
            "newMessage": message,
            "streaming": True,
        }
        if self.options.state is not None:
            body["stateDelta"] = self.options.state
        if self.options.config is not None:
            body["customMetadata"] = self.options.config
        async with self.server.stream("POST", "/run_sse", body, PATIENCE) as stream:
            self._emit_own_message(message)
            await self.relay(stream.frames())
        await self._fetch_summaries()
        await self._fetch_trace()
        self.finish()

    def _emit_own_message(self, message: Json) -> None:
        """Streams do not echo it. Its id is ours, so it must not mark a place in the session."""
        actions = {"stateDelta": self.options.state}
        id = self._next_sent_id or new_id()
        sent = {"author": "user", "content": message, "id": id, "actions": actions}
        events = self.decoder.decode(Packet("", sent, time=self.clock()))
        self.emit(event for event in events if not event.mark)

    async def fork(self, events: Sequence[ev.Event], point: ForkPoint) -> ForkStart:
        origin = await self._session()
        session = new_session(origin, point)
        self.thread = new_id()
        body = {"sessionId": self.thread, "state": session.state, "events": session.events}
        await self.server.call("POST", self._sessions_path(self.agent), body)
        made = await self._session()
        if len(mappings(made.get("events"))) < len(session.events):
            await self.server.call("DELETE", self._sessions_path(self.agent) + path(self.thread))
            raise point.refusal("This server makes no session with earlier events. Upgrade ADK.")
        history = self.listen_aside()
        await self._retell(with_writes_of(origin, made))
        history.append(ev.Remembered(note={"sent_id": session.sent_id}))
        return ForkStart(history=history, request=session.parts, edited_id=session.edited_id)

    # What a stream leaves out.

    async def _learn_about_server(self) -> None:
        if self._trace_path is not None:
            return
        self._trace_path = await self._find_trace() if self.options.wants_requests else ""
        self.decoder.expects_trace = bool(self._trace_path)
        if not self._trace_path:
            info = await self.server.probe("GET", path("apps", self.agent, "app-info"))
            self.decoder.tool_kinds.learn(info.json_if_success())

    async def _find_trace(self) -> str:
        """Only `adk web` has one. Before ADK 2 it lay at the top of the server."""
        for start in (path("dev", "apps", self.agent), ""):
            sessions = start + path("debug", "trace", "session")
            # A session that does not exist has an empty trace, where this one's may be huge.
            reply = await self.server.probe("GET", sessions + path(new_id()))
            if isinstance(reply.json_if_success(), list):
                return sessions + path(self.thread)
        return ""

    async def _fetch_trace(self) -> None:
        if not self._trace_path:
            return
        try:
            spans = await self.server.call("GET", self._trace_path)
        except ServerError as error:
            self.emit([ev.Warned(warning=f"Requests are worked out, for want of a trace. {error}")])
            return
        if spans:
            self.emit(self.decoder.decode(Packet("", spans)))

    async def _fetch_summaries(self) -> None:
        """ADK puts a summary of old events into the session, and not on the stream."""
        try:
            stored = mappings((await self._session()).get("events"))
        except ServerError as error:
            self.emit([ev.Warned(warning=f"A summary of this thread may be missing. {error}")])
            return
        for event in stored:
            if not self._journaled.has(event) and AdkEvent(event).compaction:
                self.emit(self.decoder.decode(Packet("", event, time=self.clock())))

    # Sessions.

    async def _session(self) -> JsonObject:
        where = self._sessions_path(self.agent) + path(self.thread)
        return mapping(await self.server.call("GET", where))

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
