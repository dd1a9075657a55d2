"""The client of an AG-UI endpoint."""

from collections.abc import Sequence
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from agent_cockpit.core import events as ev
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Message
from agent_cockpit.core.sources.ag_ui.conversation import Conversation
from agent_cockpit.core.sources.ag_ui.decoder import AgUiDecoder
from agent_cockpit.core.sources.ag_ui.interrupts import resume_fields
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mapping, nested, new_id
from agent_cockpit.core.sources.live.answers import AnsweredQuestion
from agent_cockpit.core.sources.live.client import PATIENCE, Client, RemoteThread
from agent_cockpit.core.sources.live.paths import path
from agent_cockpit.core.store.sealing import require_restored

if TYPE_CHECKING:
    from agent_cockpit.core.sources.live.http import Server


class AgUiClient(Client):
    """This client sends a thread's whole history with each run, as the server may keep none."""

    SOURCE = "ag-ui"
    ANSWERS_TOGETHER = True
    KEEPS_THREADS = False
    server: "Server"
    decoder: AgUiDecoder

    def __init__(self, server: "Server", user: str) -> None:
        super().__init__(server, user)
        self.decoder = AgUiDecoder()
        self._conversation = Conversation()
        self._routes: list[str] = []
        """Of the agents below the URL. There are none if the URL is one agent's own."""
        self._has_run = False

    async def is_served(self) -> bool:
        """The protocol has one route, which takes only POST. To post would start a run."""
        if await self._described_routes():
            return True
        response = await self.server.probe("GET", "")
        if response.status == 405:
            return True
        response = await self.server.probe("OPTIONS", "")
        return response.headers.get("allow") == "POST"

    async def agents(self) -> list[str]:
        self._routes = await self._described_routes()
        if self._routes:
            return self._routes
        last_segment = urlsplit(self.server.shown).path.rpartition("/")[2]
        return [last_segment or "agent"]

    async def threads(self, agents: list[str]) -> list[RemoteThread]:
        return []

    async def find_thread(self, id: str, agents: list[str]) -> None:
        return None

    def recall(self, event: ev.Event) -> None:
        self._conversation.apply(event)
        if not self._has_run:  # From then on, the events are the decoder's own.
            self.decoder.recall(event)

    async def catch_up(self) -> None:
        return None

    def message(self, text: str) -> Json:
        return {"messages": [{"id": new_id(), "role": "user", "content": text}]}

    def answers(self, answers: Sequence[AnsweredQuestion]) -> Json:
        return resume_fields(answers)

    async def run(self, request: Json) -> None:
        new_messages = request.get("messages", [])
        body = self._fields_of_every_run() | request
        body["messages"] = self._conversation.as_json() + new_messages
        require_restored(body["state"])
        self._has_run = True
        where = path(*self.agent.split("/")) if self._routes else ""
        async with self.server.stream("POST", where, body, PATIENCE) as stream:
            self.emit(self.decoder.begin(self.clock(), awaits_start=True))
            for sent in new_messages:
                message = Message(sent["id"], "user", text=sent["content"])
                self.emit([ev.MessageDone(message=message, time=self.clock())])
            await self.relay(stream.frames())
        self.finish()

    def _fields_of_every_run(self) -> JsonObject:
        return {
            "threadId": self.thread,
            "runId": new_id(),
            "state": self.decoder.state_to_send(),
            "tools": [],
            "context": [],
            "forwardedProps": {},
        }

    async def _described_routes(self) -> list[str]:
        """The endpoints that a FastAPI app describes, if the URL is that app's root."""
        response = await self.server.probe("GET", "/openapi.json")
        described = mapping(nested(response.json_if_success(), "paths"))
        routes = []
        for route, methods in described.items():
            if route.strip("/") and "RunAgentInput" in str(nested(methods, "post")):
                routes.append(route.strip("/"))
        return routes
