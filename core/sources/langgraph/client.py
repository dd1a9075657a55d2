"""The client of a LangGraph server."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from agent_cockpit.core import events as ev
from agent_cockpit.core.errors import ServerError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Message
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    mapping,
    mappings,
    nested,
    string,
)
from agent_cockpit.core.sources.langgraph import inputs
from agent_cockpit.core.sources.langgraph.copies import named
from agent_cockpit.core.sources.langgraph.decoder import LangGraphDecoder
from agent_cockpit.core.sources.langgraph.directory import ServerDirectory
from agent_cockpit.core.sources.langgraph.following import RunFollower
from agent_cockpit.core.sources.langgraph.forking import ThreadForker, as_the_fork_has_them
from agent_cockpit.core.sources.langgraph.interrupts import BREAKPOINT, resume_argument
from agent_cockpit.core.sources.langgraph.watching import ThreadWatcher
from agent_cockpit.core.sources.live.answers import AnsweredQuestion
from agent_cockpit.core.sources.live.client import (
    MOST_THREADS,
    Client,
    Follow,
    RemoteThread,
)
from agent_cockpit.core.sources.live.forking import ForkPoint, ForkStart
from agent_cockpit.core.sources.live.options import Part

if TYPE_CHECKING:
    from agent_cockpit.core.sources.live.http import Server

# `tasks` ties each child to its call before its first word, on old servers too.
_MODES = ["messages-tuple", "values", "updates", "custom", "tasks"]
_REQUESTS_MODE = "events"
"""It carries what each model was sent."""
_LATEST_THREADS = 100


class LangGraphClient(Client):
    """This client starts and stops a thread's runs. Its follower hears each to its end."""

    SOURCE = "langgraph"
    TAKES = ("input", "context", "config", "state")
    server: "Server"
    decoder: LangGraphDecoder

    def __init__(self, server: "Server", user: str) -> None:
        super().__init__(server, user)
        self.decoder = LangGraphDecoder()
        self._directory = ServerDirectory(server)
        self._follower = RunFollower(self, server, self.decoder, self._directory)
        self._thread_exists = False
        self._is_watching = False

    async def is_served(self) -> bool:
        return await self._directory.is_langgraph()

    async def agents(self) -> list[str]:
        assistants = await self._directory.assistants()
        self.has_heartbeat = not self._directory.is_javascript
        return assistants

    async def threads(self, agents: list[str]) -> list[RemoteThread]:
        return await self._directory.threads(agents, MOST_THREADS)

    async def latest_threads(self, agents: list[str]) -> list[RemoteThread]:
        return await self._directory.threads(agents, _LATEST_THREADS)

    async def fetch_schemas(self) -> Mapping[Part, JsonObject]:
        return inputs.schemas_of(await self._directory.about_assistant(self.agent, "schemas"))

    async def find_thread(self, id: str, agents: list[str]) -> RemoteThread:
        return await self._directory.thread(id)

    def accepts(self, agent: str) -> bool:
        return agent in self._directory.other_names

    def recall(self, event: ev.Event) -> None:
        self._follower.recall(event)

    def hang_up(self) -> str:
        return "Cockpit left while this run was going. It goes on at the server."

    # Starting and stopping a run.

    def takes_text(self) -> bool:
        return inputs.takes_text(self.schemas)

    def message(self, text: str) -> Json:
        return self.input({}, text)

    def input(self, value: Json, text: str) -> Json:
        if text:
            value = inputs.with_text(value, text, self.schemas)
        return {"input": value}

    def answers(self, answers: Sequence[AnsweredQuestion]) -> Json:
        resume = resume_argument(answers)  # It refuses a denied breakpoint too.
        if any(given.asked.question_id == BREAKPOINT for given in answers):
            return {"input": None}
        return {"command": {"resume": resume}}

    async def run(self, request: Json) -> None:
        await self._create_thread()
        request = await self._with_state(request)
        if self.options.wants_requests:
            await self._start_run_with_requests(request)
        else:
            await self._start_run(request, _MODES)
        if not self._is_watching:
            await self._follower.follow(self.decoder.run_id)

    async def _start_run_with_requests(self, request: JsonObject) -> None:
        try:
            await self._start_run(request, [*_MODES, _REQUESTS_MODE])
        except ServerError as error:
            if error.status not in (400, 422):
                raise
            # Servers word the refusal of a mode in many ways. Any other refusal will come again.
            await self._start_run(request, _MODES)
            self.options = replace(self.options, wants_requests=False)
            self.emit([ev.Warned(warning="This server does not give the models' exact requests.")])

    async def _create_thread(self) -> None:
        if self._thread_exists:
            return
        # State can only be written to a thread that knows its graph.
        metadata = {"graph_id": self._directory.graph_id(self.agent)}
        thread = {"thread_id": self.thread, "if_exists": "do_nothing", "metadata": metadata}
        await self.server.call("POST", "/threads", thread)
        self._thread_exists = True

    async def _with_state(self, request: JsonObject) -> JsonObject:
        """A command carries the user's state itself. For any other run it is written first."""
        state = self.options.state
        if not state:
            return request
        if "command" in request:
            return {"command": request["command"] | {"update": state}}
        try:
            await self._write_state(state, is_at_breakpoint=request["input"] is None)
        except ServerError as error:
            # The server runs the writing node's router, which may need keys of the input.
            if error.status is None or not inputs.can_carry(request["input"], state, self.schemas):
                raise
            self.emit([ev.Warned(warning="--state could not be written, so it goes as input.")])
            return {"input": state | request["input"]}
        return request

    async def _write_state(self, state: JsonObject, *, is_at_breakpoint: bool) -> None:
        update: JsonObject = {"values": state}
        if not is_at_breakpoint:  # There, another node's name would change what runs next.
            graph = await self._directory.about_assistant(self.agent, "graph")
            if node := inputs.node_to_write_as(graph):
                update["as_node"] = node
        await self.server.call("POST", f"{self._follower.thread_path}/state", update)
        self.options = replace(self.options, state=None)
        await self._warn_of_dropped_keys(state)

    async def _warn_of_dropped_keys(self, state: JsonObject) -> None:
        written = await self.server.call("GET", f"{self._follower.thread_path}/state")
        dropped = [key for key in state if key not in mapping(nested(written, "values"))]
        if dropped:
            warning = f"The thread's state does not show {', '.join(dropped)}, given by --state."
            self.emit([ev.Warned(warning=warning)])

    async def _start_run(self, request: JsonObject, modes: list[str]) -> None:
        body = request | {
            "assistant_id": self._directory.assistant_id(self.agent),
            "stream_mode": modes,
            "stream_subgraphs": True,
            "stream_resumable": True,
            "multitask_strategy": "reject",
        }
        if self.options.context is not None:
            body["context"] = self.options.context
        if self.options.config is not None:
            body["config"] = self.options.config
        if self._is_watching:  # Then it is followed like anyone else's.
            await self.server.call("POST", f"{self._follower.thread_path}/runs", body)
            return
        try:
            await self._stream_new_run(body)
        except ServerError:
            if not self.decoder.in_run:  # Otherwise it has begun, and may yet be rejoined.
                raise

    async def cancel(self) -> bool:
        if not self.decoder.in_run or not self.decoder.run_id:
            return False
        where = f"{self._follower.run_path(self.decoder.run_id)}/cancel?wait=false&action=interrupt"
        try:
            await self.server.call("POST", where)
        except ServerError as error:
            if error.status not in (404, 409):  # Those say that it has just ended.
                raise
        return True

    async def _stream_new_run(self, body: JsonObject) -> None:
        where = f"{self._follower.thread_path}/runs/stream"
        async with self.server.stream("POST", where, body, self._follower.patience) as stream:
            run_id = stream.headers.get("content-location", "").rpartition("/runs/")[2]
            self._follower.begin(run_id, self.clock(), may_resume=body.get("input") is None)
            self._emit_own_message(body)
            await self._follower.hear_own_run(stream)

    def _emit_own_message(self, body: JsonObject) -> None:
        """So that it shows at once. Any other input shows when the server has read it."""
        sent = mappings(nested(body, "input", "messages"))
        if len(sent) != 1 or sent[0].get("type") != "human":
            return
        id = string(sent[0].get("id"))
        text = string(sent[0].get("content"))
        if id and text:
            self.emit([ev.MessageDone(message=Message(id, "user", text=text), time=self.clock())])

    async def fork(self, events: Sequence[ev.Event], point: ForkPoint) -> ForkStart:
        graph = self._directory.graph_id(self.agent)
        runs = await self._directory.runs(self.thread)
        forked = await ThreadForker(self.server, self._directory, self.thread, graph).fork(point)
        edits = []
        for event in events:
            if isinstance(event, ev.Remembered):  # The origin is a fork too.
                edits += mappings(event.note.get("edits"))
        if forked.edited:
            edits.append(forked.edited)

        history = self.listen_aside()
        await self._follower.retell_to_fork(as_the_fork_has_them(forked.kept, edits), runs)
        self.thread = forked.copy.thread
        note = await self._follower.note_of_copy(forked.copy.checkpoint_id)
        history.append(ev.Remembered(note=note | {"edits": edits}))

        request: JsonObject = {"input": forked.input}
        if forked.copy.checkpoint_id:
            request["checkpoint"] = named(forked.copy.checkpoint_id)
        if context := nested(runs.get(forked.run_id), "kwargs", "context"):
            request["context"] = context
        edited_id = string(nested(forked.edited, "id")) or None
        return ForkStart(history=history, request=request, edited_id=edited_id)

    # The runs of others.

    async def catch_up(self) -> Follow | None:
        self._thread_exists = True
        return await self._follower.catch_up()

    async def watch(self) -> None:
        self._thread_exists = True
        self._is_watching = True
        await ThreadWatcher(
            self, self.server, self.decoder, self._directory, self._follower
        ).watch()
