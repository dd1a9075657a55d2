"""The model calls of a thread."""

from collections.abc import Container
from dataclasses import dataclass

from agent_cockpit.core import events as ev
from agent_cockpit.core.messages import Handback, Message, Usage
from agent_cockpit.core.view.spending import Charge
from agent_cockpit.core.view.streams import Stream

Sent = Message | str
"""A message as it was sent or, where the source only points to one, its id."""


@dataclass(slots=True, eq=False)
class Request:
    """A Request is what one model call was sent, kept as a change to the agent's previous one."""

    stream: Stream
    call: ev.ModelCalled
    made_at: int
    """The count of events when it was sent."""
    earlier: "Request | None"
    """The same agent's previous request here, of which it repeats the start.

    Exact requests follow exact ones, and the others follow the others.
    """
    added: tuple[Sent, ...]
    """What comes after that start."""
    instruction: str | None
    tools: tuple[str, ...]
    knows_tools: bool
    named_model: str | None
    """As the request named it."""
    reply_id: str
    position: int
    """In the list of all requests."""
    charge: Charge | None = None
    replaced_by: "Request | None" = None
    """The exact request that has come for this worked-out one."""

    @property
    def is_exact(self) -> bool:
        return self.call.basis == "recorded"

    @property
    def is_verbatim(self) -> bool:
        """Whether its messages are known word for word. Cockpit's own point to the transcripts."""
        return self.call.verbatim

    @property
    def error(self) -> str | None:
        return self.charge.current().error if self.charge else None

    @property
    def usage(self) -> Usage | None:
        return self.charge.current().usage if self.charge else None

    @property
    def model(self) -> str | None:
        if self.named_model or self.charge is None:
            return self.named_model
        return self.charge.current().model

    def saw(self) -> list[str]:
        """The ids of its messages."""
        return [each if isinstance(each, str) else each.id for each in self.sent()]

    def sent(self) -> list[Sent]:
        parts = [self.added]  # The latest first.
        wanted = self.call.kept
        request = self.earlier
        while request and wanted > 0:
            if wanted > request.call.kept:
                parts.append(request.added[: wanted - request.call.kept])
                wanted = request.call.kept
            request = request.earlier
        messages: list[Sent] = []
        for part in reversed(parts):
            messages.extend(part)
        return messages


class Requests:
    """Requests holds every model call of a thread, in order."""

    def __init__(self) -> None:
        self.all: list[Request] = []
        self.by_reply: dict[str, Request] = {}
        self.published: dict[str, Handback] = {}
        """What joins gave later requests. An arm's failure is no message, and is only here."""
        self._latest: dict[tuple[Stream, str | None, bool], Request] = {}
        """By stream, agent and whether it is exact."""
        self._as_sent: dict[str, Message] = {}

    def worked_out_for(self, call: ev.ModelCalled) -> Request | None:
        """The request that this one is to replace."""
        request = self.by_reply.get(call.message_id) if call.message_id else None
        if request and not request.is_exact and call.basis == "recorded":
            return request
        return None

    def model_of(self, stream: Stream, agent: str | None) -> str | None:
        """That of this agent's latest request."""
        request = self._latest.get((stream, agent, True))
        return request.model if request else None

    def add(self, stream: Stream, call: ev.ModelCalled, count: int) -> Request:
        # A request that is worked out comes at the end of its reply.
        reply = stream.transcript.by_id.get(call.message_id)
        request = Request(
            stream=stream,
            call=call,
            made_at=reply.began.number if reply else count,
            earlier=self._latest.get((stream, call.author, call.basis == "recorded")),
            added=self._added_by(call),
            instruction=call.instruction,
            tools=call.tools or (),
            knows_tools=call.tools is not None,
            named_model=call.model,
            reply_id=call.message_id,
            position=len(self.all),
        )
        _take_over_what_is_unchanged(request)
        replaced = self.worked_out_for(call)
        if replaced:
            self._replace(replaced, request)
        else:
            self.all.append(request)
        self._index(request)
        return request

    def name_reply(self, event: ev.ModelEnded) -> None:
        request = self.by_reply.get(event.message_id)
        if request and event.reply_id:
            request.reply_id = event.reply_id
            self.by_reply[event.reply_id] = request

    def publish(self, handbacks: tuple[Handback, ...]) -> None:
        for handback in handbacks:
            self.published[handback.id] = handback

    def drop_those_of(self, deleted: Container[Stream]) -> None:
        self.all = [request for request in self.all if request.stream not in deleted]
        self.by_reply = {}
        self._latest = {}
        for position, request in enumerate(self.all):
            request.position = position
            self._index(request)

    def _added_by(self, call: ev.ModelCalled) -> tuple[Sent, ...]:
        for message in call.messages:
            self._as_sent[message.id] = message
        is_as_sent = call.basis == "recorded" or call.verbatim
        if not is_as_sent or not self._as_sent:
            return call.added
        return tuple(self._as_sent.get(id, id) for id in call.added)

    def _replace(self, worked_out: Request, exact: Request) -> None:
        exact.made_at = worked_out.made_at
        exact.position = worked_out.position
        worked_out.replaced_by = exact
        self.all[exact.position] = exact

    def _index(self, request: Request) -> None:
        self.by_reply[request.call.message_id] = request
        self.by_reply[request.reply_id] = request
        self._latest[request.stream, request.call.author, request.is_exact] = request


def _take_over_what_is_unchanged(request: Request) -> None:
    earlier = request.earlier
    if earlier is None:
        return
    if request.instruction is None:
        request.instruction = earlier.instruction
    if request.named_model is None:
        request.named_model = earlier.named_model
    if not request.knows_tools:
        request.tools = earlier.tools
        request.knows_tools = earlier.knows_tools
