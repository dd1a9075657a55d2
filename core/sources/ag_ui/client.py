"""The client of an AG-UI endpoint."""

from collections.abc import Sequence
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from agent_cockpit.core import events as ev
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.ag_ui import run_input, schema
from agent_cockpit.core.sources.ag_ui.decoder import AgUiDecoder
from agent_cockpit.core.sources.ag_ui.first_release import UnnotedThread
from agent_cockpit.core.sources.ag_ui.forking import edited_history
from agent_cockpit.core.sources.ag_ui.interrupts import resume_fields
from agent_cockpit.core.sources.ag_ui.memory import Memory, key_of
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mapping, nested, new_id
from agent_cockpit.core.sources.live.answers import AnsweredQuestion
from agent_cockpit.core.sources.live.client import PATIENCE, Client, RemoteThread
from agent_cockpit.core.sources.live.forking import ForkPoint, ForkStart
from agent_cockpit.core.sources.live.paths import path

if TYPE_CHECKING:
    from agent_cockpit.core.sources.live.http import Server


class AgUiClient(Client):
    """This client sends a thread's whole history with each run, as the server may keep none."""

    SOURCE = "ag-ui"
    ANSWERS_TOGETHER = True
    KEEPS_THREADS = False
    TAKES = ("input", "context", "config", "state")
    server: "Server"
    decoder: AgUiDecoder

    def __init__(self, server: "Server", user: str) -> None:
        super().__init__(server, user)
        self._memory = Memory(keeps_notes=True)
        self._unnoted: UnnotedThread | None = UnnotedThread()
        """It stands in for the memory until the journal shows a note, or a run begins."""
        self.decoder = AgUiDecoder(self._memory)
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
        if self._has_run:
            return  # From then on, the events are the decoder's own.
        self.decoder.recall(event)
        if isinstance(event, ev.Remembered):
            self._unnoted = None
            self._memory.recall(event.note)
        elif self._unnoted:
            self._unnoted.apply(event)

    async def catch_up(self) -> None:
        return None

    def message(self, text: str) -> Json:
        return {"messages": [run_input.user_message(text)]}

    def input(self, value: Json, text: str) -> Json:
        return run_input.fields_of_input(value, text)

    def answers(self, answers: Sequence[AnsweredQuestion]) -> Json:
        return resume_fields(answers)

    async def run(self, request: Json) -> None:
        self._take_up_unnoted()
        history = self._memory.history()
        fields = run_input.with_options(request, self.options, self._memory.state)
        declines = run_input.declines(self._memory.unanswered, fields["messages"])
        fields["messages"] = declines + fields["messages"]
        body = self._fields_of_every_run() | fields
        messages = {key_of(message): message for message in history + fields["messages"]}
        body["messages"] = [each for each in messages.values() if each["role"] != "activity"]
        self._has_run = True
        where = path(*self.agent.split("/")) if self._routes else ""
        async with self.server.stream("POST", where, body, PATIENCE) as stream:
            self.emit(self.decoder.begin(fields, self.clock()))
            await self.relay(stream.frames())
        self.finish()

    async def fork(self, events: Sequence[ev.Event], point: ForkPoint) -> ForkStart:
        edited = edited_history(events, point)
        self.thread = new_id()
        history = self.listen_aside()
        self.emit(edited.earlier_turns)
        if point.message.role != "assistant" or point.new_text is None:
            return ForkStart(history=history, request=edited.fields, edited_id=edited.edited_id)
        # The edited reply ends its turn, so there is nothing to ask of the server.
        self._take_up_unnoted()
        history += self.decoder.begin(edited.fields, self.clock())
        history.append(ev.RunEnded(outcome="success", time=self.clock()))
        return ForkStart(history=history, edited_id=edited.edited_id)

    def _take_up_unnoted(self) -> None:
        if self._unnoted:
            self._memory.add(self._unnoted.history())
            self._memory.set_state(self._unnoted.state)
            self._unnoted = None

    def _fields_of_every_run(self) -> JsonObject:
        """Servers from before 1.0 require even those that are empty."""
        return {
            "threadId": self.thread,
            "runId": new_id(),
            "protocolVersion": schema.VERSION,
            "state": self._memory.state,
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
