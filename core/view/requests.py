"""The model calls of a thread."""

from collections.abc import Container
from dataclasses import dataclass

from agent_cockpit.core import events as ev
from agent_cockpit.core.messages import Handback
from agent_cockpit.core.view.streams import Stream


@dataclass(slots=True, eq=False)
class Request:
    """A Request is what one model call was sent, kept as a change to the agent's previous one."""

    stream: Stream
    call: ev.ModelCalled
    made_at: int
    """The count of events when it was sent."""
    earlier: "Request | None"
    """The same agent's previous request here, of which it repeats the start."""
    instruction: str | None
    tools: tuple[str, ...]

    @property
    def is_exact(self) -> bool:
        return self.call.basis == "recorded"

    def saw(self) -> list[str]:
        """The ids of its messages."""
        parts = [self.call.added]  # The latest first.
        wanted = self.call.kept
        request = self.earlier
        while request and wanted > 0:
            if wanted > request.call.kept:
                parts.append(request.call.added[: wanted - request.call.kept])
                wanted = request.call.kept
            request = request.earlier
        ids: list[str] = []
        for part in reversed(parts):
            ids.extend(part)
        return ids


class Requests:
    """Requests holds every model call of a thread, in order."""

    def __init__(self) -> None:
        self.all: list[Request] = []
        self.by_reply: dict[str, Request] = {}
        self.published: dict[str, Handback] = {}
        """What joins gave later requests. An arm's failure is no message, and is only here."""
        self._latest: dict[tuple[Stream, str | None], Request] = {}
        """By stream and agent."""

    def add(self, stream: Stream, call: ev.ModelCalled, count: int) -> Request:
        earlier = self._latest.get((stream, call.author))
        instruction = call.instruction
        if instruction is None and earlier:
            instruction = earlier.instruction
        tools = call.tools
        if tools is None:
            tools = earlier.tools if earlier else ()
        # A request that is worked out comes at the end of its reply.
        reply = stream.transcript.by_id.get(call.message_id)
        made_at = reply.began.number if reply else count
        request = Request(stream, call, made_at, earlier, instruction, tools)
        self._keep(request)
        return request

    def publish(self, handbacks: tuple[Handback, ...]) -> None:
        for handback in handbacks:
            self.published[handback.id] = handback

    def drop_those_of(self, deleted: Container[Stream]) -> None:
        kept = [request for request in self.all if request.stream not in deleted]
        self.all = []
        self.by_reply = {}
        self._latest = {}
        for request in kept:
            self._keep(request)

    def _keep(self, request: Request) -> None:
        self.all.append(request)
        self.by_reply[request.call.message_id] = request
        self._latest[request.stream, request.call.author] = request
