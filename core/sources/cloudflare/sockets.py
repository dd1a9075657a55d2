"""Reads an agent's socket, and keeps one open to each child, as only that tells of its children."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import quote

from agent_cockpit.core import events as ev
from agent_cockpit.core.errors import ServerError
from agent_cockpit.core.formats.json import parse_json
from agent_cockpit.core.sources.cloudflare.children import ChildRun
from agent_cockpit.core.sources.cloudflare.decoder import IDLE, PENDING, RESUMING, kind_of
from agent_cockpit.core.sources.decoding.decoder import Packet
from agent_cockpit.core.sources.decoding.loose_json import mapping
from agent_cockpit.core.sources.live.rejoining import RejoinTries
from agent_cockpit.core.tasks import spawn, wind_up

if TYPE_CHECKING:
    from agent_cockpit.core.sources.live.http import Server
    from agent_cockpit.core.sources.live.websocket import Socket

MOST_CHILD_SOCKETS = 16
"""Further children wait their turn. A socket replays all that came before, so nothing is lost."""
_ANSWER_SECONDS = 30


async def next_packet(socket: "Socket") -> Packet:
    """A turn that is announced is acknowledged, as the server withholds it until then."""
    frame = await socket.receive()
    packet = Packet("", None, frame.line, text=frame.data)
    with suppress(ValueError):  # An app may broadcast anything.
        packet.data = parse_json(frame.data)
    if kind_of(packet) == RESUMING:
        id = mapping(packet.data).get("id")
        await socket.send({"type": "cf_agent_stream_resume_ack", "id": id})
    return packet


async def backlog(socket: "Socket") -> list[Packet]:
    """All that the server has to say so far, up to its answer to a resume request.

    Nothing else marks the end of the children that it replays.
    """
    await socket.send({"type": "cf_agent_stream_resume_request"})
    packets: list[Packet] = []
    while not (packets and _ends_backlog(packets[-1])):
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                packets.append(await next_packet(socket))
        except TimeoutError:
            raise ServerError(
                f"The agent did not answer within {_ANSWER_SECONDS} s. Check that it is an "
                "AIChatAgent or a Think.",
                408,
            ) from None
    return packets


def _ends_backlog(packet: Packet) -> bool:
    frame = mapping(packet.data)
    return kind_of(packet) in (IDLE, PENDING) or bool(
        frame.get("replayComplete") or frame.get("done")
    )


def path_of(child: ChildRun) -> str:
    hops = [
        f"/sub/{quote(each.class_name, safe='')}/{quote(each.run_id, safe='')}"
        for each in child.lineage()
    ]
    return "".join(hops)


def can_be_opened(child: ChildRun) -> bool:
    """Only as it was announced: to open any other path would create an agent there."""
    names = [name for each in child.lineage() for name in (each.class_name, each.run_id)]
    return not {"", ".", ".."} & set(names)


class ChildSockets:
    """This reads each child's socket until the child has ended, a bounded number at a time."""

    def __init__(
        self,
        server: "Server",
        children: list[ChildRun],
        hear: Callable[[ChildRun, Packet], None],
        emit: Callable[[Iterable[ev.Event]], None],
    ) -> None:
        self._server = server
        self._children = children
        """The decoder's list, which grows."""
        self._hear = hear
        self._emit = emit
        self._slots = asyncio.Semaphore(MOST_CHILD_SOCKETS)
        self._counted = 0
        self._unread: dict[ChildRun, None] = {}
        self._readers: dict[ChildRun, asyncio.Task[None]] = {}
        self._enough: dict[ChildRun, asyncio.Event] = {}

    def update(self, *, only_ended: bool = False) -> None:
        """Begin to read new children, and let go of those that have ended."""
        for child in self._children[self._counted :]:
            if can_be_opened(child):
                self._unread[child] = None
        self._counted = len(self._children)
        for child in self._unread:
            if child not in self._readers and (child.has_ended or not only_ended):
                self._enough[child] = asyncio.Event()
                self._readers[child] = spawn(self._read(child))
            if child.has_ended:
                self._enough[child].set()

    async def drain(self, *, only_ended: bool = False) -> None:
        """Read what each child's socket has so far, at every depth, and close it."""
        while True:
            self.update(only_ended=only_ended)
            if not self._readers:
                return
            readers = dict(self._readers)
            for child in readers:
                self._enough[child].set()
            await asyncio.wait(readers.values())
            for reader in readers.values():
                if not reader.cancelled():
                    reader.result()

    async def close(self) -> None:
        """Those that were not read to their end are opened again by the next update."""
        readers = list(self._readers.values())
        self._readers.clear()
        await wind_up(*readers)

    async def _read(self, child: ChildRun) -> None:
        tries = RejoinTries()
        async with self._slots:
            while True:
                try:
                    await self._read_socket(child)
                    break
                except ServerError as problem:
                    if not await tries.wait_after(problem):
                        warning = f"Any children of {child.speaker.name} cannot be shown. {problem}"
                        self._emit([ev.Warned(warning=warning)])
                        break
        del self._unread[child], self._readers[child], self._enough[child]

    async def _read_socket(self, child: ChildRun) -> None:
        enough = self._enough[child]
        async with self._server.socket(path_of(child)) as socket:
            if not enough.is_set():
                listening = spawn(self._listen(child, socket))
                waiting = spawn(enough.wait())
                try:
                    await asyncio.wait([listening, waiting], return_when=asyncio.FIRST_COMPLETED)
                finally:
                    await wind_up(listening, waiting)
                if not listening.cancelled():
                    listening.result()
            for packet in await backlog(socket):
                self._hear(child, packet)

    async def _listen(self, child: ChildRun, socket: "Socket") -> None:
        while True:
            self._hear(child, await next_packet(socket))
