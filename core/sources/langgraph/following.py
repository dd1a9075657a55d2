"""Hears each run of a LangGraph thread to its end: as it streams, or from its checkpoints."""

import math
from functools import partial
from itertools import takewhile
from typing import TYPE_CHECKING

from agent_cockpit.core import events as ev
from agent_cockpit.core.errors import ServerError
from agent_cockpit.core.formats.sse import Frame
from agent_cockpit.core.sources.decoding.decoder import Packet
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    mapping,
    nested,
    string,
    strings,
)
from agent_cockpit.core.sources.langgraph.decoder import LangGraphDecoder
from agent_cockpit.core.sources.langgraph.directory import ServerDirectory
from agent_cockpit.core.sources.langgraph.history import Checkpoint, ThreadHistory, read_time
from agent_cockpit.core.sources.langgraph.retelling import (
    RunRetelling,
    by_run,
    is_resume,
    packets_of_resume,
    streams_all,
)
from agent_cockpit.core.sources.live.client import (
    PATIENCE,
    Client,
    Follow,
)
from agent_cockpit.core.sources.live.paths import path
from agent_cockpit.core.sources.live.rejoining import RejoinTries

if TYPE_CHECKING:
    from agent_cockpit.core.sources.live.http import Server, SseResponse

_PATIENCE_WITH_HEARTBEAT = 20
"""The server sends one every 5 s."""
# The two values of Last-Event-ID that name no frame.
_FROM_START = "-1"
_FROM_NOW = ""


def is_under_way(run: JsonObject) -> bool:
    return run.get("status") in ("pending", "running")


class RunFollower:
    """This rejoins a run whose stream has closed, and retells those that the journal lacks."""

    def __init__(
        self,
        client: Client,
        server: "Server",
        decoder: LangGraphDecoder,
        directory: ServerDirectory,
    ) -> None:
        self.finished_runs: set[str] = set()
        """The ids of the runs that the journal has to their end."""
        self._is_paused = False
        self._copied: set[str] = set()
        """The checkpoints that a fork began with. The journal has those that count."""
        self._forked_from = ""
        """The one of them that its first run went on from."""
        self._client = client
        self._server = server
        self._decoder = decoder
        self._directory = directory
        self._retelling: RunRetelling | None = None
        """Of the run under way, if its stream says less than its checkpoints."""
        self._last_checkpoint_id = ""
        """History is read from after this one, which is before any that a run may resume."""
        self._last_frame_id = _FROM_NOW
        """Where the stream of the run under way is to be rejoined."""

    @property
    def thread_path(self) -> str:
        return path("threads", self._client.thread)

    @property
    def _history(self) -> ThreadHistory:
        is_javascript = self._directory.is_javascript
        return ThreadHistory(self._server, self.thread_path, is_javascript=is_javascript)

    @property
    def patience(self) -> float:
        return _PATIENCE_WITH_HEARTBEAT if self._client.has_heartbeat else PATIENCE

    def run_path(self, run_id: str) -> str:
        return self.thread_path + path("runs", run_id)

    def _decode(self, packet: Packet) -> None:
        self._client.emit(self._decoder.decode(packet))

    def recall(self, event: ev.Event) -> None:
        self._decoder.recall(event)
        if isinstance(event, ev.Remembered):
            self._copied = set(strings(event.note.get("copied")))
            self._forked_from = string(event.note.get("forked_from"))
        if isinstance(event, ev.RunEnded):
            self._is_paused = event.outcome == "interrupted"
            if event.mark:
                self.finished_runs.add(event.mark)

    def begin(self, run_id: str, time: float | None, *, may_resume: bool) -> None:
        """A run with new input leaves the open questions unanswered, and resumes nothing."""
        if not self._decoder.in_run:
            self._decoder.paused = self._is_paused and may_resume
        self._client.emit(self._decoder.begin(run_id, time))

    # Following a run to its end.

    async def hear_own_run(self, stream: "SseResponse") -> None:
        """Until the stream closes. `follow` then sees the run to its end."""
        self._last_frame_id = _FROM_START
        self._retelling = None
        await self._relay_run(stream)

    async def _relay_run(self, stream: "SseResponse") -> None:
        async for frame in stream.frames():
            await self.hear_of_run(frame)
            self._last_frame_id = frame.id or self._last_frame_id

    async def hear_of_run(self, frame: Frame) -> None:
        if self._retelling:
            await self._retelling.hear(frame)
        else:
            self._client.hear(frame)

    async def follow(self, run_id: str) -> None:
        """Rejoin until the run is over and all of it is here. A closed stream proves neither."""
        tries = RejoinTries()
        while self._decoder.in_run and run_id:
            frame_id_before = self._last_frame_id
            try:
                run = await self.fetch_run(run_id)
                is_over = not is_under_way(run)
                await self._rejoin(run_id, is_over=is_over)
                if is_over:
                    await self.end_followed_run(run)
                    break
                problem = ServerError(f"{self._server.shown} keeps closing the run's stream.")
            except ServerError as error:
                problem = error
            if self._last_frame_id != frame_id_before:
                tries.reset()
            if not await tries.wait_after(problem):
                self._client.finish(f"The run was lost, and could not be rejoined. {problem}")
        self._client.finish()

    async def _rejoin(self, run_id: str, *, is_over: bool) -> None:
        last_id = self._last_frame_id
        if last_id == _FROM_START and self._decoder.syncs.has_synced and not self._retelling:
            # Its frames have no ids, so the server would send again what is here already.
            if is_over:
                return
            last_id = _FROM_NOW
        where = f"{self.run_path(run_id)}/stream"
        async with self._server.stream("GET", where, None, self.patience, last_id) as stream:
            await self._relay_run(stream)

    async def fetch_run(self, run_id: str) -> JsonObject:
        return mapping(await self._server.call("GET", self.run_path(run_id)))

    async def end_followed_run(self, run: JsonObject) -> None:
        if self._retelling:
            await self._retelling.finish(run)
            self._last_checkpoint_id = self._retelling.last_whole
            self._retelling = None
        self._conclude(run, self._client.clock())

    def _conclude(self, run: JsonObject, time: float | None) -> None:
        """The bytes cannot tell a cancelled run from a lost connection, but its status can."""
        self._client.emit(self._decoder.end_with_status(run.get("status", "success"), time))

    # Retelling the runs that the journal lacks.

    async def catch_up(self) -> Follow | None:
        before = await self._directory.runs(self._client.thread)
        checkpoints = self._without_copied(await self._history.checkpoints())
        runs = await self._directory.runs(self._client.thread)
        # A run that began or ended meanwhile may have more checkpoints, so it is followed too.
        under_way = [id for id in runs if id not in before or is_under_way(before[id])]
        past = list(takewhile(lambda each: each.run_id not in under_way, checkpoints))
        knew_last_step = bool(past) and past[-1].run_id in self.finished_runs
        await self._retell(past, runs)
        if not under_way:
            if past and runs:
                await self._retell_resume(list(runs.values())[-1], past[-1], knew_last_step)
            return None
        live = runs[under_way[0]]
        is_replayed = self._directory.is_javascript or nested(live, "kwargs", "resumable")
        self._last_frame_id = _FROM_START if is_replayed else _FROM_NOW
        await self.begin_others_run(live, is_heard_whole=bool(is_replayed))
        return partial(self.follow, under_way[0])

    def _without_copied(self, checkpoints: list[Checkpoint]) -> list[Checkpoint]:
        for checkpoint in checkpoints:
            if checkpoint.id == self._forked_from:
                self._decoder.syncs.remember(checkpoint.values)
        return [checkpoint for checkpoint in checkpoints if checkpoint.id not in self._copied]

    async def retell_to_fork(self, kept: list[Checkpoint], runs: dict[str, JsonObject]) -> None:
        """How the last of the runs ended is no part of the fork."""
        last_run = kept[-1].run_id if kept else ""
        await self._retell(kept, {id: run for id, run in runs.items() if id != last_run})

    async def note_of_copy(self, forked_from: str) -> JsonObject:
        """What `recall` must be told of a thread that has just been made for a fork."""
        copied = [checkpoint.id for checkpoint in await self._history.checkpoints()]
        return {"copied": copied, "forked_from": forked_from}

    async def begin_others_run(self, run: JsonObject, *, is_heard_whole: bool) -> None:
        run_id = string(run.get("run_id"))
        self.begin(run_id, self._client.clock(), may_resume=is_resume(run))
        self._retelling = None
        if not (is_heard_whole and streams_all(run)):
            after = self._last_checkpoint_id
            self._retelling = RunRetelling(
                self._history, self._decoder, self._client.emit, self._client.hear, after
            )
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
            if run_id in self.finished_runs:
                self._decoder.syncs.remember(last.values)
                continue
            run = runs.get(run_id, {})
            has_input = nested(first.metadata, "source") == "input"
            self.begin(run_id, first.time, may_resume=is_resume(run) or not has_input)
            if has_forked:
                state_at_fork = values_by_id.get(first.parent_id)
                self._client.emit([self._decoder.syncs.fork_to(state_at_fork, first.time)])
            for checkpoint in of_run:
                is_latest = checkpoint is checkpoints[-1]
                async for packet in history.packets(checkpoint, is_latest=is_latest):
                    self._decode(packet)
            if run.get("status") == "error" and last is checkpoints[-1]:
                await self._tell_threads_error(last.time)
            self._conclude(run, last.time)
        if len(checkpoints) > 1:
            self._last_checkpoint_id = checkpoints[-2].id

    async def _tell_threads_error(self, time: float | None) -> None:
        """One that no node raised, such as at the recursion limit, is in no checkpoint."""
        thread = await self._server.call("GET", self.thread_path)
        if error := nested(thread, "error"):
            self._decode(Packet("error", error, time=time))

    async def _retell_resume(self, run: JsonObject, last: Checkpoint, knew_step: bool) -> None:
        """Tell the thread's latest run, if it resumed the last step and never got past it."""
        run_id = string(run.get("run_id"))
        if run_id in self.finished_runs or not is_resume(run):
            return
        began = read_time(run.get("created_at"))
        # A step that has only just been told was told to its end, with this run's part.
        since = began if knew_step and began else math.inf
        self.begin(run_id, began, may_resume=True)
        async for packet in packets_of_resume(self._history, last, since):
            self._decode(packet)
        self._conclude(run, read_time(run.get("updated_at")))
