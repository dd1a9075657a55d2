"""The client of a LangGraph server."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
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
    new_id,
    string,
)
from agent_cockpit.core.sources.langgraph.decoder import LangGraphDecoder
from agent_cockpit.core.sources.langgraph.directory import ServerDirectory
from agent_cockpit.core.sources.langgraph.history import Checkpoint, ThreadHistory
from agent_cockpit.core.sources.langgraph.interrupts import BREAKPOINT, resume_argument
from agent_cockpit.core.sources.langgraph.parts import INTERRUPT_KEY
from agent_cockpit.core.sources.live.answers import AnsweredQuestion
from agent_cockpit.core.sources.live.client import Client, Follow, RemoteThread
from agent_cockpit.core.sources.live.paths import path
from agent_cockpit.core.sources.live.rejoining import RejoinTries

if TYPE_CHECKING:
    from agent_cockpit.core.sources.live.http import Server, SseResponse

# `tasks` ties each child to its call before its first word, on old servers too.
_MODES = ["messages-tuple", "values", "updates", "custom", "tasks"]
_PATIENCE = 20
"""The server sends a heartbeat every 5 s."""
_UNDER_WAY = ("pending", "running")
_MOST_RUNS = 100
# The two values of Last-Event-ID that name no frame.
_FROM_START = "-1"
_FROM_NOW = ""


class LangGraphClient(Client):
    """This client starts a thread's runs, rejoins them, retells past ones and watches for new."""

    SOURCE = "langgraph"
    HAS_HEARTBEAT = True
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
        self._last_frame_id = _FROM_NOW
        """Where the stream of the run under way is to be rejoined."""

    async def is_served(self) -> bool:
        return await self._directory.is_langgraph()

    async def agents(self) -> list[str]:
        return await self._directory.assistants()

    async def threads(self, agents: list[str]) -> list[RemoteThread]:
        latest = await self._directory.latest_threads()
        return [thread for thread in latest if not thread.agent or thread.agent in agents]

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

    def _run_path(self, run_id: str) -> str:
        return self._thread_path + path("runs", run_id)

    def _decode(self, packet: Packet) -> None:
        self.emit(self.decoder.decode(packet))

    # Starting and stopping a run.

    def message(self, text: str) -> Json:
        return {"input": {"messages": [{"type": "human", "content": text, "id": new_id()}]}}

    def answers(self, answers: Sequence[AnsweredQuestion]) -> Json:
        resume = resume_argument(answers)  # It refuses a denied breakpoint too.
        if any(given.asked.question_id == BREAKPOINT for given in answers):
            return {"input": None}
        return {"command": {"resume": resume}}

    async def run(self, request: Json) -> None:
        if not self._thread_exists:
            thread = {"thread_id": self.thread, "if_exists": "do_nothing"}
            await self.server.call("POST", "/threads", thread)
            self._thread_exists = True
        body = request | {
            "assistant_id": self._directory.assistant_id(self.agent),
            "stream_mode": _MODES,
            "stream_subgraphs": True,
            "stream_resumable": True,
            "multitask_strategy": "reject",
        }
        if self._is_watching:  # The thread's stream will bring it.
            await self.server.call("POST", f"{self._thread_path}/runs", body)
            return
        self._last_frame_id = _FROM_START
        try:
            await self._stream_new_run(body)
        except ServerError:
            if not self.decoder.in_run:  # Otherwise it has begun, and may yet be rejoined.
                raise
        await self._follow(self.decoder.run_id)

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
        async with self.server.stream("POST", where, body, _PATIENCE) as stream:
            run_id = stream.headers.get("content-location", "").rpartition("/runs/")[2]
            self.emit(self.decoder.begin(run_id, self.clock()))
            for sent in mappings(nested(body, "input", "messages")):
                message = Message(sent["id"], "user", text=sent["content"])
                self.emit([ev.MessageDone(message=message, time=self.clock())])
            await self._relay_run(stream)

    # Following a run to its end.

    async def _relay_run(self, stream: "SseResponse") -> None:
        async for frame in stream.frames():
            self.hear(frame)
            self._last_frame_id = frame.id or self._last_frame_id

    async def _follow(self, run_id: str) -> None:
        """Rejoin until the run is over and all of it is here. A closed stream proves neither."""
        tries = RejoinTries()
        while self.decoder.in_run and run_id:
            frame_id_before = self._last_frame_id
            try:
                run = await self._fetch_run(run_id)
                is_over = run.get("status") not in _UNDER_WAY
                await self._rejoin(run_id, is_over=is_over)
                if is_over:
                    self._conclude(run, self.clock())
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
        if last_id == _FROM_START and self.decoder.syncs.has_synced:
            # Its frames have no ids, so the server would send again what is here already.
            if is_over:
                return
            last_id = _FROM_NOW
        where = f"{self._run_path(run_id)}/stream"
        async with self.server.stream("GET", where, None, _PATIENCE, last_id) as stream:
            await self._relay_run(stream)

    async def _fetch_run(self, run_id: str) -> JsonObject:
        return mapping(await self.server.call("GET", self._run_path(run_id)))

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
        listed = await self.server.call("GET", f"{self._thread_path}/runs?limit={_MOST_RUNS}")
        runs = {string(run.get("run_id")): run for run in mappings(listed)}
        live_run = _oldest_under_way(runs)
        history = ThreadHistory(self.server, self._thread_path)
        checkpoints = await history.checkpoints()
        # A resumable run is streamed again from its start, which says more than checkpoints do.
        is_resumable = live_run is not None and nested(runs[live_run], "kwargs", "resumable")
        if is_resumable:
            checkpoints = [each for each in checkpoints if each.run_id != live_run]
        await self._retell(history, checkpoints, runs, live_run)
        if live_run is None:
            return None
        self.emit(self.decoder.begin(live_run, self.clock()))
        self._last_frame_id = _FROM_START if is_resumable else _FROM_NOW
        return partial(self._follow, live_run)

    async def _retell(
        self,
        history: ThreadHistory,
        checkpoints: list[Checkpoint],
        runs: dict[str, JsonObject],
        live_run: str | None,
    ) -> None:
        values_by_id = {each.id: each.values for each in checkpoints}
        latest_id = ""
        for run_id, group in groupby(checkpoints, lambda each: each.run_id):
            of_run = list(group)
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
            if run_id != live_run:
                self._conclude(runs.get(run_id, {}), last.time)

    # Watching the runs that anyone starts.

    async def watch(self) -> None:
        self._is_watching = True
        where = f"{self._thread_path}/stream"
        last_id = _FROM_NOW
        tries = RejoinTries()
        while True:
            try:
                async with self.server.stream("GET", where, None, _PATIENCE, last_id) as stream:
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

    async def _catch_up_and_follow(self) -> None:
        if follow := await self.catch_up():
            await follow()

    async def _hear_watched(self, frame: Frame) -> None:
        metadata = _metadata_in(frame)
        run_id = string(metadata.get("run_id"))
        begins_new_run = bool(run_id) and run_id not in self._finished_runs
        if metadata.get("status") == "run_done":
            if self.decoder.in_run:
                await self._end_watched_run(self.decoder.run_id)
        elif self.decoder.in_run or begins_new_run:
            self.hear(frame)

    async def _end_watched_run(self, run_id: str) -> None:
        """A watched run has the modes that its creator chose, which may show no state."""
        state = mapping(await self.server.call("GET", f"{self._thread_path}/state"))
        checkpoint = Checkpoint(state)
        if checkpoint.run_id == run_id:
            self._decode(Packet("values", checkpoint.values, time=self.clock()))
            if interrupts := state.get("interrupts"):
                self._decode(Packet("updates", {INTERRUPT_KEY: interrupts}, time=self.clock()))
        run = await self._fetch_run(run_id)
        if run.get("status") in _UNDER_WAY:  # Its status lags behind the stream.
            run = {}
        self._conclude(run, self.clock())
        self.finish()


def _oldest_under_way(runs: dict[str, JsonObject]) -> str | None:
    """The server lists the latest first."""
    for run_id in reversed(runs):
        if runs[run_id].get("status") in _UNDER_WAY:
            return run_id
    return None


def _metadata_in(frame: Frame) -> JsonObject:
    if frame.event != "metadata":
        return {}
    try:
        return mapping(parse_json(frame.data))
    except ValueError:
        return {}
