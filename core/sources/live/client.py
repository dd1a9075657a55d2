"""What the driver asks of a source's client. How a client reaches its server is its own affair."""

import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch
from agent_cockpit.core.driver import Source
from agent_cockpit.core.errors import CockpitError, InputError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.formats.sse import Frame
from agent_cockpit.core.sources.decoding.decoder import Decoder
from agent_cockpit.core.sources.decoding.frames import events_of, skipped_kinds
from agent_cockpit.core.sources.decoding.loose_json import JsonObject
from agent_cockpit.core.sources.live.answers import AnsweredQuestion
from agent_cockpit.core.sources.live.forking import ForkPoint, ForkStart
from agent_cockpit.core.sources.live.options import Part, RunOptions

Emit = Callable[[Iterable[ev.Event]], None]
Follow = Callable[[], Awaitable[None]]
"""Streams a run until it ends."""
MOST_THREADS = 1000
"""How many of a server's threads are listed, the latest first."""
PATIENCE = 600
"""Seconds of silence, on a wire with no heartbeat. To hang up ends the run, so it is long."""


class RemoteServer(Protocol):
    """This is a server as the driver knows it, whatever the transport."""

    shown: str
    """Its URL as it may be shown and stored."""

    async def close(self) -> None: ...


@dataclass(frozen=True, slots=True)
class RemoteThread:
    """This is a thread as its server lists it."""

    id: str
    agent: str
    used: float | None = None
    status: str = ""


class Client(ABC):
    """A client talks to one server. All that it hears goes through its decoder to `emit`."""

    SOURCE: ClassVar[Source]
    ANSWERS_TOGETHER: ClassVar[bool] = False
    """Whether one request must answer every open question."""
    KEEPS_THREADS: ClassVar[bool] = True
    """Whether the server can list threads and give their history."""
    STOPS_CHILDREN: ClassVar[bool] = False
    """Whether the server can stop one child, and go on with the rest."""
    TAKES: ClassVar[tuple[Part, ...]] = ()
    """What it can send, of the JSON that a user may give."""
    decoder: Decoder
    emit: Emit
    """The driver sets it."""

    def __init__(self, server: RemoteServer, user: str) -> None:
        self.server = server
        self.user = user
        self.agent = ""
        self.thread = ""
        """The server's id for the thread."""
        self.thread_in_url = ""
        """Set by `agents`, where the URL is that of one thread."""
        self.has_heartbeat = False
        self.options = RunOptions()
        self.schemas: Mapping[Part, JsonObject] = {}
        """The driver has them fetched before it asks for a message or an input."""
        self.clock: Callable[[], float] = time.time

    @abstractmethod
    async def is_served(self) -> bool:
        """Whether the server is of this kind. It must start nothing."""

    @abstractmethod
    async def agents(self) -> list[str]: ...

    @abstractmethod
    async def threads(self, agents: list[str]) -> list[RemoteThread]: ...

    @abstractmethod
    async def find_thread(self, id: str, agents: list[str]) -> RemoteThread | None: ...

    @abstractmethod
    def recall(self, event: ev.Event) -> None:
        """Take note of an event of this thread, from the journal or live."""

    @abstractmethod
    async def catch_up(self) -> Follow | None:
        """Emit what the server has and the journal lacks. Gives what follows a run under way."""

    @abstractmethod
    def message(self, text: str) -> Json:
        """The request that sends this."""

    @abstractmethod
    def answers(self, answers: Sequence[AnsweredQuestion]) -> Json:
        """The request that gives these. Raises InputError for one that the server cannot take."""

    @abstractmethod
    async def run(self, request: Json) -> None:
        """Stream one run to its end. If the server refuses it, raise and emit nothing."""

    def input(self, value: Json, text: str) -> Json:
        """The request that starts a run with this JSON, and with a message if there is text.

        Only a client that takes "input" is asked. Raises InputError if it cannot be sent.
        """
        raise NotImplementedError

    async def fetch_schemas(self) -> Mapping[Part, JsonObject]:
        """The JSON Schema of each part that the server describes, for the chosen agent."""
        return {}

    async def latest_threads(self, agents: list[str]) -> list[RemoteThread]:
        """As `threads`, but it is asked for often, and may leave out those long unused."""
        return await self.threads(agents)

    def knows_url(self) -> bool:
        """Whether the URL has a shape that is typical of this source, which is then tried first."""
        return False

    def takes_text(self) -> bool:
        """Whether a plain message can start a run."""
        return True

    def accepts(self, agent: str) -> bool:
        """Whether this names an agent in a way that the list of them does not show."""
        return False

    async def cancel(self) -> bool:
        """Ask the server to end the run. False if the only way is to hang up."""
        return False

    async def cancel_child(self, branch: Branch) -> None:
        """Only a client that stops children is asked. Raises InputError if it has ended."""
        raise NotImplementedError

    def hang_up(self) -> str:
        """What becomes of a run whose connection Cockpit closes."""
        return "Cockpit left while this run was going, which ends it."

    async def watch(self) -> None:
        """Emit the runs that anyone starts on the thread, until cancelled.

        Only a source that the catalog lists with `can_watch` is asked to.
        """
        raise NotImplementedError

    async def fork(self, events: Sequence[ev.Event], point: ForkPoint) -> ForkStart:
        """Make a new thread that leaves this one at that point, and turn to it. Run nothing.

        `events` are the journal's of this thread, which stays as it is. Raises InputError.
        """
        raise InputError(f"{self.server.shown} has no way to go back in a thread, as a fork must.")

    def listen_aside(self) -> list[ev.Event]:
        """A list that gets all that is emitted from now on, for a thread with no driver yet."""
        heard: list[ev.Event] = []

        def keep(events: Iterable[ev.Event]) -> None:
            for event in events:
                heard.append(event)
                self.recall(event)

        self.emit = keep
        return heard

    def hear(self, frame: Frame) -> None:
        self.emit(events_of(self.decoder, frame, self.server.shown, self.clock()))

    async def relay(self, frames: AsyncIterable[Frame]) -> None:
        async for frame in frames:
            self.hear(frame)

    def finish(self, cut: str | CockpitError | None = None) -> None:
        """The stream has closed; `cut` says why, if that is known to be too early."""
        why = None if cut is None else str(cut)
        self.emit(self.decoder.finish(why))
        self.emit(skipped_kinds(self.decoder))
