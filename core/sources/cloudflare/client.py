"""Talks to one chat agent of a Worker, over the WebSocket that its own web page would use."""

import asyncio
import json
import re
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch
from agent_cockpit.core.errors import InputError, ServerError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.cloudflare import sockets
from agent_cockpit.core.sources.cloudflare.children import ChildRun
from agent_cockpit.core.sources.cloudflare.decoder import (
    CHILD_EVENT,
    IDLE,
    RESUMING,
    CloudflareDecoder,
    kind_of,
)
from agent_cockpit.core.sources.decoding.decoder import Packet
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mapping, mappings, new_id
from agent_cockpit.core.sources.live.answers import AnsweredQuestion
from agent_cockpit.core.sources.live.client import Client, Follow, RemoteThread
from agent_cockpit.core.sources.live.rejoining import RejoinTries
from agent_cockpit.core.tasks import spawn, wind_up

if TYPE_CHECKING:
    from agent_cockpit.core.sources.live.http import Server
    from agent_cockpit.core.sources.live.websocket import Socket

_USUAL_PATH = re.compile(r"/agents/[^/]+/[^/]+")
_URL_FIX = "Give http://HOST/agents/CLASS/NAME, with the agent's binding in kebab-case as CLASS."
_SOUND_AFTER_SECONDS = 10
"""A socket that has lasted this long was no failed try, even if its thread was idle."""
_CONTINUE_SECONDS = 30
_CANCEL_SECONDS = 5
_CANCEL = "cf_agent_chat_request_cancel"


class CloudflareClient(Client):
    """This client keeps the parent's socket open for as long as it follows or watches a turn."""

    SOURCE = "cloudflare"
    ANSWERS_TOGETHER = True
    KEEPS_THREADS = False
    STOPS_CHILDREN = True
    decoder: CloudflareDecoder
    server: "Server"

    def __init__(self, server: "Server", user: str) -> None:
        super().__init__(server, user)
        self.decoder = CloudflareDecoder()
        self.has_heartbeat = True  # The library pings.
        self._path = urlsplit(server.shown).path
        self._children = sockets.ChildSockets(
            server, self.decoder.children.all, self._hear, lambda events: self.emit(events)
        )
        self._socket: Socket | None = None
        """The parent's, once all that came before it has been read."""
        self._reader: asyncio.Task[None] | None = None
        self._users = 0
        self._is_watching = False
        self._changed = asyncio.Event()

    # What the server is.

    def knows_url(self) -> bool:
        return bool(_USUAL_PATH.search(self._path))

    async def is_served(self) -> bool:
        if not self.knows_url():
            return False
        reply = await self.server.probe("GET", "/get-messages")
        if reply.status == 400 and reply.text == "Invalid request":
            raise ServerError(f"The Worker at {self.server.shown} has no such class. {_URL_FIX}")
        if reply.wants_key:
            return False
        is_too_long_to_probe = reply.is_success and bool(reply.body.excess)
        return is_too_long_to_probe or isinstance(reply.json_if_success(), list)

    async def agents(self) -> list[str]:
        segments = self._path.strip("/").split("/")
        if len(segments) < 3:
            raise InputError(f"{self.server.shown} names no agent and thread. {_URL_FIX}")
        self.thread_in_url = unquote(segments[-1])
        self.decoder.name_root(segments[-2])
        return [segments[-2]]

    async def threads(self, agents: list[str]) -> list[RemoteThread]:
        return []

    async def find_thread(self, id: str, agents: list[str]) -> RemoteThread | None:
        return None

    def recall(self, event: ev.Event) -> None:
        if self._reader is None or isinstance(event, ev.Asked | ev.Answered):
            self.decoder.told.note(event)  # The decoder has noted the rest as it made them.

    # Requests.

    def message(self, text: str) -> Json:
        """Only the new message is sent. Given only stored ones, the server deletes all the rest."""
        return {"id": new_id(), "role": "user", "parts": [{"type": "text", "text": text}]}

    def answers(self, answers: Sequence[AnsweredQuestion]) -> Json:
        frames: list[Json] = []
        for given in answers:
            answer = given.answer
            is_edited = answer.args is not None and answer.args != given.asked.args
            if answer.approve and (is_edited or answer.text):
                raise InputError("Cloudflare Agents can only approve a call as it is, or deny it.")
            frames.append(
                {
                    "type": "cf_agent_tool_approval",
                    "toolCallId": given.asked.call_id,
                    "approved": answer.approve,
                    "autoContinue": True,
                }
            )
        return frames

    async def run(self, request: Json) -> None:
        async with self._connected():
            await self._until(self._is_idle)
            if isinstance(request, list):
                await self._send_answers(mappings(request))
            else:
                await self._send_prompt(mapping(request))
            await self._follow()

    async def catch_up(self) -> Follow | None:
        async with self._connected():
            await self._until(lambda: self._socket is not None)
            return None if self._is_idle() else self._follow

    async def watch(self) -> None:
        self._is_watching = True
        async with self._connected():
            await self._until(lambda: False)

    async def cancel(self) -> bool:
        async with self._connected():
            if not await self._learns_of_turn(_CANCEL_SECONDS):
                # Hanging up would not stop the turn, so it must not read as cancelled.
                raise ServerError(
                    f"Nothing was cancelled, as {self.server.shown} named no turn within "
                    f"{_CANCEL_SECONDS} s. Attach again to see whether one is going."
                )
            if self._socket and self.decoder.live_request:
                await self._socket.send({"type": _CANCEL, "id": self.decoder.live_request})
        return True

    async def cancel_child(self, branch: Branch) -> None:
        """Its own socket tells the id of its turn, and takes the cancel."""
        for child in self.decoder.children.all:
            if child.speaker.branch != branch or child.has_ended:
                continue
            if not sockets.can_be_opened(child):
                break
            async with self.server.socket(sockets.path_of(child)) as socket:
                for packet in await sockets.backlog(socket):
                    if kind_of(packet) == RESUMING:
                        await socket.send({"type": _CANCEL, "id": mapping(packet.data).get("id")})
                        return
        raise InputError("That child has no turn going, so it cannot be stopped now.")

    def hang_up(self) -> str:
        return "Cockpit left while this turn was going. It goes on: attach again to see the rest."

    async def _send_prompt(self, prompt: JsonObject) -> None:
        """It is never sent again, as the server may have stored it by then."""
        assert self._socket is not None
        id = new_id()
        init = {"method": "POST", "body": json.dumps({"messages": [prompt]})}
        self.emit(self.decoder.sent(id, prompt, self.clock()))
        await self._socket.send({"type": "cf_agent_use_chat_request", "id": id, "init": init})

    async def _send_answers(self, frames: list[JsonObject]) -> None:
        socket = self._socket
        assert socket is not None
        waiting = self.decoder.children.root.approvals
        frames = [frame for frame in frames if frame["toolCallId"] in waiting]
        if not frames:
            self.emit([ev.Warned(warning="The server no longer waits for that answer.")])
            return
        self.emit(self.decoder.answered(self.clock()))
        for frame in frames:
            await socket.send(frame)
        if not await self._learns_of_turn(_CONTINUE_SECONDS):
            raise ServerError(
                f"{self.server.shown} did not go on within {_CONTINUE_SECONDS} s of the answer. "
                "It may hold another call of that step with no result. Attach again to see, or "
                "send a new message."
            )

    async def _learns_of_turn(self, seconds: float) -> bool:
        """The server names a continuation itself, and may never start one."""
        try:
            async with asyncio.timeout(seconds):
                await self._until(lambda: self._is_idle() or self._can_cancel())
        except TimeoutError:
            return False
        return True

    # The parent's socket.

    def _is_idle(self) -> bool:
        return self._socket is not None and not (self.decoder.in_run or self.decoder.live_request)

    def _can_cancel(self) -> bool:
        return self._socket is not None and bool(self.decoder.live_request)

    async def _follow(self) -> None:
        async with self._connected():
            await self._until(self._is_idle)
            if not self._is_watching:  # A watcher goes on with any child that outlives its turn.
                await self._children.drain()
                if self._is_idle():
                    self.finish()

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[None]:
        """All who need the socket at once share it."""
        if self._reader is None:
            self._reader = spawn(self._read_and_rejoin())
            self._reader.add_done_callback(lambda _: self._changed.set())
        self._users += 1
        try:
            yield
        finally:
            self._users -= 1
            if not self._users:
                reader = self._reader
                self._reader = None
                await wind_up(reader)

    async def _until(self, condition: Callable[[], bool]) -> None:
        """Raises ServerError if the socket is lost for good."""
        assert self._reader is not None
        while not condition():
            if self._reader.done():
                self._reader.result()
            self._changed.clear()
            await self._changed.wait()

    async def _read_and_rejoin(self) -> None:
        tries = RejoinTries()
        while True:
            began = time.monotonic()
            try:
                async with self.server.socket("") as socket:
                    await self._read_the_past(socket)
                    self._socket = socket
                    self._changed.set()
                    while True:
                        self._hear(None, await sockets.next_packet(socket))
                        tries.reset()
            except ServerError as problem:
                if self._socket and time.monotonic() - began > _SOUND_AFTER_SECONDS:
                    tries.reset()
                self._socket = None
                if not await tries.wait_after(problem):
                    raise
            finally:
                self._socket = None
                await self._children.close()

    async def _read_the_past(self, socket: "Socket") -> None:
        """Children first, so that each is at hand when the history comes to its call."""
        packets = await sockets.backlog(socket)
        history = await self.server.call("GET", "/get-messages")
        rest = []
        for packet in packets:
            if kind_of(packet) == CHILD_EVENT and mapping(packet.data).get("replay"):
                self._hear(None, packet)
            else:
                rest.append(packet)
        await self._children.drain(only_ended=True)
        self.emit(self.decoder.decode_history(history))
        for packet in rest:
            self._hear(None, packet)
        if kind_of(packets[-1]) == IDLE:
            self.emit(self.decoder.idle())
        self._children.update()

    def _hear(self, socket: ChildRun | None, packet: Packet) -> None:
        packet.time = self.clock()
        try:
            self.emit(self.decoder.decode_from(socket, packet))
        except ValueError as error:
            self.emit([ev.Warned(warning=f"Skipped a broken frame ({error}).")])
        is_chunk = "body" in mapping(mapping(packet.data).get("event"))
        if self._socket and kind_of(packet) == CHILD_EVENT and not is_chunk:
            self._children.update()
        self._changed.set()
