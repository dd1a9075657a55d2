"""The client of an AG-UI endpoint."""

from contextlib import suppress
from urllib.parse import urlsplit

from agent_cockpit.core import events as ev
from agent_cockpit.core.driver import Answer
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Message
from agent_cockpit.core.sources.ag_ui.conversation import Conversation
from agent_cockpit.core.sources.ag_ui.decoder import AgUiDecoder
from agent_cockpit.core.sources.decoding.loose_json import mapping, new_id, typed_value
from agent_cockpit.core.sources.langgraph.interrupts import resume_value
from agent_cockpit.core.sources.live.client import PATIENCE, Client, RemoteThread, Replies
from agent_cockpit.core.sources.live.http import Server, path


class AgUiClient(Client):
    SOURCE = "ag-ui"
    ANSWERS_TOGETHER = True
    KEEPS_THREADS = False
    decoder: AgUiDecoder

    def __init__(self, server: Server, user: str) -> None:
        super().__init__(server, user)
        self.decoder = AgUiDecoder()
        self._conversation = Conversation()
        self._endpoints: list[str] = []
        self._has_run = False

    async def is_served(self) -> bool:
        """The protocol has one route, which takes only POST. To post would start a run."""
        if await self._listed() or (await self.server.probe("GET", "")).status_code == 405:
            return True
        return bool((await self.server.probe("OPTIONS", "")).headers.get("allow") == "POST")

    async def agents(self) -> list[str]:
        self._endpoints = await self._listed()
        # Otherwise the URL itself is the one agent's endpoint.
        return self._endpoints or [urlsplit(self.server.shown).path.rpartition("/")[2] or "agent"]

    async def threads(self, agents: list[str]) -> list[RemoteThread]:
        return []

    async def find_thread(self, id: str, agents: list[str]) -> None:
        return None

    def recall(self, event: ev.Event) -> None:
        self._conversation.apply(event)
        if not self._has_run:
            self.decoder.recall(event)

    async def catch_up(self) -> None:
        return None

    def message(self, text: str) -> Json:
        return {"messages": [{"id": new_id(), "role": "user", "content": text}]}

    def answers(self, replies: Replies) -> Json:
        forms = [asked.form or {} for asked, _ in replies]
        # ag-ui-langgraph fails on a `resume` with two entries, and by default gives no ids.
        if all(forms) and (len(forms) > 1 or not forms[0].get("has_outcome")):
            values = {asked.question_id: resume_value(asked, answer) for asked, answer in replies}
            resume = values if forms[0].get("has_id") else next(iter(values.values()))
            return {"forwardedProps": {"command": {"resume": resume}}}
        return {"resume": [_resume_entry(*reply) for reply in replies]}

    async def run(self, request: Json) -> None:
        new, self._has_run = request.get("messages", []), True
        body = {
            "threadId": self.thread,
            "runId": new_id(),
            "state": self.decoder.state_to_send(),
            "tools": [],
            "context": [],
            "forwardedProps": {},
            **request,
            "messages": [*self._conversation.as_json(), *new],
        }
        where = path(*self.agent.split("/")) if self._endpoints else ""
        async with self.server.stream("POST", where, body, PATIENCE) as stream:
            self.emit(self.decoder.begin(self.clock(), awaits_start=True))
            sent = (Message(each["id"], "user", text=each["content"]) for each in new)
            self.emit(ev.MessageDone(message=message, time=self.clock()) for message in sent)
            await self.relay(stream)
        self.finish()

    async def _listed(self) -> list[str]:
        """The endpoints that a FastAPI app describes, if the URL is that app's root."""
        response = await self.server.probe("GET", "/openapi.json")
        with suppress(ValueError):
            routes = mapping(mapping(response.json()).get("paths")) if response.is_success else {}
            return [
                route.strip("/")
                for route, methods in routes.items()
                if "RunAgentInput" in str(mapping(methods).get("post")) and route.strip("/")
            ]
        return []


def _resume_entry(asked: ev.Asked, answer: Answer) -> Json:
    entry = {"interruptId": asked.question_id, "status": "resolved"}
    if asked.form:
        return entry | {"payload": resume_value(asked, answer)}
    if asked.kind == "approval":
        edits = {} if answer.args is None else {"editedArgs": answer.args}
        return entry | {"payload": {"approved": answer.approve, **edits}}
    if answer.approve:
        return entry | {"payload": typed_value(answer.text)}
    return entry | {"status": "cancelled"}
