"""Watches a LangGraph thread for the runs that anyone starts."""

import asyncio
from typing import TYPE_CHECKING

from agent_cockpit.core.errors import ServerError
from agent_cockpit.core.formats.json import parse_json
from agent_cockpit.core.formats.sse import Frame
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    mapping,
    string,
)
from agent_cockpit.core.sources.langgraph.decoder import LangGraphDecoder
from agent_cockpit.core.sources.langgraph.directory import ServerDirectory
from agent_cockpit.core.sources.langgraph.following import RunFollower, is_under_way
from agent_cockpit.core.sources.live.client import (
    Client,
)
from agent_cockpit.core.sources.live.rejoining import RejoinTries

if TYPE_CHECKING:
    from agent_cockpit.core.sources.live.http import Server

_POLL_SECONDS = 0.5


class ThreadWatcher:
    """This notices each new run, by the thread's stream or else by asking, and has it followed."""

    def __init__(
        self,
        client: Client,
        server: "Server",
        decoder: LangGraphDecoder,
        directory: ServerDirectory,
        follower: RunFollower,
    ) -> None:
        self._client = client
        self._server = server
        self._decoder = decoder
        self._directory = directory
        self._follower = follower

    async def watch(self) -> None:
        if not self._directory.is_javascript:
            try:
                await self._watch_thread_stream()
            except ServerError as error:
                if error.status not in (404, 405):  # An older server has no such stream.
                    raise
        await self._watch_by_polling()

    async def _watch_thread_stream(self) -> None:
        where = f"{self._follower.thread_path}/stream"
        last_id = ""
        tries = RejoinTries()
        while True:
            try:
                async with self._server.stream(
                    "GET", where, None, self._follower.patience, last_id
                ) as stream:
                    if not last_id:
                        # The stream is open first, so no run falls between it and the history.
                        await self._catch_up_and_follow()
                    async for frame in stream.frames():
                        last_id = frame.id or last_id
                        tries.reset()
                        await self._hear_watched(frame)
                problem = ServerError(f"{self._server.shown} keeps closing the thread's stream.")
            except ServerError as error:
                problem = error
            if not await tries.wait_after(problem):
                raise problem

    async def _watch_by_polling(self) -> None:
        seen = None
        tries = RejoinTries()
        while True:
            try:
                thread = await self._directory.thread(self._client.thread)
                if thread != seen:
                    await self._catch_up_and_follow()
                    seen = thread
                tries.reset()
            except ServerError as problem:
                if not await tries.wait_after(problem):
                    raise
            await asyncio.sleep(_POLL_SECONDS)

    async def _catch_up_and_follow(self) -> None:
        if follow := await self._follower.catch_up():
            await follow()

    async def _hear_watched(self, frame: Frame) -> None:
        metadata = _metadata_in(frame)
        run_id = string(metadata.get("run_id"))
        is_under_way = self._decoder.in_run and run_id == self._decoder.run_id
        if metadata.get("status") == "run_done":
            if self._decoder.in_run:
                await self._end_watched_run(self._decoder.run_id)
        elif run_id and run_id not in self._follower.finished_runs and not is_under_way:
            await self._follower.begin_others_run(
                await self._follower.fetch_run(run_id), is_heard_whole=True
            )
        elif self._decoder.in_run:
            await self._follower.hear_of_run(frame)

    async def _end_watched_run(self, run_id: str) -> None:
        run = await self._follower.fetch_run(run_id)
        if is_under_way(run):  # Its status lags behind the stream.
            run = run | {"status": "success"}
        await self._follower.end_followed_run(run)
        self._client.finish()


def _metadata_in(frame: Frame) -> JsonObject:
    if frame.event != "metadata":
        return {}
    try:
        return mapping(parse_json(frame.data))
    except ValueError:
        return {}
