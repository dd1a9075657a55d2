"""The client of a LangGraph server."""

import asyncio
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import TYPE_CHECKING

from agent_cockpit.core import events as ev
from agent_cockpit.core.errors import ServerError
from agent_cockpit.core.formats.json import Json, parse_json
from agent_cockpit.core.formats.sse import Frame
from agent_cockpit.core.messages import Message
from agent_cockpit.core.sources.decoding.decoder import Packet
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    mapping,
    mappings,
    nested,
    string,
)
from agent_cockpit.core.sources.langgraph import inputs
from agent_cockpit.core.sources.langgraph.decoder import LangGraphDecoder
from agent_cockpit.core.sources.langgraph.directory import ServerDirectory
from agent_cockpit.core.sources.langgraph.history import Checkpoint, ThreadHistory, read_time
from agent_cockpit.core.sources.langgraph.interrupts import BREAKPOINT, resume_argument
from agent_cockpit.core.sources.langgraph.retelling import (
    RunRetelling,
    by_run,
    is_resume,
    packets_of_resume,
    streams_all,
)
from agent_cockpit.core.sources.live.answers import AnsweredQuestion
from agent_cockpit.core.sources.live.client import (
    MOST_THREADS,
    PATIENCE,
    Client,
    Follow,
    RemoteThread,
)
from agent_cockpit.core.sources.live.options import Part
from agent_cockpit.core.sources.live.paths import path
from agent_cockpit.core.sources.live.rejoining import RejoinTries

if TYPE_CHECKING:
    from agent_cockpit.core.sources.live.http import Server, SseResponse

# `tasks` ties each child to its call before its first word, on old servers too.
_MODES = ["messages-tuple", "values", "updates", "custom", "tasks"]
_REQUESTS_MODE = "events"
"""It carries what each model was sent."""
_PATIENCE_WITH_HEARTBEAT = 20
"""The server sends one every 5 s."""
_LATEST_THREADS = 100
_POLL_SECONDS = 0.5
# The two values of Last-Event-ID that name no frame.
_FROM_START = "-1"
_FROM_NOW = ""


class LangGraphClient(Client):
    """This client starts a thread's runs, rejoins them, retells past ones and watches for new."""

    SOURCE = "langgraph"
    TAKES = ("input", "context", "config", "state")
    server: "Server"
    decoder: LangGraphDecoder

    def __init__(self, server: "Server", user: str) -> None:
        super().__init__(server, user)
        self.decoder = LangGraphDecoder()
        self._directory = ServerDirectory(server)
        self._finished_runs: set[str] = set()
        """The ids of the runs that the journal has to their end."""
        self._thread_exists = False
        self._is_watching = False
        self._retelling: RunRetelling | None = None
        """Of the run under way, if its stream says less than its checkpoints."""
        self._last_checkpoint_id = ""
        """History is read from after this one, which is before any that a run may resume."""
        self._last_frame_id = _FROM_NOW
        """Where the stream of the run under way is to be rejoined."""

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
        if isinstance(event, ev.RunEnded) and event.mark:
            self._finished_runs.add(event.mark)

    def hang_up(self) -> str:
        return "Cockpit left while this run was going. It goes on at the server."

    @property
    def _thread_path(self) -> str:
        return path("threads", self.thread)

    @property
    def _history(self) -> ThreadHistory:
        is_javascript = self._directory.is_javascript
        return ThreadHistory(self.server, self._thread_path, is_javascript=is_javascript)

    @property
    def _patience(self) -> float:
        return _PATIENCE_WITH_HEARTBEAT if self.has_heartbeat else PATIENCE

    def _run_path(self, run_id: str) -> str:
        return self._thread_path + path("runs", run_id)

    def _decode(self, packet: Packet) -> None:
        self.emit(self.decoder.decode(packet))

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
            await self._follow(self.decoder.run_id)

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
        update = {"values": state}
        is_at_breakpoint = request["input"] is None
        if not is_at_breakpoint:  # There, another node's name would change what runs next.
            graph = await self._directory.about_assistant(self.agent, "graph")
            if node := inputs.node_to_write_as(graph):
                update["as_node"] = node
        await self.server.call("POST", f"{self._thread_path}/state", update)
        self.options = replace(self.options, state=None)
        await self._warn_of_dropped_keys(state)
        return request

    async def _warn_of_dropped_keys(self, state: JsonObject) -> None:
        written = await self.server.call("GET", f"{self._thread_path}/state")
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
            await self.server.call("POST", f"{self._thread_path}/runs", body)
            return
        self._last_frame_id = _FROM_START
        self._retelling = None
        try:
            await self._stream_new_run(body)
        except ServerError:
            if not self.decoder.in_run:  # Otherwise it has begun, and may yet be rejoined.
                raise

    async def cancel(self) -> bool:
        if not self.decoder.in_run or not self.decoder.run_id:
            return False
        where = f"{self._run_path(self.decoder.run_id)}/cancel?wait=false&action=interrupt"
        try:
            await self.server.call("POST", where)
        except ServerError as error:
            if error.status not in (404, 409):  # Those say that it has just ended.
                raise
        return True

    async def _stream_new_run(self, body: JsonObject) -> None:
        where = f"{self._thread_path}/runs/stream"
        async with self.server.stream("POST", where, body, self._patience) as stream:
            run_id = stream.headers.get("content-location", "").rpartition("/runs/")[2]
            self.emit(self.decoder.begin(run_id, self.clock()))
            self._emit_own_message(body)
            await self._relay_run(stream)

    def _emit_own_message(self, body: JsonObject) -> None:
        """So that it shows at once. Any other input shows when the server has read it."""
        sent = mappings(nested(body, "input", "messages"))
        if len(sent) != 1 or sent[0].get("type") != "human":
            return
        id = string(sent[0].get("id"))
        text = string(sent[0].get("content"))
        if id and text:
            self.emit([ev.MessageDone(message=Message(id, "user", text=text), time=self.clock())])

    # Following a run to its end.

    async def _relay_run(self, stream: "SseResponse") -> None:
        async for frame in stream.frames():
            await self._hear_of_run(frame)
            self._last_frame_id = frame.id or self._last_frame_id

    async def _hear_of_run(self, frame: Frame) -> None:
        if self._retelling:
            await self._retelling.hear(frame)
        else:
            self.hear(frame)

    async def _follow(self, run_id: str) -> None:
        """Rejoin until the run is over and all of it is here. A closed stream proves neither."""
        tries = RejoinTries()
        while self.decoder.in_run and run_id:
            frame_id_before = self._last_frame_id
            try:
                run = await self._fetch_run(run_id)
                is_over = not _is_under_way(run)
                await self._rejoin(run_id, is_over=is_over)
                if is_over:
                    await self._end_followed_run(run)
                    break
                problem = ServerError(f"{self.server.shown} keeps closing the run's stream.")
            except ServerError as error:
                problem = error
            if self._last_frame_id != frame_id_before:
                tries.reset()
            if not await tries.wait_after(problem):
                self.finish(f"The run was lost, and could not be rejoined. {problem}")
        self.finish()

    async def _rejoin(self, run_id: str, *, is_over: bool) -> None:
        last_id = self._last_frame_id
        if last_id == _FROM_START and self.decoder.syncs.has_synced and not self._retelling:
            # Its frames have no ids, so the server would send again what is here already.
            if is_over:
                return
            last_id = _FROM_NOW
        where = f"{self._run_path(run_id)}/stream"
        async with self.server.stream("GET", where, None, self._patience, last_id) as stream:
            await self._relay_run(stream)

    async def _fetch_run(self, run_id: str) -> JsonObject:
        return mapping(await self.server.call("GET", self._run_path(run_id)))

    async def _end_followed_run(self, run: JsonObject) -> None:
        if self._retelling:
            await self._retelling.finish(run)
            self._last_checkpoint_id = self._retelling.last_whole
            self._retelling = None
        self._conclude(run, self.clock())

    def _conclude(self, run: JsonObject, time: float | None) -> None:
        """The bytes cannot tell a cancelled run from a lost connection, but its status can."""
        status = run.get("status", "success")
        if status == "success" or (status == "interrupted" and self.decoder.paused):
            self.emit(self.decoder.end("success", None, time))
        elif status == "interrupted":
            self.emit(self.decoder.end("aborted", ev.CANCELLED, time))
        else:
            self.emit(self.decoder.end("error", f"The run ended with the status {status}.", time))

    # Retelling the runs that the journal lacks.

    async def catch_up(self) -> Follow | None:
        self._thread_exists = True
        before = await self._directory.runs(self.thread)
        checkpoints = await self._history.checkpoints()
        runs = await self._directory.runs(self.thread)
        # A run that began or ended meanwhile may have more checkpoints, so it is followed too.
        under_way = [id for id in runs if id not in before or _is_under_way(before[id])]
        past = list(takewhile(lambda each: each.run_id not in under_way, checkpoints))
        knew_last_step = bool(past) and past[-1].run_id in self._finished_runs
        await self._retell(past, runs)
        if not under_way:
            if past and runs:
                await self._retell_resume(list(runs.values())[-1], past[-1], knew_last_step)
            return None
        live = runs[under_way[0]]
        is_replayed = self._directory.is_javascript or nested(live, "kwargs", "resumable")
        self._last_frame_id = _FROM_START if is_replayed else _FROM_NOW
        await self._begin_others_run(live, is_heard_whole=bool(is_replayed))
        return partial(self._follow, under_way[0])

    async def _begin_others_run(self, run: JsonObject, *, is_heard_whole: bool) -> None:
        run_id = string(run.get("run_id"))
        self.emit(self.decoder.begin(run_id, self.clock()))
        self._retelling = None
        if not (is_heard_whole and streams_all(run)):
            after = self._last_checkpoint_id
            self._retelling = RunRetelling(self._history, self.decoder, self.emit, self.hear, after)
            await self._retelling.read()

    async def _retell(self, checkpoints: list[Checkpoint], runs: dict[str, JsonObject]) -> None:
        history = self._history
        values_by_id = {each.id: each.values for each in checkpoints}
        latest_id = ""
        for run_id, of_run in by_run(checkpoints):
            first = of_run[0]
            last = of_run[-1]
            has_forked = bool(latest_id) and first.parent_id != latest_id
            latest_id = last.id
            if run_id in self._finished_runs:
                self.decoder.syncs.remember(last.values)
                continue
            self.emit(self.decoder.begin(run_id, first.time))
            if has_forked:
                state_at_fork = values_by_id.get(first.parent_id)
                self.emit([self.decoder.syncs.fork_to(state_at_fork, first.time)])
            for checkpoint in of_run:
                is_latest = checkpoint is checkpoints[-1]
                async for packet in history.packets(checkpoint, is_latest=is_latest):
                    self._decode(packet)
            run = runs.get(run_id, {})
            if run.get("status") == "error" and last is checkpoints[-1]:
                await self._tell_threads_error(last.time)
            self._conclude(run, last.time)
        if len(checkpoints) > 1:
            self._last_checkpoint_id = checkpoints[-2].id

    async def _tell_threads_error(self, time: float | None) -> None:
        """One that no node raised, such as at the recursion limit, is in no checkpoint."""
        thread = await self.server.call("GET", self._thread_path)
        if error := nested(thread, "error"):
            self._decode(Packet("error", error, time=time))

    async def _retell_resume(self, run: JsonObject, last: Checkpoint, knew_step: bool) -> None:
        """Tell the thread's latest run, if it resumed the last step and never got past it."""
        run_id = string(run.get("run_id"))
        if run_id in self._finished_runs or not is_resume(run):
            return
        began = read_time(run.get("created_at"))
        # A step that has only just been told was told to its end, with this run's part.
        since = began if knew_step and began else math.inf
        self.emit(self.decoder.begin(run_id, began))
        async for packet in packets_of_resume(self._history, last, since):
            self._decode(packet)
        self._conclude(run, read_time(run.get("updated_at")))

    # Watching the runs that anyone starts.

    async def watch(self) -> None:
        self._is_watching = True
        if not self._directory.is_javascript:
            try:
                await self._watch_thread_stream()
            except ServerError as error:
                if error.status not in (404, 405):  # An older server has no such stream.
                    raise
        await self._watch_by_polling()

    async def _watch_thread_stream(self) -> None:
        where = f"{self._thread_path}/stream"
        last_id = _FROM_NOW
        tries = RejoinTries()
        while True:
            try:
                async with self.server.stream(
                    "GET", where, None, self._patience, last_id
                ) as stream:
                    if last_id == _FROM_NOW:
                        # The stream is open first, so no run falls between it and the history.
                        await self._catch_up_and_follow()
                    async for frame in stream.frames():
                        last_id = frame.id or last_id
                        tries.reset()
                        await self._hear_watched(frame)
                problem = ServerError(f"{self.server.shown} keeps closing the thread's stream.")
            except ServerError as error:
                problem = error
            if not await tries.wait_after(problem):
                raise problem

    async def _watch_by_polling(self) -> None:
        seen = None
        tries = RejoinTries()
        while True:
            try:
                thread = await self._directory.thread(self.thread)
                if thread != seen:
                    await self._catch_up_and_follow()
                    seen = thread
                tries.reset()
            except ServerError as problem:
                if not await tries.wait_after(problem):
                    raise
            await asyncio.sleep(_POLL_SECONDS)

    async def _catch_up_and_follow(self) -> None:
        if follow := await self.catch_up():
            await follow()

    async def _hear_watched(self, frame: Frame) -> None:
        metadata = _metadata_in(frame)
        run_id = string(metadata.get("run_id"))
        is_under_way = self.decoder.in_run and run_id == self.decoder.run_id
        if metadata.get("status") == "run_done":
            if self.decoder.in_run:
                await self._end_watched_run(self.decoder.run_id)
        elif run_id and run_id not in self._finished_runs and not is_under_way:
            await self._begin_others_run(await self._fetch_run(run_id), is_heard_whole=True)
        elif self.decoder.in_run:
            await self._hear_of_run(frame)

    async def _end_watched_run(self, run_id: str) -> None:
        run = await self._fetch_run(run_id)
        if _is_under_way(run):  # Its status lags behind the stream.
            run = run | {"status": "success"}
        await self._end_followed_run(run)
        self.finish()


def _is_under_way(run: JsonObject) -> bool:
    return run.get("status") in ("pending", "running")


def _metadata_in(frame: Frame) -> JsonObject:
    if frame.event != "metadata":
        return {}
    try:
        return mapping(parse_json(frame.data))
    except ValueError:
        return {}
