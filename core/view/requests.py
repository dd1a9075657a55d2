"""The model calls of a thread."""

from collections.abc import Container
from dataclasses import dataclass

from agent_cockpit.core import events as ev
from agent_cockpit.core.messages import Handback
from agent_cockpit.core.view.streams import Stream


@dataclass(slots=True, eq=False)
class Request:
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
        parts, wanted, request = [self.call.added], self.call.kept, self.earlier
        while request and wanted > 0:
            parts.append(request.call.added[: max(wanted - request.call.kept, 0)])
            wanted, request = min(wanted, request.call.kept), request.earlier
        return [id for part in reversed(parts) for id in part]


class Requests:
    def __init__(self) -> None:
        self.all: list[Request] = []
        self.by_reply: dict[str, Request] = {}
        self.published: dict[str, Handback] = {}
        """What joins gave later requests. An arm's failure is no message, and is only here."""
        self._latest: dict[tuple[Stream, str | None], Request] = {}

    def add(self, stream: Stream, call: ev.ModelCalled, count: int) -> Request:
        earlier, instruction, tools = self._latest.get((stream, call.author)), None, call.tools
        if earlier:
            instruction, tools = earlier.instruction, earlier.tools if tools is None else tools
        instruction = instruction if call.instruction is None else call.instruction
        # A request that is worked out comes at the end of its reply.
        reply = stream.transcript.by_id.get(call.message_id)
        made_at = reply.began.number if reply else count
        request = Request(stream, call, made_at, earlier, instruction, tools or ())
        self._latest[stream, call.author] = self.by_reply[call.message_id] = request
        self.all.append(request)
        return request

    def drop_those_of(self, streams: Container[Stream]) -> None:
        self.all = [request for request in self.all if request.stream not in streams]
        self.by_reply = {request.call.message_id: request for request in self.all}
        self._latest = {key: r for key, r in self._latest.items() if r.stream not in streams}
