"""Decodes the frames of a thread's sockets, and its stored history, into runs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.cloudflare import parts
from agent_cockpit.core.sources.cloudflare.children import ChildRun, ChildRuns
from agent_cockpit.core.sources.cloudflare.speaker import chunk_in
from agent_cockpit.core.sources.cloudflare.told import NAMELESS, Told
from agent_cockpit.core.sources.decoding.decoder import Decoder, Events, Packet
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    integer,
    mapping,
    mappings,
    string,
)

CHILD_EVENT = "agent-tool-event"
RESPONSE = "cf_agent_use_chat_response"
RESUMING = "cf_agent_stream_resuming"
IDLE = "cf_agent_stream_resume_none"
PENDING = "cf_agent_stream_pending"
SNAPSHOT = "cf_agent_chat_messages"
_IDENTITY = "cf_agent_identity"
_PASSED_OVER = (_IDENTITY, IDLE, PENDING, "cf_agent_mcp_servers", "cf_agent_chat_recovering")
_STOPPED_EARLY = "The stream stopped before the turn had ended."
_NO_REPLY = "The server holds no finished reply to this message."
_ENDED = "ended"
"""The mark of an end that the server told, unlike that of a run which Cockpit left."""


def kind_of(packet: Packet) -> str:
    return string(mapping(packet.data).get("type"))


@dataclass(slots=True)
class _Response:
    """This is the stream that answers one request."""

    seq: int = -1
    has_begun: bool = False
    is_done: bool = False
    error: str = ""


class CloudflareDecoder(Decoder):
    """This decoder opens a run when the parent has news, and ends it when the server is done."""

    SOURCE = "cloudflare"

    def __init__(self) -> None:
        super().__init__()
        self.told = Told()
        self.children = ChildRuns()
        self.live_request = ""
        """The id of the request whose response is under way."""
        self._parent = self.children.root
        self._responses: dict[str, _Response] = {}
        self._has_whole_reply = False
        self._is_continuation = False
        # A file does not say which socket it was saved from, until its identity frame.
        self._socket: ChildRun | None = None
        self._is_strange_socket = False
        self._before_identity: list[Packet] = []

    @staticmethod
    def recognises(packet: Packet) -> bool:
        if isinstance(packet.data, list):
            stored = mappings(packet.data)
            return bool(stored) and all({"id", "role", "parts"} <= each.keys() for each in stored)
        kind = kind_of(packet)
        return kind == CHILD_EVENT or kind.startswith("cf_agent_")

    def decode(self, packet: Packet) -> Events:
        frame = mapping(packet.data)
        kind = kind_of(packet)
        if kind == RESUMING or (kind == SNAPSHOT and frame.get("connect")):
            self._before_identity.append(packet)
            return
        if kind == _IDENTITY:
            yield from self._identify(string(frame.get("name")), string(frame.get("agent")))
        yield from self._decode_early_frames()
        if isinstance(packet.data, list):
            yield from self.decode_history(packet.data)
        elif not self._is_strange_socket:
            yield from self.decode_from(self._socket, packet)

    def decode_from(self, socket: ChildRun | None, packet: Packet) -> Events:
        """For a frame of this child's socket, or with None of the parent's."""
        frame = mapping(packet.data)
        kind = kind_of(packet)
        if kind == CHILD_EVENT:
            yield from self._news(self.children.take(socket, packet))
        elif socket:
            return  # The rest of a child's socket repeats what its parent's has relayed.
        elif kind == RESPONSE:
            yield from self._response(frame, self._origin(packet))
        elif kind == RESUMING:
            self._response_to(string(frame.get("id")))
        elif kind == SNAPSHOT:
            yield from self._messages(mappings(frame.get("messages")), self._origin(packet))
        elif kind == "cf_agent_message_updated":
            yield from self._stored_reply(mapping(frame.get("message")), self._origin(packet))
        elif kind == "cf_agent_state":
            state = frame.get("state")
            yield ev.Recapped(values=state if isinstance(state, dict) else {"state": state})
        elif kind == "cf_agent_chat_clear":
            yield ev.MessagesRemoved(message_ids=tuple(self.told.of_parent))
        elif kind not in _PASSED_OVER:
            self.skipped[kind or "untyped"] += 1

    def decode_history(self, history: Json) -> Events:
        """The body of `get-messages`. Its last run stays open, as it may still be going."""
        stored = mappings(history)
        prompts = [each for each in stored if each.get("role") == "user"]
        if prompts and self._is_new(prompts[-1]):
            self.live_request = ""  # The turn that was being followed has ended unseen.
        yield from self._messages(stored, self._origin(None))

    def name_root(self, name: str) -> None:
        self.root = name
        self._parent.name = name

    def sent(self, request_id: str, prompt: JsonObject, time: float) -> Events:
        """The sender's socket does not carry its own prompt."""
        yield from self._messages([prompt], {"time": time})
        self._response_to(request_id)

    def answered(self, time: float) -> Events:
        self._parent.approvals.clear()
        yield from self._start_run(resumed=True, time=time)

    def idle(self) -> Events:
        """The server has no turn going, so its history is all that there is to know."""
        self.live_request = ""
        asked = {each.question_id for each in self._parent.approvals.values()}
        if not self.in_run and (self.told.was_left or asked - self.told.asked):
            yield from self._start_run(resumed=True, time=None)
        yield from self._news(self.children.release_all())
        yield from self._end_by_history()

    def finish(self, cut: str | None = None) -> Events:
        yield from self._decode_early_frames()
        yield from self._news(self.children.release_all())
        if self.in_run and (cut or self.live_request):
            yield from self._end_run(ev.RunEnded(outcome="aborted", error=cut or _STOPPED_EARLY))
        yield from self._end_by_history()
        yield from self._news(self.children.give_up())

    # Sockets, in a file.

    def _identify(self, name: str, agent: str) -> Events:
        self._socket = None
        self._is_strange_socket = False
        if not self.thread:
            self.thread = name
            self.name_root(agent)
        elif name != self.thread or agent != self.root:
            self._socket = self.children.named(name, agent)
            if self._socket is None:
                self._is_strange_socket = True
                yield ev.Warned(
                    warning=f"Skipped the socket of {agent}/{name}, which is no known child of "
                    f"{self.thread}. Give each parent's file before its children's."
                )

    def _decode_early_frames(self) -> Events:
        while self._before_identity:
            packet = self._before_identity.pop(0)
            if not self._is_strange_socket:
                yield from self.decode_from(self._socket, packet)

    # The parent's stream.

    def _response_to(self, request_id: str) -> _Response:
        response = self._responses.setdefault(request_id, _Response())
        if not response.is_done:
            self.live_request = request_id
        return response

    def _response(self, frame: JsonObject, origin: ev.Origin) -> Events:
        request_id = string(frame.get("id"))
        is_anothers = self.live_request not in ("", request_id)
        if is_anothers and frame.get("outcome") == "skipped":
            return
        response = self._response_to(request_id)
        if response.is_done:
            return
        self._is_continuation = bool(frame.get("continuation"))
        if frame.get("error"):
            response.error = string(frame.get("body")) or response.error or "The turn failed."
        elif frame.get("body"):
            yield from self._chunk(response, frame, origin)
        if frame.get("done") and frame.get("outcome") != "recovering":
            response.is_done = True
            yield from self._done(response, string(frame.get("outcome")), origin)

    def _chunk(self, response: _Response, frame: JsonObject, origin: ev.Origin) -> Events:
        seq = integer(frame.get("seq"))
        if seq is not None:
            if seq <= response.seq:
                return
            response.seq = seq
        chunk = chunk_in(frame.get("body"))
        if not response.has_begun:
            response.has_begun = True
            if not self._is_continuation:
                self._parent.start_turn()
                self._parent.write_in(
                    string(chunk.get("messageId")) or NAMELESS + self.live_request
                )
        if chunk.get("type") == "error":
            response.error = string(chunk.get("errorText")) or "The turn failed."
        yield from self._news(self._parent.take(chunk, origin))

    def _done(self, response: _Response, outcome: str, origin: ev.Origin) -> Events:
        yield from self._news(self.children.release_all())
        if outcome == "aborted":
            end = ev.RunEnded(outcome="aborted", error=ev.CANCELLED)
        elif outcome == "skipped":
            end = ev.RunEnded(outcome="aborted", error="The server skipped this turn.")
        elif outcome == "error" or response.error:
            end = ev.RunEnded(outcome="error", error=response.error or "The turn failed.")
        else:
            yield from self._news(self._parent.end_step(origin))
            end = ev.RunEnded(outcome="interrupted" if self._parent.approvals else "success")
        self.live_request = ""
        if not self.in_run and (self.told.was_left or not self.told.of_parent):
            yield from self._start_run(resumed=self.told.was_left, time=None)
        if self.in_run:
            yield from self._end_run(replace(end, time=origin.get("time"), mark=_ENDED))

    # The parent's history.

    def _is_new(self, stored: JsonObject) -> bool:
        if stored.get("role") != "assistant":
            return string(stored.get("id")) not in self.told.of_parent
        return not any(step.id in self.told.of_parent for step in self._steps_of(stored))

    def _steps_of(self, stored: JsonObject) -> list[parts.Step]:
        steps = [step for step in parts.steps_of(stored) if not step.is_empty]
        for step in steps:
            step.id = self.told.id_of_stored(step.as_message())
        return steps

    def _messages(self, stored: list[JsonObject], origin: ev.Origin) -> Events:
        for message, following in zip(stored, [*stored[1:], None], strict=False):
            is_reply = message.get("role") == "assistant"
            if is_reply and following and self._is_streaming:
                # What an earlier turn left open must not pause the one that is under way.
                with self._parent.keeping_its_turn():
                    yield from self._stored_reply(message, origin)
            elif is_reply:
                yield from self._stored_reply(message, origin)
            elif self._is_new(message):
                yield from self._prompt(message, following, origin)
            elif not self._is_streaming:
                self._parent.start_turn()
                self._has_whole_reply = False

    def _prompt(
        self, stored: JsonObject, following: JsonObject | None, origin: ev.Origin
    ) -> Events:
        prompt = parts.prompt_of(stored)
        if following and following.get("role") == "assistant" and not self._is_new(following):
            # Its reply came first, so it goes in before that.
            reply = self._steps_of(following)[0].as_message()
            recap = ev.Recapped(messages=(prompt, reply), **origin)
            self.told.note(recap)
            yield recap
            return
        if not self._is_streaming:
            yield from self._end_by_history()
            self._parent.start_turn()
            self._has_whole_reply = False
        if not self.in_run:
            yield from self._start_run(resumed=False, time=origin.get("time"))
        yield from self._news([ev.MessageDone(message=prompt, time=origin.get("time"))])

    def _stored_reply(self, stored: JsonObject, origin: ev.Origin) -> Events:
        self._has_whole_reply = True
        for step in self._steps_of(stored):
            self._has_whole_reply = not step.is_cut
            yield from self._news(self._parent.take_stored(step, origin))
        if not self._is_streaming:  # A continuation would add to this message.
            self._parent.write_in(string(stored.get("id")), len(parts.steps_of(stored)) - 1)

    @property
    def _is_streaming(self) -> bool:
        return bool(self.live_request) and self._responses[self.live_request].has_begun

    # Runs.

    def _news(self, events: Iterable[ev.Event]) -> Events:
        """Those that have not been told, within a run if they show that one is going."""
        for event in events:
            if not self.told.is_news(event):
                continue
            if not self.in_run and self._shows_a_run(event):
                resumed = self.told.is_unfinished or self._is_continuation
                yield from self._start_run(resumed=resumed, time=event.time)
            self.told.note(event)
            yield event

    def _shows_a_run(self, event: ev.Event) -> bool:
        """A child may outlive its turn, and an answer need not continue one."""
        if isinstance(event, ev.Answered):
            return False
        if self.live_request or self.told.was_left:
            return True
        if isinstance(event, ev.MessageDone) and not event.branch:
            return event.message.role != "tool"
        if isinstance(event, ev.ChildStarted):
            return not self.told.of_parent
        return False

    def _start_run(self, *, resumed: bool, time: float | None) -> Events:
        self.in_run = True
        yield ev.RunStarted(author=self.root or None, resumed=resumed, time=time)

    def _end_by_history(self) -> Events:
        """A history does not say how a turn ended, but one that was cut short shows it."""
        if not self.in_run:
            return
        unanswered = self._parent.open_calls.keys() - self._parent.approvals.keys()
        children = [child for id in unanswered for child in self.children.of_call(id)]
        if any(child.end and child.end.ending == "cancelled" for child in children):
            end = ev.RunEnded(outcome="aborted", error=ev.CANCELLED)
        elif self._parent.approvals:
            # It was stored when it asked, so it may lack the results of the calls beside that one.
            end = ev.RunEnded(outcome="interrupted")
        elif children or not self._has_whole_reply:
            end = ev.RunEnded(outcome="aborted", error=_NO_REPLY)
        else:
            end = ev.RunEnded(outcome="success")
        yield from self._end_run(replace(end, mark=_ENDED))

    def _end_run(self, end: ev.RunEnded) -> Events:
        closing: list[ev.Event] = []
        if end.outcome == "interrupted":
            closing += self._parent.approvals.values()  # Only now can the server take an answer.
        elif end.outcome == "success":
            closing += [ev.CallLeftToClient(call_id=id) for id in self._parent.open_calls]
        self.in_run = False
        self._is_continuation = False
        self.children.run_ended()
        for event in [*closing, end]:
            self.told.note(event)
            yield event

    def _origin(self, packet: Packet | None) -> ev.Origin:
        origin: ev.Origin = {"author": self.root or None}
        if packet:
            origin["frame"] = packet.line
            origin["raw"] = packet.text
            if not mapping(packet.data).get("replay"):
                origin["time"] = packet.time
        return origin
